//! A recogniser that threads can share, and that a forked process can go on using.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::{mem, process};

use pyo3::prelude::*;
use pyo3::sync::RwLockExt;
use pyo3::types::{PyBytes, PyDict};
use rayon::prelude::*;
use sparsid::datasets::clean_name;
use sparsid::{Encoded, Encoder, Identification, Input, Recognizer, SILENT, Samples};

use crate::arguments::{Any, optional, required};
use crate::errors::{at, model_error, value_error};
use crate::inputs::{Held, Source};
use crate::pipeline;
use crate::threads::{Threads, in_pieces};

/// The photos that each thread reads between checks for Ctrl-C.
const PHOTOS_A_THREAD: usize = 32;

/// The first fields of `sparsid.Identification`: label, best, score and verdict.
type Answer = (Option<String>, String, f32, String);
/// Images, and the name of each.
type Named<'py> = (Vec<Held<'py>>, Vec<String>);

#[pyclass(frozen, module = "sparsid._native")]
pub struct Model {
    recognizer: RwLock<Recognizer>,
    /// The process in which the networks' threads run.
    process: AtomicU32,
}

impl Model {
    fn of(recognizer: Recognizer) -> Self {
        Self { recognizer: RwLock::new(recognizer), process: AtomicU32::new(process::id()) }
    }

    fn read(&self, py: Python<'_>) -> RwLockReadGuard<'_, Recognizer> {
        (self.recognizer.read_py_attached(py)).unwrap_or_else(PoisonError::into_inner)
    }

    /// The recogniser, with its networks open in this process.
    pub fn ready(
        &self,
        py: Python<'_>,
        threads: Threads,
    ) -> PyResult<RwLockReadGuard<'_, Recognizer>> {
        let is_forked = || self.process.load(Ordering::Acquire) != process::id();
        if self.read(py).encoder().uses_networks() && is_forked() {
            self.change(py, threads, |recognizer| {
                if is_forked() {
                    let fresh = opened(Recognizer::from_bytes(&recognizer.to_bytes()?))?;
                    // Dropping the old one would try to wake threads that the fork left behind.
                    mem::forget(mem::replace(recognizer, fresh));
                    self.process.store(process::id(), Ordering::Release);
                }
                Ok(())
            })?;
        }
        Ok(self.read(py))
    }

    pub fn change<R: Send>(
        &self,
        py: Python<'_>,
        threads: Threads,
        change: impl FnOnce(&mut Recognizer) -> sparsid::Result<R> + Send,
    ) -> PyResult<R> {
        let lock = self.recognizer.write_py_attached(py);
        let recognizer = &mut *lock.unwrap_or_else(PoisonError::into_inner);
        threads.run(py, || change(recognizer))?.map_err(model_error)
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(
        features: Any,
        size: Any,
        detect: Any,
        options: &Bound<'_, PyDict>,
        threads: Any,
    ) -> PyResult<Self> {
        let options = pipeline::options(options)?;
        let encoder = pipeline::encoder(features, size, detect, Threads::new(threads)?)?;
        let recognizer = Recognizer::new(encoder, options);
        recognizer.map(Self::of).map_err(model_error)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, threads: Any) -> PyResult<Self> {
        let loaded = Threads::new(threads)?.run(py, || opened(Recognizer::load(path)))?;
        loaded.map(Self::of).map_err(model_error)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        let loaded = Threads::DEFAULT.run(py, || opened(Recognizer::from_bytes(bytes)))?;
        loaded.map(Self::of).map_err(model_error)
    }

    fn __reduce__<'py>(
        this: &Bound<'py, Self>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        let (py, recognizer) = (this.py(), &*this.get().read(this.py()));
        let bytes = Threads::DEFAULT.run(py, || recognizer.to_bytes())?;
        let bytes = PyBytes::new(py, &bytes.map_err(model_error)?);
        Ok((this.getattr("from_bytes")?, (bytes,)))
    }

    fn save(&self, py: Python<'_>, path: PathBuf, threads: Any) -> PyResult<()> {
        let recognizer = &*self.read(py);
        let saved = Threads::new(threads)?.run(py, || recognizer.save(path))?;
        saved.map_err(model_error)
    }

    /// As JSON.
    fn info(&self, py: Python<'_>) -> PyResult<String> {
        serde_json::to_string(&self.read(py).info()).map_err(value_error)
    }

    fn takes_vectors(&self, py: Python<'_>) -> bool {
        let recognizer = self.read(py);
        matches!(recognizer.encoder().features(), sparsid::Features::Vectors { .. })
    }

    /// Replaces what was learned. Returns a warning for each photo that is left out.
    fn train(
        &self,
        py: Python<'_>,
        members: Named,
        cohort: Option<Named>,
        threads: Any,
    ) -> PyResult<Vec<String>> {
        let (threads, mut warnings) = (Threads::new(threads)?, Vec::new());
        let encoder = self.ready(py, threads)?.encoder().clone();
        let mut read = |name, named| samples(py, threads, &encoder, name, named, &mut warnings);
        let members = read("data", members)?;
        let cohort = cohort.map(|cohort| read("cohort", cohort)).transpose()?;
        self.change(py, threads, |recognizer| {
            let options = recognizer.options().clone();
            *recognizer = Recognizer::train_with(members, cohort, options, SILENT)?;
            Ok(warnings)
        })
    }

