//! Matrix-free atoms whose two products are Python functions.

use std::cell::RefCell;

use numpy::PyArray1;
use pyo3::prelude::*;
use sparsid_solvers::{Atoms, Complex};

use crate::arrays::{Float, slice};
use crate::errors::value_error;

thread_local! {
    /// The first exception of a product, until the call that it has cancelled ends. Such calls stay on
    /// the thread that made them.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Whether a product has raised an exception in this thread's call.
pub fn has_raised() -> bool {
    RAISED.with_borrow(Option::is_some)
}

/// Passes that exception on.
pub fn reraise() -> PyResult<()> {
    RAISED.take().map_or(Ok(()), Err)
}

/// Each function takes and returns a contiguous real vector, in which a complex value is two entries.
#[derive(FromPyObject)]
pub struct Operator {
    shape: (usize, usize),
    forward: Py<PyAny>,
    adjoint: Py<PyAny>,
}

impl<T: Float> Atoms<T> for Operator {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, code: &[T], signal: &mut [T]) {
        call(&self.forward, code, signal);
    }

    fn apply_transpose(&self, signal: &[T], products: &mut [T]) {
        call(&self.adjoint, signal, products);
    }
}

/// An operator on complex values.
pub struct ComplexOperator(pub Operator);

impl<T: Float> Atoms<Complex<T>> for ComplexOperator {
    fn shape(&self) -> (usize, usize) {
        self.0.shape
    }

    fn apply(&self, code: &[Complex<T>], signal: &mut [Complex<T>]) {
        call::<T>(&self.0.forward, bytemuck::cast_slice(code), bytemuck::cast_slice_mut(signal));
    }

    fn apply_transpose(&self, signal: &[Complex<T>], products: &mut [Complex<T>]) {
        call::<T>(
            &self.0.adjoint,
            bytemuck::cast_slice(signal),
            bytemuck::cast_slice_mut(products),
        );
    }
}

/// The function gets a copy, which it may keep or change.
fn call<T: Float>(function: &Py<PyAny>, vector: &[T], out: &mut [T]) {
    if has_raised() {
        return;
    }
    let outcome = Python::attach(|py| {
        let result = function.bind(py).call1((PyArray1::from_slice(py, vector),))?;
        let entries = slice::<T>("atoms", &result)?;
        if entries.len() != out.len() {
            return Err(value_error("`atoms` gave a product of the wrong length"));
        }
        out.copy_from_slice(entries);
        Ok(())
    });
    RAISED.set(outcome.err());
}
