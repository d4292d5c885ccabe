//! The rounds of a homotopy: check all atoms, choose a working set, repair, and walk on.

use std::mem::take;

use super::Homotopy;
use super::goal::{Gap, Goal};
use super::walk::{End, Leg, Walk};
use crate::dictionary::Effort;
use crate::error::{check_length, check_non_negative};
use crate::pursuit::{Pursuit, Rounds, usual_support};
use crate::storage::Vector;
use crate::{Dictionary, Real, Result, SimdLevel, Stop, Workspace};

/// Up to this many atoms, watching them all is faster than choosing a working set.
const FEW_ATOMS: usize = 320;
/// The least number of atoms that a working set holds beside the support.
const CANDIDATES: usize = 48;
/// The most that λ falls between two checks. At λ = 0 every exact fit passes the check, so a wrong
/// turn must be caught while λ is still large enough to show it.
const STRIDE: f64 = 256.0;
/// Rounds without progress before the solver gives up.
const PATIENCE: usize = 12;

#[derive(Debug, Default)]
pub(crate) struct State<T: Real> {
    pub(super) walk: Walk<T>,
    /// Each unit atom's weight in the ℓ1 norm.
    weights: Vector<T>,
    largest_weight: T,
    /// The error in a unit atom's correlation that keeps every atom within [`Real::ACCURACY`].
    allowed_error: T,
    /// The support's correlations, while the check hides them.
    held: Vector<T>,
    /// Where each atom would join, were its correlation to stay.
    entry_levels: Vector<T>,
    /// The support is full, and another atom is about to join.
    full: bool,
    least_level: T,
    least_error: T,
    idle_rounds: usize,
}

/// How far the code is from optimal at the present λ.
struct Check<T> {
    /// The atom outside the support that is furthest over its bound.
    worst: usize,
    excess: T,
    /// How far the support's correlations are from their bounds.
    drift: T,
    noise: T,
}

impl Rounds for Homotopy {
    fn check<T: Real>(&self, dictionary: &Dictionary<T>) -> Result<()> {
        self.goal.check()?;
        check_non_negative("ridge", self.ridge)?;
        let Some(weights) = &self.weights else {
            return Ok(());
        };
        check_length("weights", dictionary.len(), weights.len())?;
        weights
            .iter()
            .try_for_each(|&weight| check_non_negative("weights", weight))
    }

    fn effort(&self) -> Effort {
        if self.shares_passes() {
            return Effort {
                passes: 8.0,
                columns: 50.0,
                overlaps: 20_000.0,
            };
        }
        // Each atom that joins takes a pass of its own, several times dearer than a shared one.
        let atoms = self.max_atoms.unwrap_or(usize::MAX).min(50);
        Effort::greedy(4 * atoms, atoms)
    }

    fn shares_passes(&self) -> bool {
        // These goals lie where something first happens, which a check at the end cannot confirm.
        let needs_every_point =
            self.max_atoms.is_some() || self.ridge > 0.0 && matches!(self.goal, Goal::Residual(_));
        !(needs_every_point || self.has_free_atoms())
    }

    fn start<T: Real>(&self, dictionary: &Dictionary<T>, workspace: &mut Workspace<T>) {
        let Workspace {
            pursuit,
            homotopy: state,
            ..
        } = workspace;
        let atoms = dictionary.len();
        state.weights.assign(dictionary.inverse_norms());
        state.entry_levels.resize(atoms);
        state.walk.mirror = if self.non_negative { T::ZERO } else { -T::ONE };
        state.walk.ridge = self.ridge;
        if let Some(weights) = &self.weights {
            for (unit, &weight) in state.weights.iter_mut().zip(weights.iter()) {
                *unit *= T::of(weight);
            }
        }
        state.walk.is_whole =
            atoms <= FEW_ATOMS || state.walk.knots.is_some() || !self.shares_passes();

        let support = usual_support(dictionary).min(self.max_atoms.unwrap_or(usize::MAX));
        let working_set = if state.walk.is_whole {
            atoms
        } else {
            atoms.min(2 * support + 2 * CANDIDATES)
        };
        pursuit.reserve(support);
        state.walk.reset(support, working_set);
        state.held.reserve(support);
        state.measure_allowed_error(dictionary, pursuit);
        state.largest_weight = dictionary.simd().largest(state.weights.padded());
        let first_level = state.first_level(dictionary.simd(), pursuit, self.has_free_atoms());
        state.walk.level = first_level.max(self.goal.floor(pursuit));
        (state.full, state.idle_rounds) = (false, 0);
        (state.least_level, state.least_error) = (T::infinity(), T::infinity());
    }

