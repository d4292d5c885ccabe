//! From photos and vectors to named features.

mod blank;
#[cfg(feature = "fetch")]
mod choice;
mod doubt;
mod encoder;
mod features;
#[cfg(feature = "files")]
mod files;
mod frame;
mod framing;
mod names;
#[cfg(feature = "vision")]
mod photos;
mod samples;

#[cfg(feature = "fetch")]
pub use self::choice::{EncoderChoice, FeatureKind};
pub use self::doubt::Doubt;
pub use self::encoder::{Encoded, Encoder, Input};
pub use self::features::{Features, Network};
#[cfg(feature = "files")]
pub use self::files::{look_uncropped, photos_of, rows_of};
pub(crate) use self::framing::mostly_whole;
pub use self::framing::sizes_look_uncropped;
pub(crate) use self::names::{clean_name, valid_name};
#[cfg(feature = "vision")]
pub use self::photos::*;
pub(crate) use self::samples::Entry;
pub use self::samples::Samples;
