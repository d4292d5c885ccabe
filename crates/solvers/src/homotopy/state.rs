//! The homotopy's view of all atoms: how far the code is from optimal, and which atoms to watch.

use std::mem::take;

use super::Homotopy;
use super::walk::Walk;
use crate::pursuit::{Pursuit, Rounds, usual_support};
use crate::storage::Vector;
use crate::{Dictionary, Real, SimdLevel};

/// Up to this many atoms, watching them all is faster than choosing a working set.
const FEW_ATOMS: usize = 320;
/// The least number of atoms that a working set holds beside the support.
const CANDIDATES: usize = 48;

#[derive(Debug, Default)]
pub(crate) struct State<T: Real> {
    pub(super) walk: Walk<T>,
    /// Each unit atom's weight in the ℓ1 norm.
    pub(super) weights: Vector<T>,
    pub(super) largest_weight: T,
    /// The error in a unit atom's correlation that keeps every atom within [`Real::ACCURACY`].
    pub(super) allowed_error: T,
    /// The support's correlations, while the check hides them.
    held: Vector<T>,
    /// Where each atom would join, were its correlation to stay.
    entry_levels: Vector<T>,
    /// The support is full, and another atom is about to join.
    pub(super) full: bool,
    /// The lowest λ so far, the least error there, and the rounds since either improved.
    least_level: T,
    least_error: T,
    pub(super) idle_rounds: usize,
}

/// How far the code is from optimal at the present λ.
pub(super) struct Check<T> {
    /// The atom outside the support that is furthest over its bound.
    pub(super) worst: usize,
    pub(super) excess: T,
    /// How far the support's correlations are from their bounds.
    pub(super) drift: T,
    pub(super) noise: T,
}

impl<T: Real> State<T> {
    pub(super) fn start(
        &mut self,
        solver: &Homotopy,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
    ) {
        let atoms = dictionary.len();
        self.weights.assign(dictionary.inverse_norms());
        self.entry_levels.resize(atoms);
        self.walk.mirror = if solver.non_negative { T::ZERO } else { -T::ONE };
        self.walk.ridge = solver.ridge;
        if let Some(weights) = &solver.weights {
            for (unit, &weight) in self.weights.iter_mut().zip(weights.iter()) {
                *unit *= T::of(weight);
            }
        }
        self.walk.is_whole =
            atoms <= FEW_ATOMS || self.walk.knots.is_some() || !solver.shares_passes();

        let support = usual_support(dictionary).min(solver.max_atoms.unwrap_or(usize::MAX));
        let working_set =
            if self.walk.is_whole { atoms } else { atoms.min(2 * support + 2 * CANDIDATES) };
        pursuit.reserve(support);
        self.walk.reset(support, working_set);
        self.held.reserve(support);
        self.measure_allowed_error(dictionary, pursuit);
        self.largest_weight = dictionary.simd().largest(self.weights.padded());
        let first_level = self.first_level(dictionary.simd(), pursuit, solver.has_free_atoms());
        self.walk.level = first_level.max(solver.goal.floor(pursuit));
        (self.full, self.idle_rounds) = (false, 0);
        (self.least_level, self.least_error) = (T::infinity(), T::infinity());
    }

    pub(super) fn note_progress(&mut self, error: T) {
        if self.walk.level < self.least_level * T::of(1.0 - 1e-6) {
            (self.least_level, self.least_error, self.idle_rounds) = (self.walk.level, error, 0);
        } else if error < T::of(0.9) * self.least_error {
            (self.least_error, self.idle_rounds) = (error, 0);
        } else {
            self.idle_rounds += 1;
        }
    }

    /// A λ at which no penalised atom has joined.
    fn first_level(&mut self, simd: SimdLevel, pursuit: &Pursuit<T>, has_free_atoms: bool) -> T {
        if has_free_atoms {
            // Their fit will change every correlation, but none can pass the signal's norm.
            let penalised = self.weights.iter().filter(|&&weight| weight > T::ZERO);
            return penalised.fold(T::ZERO, |level, &weight| level.max(T::of(2.0) / weight));
        }
        let (levels, initial) = (self.entry_levels.padded_mut(), pursuit.initial.padded());
        simd.entry_levels(levels, initial, self.weights.padded(), T::ZERO, self.walk.mirror);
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
    pub(super) fn check(
        &mut self,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
    ) -> Check<T> {
        let (simd, noise, level) = (dictionary.simd(), pursuit.noise(dictionary), self.walk.level);
        pursuit.product_to_correlations(simd);
        let Pursuit { product: correlations, support, values, .. } = pursuit;
        self.held.resize(support.len());
        let mut drift = T::ZERO;
        for (member, &atom) in support.iter().enumerate() {
            let pull = self.walk.ridge_of(dictionary, atom) * values[member];
            self.held[member] = take(&mut correlations[atom]) - pull;
            let bound = self.walk.signs[member] * level * self.weights[atom];
            drift = drift.max((self.held[member] - bound).abs());
        }
        let (levels, weights) = (self.entry_levels.padded_mut(), self.weights.padded());
        let (worst, excess) =
            simd.entry_levels(levels, correlations.padded(), weights, level, self.walk.mirror);
        for (&atom, &held) in support.iter().zip(self.held.iter()) {
            correlations[atom] = held;
        }
        Check { worst, excess, drift, noise }
    }

    /// Gives the walk the support and the atoms nearest to joining it. Returns how many may join
    /// before that choice is stale.
    pub(super) fn choose_working_set(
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
        dictionary.simd().shortlist(&mut walk.atoms, self.entry_levels.padded(), T::ZERO, wanted);
        if check.excess > T::ZERO && !walk.atoms.contains(&check.worst) {
            walk.atoms.push(check.worst);
        }
        walk.places.clear();
        walk.places.extend(0..size);
        walk.weights.gather(&self.weights, &walk.atoms);
        walk.correlations.gather(&pursuit.product, &walk.atoms);
        walk.fetch_panel(dictionary, pursuit);
        // Ties take many joins to move λ at all, so a round without progress lifts the limit.
        if self.idle_rounds > 0 { usize::MAX } else { wanted / 3 }
    }
}