    fn round<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        workspace: &mut Workspace<T>,
    ) -> Option<Stop> {
        let Workspace {
            pursuit,
            homotopy: state,
            ..
        } = workspace;
        let check = state.check(dictionary, pursuit);
        if let Some(stop) = self.verdict(dictionary, pursuit, state, &check) {
            pursuit.update_residual(dictionary);
            pursuit.penalty = match (self.goal, stop) {
                (Goal::Penalty(lambda), Stop::Penalty) => T::of(lambda),
                _ => state.walk.level * pursuit.scale,
            };
            state.walk.record_if(true, dictionary, pursuit);
            return Some(stop);
        }
        let max_joins = state.choose_working_set(dictionary, pursuit, &check);
        let leg = Leg {
            target: state.walk.level,
            slack: T::ZERO,
            // A round without progress may have cycled among ties.
            jitter: if state.idle_rounds > 0 {
                T::of(0.1 * T::ACCURACY)
            } else {
                T::ZERO
            },
            shortfall: None,
            max_joins: usize::MAX,
            max_atoms: self.max_atoms.unwrap_or(usize::MAX),
        };
        if check.drift > T::of(64.0) * check.noise {
            state.walk.refactor(dictionary.simd());
        }
        if check.excess.max(check.drift) > T::of(4.0) * check.noise {
            let repair = Leg {
                slack: check.excess.max(T::ZERO),
                ..leg
            };
            state.full |= state.walk.go(dictionary, pursuit, repair) == End::Full;
        }
        let gap = self.goal.gap(dictionary, pursuit, &state.weights);
        if let Some(target) = self.onward(pursuit, state, gap, check.noise) {
            let leg = Leg {
                target,
                shortfall: gap.map(|gap| gap.shortfall),
                max_joins,
                ..leg
            };
            state.full = state.walk.go(dictionary, pursuit, leg) == End::Full;
        }
        state.walk.clear_dust(dictionary, pursuit);
        pursuit.query.assign(&pursuit.values);
        None
    }

    fn survives_rounding<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        workspace: &Workspace<T>,
    ) -> bool {
        workspace.pursuit.noise(dictionary) <= workspace.homotopy.allowed_error
    }
}

impl Homotopy {
    fn has_free_atoms(&self) -> bool {
        self.weights
            .as_ref()
            .is_some_and(|weights| weights.contains(&0.0))
    }

    /// Stops if the code is optimal and at its goal, or if the rounds no longer help.
    fn verdict<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
        state: &mut State<T>,
        check: &Check<T>,
    ) -> Option<Stop> {
        let error = check.excess.max(check.drift);
        if state.walk.level < state.least_level * T::of(1.0 - 1e-6) {
            (state.least_level, state.least_error) = (state.walk.level, error);
            state.idle_rounds = 0;
        } else if error < T::of(0.9) * state.least_error {
            (state.least_error, state.idle_rounds) = (error, 0);
        } else {
            state.idle_rounds += 1;
        }
        let exact = error <= T::of(8.0) * check.noise;
        if exact || state.idle_rounds > 0 {
            let gap = self.goal.gap(dictionary, pursuit, &state.weights);
            if self.onward(pursuit, state, gap, check.noise).is_none() {
                let doubt = if pursuit.support.is_empty() {
                    error
                } else {
                    error + check.noise
                };
                if doubt <= T::ZERO || doubt <= state.allowed_error {
                    return Some(self.arrival(gap, state.full));
                } else if exact && state.idle_rounds > 2 {
                    return Some(Stop::Stalled);
                }
            }
        }
        (state.idle_rounds >= PATIENCE).then_some(Stop::Stalled)
    }

    /// The reason to stop, given that there is no way onward.
    fn arrival<T: Real>(&self, gap: Option<Gap<T>>, full: bool) -> Stop {
        match (self.goal, gap) {
            (Goal::Residual(_), Some(gap)) if gap.is_closed() => Stop::Residual,
            (Goal::L1Norm(_), Some(gap)) if gap.is_closed() => Stop::L1Norm,
            _ if full => Stop::Atoms,
            (Goal::Penalty(lambda), _) if lambda > 0.0 || self.max_atoms.is_none() => Stop::Penalty,
            _ => Stop::LeastSquares,
        }
    }

    /// The λ to walk to next, unless the code is at its goal.
    fn onward<T: Real>(
        &self,
        pursuit: &Pursuit<T>,
        state: &State<T>,
        gap: Option<Gap<T>>,
        noise: T,
    ) -> Option<T> {
        let (level, floor) = (state.walk.level, self.goal.floor(pursuit));
        // Below this, no check can tell λ from zero.
        let least_clear = T::of(16.0) * noise / state.largest_weight;
        if let Some(gap) = gap.filter(Gap::is_closed) {
            // A repair can carry the code past its bound; then λ must rise again.
            let mut entries = pursuit.support.iter().zip(pursuit.values.iter());
            let can_rise = entries.any(|(&atom, &value)| state.weights[atom] * value != T::ZERO);
            return (gap.is_overshot() && can_rise).then(|| level.max(least_clear) * T::of(STRIDE));
        }
        let next = level / T::of(STRIDE);
        let target = if next > least_clear {
            next.max(floor)
        } else {
            floor
        };
        (level > floor && !state.full).then_some(target)
    }
}

