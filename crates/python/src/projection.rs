//! The greedy and tabu projections.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use sparsid_projection::{Context, Distribution, Error, Greedy, Pool, Projector, Tabu};

use crate::arguments::{Any, choice, optional, required};
use crate::arrays::columns_to_copy;
use crate::errors::value_error;
use crate::threads::Threads;

/// The matrix Φ for `samples`, with the settings that are the attributes of `estimator`.
#[pyfunction]
pub fn pick_rows<'py>(
    samples: Any<'_, 'py>,
    estimator: Any,
    seed: u64,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (py, get) = (samples.py(), |name| estimator.getattr(name));
    let samples = columns_to_copy::<f32>("X", samples)?;
    let dims = required("n_components", &get("n_components")?)?;
    let pool = optional("pool_size", &get("pool_size")?)?.unwrap_or(Pool::default_size(dims));
    let distributions =
        [("gaussian", Distribution::Gaussian), ("bernoulli", Distribution::Bernoulli)];
    let distribution = choice("distribution", &get("distribution")?, &distributions)?;
    let greedy = Greedy { dims, pool, distribution, seed };
    let tabu = Tabu {
        dims,
        pool,
        distribution,
        seed,
        stability_limit: required("stability_limit", &get("stability_limit")?)?,
    };
    let methods: [(_, &(dyn Projector<f32> + Sync)); 2] = [("greedy", &greedy), ("tabu", &tabu)];
    let method = choice("method", &get("method")?, &methods)?;

    let fit = |par| method.fit_with(samples, &[], Context::new(par));
    let projection = Threads::new(&get("threads")?)?.run_par(py, fit)?;
    let projection = projection.map_err(|mut error| {
        match &mut error {
            Error::Setting { name, .. } if *name == "dims" => *name = "`n_components`",
            Error::Setting { name, .. } if *name == "pool" => *name = "`pool_size`",
            _ => {}
        }
        value_error(error)
    })?;
    PyArray1::from_slice(py, projection.weights())
        .reshape([projection.output_dim(), projection.input_dim()])
}
