//! Settings, with the argument's name in each error. PyO3's own conversions leave it out.

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;

/// A Python value that is yet to be converted.
pub type Any<'a, 'py> = &'a Bound<'py, PyAny>;

pub trait Setting: for<'py> FromPyObjectOwned<'py> {
    const EXPECTED: &str;
}

macro_rules! settings {
    ($($type:ty: $expected:literal,)*) => {$(
        impl Setting for $type {
            const EXPECTED: &str = $expected;
        }
    )*};
}
settings! {
    f64: "a number",
    usize: "a whole number, at least 0",
    u64: "a whole number, at least 0",
    bool: "True or False",
    String: "a string",
}

pub fn required<T: Setting>(name: &str, value: Any) -> PyResult<T> {
    value.extract::<T>().map_err(|error| {
        let message = format!("`{name}` must be {}, not {value:?}", T::EXPECTED);
        let error: PyErr = error.into();
        match error.is_instance_of::<PyOverflowError>(value.py()) {
            true => PyValueError::new_err(message),
            false => PyTypeError::new_err(message),
        }
    })
}

pub fn optional<T: Setting>(name: &str, value: Any) -> PyResult<Option<T>> {
    (!value.is_none()).then(|| required(name, value)).transpose()
}

/// What the string `value` stands for among `choices`.
pub fn choice<T: Copy>(name: &str, value: Any, choices: &[(&str, T)]) -> PyResult<T> {
    let text = value.extract::<&str>().ok();
    let found = choices.iter().find(|(key, _)| Some(*key) == text);
    found.map(|&(_, chosen)| chosen).ok_or_else(|| {
        let keys: Vec<_> = choices.iter().map(|(key, _)| format!("'{key}'")).collect();
        let keys = keys.join(", ");
        PyValueError::new_err(format!("`{name}` must be one of {keys}, not {value:?}"))
    })
}
