//! What building for another machine needs.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::run::{cargo, root};

/// The crates that other programs build on.
const LIBRARIES: [&str; 10] = [
    "sparsid",
    "sparsid-classifier",
    "sparsid-coherence",
    "sparsid-datasets",
    "sparsid-features",
    "sparsid-learn",
    "sparsid-projection",
    "sparsid-regression",
    "sparsid-solvers",
    "sparsid-vision",
];

/// The arguments that select every library crate.
pub fn libraries() -> impl Iterator<Item = &'static str> {
    LIBRARIES.into_iter().flat_map(|name| ["--package", name])
}

/// A Rust target whose standard library is installed.
pub struct Target(&'static str);

impl Target {
    pub fn require(name: &'static str) -> Result<Self> {
        let folder = rustc_path(&["--print", "target-libdir", "--target", name])?;
        ensure!(
            folder.is_dir(),
            "Rust's {name} target is missing. Install it with: rustup target add {name}"
        );
        Ok(Self(name))
    }

    /// A target whose standard library cargo is told to build.
    pub fn from_source(name: &'static str) -> Self {
        Self(name)
    }

    /// Cargo's `subcommand` for this target.
    pub fn cargo(&self, subcommand: &str, profile: &str) -> Command {
        let mut command = cargo();
        command.current_dir(root());
        command.args([subcommand, "--target", self.0, "--profile", profile]);
        command
    }

    /// The environment variable for one of cargo's settings of this target, such as `LINKER`.
    pub fn setting(&self, name: &str) -> String {
        let target = self.0.to_uppercase().replace('-', "_");
        format!("CARGO_TARGET_{target}_{name}")
    }
}

/// Fails with the way to install a program, unless it runs.
pub fn require(program: &str, debian_packages: &str) -> Result<()> {
    let runs = Command::new(program).arg("--version").output();
    ensure!(
        runs.is_ok_and(|output| output.status.success()),
        "`{program}` is missing. On Debian or Ubuntu, install it with: \
         sudo apt-get install {debian_packages}"
    );
    Ok(())
}

/// A path that `rustc` prints.
pub fn rustc_path(arguments: &[&str]) -> Result<PathBuf> {
    Ok(output(Command::new("rustc").args(arguments))?.trim().into())
}

/// What a command prints. It fails if the command does.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run `{program}`"))?;
    let printed = String::from_utf8(output.stdout)?;
    ensure!(output.status.success(), "`{program}` failed\n{printed}");
    Ok(printed)
}
