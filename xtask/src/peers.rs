//! The Python environments in which the peers run.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::run::{root, run, target_dir};

/// Names the peers' interpreter to the benchmark programs. Set it to use an environment of your own.
pub const PYTHON: &str = "SPARSID_PYTHON";
/// The same for adelie, which needs an older NumPy than the others.
pub const ADELIE_PYTHON: &str = "SPARSID_ADELIE_PYTHON";

/// An interpreter that has the peers, but for adelie.
pub fn python() -> Result<PathBuf> {
    interpreter(PYTHON, "peers", "requirements.txt")
}

/// An interpreter that has adelie.
pub fn adelie_python() -> Result<PathBuf> {
    interpreter(ADELIE_PYTHON, "peers-adelie", "requirements-adelie.txt")
}

/// Installs the requirements under the target folder on first use, and again when they change.
fn interpreter(variable: &str, folder: &str, requirements: &str) -> Result<PathBuf> {
    if let Some(python) = env::var_os(variable) {
        return Ok(python.into());
    }
    let environment = target_dir().join(folder);
    let python = environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let wanted = root().join("benches/peers").join(requirements);
    let installed = environment.join("requirements.txt");
    if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        eprintln!("Installing the peers in {}", environment.display());
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(&wanted))?;
        fs::copy(wanted, installed)?;
    }
    Ok(python)
}
