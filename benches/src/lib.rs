//! What the benchmarks share: problems, a stopwatch, and the way to the peers.

pub mod conditions;
pub mod faces;
pub mod opencv;
pub mod peers;
pub mod problems;
pub mod projections;
pub mod timing;
pub mod utkface;

use std::path::PathBuf;

/// The folder of real data sets, if `SPARSID_DATA` names one.
pub fn data_dir() -> Option<PathBuf> {
    std::env::var_os("SPARSID_DATA").map(PathBuf::from)
}
