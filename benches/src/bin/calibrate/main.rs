//! Derives the numbers that sparsid is built with: `cargo xtask calibrate --help`.

mod axes;
mod bars;
mod trials;
mod turn;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match *arguments.iter().map(String::as_str).collect::<Vec<_>>() {
        ["cells"] => axes::cells(),
        ["map"] => axes::map(),
        ["turn"] => turn::run(),
        ["bars"] => trials::KINDS.into_iter().try_for_each(bars::run),
        ["bars", kind] => bars::run(kind),
        _ => bail!("usage: calibrate cells | map | turn | bars [KIND]"),
    }
}
