//! The float types, and matrix products on explicit threads (faer's operators read a global).

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::{matmul, triangular};
use faer::traits::RealField;
use faer::{Accum, Mat, MatRef, Par};
use num_traits::Float;

/// `f32` or `f64`.
pub trait Real: RealField + Float + Send + Sync + 'static {
    /// The nearest value to `x`.
    fn of(x: f64) -> Self;
    /// The same value in double precision.
    fn widen(self) -> f64;
}

impl Real for f32 {
    fn of(x: f64) -> Self {
        x as f32
    }
    fn widen(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    fn of(x: f64) -> Self {
        x
    }
    fn widen(self) -> f64 {
        self
    }
}

pub(crate) fn cast<T: Real, U: Real>(a: MatRef<'_, T>) -> Mat<U> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| U::of(a[(i, j)].widen()))
}

pub(crate) fn product<T: Real>(a: MatRef<'_, T>, b: MatRef<'_, T>, par: Par) -> Mat<T> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    matmul(&mut out, Accum::Replace, a, b, T::one(), par);
    out
}

/// AᵀA, at half the cost of a general product.
pub(crate) fn gram<T: Real>(a: MatRef<'_, T>, par: Par) -> Mat<T> {
    let n = a.ncols();
    let mut out = Mat::zeros(n, n);
    triangular::matmul(
        &mut out,
        TriangularLower,
        Accum::Replace,
        a.transpose(),
        Rectangular,
        a,
        Rectangular,
        T::one(),
        par,
    );
    for j in 1..n {
        let (left, right) = out.as_mut().split_at_col_mut(j);
        let mut above_diagonal = right.col_mut(0).subrows_mut(0, j);
        above_diagonal.copy_from(left.as_ref().row(j).transpose());
    }
    out
}

pub(crate) fn scale_columns<T: Real>(a: &mut Mat<T>, factor: impl Fn(usize) -> f64) {
    for j in 0..a.ncols() {
        let factor = T::of(factor(j));
        (a.col_as_slice_mut(j).iter_mut()).for_each(|x| *x *= factor);
    }
}

/// Scales every column but the zero ones to unit length.
pub(crate) fn normalise_columns<T: Real>(a: &mut Mat<T>) {
    let norms: Vec<f64> = a.col_iter().map(|x| x.norm_l2().widen()).collect();
    scale_columns(a, |j| if norms[j] > 0.0 { norms[j].recip() } else { 0.0 });
}

/// The mean of the columns, and the columns less that mean.
pub(crate) fn centre<T: Real>(samples: MatRef<'_, T>) -> (Vec<T>, Mat<T>) {
    let mut centred = samples.to_owned();
    let mut sums = vec![0.0; samples.nrows()];
    for j in 0..samples.ncols() {
        (sums.iter_mut().zip(centred.col_as_slice(j))).for_each(|(sum, x)| *sum += x.widen());
    }
    let count = samples.ncols() as f64;
    let mean: Vec<T> = sums.iter().map(|sum| T::of(sum / count)).collect();
    for j in 0..samples.ncols() {
        (centred.col_as_slice_mut(j).iter_mut().zip(&mean)).for_each(|(x, &mean)| *x -= mean);
    }
    (mean, centred)
}