impl<T: Real> State<T> {
    /// A λ at which no penalised atom has joined.
    fn first_level(&mut self, simd: SimdLevel, pursuit: &Pursuit<T>, has_free_atoms: bool) -> T {
        if has_free_atoms {
            // Their fit will change every correlation, but none can pass the signal's norm.
            let penalised = self.weights.iter().filter(|&&weight| weight > T::ZERO);
            return penalised.fold(T::ZERO, |level, &weight| level.max(T::of(2.0) / weight));
        }
        let (levels, initial) = (self.entry_levels.padded_mut(), pursuit.initial.padded());
        simd.entry_levels(
            levels,
            initial,
            self.weights.padded(),
            T::ZERO,
            self.walk.mirror,
        );
        simd.largest(levels)
    }

    fn measure_allowed_error(&mut self, dictionary: &Dictionary<T>, pursuit: &Pursuit<T>) {
        let (simd, inverse_norms) = (dictionary.simd(), dictionary.inverse_norms().padded());
        let (given, initial) = (self.entry_levels.padded_mut(), pursuit.initial.padded());
        simd.entry_levels(given, initial, inverse_norms, T::ZERO, -T::ONE);
        self.allowed_error = T::of(T::ACCURACY) * simd.largest(given) / dictionary.largest_norm();
    }

    /// Turns the pursuit's product into every atom's correlation with the residual, and measures
    /// them against their bounds.
    fn check(&mut self, dictionary: &Dictionary<T>, pursuit: &mut Pursuit<T>) -> Check<T> {
        let (simd, noise, level) = (
            dictionary.simd(),
            pursuit.noise(dictionary),
            self.walk.level,
        );
        pursuit.product_to_correlations(simd);
        let Pursuit {
            product: correlations,
            support,
            values,
            ..
        } = pursuit;
        self.held.resize(support.len());
        let mut drift = T::ZERO;
        for (member, &atom) in support.iter().enumerate() {
            let pull = self.walk.ridge_of(dictionary, atom) * values[member];
            self.held[member] = take(&mut correlations[atom]) - pull;
            let bound = self.walk.signs[member] * level * self.weights[atom];
            drift = drift.max((self.held[member] - bound).abs());
        }
        let (levels, weights) = (self.entry_levels.padded_mut(), self.weights.padded());
        let (worst, excess) = simd.entry_levels(
            levels,
            correlations.padded(),
            weights,
            level,
            self.walk.mirror,
        );
        for (&atom, &held) in support.iter().zip(self.held.iter()) {
            correlations[atom] = held;
        }
        Check {
            worst,
            excess,
            drift,
            noise,
        }
    }

    /// Gives the walk the support and the atoms nearest to joining it. Returns how many may join
    /// before that choice is stale.
    fn choose_working_set(
        &mut self,
        dictionary: &Dictionary<T>,
        pursuit: &Pursuit<T>,
        check: &Check<T>,
    ) -> usize {
        let walk = &mut self.walk;
        if walk.is_whole {
            if walk.atoms.is_empty() {
                walk.atoms.extend(0..dictionary.len());
                walk.weights.assign(&self.weights);
                walk.fetch_panel(dictionary, pursuit);
            }
            walk.correlations.assign(&pursuit.product);
            return usize::MAX;
        }
        let size = pursuit.support.len();
        // Where rounds stop helping, the working set was too small to hold the answer.
        let wanted = CANDIDATES.max(size / 3) << self.idle_rounds;
        walk.atoms.clone_from(&pursuit.support);
        dictionary
            .simd()
            .shortlist(&mut walk.atoms, self.entry_levels.padded(), T::ZERO, wanted);
        if check.excess > T::ZERO && !walk.atoms.contains(&check.worst) {
            walk.atoms.push(check.worst);
        }
        walk.places.clear();
        walk.places.extend(0..size);
        walk.weights.gather(&self.weights, &walk.atoms);
        walk.correlations.gather(&pursuit.product, &walk.atoms);
        walk.fetch_panel(dictionary, pursuit);
        // Ties take many joins to move λ at all, so a round without progress lifts the limit.
        if self.idle_rounds > 0 {
            usize::MAX
        } else {
            wanted / 3
        }
    }
}
