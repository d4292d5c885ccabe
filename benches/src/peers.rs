//! Running the scripts in `benches/peers`.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

/// A command that runs `script` in the peers' environment, with BLAS and OpenMP on `threads` threads.
pub fn script(script: &str, threads: usize) -> Result<Command> {
    let python = std::env::var_os("SPARSID_PYTHON")
        .context("SPARSID_PYTHON is not set; `cargo xtask bench --peers` sets it")?;
    let mut command = Command::new(python);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(script));
    // Settings that the machine makes for old BLAS builds would slow the peers down.
    command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
    for variable in ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"] {
        command.env(variable, threads.to_string());
    }
    Ok(command)
}

/// Runs a script, and reads the JSON that it prints.
pub fn answer<T: DeserializeOwned>(command: &mut Command) -> Result<T> {
    let output =
        command.stderr(Stdio::inherit()).output().context("cannot run the peers' Python")?;
    ensure!(output.status.success(), "{command:?} failed ({})", output.status);
    serde_json::from_slice(&output.stdout).with_context(|| format!("{command:?} printed no result"))
}
