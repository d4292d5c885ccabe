//! The homotopy of Osborne, Presnell and Turlach (2000), which is LARS with the lasso modification
//! (Efron, Hastie, Johnstone and Tibshirani 2004). It takes a step for each atom that joins or leaves
//! the support, however ill-conditioned the atoms are, and can repair any code.
//!
//! It watches only the support and the atoms nearest to joining it. After a round without progress it
//! breaks ties, and after each further one it watches twice as many.

mod active_set;
mod checkpoint;

use super::Knot;
use super::cost::{LARGEST_MATRIX, WATCHED};
use super::goal::{Heading, Remainder};
use super::problem::Problem;
use super::route::Outcome;
use super::solve::Round;
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Iterate;
use crate::tolerances as tol;
use active_set::{ActiveSet, Segment};
use checkpoint::Checkpoint;

/// The least number of atoms that are watched beside the support.
const CANDIDATES: usize = 48;
/// Once one in this many of them has joined, the others are no longer the likeliest.
const TURNOVER: usize = 3;
/// Under an atom limit and with no Gram columns, one atom in this many is watched: the steps to a
/// limit of a few dozen then cost about as much as the one pass that checks them.
const LIMITED_SHARE: usize = 48;
/// Up to this many atoms, watching them all is faster than choosing; up to half as many without Gram
/// columns.
const FEW_ATOMS: usize = 320;
/// The most times that the watched atoms double: enough for all the atoms of most dictionaries.
const MOST_DOUBLINGS: u32 = 11;
/// The most that λ falls in a round. At λ = 0 every exact fit meets the optimality conditions, so a
/// wrong turn must be caught while λ is still large enough to show it.
const STRIDE: f64 = 256.0;
/// λ may fall this many times below the one at which an atom that is not watched joins.
const LAG: f64 = 4.0;
/// A creeping λ counts as progress, so the steps have a limit too: this many for each atom of the rank,
const STEPS_AN_ATOM: usize = 50;
/// or this many in `f32`, which can fall back on `f64`,
const NARROW_STEPS_AN_ATOM: usize = 20;
/// and as if it had this many more.
const SPARE_RANK: usize = 32;

/// How many atoms to watch beside a support of `size`.
pub(super) fn candidates(size: usize) -> usize {
    CANDIDATES.max(size / TURNOVER)
}

#[derive(Debug, Default)]
pub(super) struct Follower<T: Real> {
    active: ActiveSet<T>,
    /// Whether the active set is of the present code.
    has_factor: bool,
    checkpoint: Checkpoint<T>,
    /// Recorded only for a path.
    pub knots: Option<Vec<Knot<T>>>,
}

impl<T: Real> Follower<T> {
    /// Prepares for a new signal, with room for a `support` of this size.
    pub fn reset(
        &mut self,
        operator: &Operator<T>,
        problem: &Problem<T>,
        iterate: &Iterate<T>,
        support: usize,
        must_watch_all: bool,
    ) {
        let few = if iterate.has_columns { FEW_ATOMS } else { FEW_ATOMS / 2 };
        let is_small = operator.len() <= few && !operator.is_large();
        let watches_all = must_watch_all || is_small || problem.is_on_grid || self.knots.is_some();
        let watched = match watches_all || problem.max_atoms.is_some() {
            true => operator.len(),
            false => operator.len().min(2 * (support + CANDIDATES)),
        };
        self.active.reset(support, watched, watches_all);
        self.checkpoint.reset(problem.max_atoms.map(|_| (support, operator.len())));
        self.has_factor = false;
    }

    pub fn has_factor(&self) -> bool {
        self.has_factor
    }

    /// Hears that something else has changed the code or the ridge.
    pub fn forget(&mut self) {
        self.has_factor = false;
    }

