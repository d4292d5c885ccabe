//! An ONNX file, loaded and identified.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process,
    sync::{Arc, OnceLock},
};

use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value};
use sha2::{Digest as _, Sha256};

use crate::{Error, Result, depthwise::Depthwise, onnx};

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
pub struct Threads(Arc<ThreadPool>);

impl Threads {
    /// Starts `count` threads; one for each core if it is 0.
    pub fn new(count: usize) -> Self {
        Self(Arc::new(ThreadPool::with_num_threads(count)))
    }

    /// Runs `work` on these threads. Rayon's parallel iterators inside it use them too, so that a
    /// batch of photos and the networks within it do not compete for cores.
    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.0.run(work)
    }
}

/// A neural network that takes one image, for a [`Detector`](crate::Detector) or an
/// [`Embedder`](crate::Embedder).
pub struct Network {
    model: Model,
    layers: Vec<Depthwise>,
    last_uses: Vec<usize>,
    path: PathBuf,
    digest: Digest,
    pub(crate) threads: Threads,
    pub(crate) input_shape: Vec<usize>,
    pub(crate) scales_input: bool,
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
        let path = name.as_ref();
        let digest = Digest::of(&file);
        let prepared = onnx::prepare(file).map_err(|error| unusable(path, error))?;
        // rten optimises on its global pool, whose threads a forked process would wait for in vain.
        static POOL_OWNER: OnceLock<u32> = OnceLock::new();
        let mut options = ModelOptions::with_all_ops();
        options.enable_optimization(*POOL_OWNER.get_or_init(process::id) == process::id());
        let model = (options.load(prepared.bytes)).map_err(|error| unusable(path, error))?;
        let cuts = prepared.layers.len();
        if model.input_ids().len() != cuts + 1 || model.output_ids().len() == cuts {
            return Err(unusable(path, "it must have one input, and an output"));
        }
        Ok(Self {
            model,
            layers: prepared.layers,
            last_uses: prepared.last_uses,
            path: path.into(),
            digest,
            threads: threads.clone(),
            input_shape: prepared.input_shape,
            scales_input: prepared.scales_input,
        })
    }

    /// The file that it was loaded from, or the name given with its bytes.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The digest of that file.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub(crate) fn output(&self, name: &str) -> Option<NodeId> {
        self.model.find_node(name)
    }

    /// The outputs that the file declares.
    pub(crate) fn outputs(&self) -> &[NodeId] {
        let all = self.model.output_ids();
        &all[..all.len() - self.layers.len()]
    }

    /// Runs the network on three planes of `width × height`, and flattens each output.
    pub(crate) fn run(
        &self,
        planes: Vec<f32>,
        size: (usize, usize),
        outputs: &[NodeId],
    ) -> Result<Vec<Vec<f32>>> {
        let values = self.threads.run(|| self.evaluate(planes, size, outputs));
        values.map_err(|error| self.error(format!("the network failed ({error})")))
    }

    /// Has rten compute the input of each depthwise layer in turn, from the results so far.
    fn evaluate(
        &self,
        planes: Vec<f32>,
        (width, height): (usize, usize),
        outputs: &[NodeId],
    ) -> Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>> {
        let compute = |known: &mut [Option<Value>], step: usize, wanted: &[NodeId]| {
            // A value is given away at its last use, so that rten can work in its memory.
            let inputs = known.iter_mut().enumerate().filter_map(|(i, value)| {
                let value = match self.last_uses[i] <= step {
                    true => value.take()?.into(),
                    false => value.as_ref()?.into(),
                };
                Some((self.model.input_ids()[i], value))
            });
            let options = RunOptions::default().with_thread_pool(Some(self.threads.0.clone()));
            self.model.run(inputs.collect(), wanted, Some(options))
        };
        let mut known = vec![Some(Value::from_shape([1, 3, height, width], planes)?)];
        let feeds = &self.model.output_ids()[self.outputs().len()..];
        for (step, (layer, &feed)) in self.layers.iter().zip(feeds).enumerate() {
            let (shape, mut planes) =
                compute(&mut known, step, &[feed])?.remove(0).into_shape_vec()?;
            let [batch, channels, height, width] = shape;
            if batch != 1 || channels != layer.kernels.len() || planes.is_empty() {
                return Err(format!("a convolution does not fit its input, {shape:?}").into());
            }
            let (width, height) = layer.apply(&mut planes, width, height);
            known.push(Some(Value::from_shape([1, channels, height, width], planes)?));
        }
        let flat = |value: Value| Some(value.into_tensor::<f32>()?.into_data());
        let values: Option<_> =
            compute(&mut known, feeds.len(), outputs)?.into_iter().map(flat).collect();
        Ok(values.ok_or("its output is not 32-bit floats")?)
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
