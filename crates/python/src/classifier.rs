//! A model of the rows of a matrix, whose people are the classes 0, 1, 2 and so on.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;
use sparsid::{Explanation, Input, Match, Recognizer};

use crate::arguments::Any;
use crate::errors::{at, model_error, value_error};
use crate::model::Model;
use crate::threads::{Threads, in_pieces};

/// The rows that each thread classifies between checks for Ctrl-C.
const ROWS_A_THREAD: usize = 512;
/// The score of a class with no samples yet: that of a residual twice the probe's length.
const UNSEEN: f64 = -1.0;
/// Orders the classes that have no share of a code, and is too small to reorder the others.
const COSINE_WEIGHT: f64 = 1e-9;

type Rows<'py> = PyReadonlyArray2<'py, f32>;
type Explain<'a> = dyn Fn(&Recognizer, &[Input]) -> Vec<sparsid::Result<Explanation>> + Sync + 'a;

#[pyfunction]
pub fn learn_rows(model: &Model, rows: Rows, classes: Vec<usize>, threads: Any) -> PyResult<()> {
    let (py, vectors) = (rows.py(), split(&rows)?);
    model.change(py, Threads::new(threads)?, |recognizer| {
        let mut samples = recognizer.samples();
        for (index, (vector, class)) in vectors.into_iter().zip(classes).enumerate() {
            (samples.push(&class.to_string(), vector)).map_err(|error| at("X", index, error))?;
        }
        if !recognizer.names().is_empty() {
            return recognizer.enroll(&samples);
        }
        *recognizer = Recognizer::train(samples, recognizer.options().clone())?;
        Ok(())
    })
}

#[pyfunction]
pub fn best_classes<'py>(
    model: &Model,
    rows: Rows<'py>,
    threads: Any,
) -> PyResult<Bound<'py, PyArray1<usize>>> {
    let mut best = Vec::new();
    let explain = |recognizer: &Recognizer, rows: &[Input]| recognizer.explain_many(rows, 1);
    rank(model, &rows, &explain, threads, &mut |_, class, _| best.push(class))?;
    Ok(PyArray1::from_vec(rows.py(), best))
}

/// 1 − residual, for each row and each of `classes` classes.
#[pyfunction]
pub fn class_scores<'py>(
    model: &Model,
    rows: Rows<'py>,
    classes: usize,
    threads: Any,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, shape) = (rows.py(), (rows.shape()[0], classes));
    // NumPy raises MemoryError where Rust would end the process.
    let scores = py.import("numpy")?.call_method1("full", (shape, UNSEEN))?;
    let scores = scores.cast_into::<PyArray2<f64>>()?;
    let mut borrow = scores.readwrite();
    let entries = borrow.as_slice_mut()?;
    // Row by row, since a block's matrix product would make a score's last bits depend on the batch.
    let explain = |recognizer: &Recognizer, rows: &[Input]| {
        rows.par_iter().map(|&row| recognizer.explain(row, classes)).collect()
    };
    rank(model, &rows, &explain, threads, &mut |row, class, found| {
        let score = 1.0 - f64::from(found.residual) + COSINE_WEIGHT * f64::from(found.cosine);
        entries[row * classes + class] = score;
    })?;
    Ok(scores)
}

/// Calls `take(row, class, match)` for each match that `explain` finds for each row, in order.
fn rank(
    model: &Model,
    rows: &Rows,
    explain: &Explain,
    threads: Any,
    take: &mut (dyn FnMut(usize, usize, &Match) + Send),
) -> PyResult<()> {
    let (py, threads, inputs) = (rows.py(), Threads::new(threads)?, split(rows)?);
    let recognizer = &*model.ready(py, threads)?;
    let classes = recognizer.names().iter().map(|name| name.parse());
    let classes: Vec<usize> = classes.collect::<Result<_, _>>().map_err(value_error)?;
    in_pieces(py, inputs.len(), ROWS_A_THREAD * threads.count(py), |piece| {
        let work = || {
            let answers = explain(recognizer, &inputs[piece.clone()]);
            piece.zip(answers).try_for_each(|(row, answer)| {
                let matches = answer.map_err(|error| at("X", row, error))?.matches;
                (matches.iter()).for_each(|found| take(row, classes[found.person], found));
                Ok::<_, sparsid::Error>(())
            })
        };
        threads.run(py, work)?.map_err(model_error)
    })
}

fn split<'a>(rows: &'a Rows) -> PyResult<Vec<Input<'a>>> {
    let vectors = rows.as_slice()?.chunks(rows.shape()[1].max(1));
    Ok(vectors.map(Input::Vector).collect())
}
