//! Project automation: `cargo xtask --help`.

mod bench;
mod fixtures;
mod peers;
mod run;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "Project automation")]
enum Task {
    Bench(bench::Bench),
    /// Render the faces in fixtures/ again
    Fixtures,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(bench) => bench.run(),
        Task::Fixtures => fixtures::write(),
    }
}
