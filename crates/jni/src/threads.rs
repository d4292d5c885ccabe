//! The threads that learn.

use std::thread::available_parallelism;

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::exception::{Exception, Result};

/// With fewer, a second thread costs megabytes to save milliseconds.
const PHOTOS_PER_THREAD: usize = 256;

/// Runs a fit of this many photos on threads that end with it. Matrix products keep megabytes of
/// scratch for as long as their thread lives, and an app learns seldom.
pub fn learn<T: Send>(photos: usize, fit: impl FnOnce() -> sparsid::Result<T> + Send) -> Result<T> {
    let cores = available_parallelism().map_or(1, usize::from);
    let threads = photos.div_ceil(PHOTOS_PER_THREAD).clamp(1, cores);
    let pool = ThreadPoolBuilder::new().num_threads(threads);
    let outcome = pool.build_scoped(ThreadBuilder::run, |pool| pool.install(fit));
    Ok(outcome.map_err(|error| Exception::internal(&error.to_string()))??)
}
