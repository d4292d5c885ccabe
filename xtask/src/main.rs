//! Project automation: `cargo xtask --help`.

mod android;
mod bench;
mod calibrate;
mod cross;
mod fixtures;
mod peers;
mod reproduce;
mod run;
mod test_arm;
mod wheel;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "Project automation")]
enum Task {
    Android(android::Android),
    Bench(bench::Bench),
    Calibrate(calibrate::Calibrate),
    /// Render the faces in fixtures/ again
    Fixtures,
    Reproduce(reproduce::Reproduce),
    TestArm(test_arm::TestArm),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Android(android) => android.run(),
        Task::Bench(bench) => bench.run(),
        Task::Calibrate(calibrate) => calibrate.run(),
        Task::Fixtures => fixtures::write(),
        Task::Reproduce(reproduce) => reproduce.run(),
        Task::TestArm(test_arm) => test_arm.run(),
    }
}
