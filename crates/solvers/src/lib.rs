#![doc = include_str!("../README.md")]

mod atoms;
mod code;
mod dictionary;
mod driver;
mod error;
mod factor;
mod fmp;
mod gram;
mod instances;
mod kernels;
mod lasso;
mod omp;
mod solver;
mod storage;
mod tolerances;
mod views;

pub use atoms::{Atoms, Csc, Matrix, SparseParts, as_real};
pub use code::{Code, Stop};
pub use dictionary::Dictionary;
pub use error::{Error, Result};
pub use faer::{self, Par};
pub use fmp::Fmp;
pub use gram::Gram;
#[doc(hidden)]
pub use instances::instances;
pub use kernels::{Real, SimdLevel};
pub use lasso::{GroupLasso, Homotopy, JointLasso, Knot, Path};
pub use num_complex::Complex;
pub use omp::{Omp, Rule, Somp};
pub use solver::{Cancel, Options, Solver, Workspace};
pub use views::{column_major, row_major};

/// Hints to the memory system, for sparsid's other crates.
#[doc(hidden)]
pub mod memory {
    pub use crate::kernels::prefetch;
    pub use crate::storage::ask_for_huge_pages;
}
