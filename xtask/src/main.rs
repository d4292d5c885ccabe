//! Project automation: `cargo xtask --help`.

mod bench;
mod fixtures;
mod peers;
mod reproduce;
mod run;
mod wheel;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "Project automation")]
enum Task {
    Bench(bench::Bench),
    /// Render the faces in fixtures/ again
    Fixtures,
    Reproduce(reproduce::Reproduce),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(bench) => bench.run(),
        Task::Fixtures => fixtures::write(),
        Task::Reproduce(reproduce) => reproduce.run(),
    }
}
