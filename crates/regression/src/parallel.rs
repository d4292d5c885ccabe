//! Sharing out work that was cut up with no regard to the threads.

use faer::Par;

/// The result of `work` for each item, in their order, from at most the threads of `par`.
pub(crate) fn map<I: Sync, R: Send>(
    par: Par,
    items: &[I],
    work: impl Fn(&I) -> R + Sync,
) -> Vec<R> {
    match par.degree().min(items.len()) {
        #[cfg(feature = "rayon")]
        threads @ 2.. => {
            use std::sync::atomic::{AtomicUsize, Ordering};

            use rayon::prelude::*;

            let taken = AtomicUsize::new(0);
            let do_next = || {
                let index = taken.fetch_add(1, Ordering::Relaxed);
                Some((index, work(items.get(index)?)))
            };
            let workers = (0..threads).into_par_iter().with_max_len(1);
            let mut done: Vec<_> = workers.flat_map_iter(|_| std::iter::from_fn(do_next)).collect();
            done.sort_unstable_by_key(|&(index, _)| index);
            done.into_iter().map(|(_, result)| result).collect()
        }
        _ => items.iter().map(work).collect(),
    }
}
