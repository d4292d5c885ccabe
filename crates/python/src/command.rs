//! The `sparsid` command.

use std::ffi::OsString;
use std::panic::catch_unwind;

use pyo3::prelude::*;

/// A Rust program's exit code after a panic. An exception would exit 1, which means "rejected".
const PANICKED: u8 = 101;

/// Runs a command line, and returns its exit code.
#[pyfunction]
pub fn run_command(arguments: Vec<OsString>) -> u8 {
    let outcome = catch_unwind(|| sparsid_cli::run(arguments));
    outcome.map_or(PANICKED, |status| status as u8)
}
