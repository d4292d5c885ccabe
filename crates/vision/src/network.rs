//! An ONNX file, loaded and identified.

use std::{
    fmt, fs, panic,
    path::{Path, PathBuf},
    sync::Arc,
    thread::{self, ThreadId},
};

use prost::bytes::Bytes;
use sha2::{Digest as _, Sha256};

use crate::interpreter::{Failure, Interpreter, ThreadPool};
use crate::{Error, Result, onnx::Onnx, plan::Plan};

/// The SHA-256 of a network's file. It prints as hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// The threads that networks run on. Clones share them.
#[derive(Clone, Debug)]
pub struct Threads {
    pool: Arc<ThreadPool>,
    ids: Arc<[ThreadId]>,
}

impl Threads {
    /// Starts `count` threads; one for each core if it is 0.
    pub fn new(count: usize) -> Self {
        let pool = ThreadPool::with_num_threads(count);
        let ids = pool.run(|| rayon::broadcast(|_| thread::current().id()));
        Self { pool: Arc::new(pool), ids: ids.into() }
    }

    /// Runs `work` on these threads. Rayon's parallel iterators inside it use them too, so that a
    /// batch of photos and the networks within it do not compete for cores.
    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        if rayon::current_thread_index().is_none() || self.ids.contains(&thread::current().id()) {
            return self.pool.run(work);
        }
        // A thread of another pool would take up its next job while it waits, and then the next,
        // until its stack overflows. So a plain thread waits in its place.
        let outcome = thread::scope(|scope| scope.spawn(|| self.pool.run(work)).join());
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

/// A neural network that takes one image, for a [`Detector`](crate::Detector) or an
/// [`Embedder`](crate::Embedder).
pub struct Network {
    engine: Engine,
    path: PathBuf,
    digest: Digest,
    pub(crate) threads: Threads,
    pub(crate) input_shape: Vec<usize>,
    pub(crate) scales_input: bool,
    /// The names of the outputs.
    pub(crate) outputs: Vec<String>,
}

enum Engine {
    Plan(Plan),
    /// For a network with any operator, setting or shape that a plan lacks.
    Interpreter(Interpreter),
}

impl Engine {
    fn new(onnx: Onnx) -> Result<Self, Failure> {
        if onnx.graph.inputs.len() != 1 || onnx.graph.outputs.is_empty() {
            return Err("it must have one input, and an output".into());
        }
        match Plan::compile(&onnx) {
            Ok(plan) => Ok(Self::Plan(plan)),
            Err(unplanned) => Interpreter::new(onnx, &unplanned).map(Self::Interpreter),
        }
    }

    fn run(
        &self,
        planes: Vec<f32>,
        size: (usize, usize),
        threads: &Threads,
    ) -> Result<Vec<Vec<f32>>, Failure> {
        match self {
            Self::Plan(plan) => plan.run(&planes, size).map_err(|layer| {
                Failure::from(format!("layer \"{layer}\" does not fit its input"))
            }),
            Self::Interpreter(interpreter) => interpreter.run(planes, size, &threads.pool),
        }
    }
}

impl Network {
    /// The size of the largest file that is read: the limit of the ONNX format.
    pub const MAX_BYTES: u64 = 1 << 31;

    /// Loads an ONNX file that holds its own weights.
    pub fn open(path: impl AsRef<Path>, threads: &Threads) -> Result<Self> {
        let path = path.as_ref();
        let io = |cause| Error::Io { path: path.into(), cause };
        if fs::metadata(path).map_err(io)?.len() > Self::MAX_BYTES {
            return Err(unusable(path, "it is larger than 2 GB"));
        }
        Self::from_bytes(fs::read(path).map_err(io)?, path, threads)
    }

    /// Loads the content of an ONNX file, such as an app's asset. `name` stands for it in errors.
    pub fn from_bytes(file: Vec<u8>, name: impl AsRef<Path>, threads: &Threads) -> Result<Self> {
        let (path, file) = (name.as_ref(), Bytes::from(file));
        let onnx = Onnx::read(file.clone()).map_err(|error| unusable(path, error))?;
        let (input_shape, scales_input) = (onnx.input_shape(), onnx.scales_input());
        let outputs = onnx.graph.outputs.iter().map(|output| output.name.clone()).collect();
        let (engine, digest) =
            threads.run(|| rayon::join(|| Engine::new(onnx), || Digest::of(&file)));
        let engine = engine.map_err(|error| unusable(path, error))?;
        let (path, threads) = (path.into(), threads.clone());
        Ok(Self { engine, path, digest, threads, input_shape, scales_input, outputs })
    }

    /// The file that it was loaded from, or the name given with its bytes.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The digest of that file.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Runs the network on three planes of `width × height`, and flattens each output.
    pub(crate) fn run(&self, planes: Vec<f32>, size: (usize, usize)) -> Result<Vec<Vec<f32>>> {
        let values = self.threads.run(|| self.engine.run(planes, size, &self.threads));
        values.map_err(|error| self.error(format!("the network failed ({error})")))
    }

    pub(crate) fn error(&self, reason: impl ToString) -> Error {
        Error::Network { path: self.path.clone(), reason: reason.to_string() }
    }
}

fn unusable(path: &Path, cause: impl fmt::Display) -> Error {
    Error::Network { path: path.into(), reason: format!("not a usable ONNX network ({cause})") }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Network({})", self.path.display())
    }
}
