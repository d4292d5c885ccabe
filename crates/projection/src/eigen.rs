//! Symmetric eigenproblems, always on the smaller side of a matrix.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{Mat, MatRef, Par};

use crate::error::check_finite;
use crate::limits::{DECOMPOSITION, check_entries, check_work};
use crate::matrix::{cast, gram, product, scale_columns};
use crate::random::{Distribution, RandomRows};
use crate::{Error, Real, Result};

/// Up to this order a whole decomposition takes a fraction of a second.
const SMALL_ORDER: usize = 1280;
/// Subspace iteration ends once a round adds less than this share to the eigenvalues' sum.
const SETTLED: f64 = 1e-4;
const MAX_ROUNDS: usize = 30;

/// Eigenvalues in descending order, with orthonormal eigenvectors as columns.
pub(crate) struct Eigen<T> {
    pub values: Vec<f64>,
    pub vectors: Mat<T>,
}

impl<T: Real> Eigen<T> {
    /// Keeps at most `count` pairs, and none at or below `floor` times the largest eigenvalue.
    pub fn truncated(mut self, count: usize, floor: f64) -> Self {
        let floor = self.values.first().map_or(0.0, |&top| floor * top.abs());
        let rank = self.values.partition_point(|&value| value > floor);
        self.values.truncate(rank.min(count));
        (self.vectors).truncate(self.vectors.nrows(), self.values.len());
        self
    }
}

/// Refuses a matrix of a shape for which [`principal_axes`] would pass the limits.
pub(crate) fn check_axes((features, samples): (usize, usize), count: usize) -> Result<()> {
    let order = features.min(samples);
    check_entries("the principal axes", count.min(order), features)?;
    check_entries("the Gram matrix", order, order)?;
    check_work("the Gram matrix", &[order, order / 2, features.max(samples)])?;
    let searched = subspace_width(order, count).unwrap_or(order);
    check_work("the principal axes", &[DECOMPOSITION, order, order, searched])
}

/// How many vectors subspace iteration carries, or `None` if a whole decomposition is quicker.
fn subspace_width(order: usize, count: usize) -> Option<usize> {
    let width = count.saturating_add(count / 2).saturating_add(16);
    (order > SMALL_ORDER && width <= order / 4).then_some(width)
}

/// The `count` leading eigenpairs of AAᵀ, found from AᵀA if that is smaller.
///
/// Pairs lost in rounding are left out, so there may be fewer, and a zero matrix has none.
pub(crate) fn principal_axes<T: Real>(
    a: MatRef<'_, T>,
    count: usize,
    par: Par,
) -> Result<Eigen<T>> {
    let tall = a.ncols() < a.nrows();
    let small = cast(gram(if tall { a } else { a.transpose() }, par).as_ref());
    // Rounding in the Gram matrix, not in the decomposition, sets the noise.
    let noise = T::epsilon().widen().max(64.0 * f64::EPSILON) * 8.0;
    let Eigen { values, vectors } = leading(small.as_ref(), count, par)?.truncated(count, noise);
    let mut vectors = cast(vectors.as_ref());
    if tall {
        scale_columns(&mut vectors, |j| values[j].sqrt().recip());
        vectors = product(a, vectors.as_ref(), par);
    }
    Ok(Eigen { values, vectors })
}

/// Every eigenpair of a symmetric matrix, of which only the lower triangle is read.
pub(crate) fn decompose(symmetric: MatRef<'_, f64>, par: Par) -> Result<Eigen<f64>> {
    check_finite("samples", symmetric)?;
    let n = symmetric.nrows();
    let (mut values, mut vectors) = (Diag::<f64>::zeros(n), Mat::zeros(n, n));
    let scale = symmetric.norm_max();
    if scale == 0.0 {
        vectors = Mat::identity(n, n);
    } else {
        let need =
            self_adjoint_evd_scratch::<f64>(n, ComputeEigenvectors::Yes, par, <_>::default());
        // Unit scale suits faer's tolerances, and the sign turns its ascending order around.
        self_adjoint_evd(
            Mat::from_fn(n, n, |i, j| -symmetric[(i, j)] / scale).as_ref(),
            values.as_mut(),
            Some(vectors.as_mut()),
            par,
            MemStack::new(&mut MemBuffer::new(need)),
            <_>::default(),
        )
        .map_err(|_| Error::NoConvergence)?;
    }
    let values = (0..n).map(|i| -values[i] * scale).collect();
    Ok(Eigen { values, vectors })
}

/// At least the `count` leading eigenpairs of a symmetric matrix with no large negative ones.
///
/// A few pairs of a large matrix come from subspace iteration, in time quadratic in the order.
pub(crate) fn leading(symmetric: MatRef<'_, f64>, count: usize, par: Par) -> Result<Eigen<f64>> {
    let order = symmetric.nrows();
    let Some(width) = subspace_width(order, count) else {
        return decompose(symmetric, par);
    };
    let rows = RandomRows::new(Distribution::Gaussian, 0, order);
    let start = rows.as_columns(&Vec::from_iter(0..width), par);
    let mut image = product(symmetric, start.as_ref(), par);
    // The largest eigenvalue of uncentred data would hide the progress of all the others.
    let captured = |pairs: &Eigen<f64>| pairs.values[1..count.max(2)].iter().sum::<f64>();
    let mut pairs = refine(symmetric, &mut image, par)?;
    for _ in 1..MAX_ROUNDS {
        let before = captured(&pairs);
        pairs = refine(symmetric, &mut image, par)?;
        if captured(&pairs) - before <= SETTLED * before.abs() {
            break;
        }
    }
    Ok(pairs)
}

/// One round of subspace iteration: the best eigenpairs within the span of `image`, which then
/// becomes the image of that span.
pub(crate) fn refine(
    symmetric: MatRef<'_, f64>,
    image: &mut Mat<f64>,
    par: Par,
) -> Result<Eigen<f64>> {
    let basis = orthonormal_span(image.as_ref(), par)?;
    *image = product(symmetric, basis.as_ref(), par);
    let mut pairs = decompose(product(basis.transpose(), image.as_ref(), par).as_ref(), par)?;
    pairs.vectors = product(basis.as_ref(), pairs.vectors.as_ref(), par);
    Ok(pairs)
}

fn orthonormal_span(a: MatRef<'_, f64>, par: Par) -> Result<Mat<f64>> {
    use faer::linalg::householder::{
        apply_block_householder_sequence_on_the_left_in_place_scratch as apply_scratch,
        apply_block_householder_sequence_on_the_left_in_place_with_conj as apply,
    };
    use faer::linalg::qr::no_pivoting::factor;

    check_finite("samples", a)?;
    let (rows, cols) = a.shape();
    let block = factor::recommended_block_size::<f64>(rows, cols);
    let need = factor::qr_in_place_scratch::<f64>(rows, cols, block, par, <_>::default());
    let mut scratch = MemBuffer::new(need.or(apply_scratch::<f64>(rows, block, cols)));
    let stack = MemStack::new(&mut scratch);
    let (mut qr, mut factors) = (a.to_owned(), Mat::zeros(block, cols));
    factor::qr_in_place(qr.as_mut(), factors.as_mut(), par, stack, <_>::default());
    let mut q = Mat::identity(rows, cols);
    let (qr, factors) = (qr.as_ref(), factors.as_ref());
    apply(qr, factors, faer::Conj::No, q.as_mut(), par, stack);
    Ok(q)
}
