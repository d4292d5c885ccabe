//! A least-squares problem depends on its columns only through their products, so a tall matrix can
//! be swapped for the Cholesky factor of its Gram matrix. Each solve is then far cheaper.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{Mat, Par};

use crate::moments::Moments;

pub(crate) struct Factor {
    /// No more rows than columns, and the columns' products are those of the moments.
    pub matrix: Mat<f64>,
    /// The least squared sine between a column that is not zero and the span of those before it.
    pub least_pivot: f64,
}

/// `None` if the squares are out of range, or all zero.
pub(crate) fn compress(moments: Moments) -> Option<Factor> {
    let norms = moments.norms()?;
    // At unit norm, so that the rank does not depend on the features' units.
    let mut lower = moments.into_cosines();
    let (size, settings) = (norms.len(), Default::default());
    let (mut order, mut places) = (vec![0; size], vec![0; size]);
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<usize, f64>(size, Par::Seq, settings));
    let stack = MemStack::new(&mut scratch);
    let found =
        cholesky_in_place(lower.as_mut(), &mut order, &mut places, Par::Seq, stack, settings);
    let rank = found.ok()?.0.rank;
    let last = rank.checked_sub(1)?;
    let are_independent = rank == norms.iter().filter(|&&norm| norm > 0.0).count();
    let least_pivot = if are_independent { lower[(last, last)].powi(2) } else { 0.0 };
    let entry = |i, j: usize| if i <= places[j] { lower[(places[j], i)] * norms[j] } else { 0.0 };
    Some(Factor { matrix: Mat::from_fn(rank, size, entry), least_pivot })
}
