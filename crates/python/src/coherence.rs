//! Measures of a matrix.

use faer::{MatRef, Par};
use pyo3::prelude::*;
use sparsid_coherence::{self as coherence, NotFinite};

use crate::arguments::{Any, required};
use crate::arrays::{Float, columns_to_copy, is_f32};
use crate::errors::value_error;
use crate::threads::Threads;

#[pyfunction]
pub fn mutual_coherence(atoms: Any, threads: Any) -> PyResult<f64> {
    match is_f32(atoms) {
        true => measure::<f32>(atoms, threads, coherence::mutual_coherence_until),
        false => measure::<f64>(atoms, threads, coherence::mutual_coherence_until),
    }
}

#[pyfunction]
pub fn spectral_norm(atoms: Any, threads: Any) -> PyResult<f64> {
    match is_f32(atoms) {
        true => measure::<f32>(atoms, threads, coherence::spectral_norm_until),
        false => measure::<f64>(atoms, threads, coherence::spectral_norm_until),
    }
}

#[pyfunction]
pub fn welch_bound(n_atoms: Any, n_features: Any) -> PyResult<f64> {
    let rows = required("n_features", n_features)?;
    Ok(coherence::welch_bound(rows, required("n_atoms", n_atoms)?))
}

type Measure<T> = fn(MatRef<T>, Par, &dyn Fn() -> bool) -> Result<T, NotFinite>;

fn measure<T: Float>(atoms: Any, threads: Any, measure: Measure<T>) -> PyResult<f64> {
    let matrix = columns_to_copy("atoms", atoms)?;
    let value = Threads::new(threads)?
        .run_cancellable(atoms.py(), |par, cancel| measure(matrix, par, cancel))?;
    let value = value.map_err(|error| value_error(format!("`atoms`: {error}")))?;
    Ok(value.into())
}
