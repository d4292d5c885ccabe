//! Tests of the readers, the splits and the renderer.

mod faces;
#[cfg(feature = "fetch")]
mod fetch;
mod folders;
mod occlusion;
mod photos;
mod splits;
mod tables;
mod tiffs;
mod writing;

use std::path::PathBuf;

fn real_data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("SPARSID_DATA").expect("SPARSID_DATA is not set")).join(name)
}

/// A temporary file with no extension, so that only its content tells what it is.
fn file(content: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::Builder::new().prefix("input").tempfile().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}
