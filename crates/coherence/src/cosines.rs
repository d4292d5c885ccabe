//! The largest cosine between columns, or between rows.

use faer::linalg::matmul::matmul;
use faer::traits::RealField;
use faer::{Accum, Mat, MatRef, Par};
use num_traits::Float;

use crate::NotFinite;

/// A block of cosines this wide stays in the cache between the product and the scan.
const BLOCK: usize = 384;

/// The largest absolute cosine between two columns. Zero columns have no angle and are skipped.
pub fn mutual_coherence<T: RealField + Float>(a: MatRef<'_, T>, par: Par) -> Result<T, NotFinite> {
    mutual_coherence_until(a, par, &|| false)
}

/// As [`mutual_coherence`], but once `stop` says so it returns the largest cosine so far.
pub fn mutual_coherence_until<T: RealField + Float>(
    a: MatRef<'_, T>,
    par: Par,
    stop: &dyn Fn() -> bool,
) -> Result<T, NotFinite> {
    if !a.is_all_finite() {
        return Err(NotFinite);
    }
    // Scaling before the product keeps very long and very short columns in range.
    let mut unit = a.to_owned();
    for j in 0..unit.ncols() {
        let largest = unit.col(j).norm_max();
        if largest > T::zero() {
            divide(unit.col_as_slice_mut(j), largest);
            let norm = unit.col(j).norm_l2();
            divide(unit.col_as_slice_mut(j), norm);
        }
    }
    let n = unit.ncols();
    let block = |start: usize| unit.subcols(start, BLOCK.min(n - start));
    let mut scratch = Mat::zeros(BLOCK.min(n), BLOCK.min(n));
    let mut largest = T::zero();
    for i in (0..n).step_by(BLOCK) {
        for j in (i..n).step_by(BLOCK).take_while(|_| !stop()) {
            let (left, right) = (block(i).transpose(), block(j));
            let mut cosines = scratch.submatrix_mut(0, 0, left.nrows(), right.ncols());
            matmul(&mut cosines, Accum::Replace, left, right, T::one(), par);
            if i == j {
                cosines.as_mut().diagonal_mut().fill(T::zero());
            }
            largest = largest.max(cosines.norm_max());
        }
    }
    Ok(largest.min(T::one()))
}

/// The largest absolute cosine between two rows. Zero rows are skipped.
pub fn row_coherence<T: RealField + Float>(a: MatRef<'_, T>, par: Par) -> Result<T, NotFinite> {
    mutual_coherence(a.transpose(), par)
}

fn divide<T: Float>(values: &mut [T], divisor: T) {
    values.iter_mut().for_each(|x| *x = *x / divisor);
}