    pub fn advance(&mut self, round: &Round<T>, iterate: &mut Iterate<T>) -> Outcome {
        if self.is_stuck(round, iterate) {
            return Outcome::Stuck;
        }
        let Round { operator, problem, .. } = *round;
        let is_limited = problem.max_atoms.is_some();
        let share =
            if is_limited && !iterate.has_columns { operator.len() / LIMITED_SHARE } else { 0 };
        let wanted = candidates(iterate.support.len()).max(share) << round.idle_rounds;
        let goes_back = is_limited
            && !self.active.watches_all()
            && self.checkpoint.save_or_restore(round, iterate, self.active.watched(), wanted);
        self.has_factor &= !goes_back;
        let Self { active, has_factor, checkpoint, knots } = self;
        let certificate = if goes_back { &checkpoint.certificate } else { round.certificate };
        let round = &Round { certificate, ..*round };

        let had_factor = std::mem::replace(has_factor, true);
        active.watch(round, iterate, goes_back.then_some(&checkpoint.atoms), wanted);
        if had_factor {
            active.renew(round, iterate);
        } else if !active.adopt(round, iterate) {
            return Outcome::Gained;
        }
        // Ties take many joins to move λ at all, so a round without progress lifts the limit.
        let is_choice = !active.watches_all() && round.idle_rounds == 0;
        follow(
            active,
            round,
            iterate,
            if is_choice { wanted / TURNOVER } else { usize::MAX },
            knots,
        );
        if goes_back { Outcome::Gained } else { Outcome::Moved }
    }

    fn is_stuck(&self, round: &Round<T>, iterate: &mut Iterate<T>) -> bool {
        let Round { operator, problem, certificate, .. } = *round;
        let size = iterate.support.len() as f64;
        let watched =
            if self.active.watches_all() { operator.len() as f64 } else { WATCHED * size };
        let steps_an_atom = if T::IS_NARROW { NARROW_STEPS_AN_ATOM } else { STEPS_AN_ATOM };
        let mut has_arrived =
            || matches!(problem.goal.heading(operator, problem, iterate), Heading::Arrived(_));
        // A code that is exact at its goal, and yet is not certified, is hidden by rounding.
        // `f64` goes on from where `f32` stops, so `f32` has no reason to be patient.
        let is_idle = round.is_stuck() || T::IS_NARROW && round.idle_rounds > 0;
        is_idle && certificate.is_exact() && has_arrived()
            || T::IS_NARROW && round.is_stuck()
            || round.idle_rounds > MOST_DOUBLINGS
            || iterate.steps / steps_an_atom > problem.rank(operator) + SPARE_RANK
            || size * watched > LARGEST_MATRIX as f64
    }
}

/// Repairs what the certificate found, and follows the path on from there.
fn follow<T: Real>(
    active: &mut ActiveSet<T>,
    round: &Round<T>,
    iterate: &mut Iterate<T>,
    max_joins: usize,
    knots: &mut Option<Vec<Knot<T>>>,
) {
    let certificate = round.certificate;
    let jitter = if round.idle_rounds > 0 { T::of(tol::JITTER * T::ACCURACY) } else { T::ZERO };
    let stay = Segment {
        target: iterate.lambda,
        slack: T::ZERO,
        jitter,
        remainder: None,
        max_joins: usize::MAX,
    };
    if certificate.violation() > T::of(tol::REPAIR) * certificate.noise {
        let repair = Segment { slack: certificate.excess.max(T::ZERO), ..stay };
        iterate.is_full |= active.go(round, iterate, repair, None);
    }
    if let Some((target, remainder)) = next_lambda(round, iterate, active.watches_all()) {
        let segment = Segment { target, remainder, max_joins, ..stay };
        iterate.is_full = active.go(round, iterate, segment, knots.as_mut());
    }
    active.zero_rounding_errors(round, iterate);
}

/// The λ to make for, and the bound that may come first, unless the code is at its goal.
fn next_lambda<T: Real>(
    round: &Round<T>,
    iterate: &mut Iterate<T>,
    watches_all: bool,
) -> Option<(T, Option<Remainder<T>>)> {
    let Round { operator, problem, certificate, .. } = *round;
    let least_clear = T::of(tol::LEAST_PENALTY) * certificate.noise / problem.largest_weight;
    let remainder = match problem.goal.heading(operator, problem, iterate) {
        Heading::Arrived(_) => return None,
        Heading::Up(remainder) => {
            return Some((iterate.lambda.max(least_clear) * T::of(STRIDE), Some(remainder)));
        }
        Heading::Down(remainder) => remainder,
    };
    // Without the right atoms λ falls freely: a long detour, and one into rounding noise if the
    // watched ones hold near twins. So λ waits for the atoms that were left out.
    let is_astray = !watches_all && certificate.excess > problem.allowed_violation;
    let lag =
        if is_astray { certificate.excess / problem.weights[certificate.worst] } else { T::ZERO };
    let next = (iterate.lambda / T::of(STRIDE)).max(lag / T::of(LAG)).min(iterate.lambda);
    Some((if next > least_clear { next.max(problem.target) } else { problem.target }, remainder))
}
