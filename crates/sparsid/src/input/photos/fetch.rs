//! Networks from the user's cache, downloaded on first need.

use std::cell::RefCell;

use sparsid_datasets::{Asset, Cache};

use crate::error::Result;
use crate::input::encoder::Encoder;
use crate::input::features::Network;

impl Encoder {
    /// [`open_networks`](Self::open_networks) from the [`Cache`], which downloads YuNet or SFace if
    /// one is needed and missing. It does nothing for a model without networks.
    pub fn fetch_networks(&self, progress: impl FnMut(u64, Option<u64>)) -> Result<()> {
        if !self.uses_networks() {
            return Ok(());
        }
        let cache = Cache::from_env(&Asset::YUNET)?;
        let progress = RefCell::new(progress);
        let open = |wanted: &Network| {
            let mut known = [Asset::YUNET, Asset::SFACE, Asset::SFACE_F32].into_iter();
            match known.find(|asset| asset.has_digest(&wanted.digest)) {
                Some(asset) if !wanted.locate(&cache.folder).exists() => {
                    self.networks.open(&cache.fetch(&asset, &mut *progress.borrow_mut())?)
                }
                _ => self.networks.find(wanted, &cache.folder),
            }
        };
        self.open_networks_with(open, open)
    }
}
