//! A model's encoder and options from Python's keyword arguments.

use std::str::FromStr;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sparsid::vision::{self, Feed};
use sparsid::{Encoder, EncoderChoice, Options};

use crate::arguments::{Any, optional, required};
use crate::errors::{model_error, value_error};
use crate::threads::Threads;

/// The encoder for photos that are `whole` or not, and what was chosen for the user. `features` is
/// the name of a kind, or the length of a vector.
pub fn encoder(
    features: Any,
    size: Any,
    detect: Any,
    whole: bool,
    settings: &Bound<'_, PyDict>,
    threads: Threads,
) -> PyResult<(Encoder, Option<String>)> {
    if let Ok(dim) = features.extract() {
        return Ok((Encoder::vectors(dim).map_err(model_error)?, None));
    }
    let size: Option<[usize; 2]> = (size.extract())
        .map_err(|_| PyTypeError::new_err("`size` must be a width and a height"))?;
    let kind = optional::<String>("features", features)?.map(|kind| kind.parse());
    let choice = EncoderChoice {
        features: kind.transpose().map_err(setting_error)?,
        size: size.map(Into::into),
        detect: optional("detect", detect)?,
        feed: Feed { channels: stated(settings, "channels")?, levels: stated(settings, "levels")? },
    };
    // Networks start as many threads as the pool has in which they are opened.
    let encoder = threads.run(features.py(), || choice.encoder(whole, |_, _| ()))?;
    let encoder = encoder.map_err(setting_error)?;
    let note = choice.note(&encoder);
    Ok((encoder, note))
}

/// One of the settings that say what a network is fed.
fn stated<T: FromStr<Err = vision::Error> + Default>(
    settings: &Bound<'_, PyDict>,
    name: &str,
) -> PyResult<T> {
    let text =
        settings.get_item(name)?.map(|value| optional::<String>(name, &value)).transpose()?;
    text.flatten().map_or(Ok(T::default()), |text| text.parse().map_err(value_error))
}

/// Gives a setting the name that it has in Python.
pub fn setting_error(mut error: sparsid::Error) -> PyErr {
    if let sparsid::Error::Setting { name, .. } = &mut error {
        *name = match *name {
            "penalty" => "lam",
            "residual bound" => "residual",
            "sparsity" => "k",
            "features" => "`features`",
            "size" => "`size`",
            same => same,
        };
    }
    model_error(error)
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
            "robust" => options.robust = required(name, value)?,
            "seed" => options.seed = required(name, value)?,
            "far" => options.far = optional(name, value)?,
            "threshold" => options.threshold = optional::<f64>(name, value)?.map(|x| x as f32),
            // These two are the encoder's.
            "channels" | "levels" => {}
            _ => return Err(PyTypeError::new_err(format!("there is no option `{name}`"))),
        }
    }
    options.check().map_err(setting_error)?;
    Ok(options)
}

fn named<T: FromStr<Err = sparsid::Error>>(name: &str, value: Any) -> PyResult<T> {
    let text: String = required(name, value)?;
    text.parse().map_err(model_error)
}
