//! Networks from the user's cache, downloaded on first need.

use sparsid_datasets::{Asset, Cache};

use crate::{Encoder, Result};

impl Encoder {
    /// [`detecting`](Self::detecting) with YuNet from the [`Cache`]. `progress` hears the bytes of a
    /// download, and their total if it is known.
    pub fn fetch_detector(self, progress: impl FnMut(u64, Option<u64>)) -> Result<Self> {
        self.detecting(Cache::from_env(&Asset::YUNET)?.fetch(&Asset::YUNET, progress)?)
    }

    /// [`open_networks`](Self::open_networks) from the [`Cache`], which downloads YuNet or SFace if
    /// one is needed and missing. It does nothing for a model without networks.
    pub fn fetch_networks(&self, mut progress: impl FnMut(u64, Option<u64>)) -> Result<()> {
        if !self.uses_networks() {
            return Ok(());
        }
        let cache = Cache::from_env(&Asset::YUNET)?;
        let (detector, embedder) = (self.detector(), self.embedder());
        for (network, asset) in
            [(detector, Asset::YUNET), (embedder, Asset::SFACE), (embedder, Asset::SFACE_F32)]
        {
            if network.is_some_and(|n| n.name() == asset.name && !n.locate(&cache.folder).exists())
            {
                cache.fetch(&asset, &mut progress)?;
            }
        }
        self.open_networks(&cache.folder)
    }
}
