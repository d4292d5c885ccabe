//! `cargo xtask reproduce`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::peers;
use crate::run::{bench_program, run, target_dir};

/// Redo the papers' experiments: print their tables and draw their plots
///
/// SPARSID_DATA names a folder that holds `att`, `yaleb` or both.
#[derive(Args)]
pub struct Reproduce {
    /// The experiments to run [default: all]
    experiments: Vec<Experiment>,
    /// Also use the cropped AR faces in this folder
    #[arg(long, value_name = "FOLDER")]
    ar: Option<PathBuf>,
    /// Where the SVG plots go [default: target/reproduce]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Experiment {
    /// Row and mutual coherence against the dimension
    Coherence,
    /// Accuracy of every projection and of OpenCV against the dimension; needs Python
    Accuracy,
    /// Accuracy and row coherence against the size of the pool
    Pool,
    /// A fixed against a re-optimised projection as people are added
    Growth,
    /// Compressed against full residuals, in time and in agreement
    Residuals,
    /// Members and strangers accepted at the paper's confidence threshold
    Confidence,
    /// Accuracy and time of homotopy, OMP and FMP on Gabor + SLPP
    Solvers,
    /// Accuracy against corrupted pixels and block occlusion, with and without --robust
    Occlusion,
}

impl Reproduce {
    pub fn run(mut self) -> Result<()> {
        if self.experiments.is_empty() {
            self.experiments = Experiment::value_variants().to_vec();
        }
        let names: Vec<String> = (self.experiments.iter())
            .filter_map(|experiment| Some(experiment.to_possible_value()?.get_name().into()))
            .collect();
        let out = self.out.unwrap_or_else(|| target_dir().join("reproduce"));
        let mut program = bench_program("reproduce");
        if self.experiments.contains(&Experiment::Accuracy) {
            program.env(peers::PYTHON, peers::python()?);
        }
        run(program.arg(out).arg(names.join(",")).args(self.ar))
    }
}
