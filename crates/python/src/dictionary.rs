//! A prepared dictionary of either float type.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use faer::MatRef;
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::sync::RwLockExt;
use pyo3::types::PyTuple;
use sparsid_solvers::{self as solvers, Error, Gram};

use crate::arguments::{Any, choice, optional};
use crate::arrays::{Float, columns, columns_to_copy, is_f32, vector};
use crate::errors::solver_error;
use crate::solver::Solver;
use crate::table::{Rows, Table};
use crate::threads::{CORES, Threads, in_pieces};

#[pyclass(frozen, module = "sparsid._native")]
pub struct Dictionary(RwLock<Typed>);

enum Typed {
    Narrow(solvers::Dictionary<f32>),
    Wide(solvers::Dictionary<f64>),
}

macro_rules! typed {
    ($typed:expr, $dictionary:ident => $body:expr) => {
        match $typed {
            Typed::Narrow($dictionary) => $body,
            Typed::Wide($dictionary) => $body,
        }
    };
}

impl Dictionary {
    fn read(&self, py: Python<'_>) -> RwLockReadGuard<'_, Typed> {
        (self.0.read_py_attached(py)).unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Dictionary {
    #[new]
    fn new(atoms: Any, gram: Any, gram_budget: Any) -> PyResult<Self> {
        let budget = optional("gram_budget", gram_budget)?.unwrap_or(Gram::DEFAULT_BUDGET);
        let policies = [
            ("auto", Gram::Auto { budget }),
            ("whole", Gram::Whole),
            ("columns", Gram::Columns { budget }),
            ("none", Gram::None),
        ];
        let gram = choice("gram", gram, &policies)?;
        Ok(Self(RwLock::new(match is_f32(atoms) {
            true => Typed::Narrow(prepare(atoms, gram)?),
            false => Typed::Wide(prepare(atoms, gram)?),
        })))
    }

    fn shape(&self, py: Python<'_>) -> (usize, usize) {
        typed!(&*self.read(py), d => (d.len(), d.rows()))
    }

    fn simd(&self, py: Python<'_>) -> &'static str {
        typed!(&*self.read(py), d => d.simd().name())
    }

    fn atoms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        typed!(&*self.read(py), d => {
            let mut entries = Vec::with_capacity(d.len() * d.rows());
            for (atom, norm) in d.norms().iter().enumerate() {
                entries.extend(d.unit_atom(atom).iter().map(|entry| entry * norm));
            }
            Ok(PyArray1::from_vec(py, entries).reshape([d.len(), d.rows()])?.into_any())
        })
    }

    fn append(&self, py: Python<'_>, atoms: Any) -> PyResult<()> {
        let mut typed = (self.0.write_py_attached(py)).unwrap_or_else(PoisonError::into_inner);
        typed!(&mut *typed, d => {
            let atoms = columns_to_copy("atoms", atoms)?;
            py.detach(|| d.append(atoms)).map_err(solver_error)
        })
    }

    fn retain(&self, py: Python<'_>, keep: Vec<bool>) -> PyResult<()> {
        let mut typed = (self.0.write_py_attached(py)).unwrap_or_else(PoisonError::into_inner);
        let keep = |atom| keep.get(atom) == Some(&true);
        typed!(&mut *typed, d => py.detach(|| d.retain(keep)).map_err(solver_error))
    }

    fn solve<'py>(
        &self,
        solver: &Solver,
        signals: Any<'_, 'py>,
        threads: Any,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, threads) = (signals.py(), Threads::new(threads)?);
        typed!(&*self.read(py), d => {
            let table = solve(py, solver.get(), d, columns("signals", signals)?, threads)?;
            table.into_python(py, d.len())
        })
    }

    fn path<'py>(&self, solver: &Solver, signal: Any<'_, 'py>) -> PyResult<Bound<'py, PyTuple>> {
        let (py, solver) = (signal.py(), solver.homotopy()?);
        typed!(&*self.read(py), d => {
            let signal = vector("signal", signal)?;
            let path = py.detach(|| solver.path(d, &signal)).map_err(solver_error)?;
            let mut rows = Rows::with_capacity(path.knots.len());
            path.knots.iter().for_each(|knot| rows.push(&knot.support, &knot.values));
            let penalties = PyArray1::from_iter(py, path.knots.iter().map(|knot| knot.penalty));
            (rows.into_python(py)?, d.len(), penalties, path.stop.name()).into_pyobject(py)
        })
    }
}

fn prepare<T: Float>(atoms: Any, gram: Gram) -> PyResult<solvers::Dictionary<T>> {
    let matrix = columns_to_copy("atoms", atoms)?;
    let prepare = || solvers::Dictionary::with_gram(matrix, gram);
    atoms.py().detach(prepare).map_err(solver_error)
}

fn solve<T: Float>(
    py: Python<'_>,
    solver: &dyn solvers::Solver<T>,
    dictionary: &solvers::Dictionary<T>,
    signals: MatRef<T>,
    threads: Threads,
) -> PyResult<Table<T>> {
    let mut table = Table::with_capacity(signals.ncols());
    if signals.ncols() == 1 {
        let solve = || {
            let signal: Vec<T> = signals.col(0).iter().copied().collect();
            T::WORKSPACE.with_borrow_mut(|workspace| {
                let code = solver.solve_in(dictionary, &signal, workspace);
                code.map(|code| table.push(code))
            })
        };
        py.detach(solve).map_err(|error| signal_error(error, 0))?;
        return Ok(table);
    }
    in_pieces(py, signals.ncols(), piece_size(dictionary), |piece| {
        let solve = |par| {
            let signals = signals.subcols(piece.start, piece.len());
            let codes = solver.solve_batch(dictionary, signals, par);
            codes.map(|codes| codes.into_iter().for_each(|code| table.push(&code)))
        };
        (threads.run_par(py, solve)?).map_err(|error| signal_error(error, piece.start))
    })?;
    Ok(table)
}

/// About a second of the lasso's work, but enough to keep every core busy. It follows neither the
/// clock nor `threads`, since where a batch is cut can change the codes' last bits.
fn piece_size<T: Float>(dictionary: &solvers::Dictionary<T>) -> usize {
    let (rows, atoms) = (dictionary.rows() as f64, dictionary.len() as f64);
    let work = rows * atoms * (1.0 + rows.min(atoms) / 16.0);
    ((8e9 / work) as usize).min(16_384).max(96 * CORES.max(2))
}

/// An error in the piece that starts at signal `first`.
fn signal_error(mut error: Error, first: usize) -> PyErr {
    match &mut error {
        Error::NotFinite { argument, index } => (*argument, *index) = ("signals", first + *index),
        Error::Length { argument, .. } if *argument == "signal" => *argument = "signals",
        _ => {}
    }
    solver_error(error)
}
