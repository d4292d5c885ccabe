//! The crates' errors as Python exceptions.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use sparsid::{datasets, vision};

pub fn value_error(message: impl Display) -> PyErr {
    PyValueError::new_err(message.to_string())
}

pub fn solver_error(mut error: sparsid_solvers::Error) -> PyErr {
    use sparsid_solvers::Error::{Conflict, GramTooLarge, Setting, Unsupported};
    match &mut error {
        GramTooLarge { .. } => return PyMemoryError::new_err(error.to_string()),
        Setting { argument, .. } if argument.ends_with("penalty") => *argument = "lam",
        Setting { argument, .. } if *argument == "tolerance" => *argument = "tol",
        Unsupported { argument } | Conflict { argument, .. } if *argument == "non_negative" => {
            *argument = "positive";
        }
        _ => {}
    }
    value_error(error)
}

/// What the system refused is an `OSError` of the matching kind, and the rest is a `ValueError`.
pub fn model_error(error: impl Into<sparsid::Error>) -> PyErr {
    use sparsid::Error::{Dataset, Io, NetworkMissing, NoNetwork, Vision};
    let error = error.into();
    let kind = match error.root() {
        Io(cause)
        | Dataset(datasets::Error::Io { cause, .. })
        | Vision(vision::Error::Io { cause, .. }) => cause.kind(),
        NetworkMissing { .. } => ErrorKind::NotFound,
        Dataset(datasets::Error::Download { .. } | datasets::Error::NoCache) | NoNetwork(_) => {
            ErrorKind::Other
        }
        _ => return value_error(error),
    };
    io::Error::new(kind, error.to_string()).into()
}

/// Says which of several inputs an error is about.
pub fn at(argument: &str, index: usize, error: sparsid::Error) -> sparsid::Error {
    sparsid::Error::At { place: format!("`{argument}[{index}]`").into(), error: Box::new(error) }
}
