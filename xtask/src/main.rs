//! Project automation: `cargo xtask --help`.

mod bench;
mod peers;
mod run;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "Project automation")]
enum Task {
    Bench(bench::Bench),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(bench) => bench.run(),
    }
}