    /// Returns a warning for each photo that is left out.
    fn enroll(&self, py: Python<'_>, named: Named, threads: Any) -> PyResult<Vec<String>> {
        let (threads, mut warnings) = (Threads::new(threads)?, Vec::new());
        let encoder = self.ready(py, threads)?.encoder().clone();
        let samples = samples(py, threads, &encoder, "images", named, &mut warnings)?;
        self.change(py, threads, |recognizer| recognizer.enroll(&samples))?;
        Ok(warnings)
    }

    fn forget(&self, name: Any, threads: Any) -> PyResult<usize> {
        let (py, name) = (name.py(), clean_name(&required::<String>("name", name)?));
        self.change(py, Threads::new(threads)?, |recognizer| recognizer.forget(&name))
    }

    fn verify(&self, image: Held, name: Any, threads: Any) -> PyResult<Answer> {
        let (py, image) = (name.py(), image.source()?);
        let name = optional::<String>("name", name)?.map(|name| clean_name(&name));
        let recognizer = &*self.ready(py, Threads::new(threads)?)?;
        // A single probe uses no pool, so it stays on this thread.
        let verify = || recognizer.verify(&image.encode(recognizer.encoder())?, name.as_deref());
        py.detach(verify).map(answer).map_err(model_error)
    }

    fn identify_many(&self, images: Vec<Held>, threads: Any) -> PyResult<Vec<Answer>> {
        let (py, threads) = (threads.py(), Threads::new(threads)?);
        let (recognizer, mut answers) = (&*self.ready(py, threads)?, Vec::new());
        encode(py, threads, recognizer.encoder(), "images", &images, |_, probes| {
            let probes: Vec<_> = probes.iter().map(Input::from).collect();
            for identification in recognizer.identify_many(&probes) {
                answers.push(answer(identification?));
            }
            Ok(())
        })?;
        Ok(answers)
    }

    fn identify_faces(&self, image: Held, threads: Any) -> PyResult<Vec<(Answer, [usize; 4])>> {
        let (py, threads, image) = (threads.py(), Threads::new(threads)?, image.source()?);
        let recognizer = &*self.ready(py, threads)?;
        let faces = threads.run(py, || match image {
            Source::File(path) => recognizer.identify_faces_in_files(&[path]).remove(0),
            _ => recognizer.identify_faces(&image.photo()?),
        })?;
        let faces = faces.map_err(model_error)?.into_iter();
        Ok(faces.map(|face| (answer(face.identification), face.bounds)).collect())
    }
}

fn opened(recognizer: sparsid::Result<Recognizer>) -> sparsid::Result<Recognizer> {
    let recognizer = recognizer?;
    recognizer.encoder().fetch_networks(|_, _| ())?;
    Ok(recognizer)
}

fn answer(found: Identification) -> Answer {
    let label = found.label().map(str::to_owned);
    (label, found.best, found.score, found.verdict.to_string())
}

/// Encodes `images` piece by piece. `take` gets each piece's first index and its features.
fn encode(
    py: Python<'_>,
    threads: Threads,
    encoder: &Encoder,
    argument: &str,
    images: &[Held],
    mut take: impl FnMut(usize, Vec<Encoded>) -> sparsid::Result<()> + Send,
) -> PyResult<()> {
    let sources: Vec<_> = images.iter().map(Held::source).collect::<PyResult<_>>()?;
    let encode = |i: usize| sources[i].encode(encoder).map_err(|e| at(argument, i, e));
    in_pieces(py, images.len(), PHOTOS_A_THREAD * threads.count(py), |piece| {
        let work = || {
            let encoded: Vec<_> = piece.clone().into_par_iter().map(encode).collect();
            take(piece.start, encoded.into_iter().collect::<Result<_, _>>()?)
        };
        threads.run(py, work)?.map_err(model_error)
    })
}

/// The samples to learn from. A photo with no clear subject is left out, and named in `warnings`.
fn samples(
    py: Python<'_>,
    threads: Threads,
    encoder: &Encoder,
    argument: &str,
    (images, names): Named,
    warnings: &mut Vec<String>,
) -> PyResult<Samples> {
    let mut samples = Samples::new(encoder.clone());
    encode(py, threads, encoder, argument, &images, |first, encoded| {
        let mut named = names.iter().skip(first).zip(&encoded);
        named.try_for_each(|(name, encoded)| samples.push(&clean_name(name), encoded))
    })?;
    if samples.doubts().next().is_none() {
        return Ok(samples);
    }
    warnings.extend(samples.doubts().map(|(i, doubt)| match &images[i] {
        Held::File(path) => format!("{}: skipped, as {doubt}", path.display()),
        _ => format!("`{argument}[{i}]`: skipped, as {doubt}"),
    }));
    Ok(samples.select(&samples.certain().map_err(model_error)?))
}
