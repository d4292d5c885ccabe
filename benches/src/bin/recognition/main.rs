//! The figures of docs/recognition.md and docs/unlock.md.

mod accuracy;
mod groups;
mod scale;

use anyhow::{Context, Result, bail};
use sparsid::datasets::{Folder, Split};
use sparsid::{Encoder, SILENT, Samples};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match *arguments.iter().map(String::as_str).collect::<Vec<_>>() {
        ["accuracy"] => accuracy::run(),
        ["groups"] => groups::run(30),
        ["groups", count] => groups::run(count.parse()?),
        ["scale", people, photos] => scale::run(people.parse()?, photos.parse()?),
        _ => bail!("usage: recognition accuracy | groups [COUNT] | scale PEOPLE PHOTOS"),
    }
}

fn path(name: &str) -> Result<std::path::PathBuf> {
    Ok(sparsid_benches::data_dir().context("SPARSID_DATA is not set")?.join(name))
}

fn read(name: &str, encoder: &Encoder) -> Result<Samples> {
    Ok(Samples::from_dataset(encoder, &Folder::open(path(name)?)?, SILENT)?)
}

fn split(all: &Samples, rule: &str, seed: u64) -> Result<(Samples, Samples)> {
    let parts = rule.parse::<Split>()?.apply(all.labels(), seed)?;
    Ok((all.select(&parts.train), all.select(&parts.test)))
}
