#![doc = include_str!("../README.md")]

mod anatomy;
mod answer;
mod cameras;
mod cohort;
mod defaults;
mod doubt;
mod encoder;
mod error;
mod evaluation;
#[cfg(feature = "files")]
mod files;
mod fit;
mod format;
mod frame;
mod gate;
mod identify;
mod info;
mod options;
mod origin;
#[cfg(feature = "vision")]
mod photos;
mod progress;
mod recognizer;
mod samples;
mod space;
mod store;
mod trials;
mod vector;

pub use answer::{Explanation, Identification, Match, Term, Verdict};
pub use doubt::Doubt;
pub use encoder::{Encoded, Encoder, Features, Input, Network};
pub use error::{Error, Result};
pub use evaluation::{Confusion, Evaluation, Mistake, OpenSet, Times};
pub use gate::ThresholdSource;
pub use info::Info;
pub use options::{Options, ProjectionKind, Residuals, SolverKind};
#[cfg(feature = "vision")]
pub use photos::Sighting;
#[cfg(all(feature = "vision", feature = "files"))]
pub use photos::{look_uncropped, sizes_look_uncropped};
pub use progress::{Progress, SILENT, Stage};
pub use recognizer::Recognizer;
pub use samples::Samples;
pub use sparsid_classifier::{Roc, RocPoint};
#[cfg(feature = "files")]
pub use sparsid_datasets as datasets;
pub use sparsid_features::{Gray, GrayImage, Rect};
#[cfg(feature = "vision")]
pub use sparsid_vision::{self as vision, Photo};
