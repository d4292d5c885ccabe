#![doc = include_str!("../README.md")]

mod atoms;
mod code;
mod dictionary;
mod driver;
mod error;
mod factor;
mod fmp;
mod gram;
mod group;
mod kernels;
mod lasso;
mod omp;
mod solver;
mod storage;
mod tolerances;

pub use atoms::{Csc, Matrix, SparseParts};
pub use code::{Code, Stop};
pub use dictionary::Dictionary;
pub use error::{Error, Result};
pub use faer;
pub use fmp::Fmp;
pub use gram::Gram;
pub use group::{GroupLasso, Somp};
pub use kernels::{Real, SimdLevel};
pub use lasso::{Homotopy, Knot, Path};
pub use omp::{Omp, Rule};
pub use solver::{Cancel, Options, Solver, Workspace};
