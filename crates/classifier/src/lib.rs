#![doc = include_str!("../README.md")]

mod calibration;
mod classification;
mod error;
mod gallery;
mod roc;

pub use calibration::Calibration;
pub use classification::{Candidate, Classification};
pub use error::{Error, Result};
pub use gallery::Gallery;
pub use roc::{Roc, RocPoint};
