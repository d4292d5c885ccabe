//! `cargo xtask calibrate`.

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::run::{bench_program, run};

/// Derive the numbers that sparsid is built with
///
/// SPARSID_DATA names a folder that holds `att`, `gt`, `lfw`, `umist` and `yaleb`, and
/// SPARSID_MODELS one that holds YuNet and SFace. Only `cells` needs neither.
#[derive(Args)]
pub struct Calibrate {
    /// What to derive [default: bars]
    #[command(subcommand)]
    what: Option<What>,
}

#[derive(Subcommand)]
enum What {
    /// Print the unlock rule's numbers for profile.rs, and try them on each set when it is left out
    Bars {
        /// gabor, sface, pixels or unaligned [default: all]
        kind: Option<String>,
    },
    /// Write the covariances of cell whitening, from rendered faces. Stored models depend on them
    Cells,
    /// Write the directions that SFace gives to blurred, turned and badly lit faces
    HardFaces,
}

impl Calibrate {
    pub fn run(self) -> Result<()> {
        let mut program = bench_program("calibrate");
        run(match self.what.unwrap_or(What::Bars { kind: None }) {
            What::Bars { kind } => program.arg("bars").args(kind),
            What::Cells => program.arg("cells"),
            What::HardFaces => program.arg("hard-faces"),
        })
    }
}
