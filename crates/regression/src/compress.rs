//! A least-squares problem depends on its columns only through their products, so a tall matrix can
//! be swapped for the Cholesky factor of its Gram matrix. Each solve on a path is then far cheaper.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::{Accum, Mat, Par};

/// A matrix with no more rows than columns, whose columns have the same products as these. If their
/// squares are out of range, it is the matrix itself.
pub(crate) fn compress(tall: Mat<f64>) -> Mat<f64> {
    let size = tall.ncols();
    let mut gram = Mat::zeros(size, size);
    let (wide, all) = (tall.transpose(), Rectangular);
    matmul(&mut gram, TriangularLower, Accum::Replace, wide, all, &tall, all, 1.0, Par::Seq);
    let is_in_range = |j: usize| {
        (1e-200..1e200).contains(&gram[(j, j)]) || tall.col(j).iter().all(|&entry| entry == 0.0)
    };
    if !(0..size).all(is_in_range) {
        return tall;
    }
    // At unit norm, so that the rank does not depend on the features' units.
    let norms: Vec<f64> = (0..size).map(|j| gram[(j, j)].sqrt()).collect();
    for (j, norm) in norms.iter().enumerate() {
        for (entry, other) in gram.col_as_slice_mut(j)[j..].iter_mut().zip(&norms[j..]) {
            *entry /= (norm * other).max(f64::MIN_POSITIVE);
        }
    }
    let (mut order, mut places, settings) = (vec![0; size], vec![0; size], Default::default());
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<usize, f64>(size, Par::Seq, settings));
    let stack = MemStack::new(&mut scratch);
    let rank = match cholesky_in_place(
        gram.as_mut(),
        &mut order,
        &mut places,
        Par::Seq,
        stack,
        settings,
    ) {
        Ok((found, _)) if found.rank > 0 => found.rank,
        _ => return tall,
    };
    Mat::from_fn(
        rank,
        size,
        |i, j| if i <= places[j] { gram[(places[j], i)] * norms[j] } else { 0.0 },
    )
}
