//! The lasso and the elastic net as regression, for the scikit-learn estimators.

use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use sparsid_regression::{
    Alphas, Cancel, CrossValidation, Csc, ElasticNet, Error, Fit, Fold, MultiTaskLasso, Samples,
    Stop,
};

use crate::arguments::{Any, required};
use crate::arrays::{Float, columns, columns_to_copy, is_f32, vector};
use crate::errors::solver_error;
use crate::threads::Threads;

type Indices<'py> = PyReadonlyArray1<'py, usize>;

/// Dense features, or the values of sparse ones with their rows, starts and indices; and weights.
#[derive(FromPyObject)]
pub struct Table<'py>(
    Bound<'py, PyAny>,
    Option<(usize, Indices<'py>, Indices<'py>)>,
    Option<Bound<'py, PyAny>>,
);

impl Table<'_> {
    fn with_samples<T: Float, R>(
        &self,
        work: impl FnOnce(&Samples<T>) -> PyResult<R>,
    ) -> PyResult<R> {
        let Self(features, pattern, weights) = self;
        let values;
        let samples = match pattern {
            None => Samples::dense(columns_to_copy::<T>("X", features)?.transpose()),
            Some((rows, starts, indices)) => {
                values = features.cast::<PyArray1<T>>()?.readonly();
                let (starts, indices) = (starts.as_slice()?, indices.as_slice()?);
                Samples::sparse(Csc { rows: *rows, starts, indices, values: values.as_slice()? })
            }
        };
        match weights {
            Some(weights) => work(&samples.weighted(&vector("sample_weight", weights)?)),
            None => work(&samples),
        }
    }
}

/// Evaluates `$body` with the table as `$samples` of its own float type. Gives the features' number too.
macro_rules! with_samples {
    ($table:expr, |$samples:ident| $body:expr) => {
        match is_f32(&$table.0) {
            true => $table.with_samples::<f32, _>(|$samples| Ok(($body, $samples.shape().1))),
            false => $table.with_samples::<f64, _>(|$samples| Ok(($body, $samples.shape().1))),
        }
    };
}

#[pyfunction]
pub fn regress<'py>(
    table: Table<'py>,
    targets: Any<'_, 'py>,
    start: Option<Any>,
    alpha: f64,
    l1_ratio: f64,
    intercept: Any,
    positive: Any,
) -> PyResult<Bound<'py, PyTuple>> {
    let (py, targets) = (targets.py(), columns("y", targets)?);
    let start = start.map(|start| columns("coef_", start)).transpose()?;
    let (intercept, non_negative) = (intercept.is_truthy()?, positive.is_truthy()?);
    let net = ElasticNet { alpha, l1_ratio, intercept, non_negative };
    let (fits, features) = with_samples!(table, |samples| {
        let fit = |par, cancel: Cancel| net.fit_many(samples, targets, start, par, cancel);
        Threads::DEFAULT.run_cancellable(py, fit)?.map_err(error)?
    })?;
    export(py, &fits, features)
}

#[pyfunction]
pub fn regress_jointly<'py>(
    table: Table<'py>,
    targets: Any<'_, 'py>,
    alpha: f64,
    intercept: Any,
) -> PyResult<Bound<'py, PyTuple>> {
    let (py, targets) = (targets.py(), columns("y", targets)?);
    let lasso = MultiTaskLasso { alpha, intercept: intercept.is_truthy()? };
    let (fits, features) = with_samples!(table, |samples| {
        let fit = |par, cancel: Cancel| lasso.fit(samples, targets, par, cancel);
        Threads::DEFAULT.run_cancellable(py, fit)?.map_err(error)?
    })?;
    export(py, &fits, features)
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the estimator's parameters")]
pub fn cross_validate<'py>(
    table: Table<'py>,
    target: Any<'_, 'py>,
    folds: Vec<(Indices, Indices)>,
    alphas: Any,
    eps: Any,
    l1_ratios: Any,
    intercept: Any,
    positive: Any,
    tolerance: f64,
    threads: Any,
) -> PyResult<Bound<'py, PyTuple>> {
    let (py, target, threads) = (target.py(), vector("y", target)?, Threads::new(threads)?);
    let fold = |(train, test): &(Indices, Indices)| {
        Ok(Fold { train: train.to_vec()?, test: test.to_vec()? })
    };
    let folds: Vec<Fold> = folds.iter().map(fold).collect::<PyResult<_>>()?;
    let search = CrossValidation {
        alphas: match alphas.is_instance_of::<pyo3::types::PyInt>() {
            true => {
                Alphas::Grid { count: required("alphas", alphas)?, ratio: required("eps", eps)? }
            }
            false => Alphas::Given(vector("alphas", alphas)?),
        },
        l1_ratios: vector("l1_ratio", l1_ratios)?,
        intercept: intercept.is_truthy()?,
        non_negative: positive.is_truthy()?,
        tolerance,
    };
    let (found, features) = with_samples!(table, |samples| {
        let fit = |par, cancel: Cancel| search.fit(samples, &target, &folds, par, cancel);
        threads.run_cancellable(py, fit)?.map_err(error)?
    })?;
    let tried = PyArray1::from_iter(py, found.candidates.iter().map(|net| net.alpha));
    let errors =
        PyArray1::from_iter(py, found.errors.row_iter().flat_map(|row| row.iter().copied()));
    let best = (found.best.alpha, found.best.l1_ratio);
    (tried, errors, found.stalled, best, export(py, &[found.fit], features)?).into_pyobject(py)
}

/// The coefficients, intercepts, duality gaps and steps, and how many fits stalled.
fn export<'py>(py: Python<'py>, fits: &[Fit], features: usize) -> PyResult<Bound<'py, PyTuple>> {
    let coefficients = fits.iter().flat_map(|fit| fit.code.to_dense(features));
    let fields = (
        PyArray1::from_iter(py, coefficients).reshape([fits.len(), features])?,
        PyArray1::from_iter(py, fits.iter().map(|fit| fit.intercept)),
        PyArray1::from_iter(py, fits.iter().map(|fit| fit.duality_gap)),
        Vec::from_iter(fits.iter().map(|fit| fit.code.steps)),
        fits.iter().filter(|fit| fit.code.stop == Stop::Stalled).count(),
    );
    fields.into_pyobject(py)
}

/// An error, with scikit-learn's names for the arguments.
fn error(mut error: Error) -> PyErr {
    if let Error::Setting { argument, .. }
    | Error::Length { argument, .. }
    | Error::NotFinite { argument, .. } = &mut error
    {
        *argument = match *argument {
            "features" => "X",
            "targets" | "signal" | "signals" => "y",
            "weights" => "sample_weight",
            "folds" => "cv",
            "tolerance" => "tol",
            "ratio" => "eps",
            "start" => "coef_",
            other => other,
        };
    }
    solver_error(error)
}
