//! Threads for batches. Work is cut into the same pieces whatever the number of threads, so the
//! result does not depend on it.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use faer::Par;

use crate::{Code, Error, Options, Real, Result};

/// Runs `work` on every piece. Each thread has one `S` for scratch.
pub(crate) fn for_each<S: Default, I: ExactSizeIterator + Send>(
    par: Par,
    pieces: I,
    work: impl Fn(&mut S, I::Item) + Sync,
) {
    let threads = par.degree().min(pieces.len());
    let pieces = Mutex::new(pieces);
    let next = || pieces.lock().unwrap_or_else(PoisonError::into_inner).next();
    let worker = || {
        let mut scratch = S::default();
        while let Some(piece) = next() {
            work(&mut scratch, piece);
        }
    };
    match threads {
        #[cfg(feature = "rayon")]
        2.. => rayon::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| worker()));
            worker();
        }),
        _ => worker(),
    }
}

/// The signals in a piece of work when each is solved alone.
pub(super) const PIECE: usize = 8;

/// An error among the signals from `first` on.
pub(super) fn in_batch(error: Error, first: usize) -> Error {
    match error {
        Error::NotFinite { index, .. } => {
            Error::NotFinite { argument: "signals", index: first + index }
        }
        other => other,
    }
}

/// Shares out blocks of `width` signals. Of several errors, it returns the first signal's.
pub(super) fn in_blocks<T: Real, S: Default>(
    codes: &mut [Code<T>],
    width: usize,
    options: &Options,
    work: impl Fn(&mut S, Range<usize>, &mut [Code<T>]) -> Result<()> + Sync,
) -> Result<()> {
    let mut outcomes = vec![Err(Error::Cancelled); codes.len().div_ceil(width)];
    let blocks = codes.chunks_mut(width).zip(&mut outcomes).enumerate();
    for_each(options.par, blocks, |scratch, (block, (codes, outcome))| {
        let first = block * width;
        if !(options.cancel)() {
            let solved = work(scratch, first..first + codes.len(), codes);
            *outcome = solved.map_err(|error| in_batch(error, first));
        }
    });
    outcomes.into_iter().collect()
}
