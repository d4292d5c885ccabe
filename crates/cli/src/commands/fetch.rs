use std::path::PathBuf;

use anyhow::Result;
use sparsid_datasets::{Asset, Cache};

use crate::console::{self, say};

/// Download a data set or a network to the cache, and print its path
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sparsid eval \"$(sparsid fetch att)\" --split first:5")]
pub struct Args {
    /// What to download
    what: Name,
}

#[derive(Clone, clap::ValueEnum)]
enum Name {
    /// The AT&T faces: 40 people with 10 photos each
    Att,
    /// The face detector
    Yunet,
    /// A face-embedding network
    Sface,
}

pub fn run(args: Args) -> Result<()> {
    let asset = match args.what {
        Name::Att => Asset::ATT,
        Name::Yunet => Asset::YUNET,
        Name::Sface => Asset::SFACE,
    };
    let path = console::with_progress(|| fetch(&asset))?;
    console::note(asset.credit);
    Ok(say!("{}", path.display())?)
}

/// The path of an asset, which is downloaded if need be.
pub fn fetch(asset: &Asset) -> Result<PathBuf> {
    Ok(Cache::from_env(asset)?.fetch(asset, |done, total| {
        console::progress(
            "downloading",
            total.map_or(0.0, |total| done as f64 / total as f64),
        );
    })?)
}
