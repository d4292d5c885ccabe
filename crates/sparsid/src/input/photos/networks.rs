//! The networks that an encoder names, opened and checked.

use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sparsid_features::Extractor;
use sparsid_vision::{Detector, Embedder, Threads};

use crate::{Encoder, Error, Features, Network, Result};

/// What is open so far. An encoder's clones share it, and it is no part of their identity.
#[derive(Clone, Debug, Default)]
pub(crate) struct Networks {
    threads: Arc<OnceLock<Threads>>,
    detector: Arc<OnceLock<Detector>>,
    embedder: Arc<OnceLock<Embedder>>,
}

impl PartialEq for Networks {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Networks {}

impl Networks {
    /// Runs `work` on the networks' threads, if there are any, so that the two share the cores.
    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self.threads.get() {
            Some(threads) => threads.run(work),
            None => work(),
        }
    }

    fn open(&self, path: &Path) -> Result<sparsid_vision::Network> {
        let threads = self.threads.get_or_init(|| Threads::new(rayon::current_num_threads()));
        Ok(sparsid_vision::Network::open(path, threads)?)
    }

    fn open_same(&self, wanted: &Network, folder: &Path) -> Result<sparsid_vision::Network> {
        let path = wanted.locate(folder);
        if !path.is_file() {
            let (file, folder) = (wanted.file.clone(), folder.to_owned());
            return Err(Error::NetworkMissing { file, folder });
        }
        let network = self.open(&path)?;
        match network.digest().0 == wanted.digest {
            true => Ok(network),
            false => Err(Error::OtherNetwork.at(path)),
        }
    }
}

impl Network {
    /// The file's name, whichever system wrote its path.
    pub(super) fn name(&self) -> &str {
        self.file.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// The file where it was when the model was made, or else in `folder`.
    pub(super) fn locate(&self, folder: &Path) -> PathBuf {
        match Path::new(&self.file) {
            path if path.is_absolute() && path.is_file() => path.to_owned(),
            _ => folder.join(self.name()),
        }
    }
}

impl Encoder {
    /// The output of the face-embedding network in an ONNX file, such as SFace. A model remembers
    /// where the file is.
    pub fn embedding(path: impl AsRef<Path>) -> Result<Self> {
        let (path, networks) = (path.as_ref(), Networks::default());
        let embedder = Embedder::new(networks.open(path)?)?;
        let file = path::absolute(path)?.to_string_lossy().into_owned();
        let network = Network { file, digest: embedder.network().digest().0 };
        let mut encoder = Self::new(Features::Embedding { dim: embedder.dim(), network })?;
        encoder.networks = Networks { embedder: Arc::new(embedder.into()), ..networks };
        Ok(encoder)
    }

    /// Takes whole photos, whose faces are found and aligned by the YuNet network in an ONNX file.
    pub fn detecting(mut self, path: impl AsRef<Path>) -> Result<Self> {
        if let Features::Vectors { .. } = self.features() {
            let expected = self.features().to_string();
            return Err(Error::Mismatch { expected, found: "photos".into() });
        }
        let detector = Detector::new(self.networks.open(path.as_ref())?)?;
        let file = path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let network = Network { file, digest: detector.network().digest().0 };
        self.networks.detector = Arc::new(detector.into());
        Ok(self.with_detector(Some(network)))
    }

    /// Opens the networks that a loaded model was made with, if any. They are in `folder`, or where
    /// they were. Any other network than the very same is an error.
    pub fn open_networks(&self, folder: impl AsRef<Path>) -> Result<()> {
        let (networks, folder) = (&self.networks, folder.as_ref());
        // Whoever loses a race to set one has opened the same network as the winner.
        if let (Some(wanted), None) = (self.detector(), networks.detector.get()) {
            _ = networks.detector.set(Detector::new(networks.open_same(wanted, folder)?)?);
        }
        if let (Some(wanted), None) = (self.embedder(), networks.embedder.get()) {
            _ = networks.embedder.set(Embedder::new(networks.open_same(wanted, folder)?)?);
        }
        Ok(())
    }

    pub(super) fn open_detector(&self) -> Result<Option<&Detector>> {
        let open = |_| self.networks.detector.get().ok_or(Error::NetworksClosed);
        self.detector().map(open).transpose()
    }

    pub(super) fn open_embedder(&self) -> Result<Option<&Embedder>> {
        let open = |_| self.networks.embedder.get().ok_or(Error::NetworksClosed);
        self.embedder().map(open).transpose()
    }
}
