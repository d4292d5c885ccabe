//! A model's encoder and options from Python's keyword arguments.

use std::str::FromStr;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sparsid::{Encoder, Features, Options};

use crate::arguments::{Any, optional, required};
use crate::errors::{model_error, value_error};
use crate::threads::Threads;

/// `features` is the name of a kind, or the length of a vector.
pub fn encoder(features: Any, size: Any, detect: Any, threads: Threads) -> PyResult<Encoder> {
    let (py, detect) = (features.py(), required("detect", detect)?);
    if let Ok(dim) = features.extract() {
        return Encoder::vectors(dim).map_err(model_error);
    }
    let size: Option<[usize; 2]> = (size.extract())
        .map_err(|_| PyTypeError::new_err("`size` must be a width and a height"))?;
    let kind: String = required("features", features)?;
    let open = || {
        let encoder = match (kind.as_str(), kind.strip_prefix("onnx:"), size) {
            ("gabor", _, None) => Ok(Encoder::gabor()),
            ("pixels", _, None) => Encoder::new(Features::PIXELS),
            ("pixels", _, Some([width, height])) => Encoder::pixels(width, height),
            (_, Some(file), None) => Encoder::embedding(file),
            (_, _, Some(_)) => return Err(value_error("`size` goes with features='pixels'")),
            _ => {
                let kinds = "'gabor', 'pixels' or 'onnx:FILE'";
                return Err(value_error(format!("`features` must be {kinds}, not '{kind}'")));
            }
        };
        match encoder {
            Ok(encoder) if detect => encoder.fetch_detector(|_, _| ()),
            encoder => encoder,
        }
        .map_err(model_error)
    };
    // Networks start as many threads as the pool has in which they are opened.
    threads.run(py, open)?
}

pub fn options(settings: &Bound<'_, PyDict>) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, value) in settings {
        let (name, value) = (name.extract::<&str>()?, &value);
        match name {
            "projection" if value.is_none() => options.projection = sparsid::ProjectionKind::None,
            "projection" => options.projection = named(name, value)?,
            "dims" => options.dims = optional(name, value)?,
            "solver" => options.solver = named(name, value)?,
            "lam" => options.penalty = optional(name, value)?,
            "residual" => options.residual_bound = optional(name, value)?,
            "k" => options.sparsity = optional(name, value)?,
            "residuals" => options.residuals = named(name, value)?,
            "seed" => options.seed = required(name, value)?,
            "far" => options.far = required(name, value)?,
            "threshold" => options.threshold = optional::<f64>(name, value)?.map(|x| x as f32),
            _ => return Err(PyTypeError::new_err(format!("there is no option `{name}`"))),
        }
    }
    options.check().map_err(|mut error| {
        if let sparsid::Error::Setting { name, .. } = &mut error {
            *name = match *name {
                "penalty" => "lam",
                "residual bound" => "residual",
                "sparsity" => "k",
                same => same,
            };
        }
        model_error(error)
    })?;
    Ok(options)
}

fn named<T: FromStr<Err = sparsid::Error>>(name: &str, value: Any) -> PyResult<T> {
    let text: String = required(name, value)?;
    text.parse().map_err(model_error)
}
