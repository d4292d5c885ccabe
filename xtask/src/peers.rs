//! The Python environment in which the peers run.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::run::{root, run, target_dir};

/// Names the peers' interpreter to the benchmark programs. Set it to use an environment of your own.
pub const PYTHON: &str = "SPARSID_PYTHON";

/// An interpreter that has the peers. Installs them under the target folder on first use, and again
/// when the requirements change.
pub fn python() -> Result<PathBuf> {
    if let Some(python) = env::var_os(PYTHON) {
        return Ok(python.into());
    }
    let environment = target_dir().join("peers");
    let python = environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let wanted = root().join("benches/peers/requirements.txt");
    let installed = environment.join("requirements.txt");
    if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        eprintln!("Installing the peers in {}", environment.display());
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(&wanted))?;
        fs::copy(wanted, installed)?;
    }
    Ok(python)
}
