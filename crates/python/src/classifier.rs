//! The closed-set model, on the rows of a matrix. Its classes are named 0, 1, 2 and so on.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::sync::RwLockExt;
use pyo3::types::{PyBytes, PyDict};
use rayon::prelude::*;
use sparsid::{Encoder, Input, Ranking, SILENT, Samples};

use crate::arguments::Any;
use crate::errors::{at, model_error, value_error};
use crate::pipeline;
use crate::threads::{Threads, in_pieces};

/// The rows that each thread classifies between checks for Ctrl-C.
const ROWS_A_THREAD: usize = 512;
/// The residual of a class with no samples yet: twice the probe's length.
const UNSEEN: f64 = 2.0;
/// Orders the classes that have no share of a code, and is too small to reorder the others.
const COSINE_WEIGHT: f64 = 1e-9;

type Rows<'py> = PyReadonlyArray2<'py, f32>;
/// The values, the columns and the ends of the rows of a CSR matrix, and its number of columns.
type Codes = (Vec<f32>, Vec<usize>, Vec<usize>, usize);

#[pyclass(frozen, module = "sparsid._native")]
pub struct Classifier(RwLock<sparsid::Classifier>);

#[pymethods]
impl Classifier {
    #[new]
    fn new(dim: usize, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (encoder, options) =
            (Encoder::vectors(dim).map_err(model_error)?, pipeline::options(options)?);
        Ok(Self(sparsid::Classifier::new(encoder, options).map_err(model_error)?.into()))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        let loaded = Threads::DEFAULT.run(py, || sparsid::Classifier::from_bytes(bytes))?;
        Ok(Self(loaded.map_err(model_error)?.into()))
    }

    fn __reduce__<'py>(
        this: &Bound<'py, Self>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        let bytes = this.get().read(this.py()).to_bytes().map_err(model_error)?;
        Ok((this.getattr("from_bytes")?, (PyBytes::new(this.py(), &bytes),)))
    }

    fn learn(&self, rows: Rows, classes: Vec<usize>, threads: Any) -> PyResult<()> {
        let (py, vectors) = (rows.py(), split(&rows)?);
        let model = &mut *self.0.write_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let learn = || {
            let mut samples = Samples::new(model.encoder().clone());
            for (index, (vector, class)) in vectors.into_iter().zip(classes).enumerate() {
                samples.push(&class.to_string(), vector).map_err(|error| at("X", index, error))?;
            }
            model.learn(samples, SILENT)
        };
        Threads::new(threads)?.run(py, learn)?.map_err(model_error)
    }

    fn best<'py>(&self, rows: Rows<'py>, threads: Any) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let mut best = Vec::new();
        self.rank(&rows, 1, threads, &mut |_, ranking| best.push(ranking.matches[0].person))?;
        Ok(PyArray1::from_vec(rows.py(), best))
    }

    /// For each row and each of `classes` classes.
    fn residuals<'py>(
        &self,
        rows: Rows<'py>,
        classes: usize,
        threads: Any,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (py, shape) = (rows.py(), (rows.shape()[0], classes));
        // NumPy raises MemoryError where Rust would end the process.
        let residuals = py.import("numpy")?.call_method1("full", (shape, UNSEEN))?;
        let residuals = residuals.cast_into::<PyArray2<f64>>()?;
        let mut borrow = residuals.readwrite();
        let entries = borrow.as_slice_mut()?;
        self.rank(&rows, usize::MAX, threads, &mut |row, ranking| {
            for found in ranking.matches {
                entries[row * classes + found.person] =
                    f64::from(found.residual) - COSINE_WEIGHT * f64::from(found.cosine);
            }
        })?;
        Ok(residuals)
    }

    fn codes(&self, rows: Rows, threads: Any) -> PyResult<Codes> {
        let (mut values, mut samples, mut ends) = (Vec::new(), Vec::new(), vec![0]);
        self.rank(&rows, 0, threads, &mut |_, ranking| {
            values.extend(ranking.code.iter().map(|term| term.coefficient));
            samples.extend(ranking.code.iter().map(|term| term.sample));
            ends.push(values.len());
        })?;
        Ok((values, samples, ends, self.read(rows.py()).samples().len()))
    }
}

impl Classifier {
    fn read(&self, py: Python<'_>) -> RwLockReadGuard<'_, sparsid::Classifier> {
        self.0.read_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `take` with each row's index and its `top` matches, whose people are class numbers.
    fn rank(
        &self,
        rows: &Rows,
        top: usize,
        threads: Any,
        take: &mut (dyn FnMut(usize, Ranking) + Send),
    ) -> PyResult<()> {
        let (py, threads, inputs) = (rows.py(), Threads::new(threads)?, split(rows)?);
        let model = &*self.read(py);
        let classes = model.samples().names().iter().map(|name| name.parse());
        let classes: Vec<usize> = classes.collect::<Result<_, _>>().map_err(value_error)?;
        // A block's matrix product would make the last bits of a residual depend on the batch.
        let rank = |rows: &[Input]| match top {
            1 => model.rank_many(rows, top),
            _ => rows.par_iter().map(|&row| model.rank(row, top)).collect(),
        };
        in_pieces(py, inputs.len(), ROWS_A_THREAD * threads.count(py), |piece| {
            let work = || {
                piece.clone().zip(rank(&inputs[piece.clone()])).try_for_each(|(row, ranking)| {
                    let mut ranking = ranking.map_err(|error| at("X", row, error))?;
                    ranking
                        .matches
                        .iter_mut()
                        .for_each(|found| found.person = classes[found.person]);
                    take(row, ranking);
                    Ok::<_, sparsid::Error>(())
                })
            };
            threads.run(py, work)?.map_err(model_error)
        })
    }
}

fn split<'a>(rows: &'a Rows) -> PyResult<Vec<Input<'a>>> {
    let vectors = rows.as_slice()?.chunks(rows.shape()[1].max(1));
    Ok(vectors.map(Input::Vector).collect())
}
