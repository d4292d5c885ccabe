//! The largest singular value, by the Lanczos iteration.

use faer::linalg::matmul::matmul;
use faer::traits::RealField;
use faer::{Accum, Col, MatRef, Par, zip};
use num_traits::Float;

use crate::NotFinite;

/// The estimate only grows. It is final once this many steps have added no more than rounding.
const STEADY_STEPS: usize = 16;
const MAX_STEPS: usize = 1000;

/// ‖A‖₂, the largest singular value.
pub fn spectral_norm<T: RealField + Float>(a: MatRef<'_, T>, par: Par) -> Result<T, NotFinite> {
    spectral_norm_until(a, par, &|| false)
}

/// As [`spectral_norm`], but once `stop` says so it returns its estimate, which is a lower bound.
pub fn spectral_norm_until<T: RealField + Float>(
    a: MatRef<'_, T>,
    par: Par,
    stop: &dyn Fn() -> bool,
) -> Result<T, NotFinite> {
    if !a.is_all_finite() {
        return Err(NotFinite);
    }
    let scale = a.norm_max();
    if scale == T::zero() {
        return Ok(scale);
    }
    // Unit scale keeps the squares of AᵀA in range.
    let a = zip!(a).map(|faer::unzip!(x)| *x / scale);
    let mut v = Col::from_fn(a.ncols(), scattered::<T>);
    let norm = v.norm_l2();
    v.iter_mut().for_each(|x| *x /= norm);
    let (mut previous, mut image) = (Col::zeros(a.ncols()), Col::zeros(a.nrows()));
    let (mut tridiagonal, mut estimates) = (Vec::new(), Vec::new());
    let mut beta = T::zero();
    loop {
        matmul(&mut image, Accum::Replace, &a, &v, T::one(), par);
        let mut next = previous;
        next.iter_mut().for_each(|x| *x *= -beta);
        matmul(&mut next, Accum::Add, a.transpose(), &image, T::one(), par);
        let alpha = (next.iter().zip(v.iter())).fold(T::zero(), |sum, (&x, &v)| sum + x * v);
        zip!(&mut next, &v).for_each(|faer::unzip!(x, v)| *x -= alpha * *v);
        tridiagonal.push((alpha, beta));
        beta = next.norm_l2();

        let estimate = largest_eigenvalue(&tridiagonal);
        estimates.push(estimate);
        let rounding = (estimate + estimate) * T::epsilon();
        let earlier = estimates.iter().nth_back(STEADY_STEPS);
        let steady = earlier.is_some_and(|&earlier| estimate - earlier <= rounding);
        if steady || beta <= rounding || estimates.len() == MAX_STEPS || stop() {
            return Ok(estimate.sqrt() * scale);
        }
        next.iter_mut().for_each(|x| *x /= beta);
        previous = std::mem::replace(&mut v, next);
    }
}

/// Entry `i` of a start that no structured matrix's singular vectors are orthogonal to.
fn scattered<T: RealField>(i: usize) -> T {
    T::from_f64_impl(((i as f64 + 1.0).powf(1.5) * 1e3).sin())
}

/// Bisects on the sign of the pivots. Each pair is a diagonal entry and the entry above it.
fn largest_eigenvalue<T: Float>(tridiagonal: &[(T, T)]) -> T {
    let exceeds_all = |shift: T| {
        let pivots = |pivot: T, &(alpha, beta): &(T, T)| {
            Some(shift - alpha - beta * beta / pivot).filter(|&pivot| pivot > T::zero())
        };
        tridiagonal.iter().try_fold(T::one(), pivots).is_some()
    };
    let total = |sum: T, &(alpha, beta): &(T, T)| sum + alpha + beta;
    let (mut low, mut high) = (T::zero(), tridiagonal.iter().fold(T::zero(), total));
    loop {
        let middle = (low + high) / (T::one() + T::one());
        if middle <= low || middle >= high {
            return high;
        }
        *(if exceeds_all(middle) { &mut high } else { &mut low }) = middle;
    }
}
