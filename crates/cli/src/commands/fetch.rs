use anyhow::Result;
use sparsid_datasets::{Asset, Cache};

use crate::console::{self, say};

/// Download a data set or a network to the cache, and print its path and licence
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
    let path =
        console::with_progress(|| Cache::from_env(&asset)?.fetch(&asset, console::downloading))?;
    console::note(asset.credit);
    console::note(format_args!("Licence: {}", asset.licence));
    Ok(say!("{}", path.display())?)
}
