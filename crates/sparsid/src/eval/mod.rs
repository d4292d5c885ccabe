//! Measuring a model on samples that it has not seen.

mod closed;
#[cfg(feature = "files")]
mod experiment;
mod open;
mod rate;
#[cfg(feature = "files")]
mod source;

pub use self::closed::{Confusion, Evaluation, Mistake, Times};
#[cfg(feature = "files")]
pub use self::experiment::{Experiment, Outcome, Probes, Run, Series};
pub use self::open::{OpenSet, OperatingPoint, Trial};
pub use self::rate::Rate;
#[cfg(feature = "files")]
pub use self::source::Source;
