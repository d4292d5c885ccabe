#![doc = include_str!("../README.md")]

mod error;
mod eval;
mod input;
mod model;
mod options;
mod persist;
mod profile;
mod progress;
mod unlock;
mod vector;

pub use error::{Error, Result};
pub use eval::*;
pub use input::*;
pub use model::{Classifier, Match, Ranking, Settings, Term};
pub use options::{Options, ProjectionKind, Residuals, SolverKind};
pub use progress::{Progress, SILENT, Stage};
pub use sparsid_classifier::{Roc, RocPoint};
#[cfg(feature = "files")]
pub use sparsid_datasets as datasets;
pub use sparsid_features::{Gray, GrayImage, Rect};
#[cfg(feature = "vision")]
pub use sparsid_vision::{self as vision, Photo, Track};
pub use unlock::{
    Admission, Bar, Comparison, EnrolledPhoto, Explanation, Identification, Info, LeftOut,
    Likeness, Nearest, Reasons, Recognizer, Rival, ThresholdSource, Verdict, compare,
};
