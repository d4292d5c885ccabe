//! Dictionary learning. A run's state lives in Python, as a tuple of arrays, and so it pickles.

use std::ops::ControlFlow;

use faer::Mat;
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use sparsid_learn::{self as learn, Coding, Error, Method, Progress, Reservoir, State};

use crate::arguments::{Any, choice, optional, required};
use crate::arrays::{Float, columns, columns_to_copy, is_f32, vector};
use crate::errors::{solver_error, value_error};
use crate::threads::Threads;

#[pyclass(frozen, module = "sparsid._native")]
pub struct Learner(learn::Learner);

#[derive(Clone, Copy)]
enum Run {
    Fit,
    PartialFit,
    Epoch,
}

/// Calls a generic function with the float type of `$array`.
macro_rules! as_float_of {
    ($array:expr, $function:ident($($argument:expr),*)) => {
        match is_f32($array) {
            true => $function::<f32>($($argument),*),
            false => $function::<f64>($($argument),*),
        }
    };
}

#[pymethods]
impl Learner {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new(
        n_atoms: Any,
        lam: Any,
        k: Any,
        residual: Any,
        is_masked: bool,
        method: Any,
        positive: Any,
        positive_atoms: Any,
        batch_size: Any,
        max_batches: Any,
        tol: Any,
        seed: Any,
    ) -> PyResult<Self> {
        let positive = required("positive", positive)?;
        let goals = (optional("lam", lam)?, optional("k", k)?, optional("residual", residual)?);
        let coding = match goals {
            (Some(lam), None, None) if positive => Coding::NonNegativeLasso(lam),
            (Some(lam), None, None) => Coding::Lasso(lam),
            (None, Some(k), None) if positive => Coding::NonNegativeOmp(k),
            (None, Some(k), None) => Coding::Omp(k),
            (None, k, Some(bound)) => {
                let max_atoms = k.unwrap_or(usize::MAX);
                Coding::OmpToResidual { bound, max_atoms, non_negative: positive }
            }
            _ => {
                return Err(value_error(
                    "give `lam` for the lasso, or `k` or `residual` for OMP, not both",
                ));
            }
        };
        let methods = [("online", Method::Online), ("ksvd", Method::KSvd)];
        let mut learner = learn::Learner::new(required("n_atoms", n_atoms)?, coding)
            .method(choice("method", method, &methods)?)
            .seed(required("seed", seed)?);
        if required("positive_atoms", positive_atoms)? {
            learner = learner.non_negative_atoms();
        }
        if is_masked {
            learner = learner.missing_values();
        }
        learner = optional("max_batches", max_batches)?.map_or(learner, |n| learner.max_batches(n));
        learner = optional("batch_size", batch_size)?.map_or(learner, |n| learner.batch_size(n));
        Ok(Self(optional("tol", tol)?.map_or(learner, |tol| learner.tolerance(tol))))
    }

    fn start<'py>(&self, signals: Any<'_, 'py>) -> PyResult<Bound<'py, PyTuple>> {
        as_float_of!(signals, start(&self.0, signals))
    }

    fn start_from<'py>(&self, atoms: Any<'_, 'py>) -> PyResult<Bound<'py, PyTuple>> {
        as_float_of!(atoms, start_from(&self.0, atoms))
    }

    /// The new state, and the batches' total cost divided by the square of its scale.
    fn run<'py>(
        &self,
        kind: Any,
        state: Any,
        signals: Any<'_, 'py>,
        callback: Option<Py<PyAny>>,
        threads: Any,
    ) -> PyResult<(Bound<'py, PyTuple>, f64)> {
        let kinds = [("fit", Run::Fit), ("partial_fit", Run::PartialFit), ("epoch", Run::Epoch)];
        let (kind, threads) = (choice("kind", kind, &kinds)?, Threads::new(threads)?);
        as_float_of!(signals, run(&self.0, kind, state, signals, callback, threads))
    }
}

#[pyfunction]
pub fn usual_penalty(signals: Any, is_masked: bool) -> PyResult<f64> {
    fn penalty<T: Float>(signals: Any, is_masked: bool) -> PyResult<f64> {
        let matrix = columns::<T>("signals", signals)?;
        let coding = if is_masked { Coding::lasso_for_incomplete } else { Coding::lasso_for };
        Ok(signals.py().detach(|| coding(matrix)).map_err(error)?.penalty())
    }
    as_float_of!(signals, penalty(signals, is_masked))
}

