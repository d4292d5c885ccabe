//! Whether the rounds still help.

use crate::Real;
use crate::tolerances::{PENALTY_PROGRESS, VIOLATION_PROGRESS};

/// A route that has had one idle round may have met a tie. After this many it is stuck.
pub(super) const PATIENCE: u32 = 2;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress<T> {
    /// The lowest λ so far, and the least violation there.
    best: Option<(T, T)>,
    /// The rounds since one of those last fell.
    pub idle_rounds: u32,
}

impl<T: Real> Progress<T> {
    pub fn note(&mut self, lambda: T, violation: T) {
        let best = match self.best {
            None => Some((lambda, violation)),
            Some((lowest, _)) if lambda < lowest * T::of(PENALTY_PROGRESS) => {
                Some((lambda, violation))
            }
            Some((lowest, least)) => {
                (violation < least * T::of(VIOLATION_PROGRESS)).then_some((lowest, violation))
            }
        };
        self.idle_rounds = if best.is_some() { 0 } else { self.idle_rounds + 1 };
        self.best = best.or(self.best);
    }
}
