//! One module for each command: its arguments, and `run`.

pub mod completions;
pub mod demo;
pub mod enroll;
pub mod eval;
pub mod fetch;
pub mod forget;
pub mod identify;
pub mod info;
pub mod train;
pub mod verify;

use std::path::Path;

use anyhow::{Result, ensure};
use sparsid::Recognizer;

use crate::console;

/// A model with its networks open, if it has any.
fn load_ready(path: &Path) -> Result<Recognizer> {
    let model = Recognizer::load(path)?;
    if model.encoder().uses_networks() {
        console::with_progress(|| model.encoder().fetch_networks(console::downloading))?;
    }
    Ok(model)
}

/// Refuses, before any long work, a file that has nowhere to go.
fn check_output(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "{}: a folder, where a file's name is expected", path.display());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    ensure!(folder.is_none_or(Path::is_dir), "{}: its folder does not exist", path.display());
    Ok(())
}
