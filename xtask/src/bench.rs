//! `cargo xtask bench`.

use anyhow::{Result, ensure};
use clap::Args;

use crate::peers;
use crate::run::{bench_program, cargo, run};

/// Each suite's name, and its program in `benches/src/bin`.
const PEER_SUITES: &[(&str, &str)] = &[
    ("solvers", "solver_peers"),
    ("recognition", "recognition_peers"),
    ("photos", "photo_peers"),
    ("python", "python_peers"),
];

/// Run the criterion benchmarks, or time other libraries beside this one
///
/// Benchmarks on real faces need SPARSID_DATA: a folder that holds `att` and `yaleb`.
#[derive(Args)]
pub struct Bench {
    /// Run only the benchmarks whose names hold this. With --peers: SUITE, or SUITE/FILTER
    filter: Option<String>,
    /// Time the peers on the same problems in the same run, check every answer, and print the ratios
    #[arg(long)]
    peers: bool,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        if !self.peers {
            let arguments = ["bench", "--package", "sparsid-benches", "--bench", "*", "--"];
            return run(cargo().args(arguments).args(self.filter));
        }
        let filter = self.filter.unwrap_or_default();
        let (suite, within) = filter.split_once('/').unzip();
        let suite = suite.unwrap_or(&filter);
        let chosen: Vec<_> = PEER_SUITES.iter().filter(|(name, _)| name.contains(suite)).collect();
        let names: Vec<_> = PEER_SUITES.iter().map(|(name, _)| *name).collect();
        ensure!(!chosen.is_empty(), "no suite `{suite}`; there are: {}", names.join(", "));
        let python = peers::python()?;
        for &(name, program) in chosen {
            let mut command = bench_program(program);
            if name == "python" {
                command.env("PYTHONPATH", crate::wheel::install(&python)?);
            }
            run(command.args(within).env(peers::PYTHON, &python))?;
        }
        Ok(())
    }
}
