//! The Python package, built for its benchmark.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::run::{root, run, target_dir};

/// Builds the package, and returns the folder to put in `PYTHONPATH`. The
/// environment of `python` stays as it is.
pub fn install(python: &Path) -> Result<PathBuf> {
    let folder = target_dir().join("python-bench");
    eprintln!("Building the Python package in {}", folder.display());
    run(Command::new(python)
        .args(["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"])
        .arg("--target")
        .args([&folder, root()]))?;
    Ok(folder)
}
