//! Compiles the solvers here, once for each float type, and not again in every crate that calls them.
//!
//! A crate reuses another's instance of a generic function only if that is `#[inline(never)]`.

use std::hint::black_box;

use crate::{Dictionary, Fmp, Homotopy, Omp, Real, Solver};

/// Nothing calls this. It is public so that it is compiled.
#[inline(never)]
pub fn instances() {
    instances_for::<f32>();
    instances_for::<f64>();
}

fn instances_for<T: Real>() {
    black_box(Dictionary::<T>::new as fn(_) -> _);
    black_box::<[&dyn Solver<T>; 3]>([&Homotopy::new(), &Omp::new(1), &Fmp::new(1)]);
}
