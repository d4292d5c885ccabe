//! `cargo xtask fixtures`.

use anyhow::Result;

use crate::run::{cargo, root, run};

/// Renders five people with six photos each. Stored models are left alone: they stand for files
/// that users already have.
pub fn write() -> Result<()> {
    let example = "run --release --package sparsid-datasets --example render --".split(' ');
    run(cargo().args(example).arg(root().join("fixtures/faces")).args(["5", "6"]))
}
