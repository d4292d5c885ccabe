//! Measuring a model on samples that it has not seen.

mod closed;
mod open;

pub use self::closed::{Confusion, Evaluation, Mistake, Times};
pub use self::open::OpenSet;
