//! Arithmetic on slices.

use faer::linalg::matmul::dot::inner_prod;
use faer::{ColRef, Conj, RowRef};

pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    inner_prod(RowRef::from_slice(a), Conj::No, ColRef::from_slice(b), Conj::No)
}

pub(crate) fn add_scaled(sum: &mut [f32], factor: f32, term: &[f32]) {
    sum.iter_mut().zip(term).for_each(|(sum, x)| *sum += factor * x);
}

/// Scales a vector to unit norm, unless it is zero.
pub(crate) fn normalise(vector: &mut [f32]) {
    let factor = ColRef::from_slice(vector).norm_l2().recip();
    if factor.is_finite() {
        vector.iter_mut().for_each(|x| *x *= factor);
    }
}

pub(crate) fn mean<'a>(dim: usize, vectors: impl Iterator<Item = &'a [f32]>) -> Vec<f32> {
    let (mut sums, mut count) = (vec![0.0; dim], 0.0_f64);
    for vector in vectors {
        sums.iter_mut().zip(vector).for_each(|(sum, &x)| *sum += f64::from(x));
        count += 1.0;
    }
    sums.iter().map(|sum| (sum / count.max(1.0)) as f32).collect()
}

/// The value that the given share of `values` lies below, or `None` if there are none.
pub(crate) fn quantile(values: &mut [f32], share: f64) -> Option<f32> {
    let rank = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}
