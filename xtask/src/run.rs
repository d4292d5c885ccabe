//! Running other programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The workspace's root folder.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

/// Cargo's target folder.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The cargo that started this task. It runs in the caller's folder, so that relative paths hold.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// A command that runs one of the programs in `benches/src/bin`; further arguments go to it.
pub fn bench_program(name: &str) -> Command {
    let mut command = cargo();
    command.args(["run", "--release", "--package", "sparsid-benches", "--bin", name]);
    if ["calibrate", "photo_peers", "watch_peers"].contains(&name) {
        command.args(["--features", "vision"]);
    }
    command.arg("--");
    command
}

/// Runs a command to its end, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run `{program}`"))?;
    ensure!(status.success(), "`{program}` failed ({status})");
    Ok(())
}
