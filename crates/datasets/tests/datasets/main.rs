//! Tests of the readers, the splits and the renderer.

mod faces;
mod folders;
mod splits;

use std::path::PathBuf;

fn real_data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("SPARSID_DATA").expect("SPARSID_DATA is not set")).join(name)
}
