//! A camera at a door.

use pyo3::prelude::*;

use crate::arguments::{Any, required};
use crate::errors::{model_error, value_error};
use crate::inputs::Held;
use crate::model::Model;
use crate::threads::Threads;

/// The visits that are under way before one camera.
#[pyclass(module = "sparsid._native")]
pub struct Watch(sparsid::Watch);

#[pymethods]
impl Watch {
    #[new]
    fn new(model: &Model, liveness: Any) -> PyResult<Self> {
        sparsid::Watch::check(&model.read(liveness.py())).map_err(model_error)?;
        Ok(Self(match required("liveness", liveness)? {
            true => sparsid::Watch::new(),
            false => sparsid::Watch::without_liveness(),
        }))
    }

    /// The events of the next frame as JSON, and why the model's file cannot be read, if it cannot.
    fn see(
        &mut self,
        model: &Model,
        frame: Held,
        time: f64,
        threads: Any,
    ) -> PyResult<(String, Option<String>)> {
        let (py, threads, frame) = (threads.py(), Threads::new(threads)?, frame.source()?);
        let mut fault = None;
        if model.read(py).is_stale() {
            fault = model.change(py, threads, |recognizer| Ok(recognizer.refresh().err()))?;
        }
        if !model.read(py).encoder().is_ready() {
            model
                .change(py, threads, |recognizer| recognizer.encoder().fetch_networks(|_, _| ()))?;
        }
        let recognizer = &*model.ready(py, threads)?;
        let events = py.detach(|| self.0.see_with(recognizer, time, || frame.photo()));
        let json = serde_json::to_string(&events.map_err(model_error)?).map_err(value_error)?;
        Ok((json, fault.map(|fault| fault.to_string())))
    }

    /// As JSON.
    fn finish(&mut self) -> PyResult<String> {
        serde_json::to_string(&self.0.finish()).map_err(value_error)
    }

    fn state(&self) -> String {
        self.0.state().to_string()
    }
}
