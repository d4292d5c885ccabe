//! The plain Rust call, timed in the process and the build that the binding is timed in.

use std::time::Instant;

use pyo3::prelude::*;
use sparsid_solvers::Dictionary;

use crate::arguments::Any;
use crate::arrays::columns;
use crate::errors::solver_error;
use crate::solver::Solver;
use crate::threads::Threads;

/// The seconds that it takes to prepare `atoms`, code `signals` and free the codes.
#[pyfunction]
pub fn time_in_rust(solver: &Solver, atoms: Any, signals: Any, threads: Any) -> PyResult<f64> {
    let (py, threads) = (atoms.py(), Threads::new(threads)?);
    let (atoms, signals) = (columns::<f64>("atoms", atoms)?, columns("signals", signals)?);
    let time = |par| {
        let start = Instant::now();
        (solver.get()).solve_batch(&Dictionary::new(atoms)?, signals, par)?;
        Ok(start.elapsed().as_secs_f64())
    };
    threads.run_par(py, time)?.map_err(solver_error)
}
