use std::path::PathBuf;

use anyhow::{Context, Result};
use sparsid::Recognizer;
use sparsid_datasets::clean_name;

use super::info;
use crate::console::{self, printable, say};

/// Remove a person from a model: their samples, their name and all that was learned from them
#[derive(clap::Args)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// The person, as `sparsid info` names them
    name: String,
}

pub fn run(args: Args) -> Result<()> {
    let (name, file) = (clean_name(&args.name), printable(args.model.display()));
    let model = console::with_progress(|| {
        Recognizer::update(&args.model, |model| {
            let mut model = model.with_context(|| format!("{file}: no such model"))?;
            model.forget_with(&name, &console::progress).context(file.clone())?;
            anyhow::Ok(model)
        })
    })?;
    Ok(say!("Forgot {name}. {file}: {}.", info::summary(&model))?)
}
