#![doc = include_str!("../README.md")]

mod cosines;
mod spectral;

pub use cosines::{mutual_coherence, mutual_coherence_until, row_coherence};
pub use spectral::{spectral_norm, spectral_norm_until};

/// The matrix holds NaN or infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the matrix holds a value that is NaN or infinite")]
pub struct NotFinite;

/// The least mutual coherence that a matrix of this shape can have, if no column is zero.
pub fn welch_bound(rows: usize, columns: usize) -> f64 {
    if columns <= rows || rows == 0 {
        return 0.0;
    }
    ((columns - rows) as f64 / (rows as f64 * (columns - 1) as f64)).sqrt()
}
