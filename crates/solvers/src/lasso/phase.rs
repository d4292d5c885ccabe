//! What the homotopy falls back on when its rounds stop making progress.

use crate::Real;
use crate::tolerances::{BREACH_PROGRESS, PENALTY_PROGRESS};

/// The most times that a working set doubles: enough for all the atoms of most dictionaries.
const MOST_DOUBLINGS: u32 = 11;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Phase {
    /// The last round lowered λ or the breach, so the code may yet become exact.
    #[default]
    Following,
    /// It may have cycled among ties. From now on the bounds are jittered, any number of atoms may
    /// join in a round, and a code that meets the accuracy is taken even if it is not exact.
    BreakingTies,
    /// The working set may be too small to hold the answer, so it doubles in each round.
    Widening { doublings: u32 },
    /// Nothing has helped.
    GivingUp,
}

impl Phase {
    fn next(self) -> Self {
        match self {
            Self::Following => Self::BreakingTies,
            Self::BreakingTies => Self::Widening { doublings: 2 },
            Self::Widening { doublings: doublings @ ..MOST_DOUBLINGS } => {
                Self::Widening { doublings: doublings + 1 }
            }
            Self::Widening { .. } | Self::GivingUp => Self::GivingUp,
        }
    }

    /// How many times as many candidates the working set holds.
    pub fn widening(self) -> usize {
        match self {
            Self::Following => 1,
            Self::BreakingTies => 2,
            Self::Widening { doublings } => 1 << doublings,
            Self::GivingUp => 1 << MOST_DOUBLINGS,
        }
    }

    /// Whether breaking ties has been tried, and has failed.
    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Widening { .. } | Self::GivingUp)
    }
}

/// The lowest λ so far, the least breach there, and the phase that follows from them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress<T> {
    best: Option<(T, T)>,
    pub phase: Phase,
}

impl<T: Real> Progress<T> {
    pub fn note(&mut self, level: T, breach: T) {
        (self.best, self.phase) = match self.best {
            Some((lowest, least))
                if level >= lowest * T::of(PENALTY_PROGRESS) || level.is_nan() =>
            {
                match breach < least * T::of(BREACH_PROGRESS) {
                    true => (Some((lowest, breach)), Phase::Following),
                    false => (self.best, self.phase.next()),
                }
            }
            _ => (Some((level, breach)), Phase::Following),
        };
    }
}