fn start<'py, T: Float>(
    learner: &learn::Learner,
    signals: Any<'_, 'py>,
) -> PyResult<Bound<'py, PyTuple>> {
    let (py, signals) = (signals.py(), columns::<T>("signals", signals)?);
    export(py, py.detach(|| learner.start(signals)).map_err(error)?)
}

fn start_from<'py, T: Float>(
    learner: &learn::Learner,
    atoms: Any<'_, 'py>,
) -> PyResult<Bound<'py, PyTuple>> {
    let state = learner.start_from(columns_to_copy::<T>("atoms", atoms)?);
    export(atoms.py(), state.map_err(error)?)
}

fn run<'py, T: Float>(
    learner: &learn::Learner,
    kind: Run,
    state: Any,
    signals: Any<'_, 'py>,
    callback: Option<Py<PyAny>>,
    threads: Threads,
) -> PyResult<(Bound<'py, PyTuple>, f64)> {
    let (py, signals) = (signals.py(), columns::<T>("signals", signals)?);
    let (mut state, mut raised) = (import::<T>(state)?, None);
    let (mut seen, mut cost) = (state.seen, 0.0);
    let outcome = threads.run_cancellable(py, |par, cancel| {
        let progress = |progress: Progress<T>| {
            cost += progress.scaled_objective * (progress.state.seen - seen) as f64;
            seen = progress.state.seen;
            let is_done = callback.as_ref().map_or(Ok(false), |callback| {
                let arguments = (progress.state.seen, progress.objective);
                Python::attach(|py| callback.bind(py).call1(arguments)?.is_truthy())
            });
            match is_done.map_err(|error| raised = Some(error)) {
                Ok(false) => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        };
        match kind {
            Run::Fit => learner.fit(&mut state, signals, par, cancel, progress),
            Run::PartialFit => {
                learner.partial_fit(&mut state, signals, par, cancel, progress).map(drop)
            }
            Run::Epoch => learner.epoch(&mut state, signals, par, cancel, progress).map(drop),
        }
    })?;
    raised.map_or(outcome.map_err(error), Err)?;
    Ok((export(py, state)?, cost))
}

fn export<T: Float>(py: Python<'_>, state: State<T>) -> PyResult<Bound<'_, PyTuple>> {
    let rows = |matrix: Mat<T>| {
        let columns = Vec::from_iter((0..matrix.ncols()).map(|j| matrix.col_as_slice(j)));
        PyArray1::from_vec(py, columns.concat()).reshape([matrix.ncols(), matrix.nrows()])
    };
    let State { atoms, code_products, signal_products, scale, seen, usage, reviewed, reservoir } =
        state;
    let Reservoir { signals, root_costs, offered, loss } = reservoir;
    let (atoms, codes, products) = (rows(atoms)?, rows(code_products)?, rows(signal_products)?);
    let (kept, root_costs) = (rows(signals)?, PyArray1::from_vec(py, root_costs));
    (atoms, codes, products, scale, seen, usage, reviewed, kept, root_costs, offered, loss)
        .into_pyobject(py)
}

fn import<T: Float>(state: Any) -> PyResult<State<T>> {
    let matrix = |index: usize| -> PyResult<Mat<T>> {
        Ok(columns_to_copy::<T>("state", &state.get_item(index)?)?.to_owned())
    };
    Ok(State {
        atoms: matrix(0)?,
        code_products: matrix(1)?,
        signal_products: matrix(2)?,
        scale: state.get_item(3)?.extract()?,
        seen: state.get_item(4)?.extract()?,
        usage: state.get_item(5)?.extract()?,
        reviewed: state.get_item(6)?.extract()?,
        reservoir: Reservoir {
            signals: matrix(7)?,
            root_costs: vector("state", &state.get_item(8)?)?,
            offered: state.get_item(9)?.extract()?,
            loss: state.get_item(10)?.extract()?,
        },
    })
}

/// An error, with Python's names for the settings.
fn error(mut error: Error) -> PyErr {
    match &mut error {
        Error::Setting { argument: name @ "atoms", .. } => *name = "n_atoms",
        Error::Setting { argument: name @ "tolerance", .. } => *name = "tol",
        _ => {}
    }
    solver_error(error)
}
