//! Threads for batches. Work is cut into the same pieces whatever the number of threads, so the
//! result does not depend on it.

use std::sync::{Mutex, PoisonError};

use faer::Par;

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
