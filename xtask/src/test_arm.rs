//! `cargo xtask test-arm`.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;

use crate::cross::{Target, libraries, output, require};
use crate::run::run;

const LINKER: &str = "aarch64-linux-gnu-gcc";
const C_LIBRARY: &str = "/usr/aarch64-linux-gnu";
const PACKAGES: &str = "qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross";

/// The test that prints which kernels run.
const KERNELS: &str = "the_default_simd_level_is_the_best_available";

/// Tests that compute too much for an emulator. Smaller ones reach the same kernels.
const SLOW: [&str; 6] = [
    "large_problems_agree_too",
    "pca_of_a_large_matrix",
    "enrolment::",
    "evaluation::",
    "pipelines::",
    "rejection::",
];

/// Run the library crates' tests for aarch64 Linux under qemu
#[derive(Args)]
pub struct TestArm {
    /// Also run the slow tests, and every case of the solvers' property tests
    #[arg(long)]
    all: bool,
    /// Arguments for the test programs, such as a filter or --include-ignored
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl TestArm {
    pub fn run(self) -> Result<()> {
        let target = Target::require("aarch64-unknown-linux-gnu")?;
        require("qemu-aarch64", PACKAGES)?;
        require(LINKER, PACKAGES)?;
        ensure!(
            Path::new(C_LIBRARY).join("lib/libc.so").exists(),
            "{C_LIBRARY} has no C library. Install it with: sudo apt-get install {PACKAGES}"
        );
        // The oldest core in 64-bit phones, on which any later instruction is a crash.
        let runner = format!("qemu-aarch64 -cpu cortex-a53 -L {C_LIBRARY}");
        let test = || {
            let mut cargo = target.cargo("test", "emulated");
            cargo.env(target.setting("LINKER"), LINKER);
            cargo.env(target.setting("RUNNER"), &runner);
            cargo.args(libraries()).args(["--tests", "--no-fail-fast"]);
            cargo
        };
        let mut tests = test();
        tests.arg("--").args(self.arguments);
        if !self.all {
            tests.args(SLOW.into_iter().flat_map(|name| ["--skip", name]));
            tests.env("PROPTEST_CASES", "6");
        }
        run(&mut tests)?;

        let printed = output(test().args(["--quiet", "--", "--nocapture", KERNELS]))?;
        ensure!(printed.contains("SIMD level: neon"), "the NEON kernels did not run:\n{printed}");
        println!("The tests passed on aarch64. SIMD level: neon");
        Ok(())
    }
}
