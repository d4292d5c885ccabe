#![doc = include_str!("../README.md")]

mod batch;
mod code;
mod dictionary;
mod error;

mod fmp;
mod homotopy;
mod omp;
mod parallel;
mod pursuit;
mod rescue;
mod simd;
mod solver;
mod storage;

pub use code::{Code, Stop};
pub use dictionary::{Dictionary, Gram};
pub use error::{Error, Result};
pub use faer;
pub use fmp::Fmp;
pub use homotopy::{Homotopy, Knot, Path};
pub use omp::{Omp, Rule};
pub use simd::{Real, SimdLevel};
pub use solver::{Solver, Workspace};
