//! The atoms that the homotopy watches: the support, and those nearest to joining it.

use super::check::Check;
use super::phase::Phase;
use super::state::State;
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Pursuit;
use crate::storage::Vector;
use crate::tolerances as tol;

/// The least number of atoms that a working set holds beside the support.
pub(super) const CANDIDATES: usize = 48;
/// Under an atom limit and with no Gram columns, it holds one atom in this many: the steps to a
/// limit of a few dozen then cost about as much as the one pass that checks them.
const LIMITED_SHARE: usize = 48;

/// The last point of the path that passed the check.
///
/// An atom limit stops the path where something first happens. Repairing a code that missed an atom
/// could step over that place, so the walk goes back, and takes the stretch again with that atom.
#[derive(Debug, Default)]
pub(super) struct Checkpoint<T: Real> {
    is_wanted: bool,
    level: T,
    support: Vec<usize>,
    values: Vector<T>,
    signs: Vector<T>,
    correlations: Vector<T>,
    /// The atoms for the next try; empty on a first one.
    atoms: Vec<usize>,
}

impl<T: Real> Checkpoint<T> {
    /// `room` is the size of the support and the number of atoms, if a checkpoint is wanted.
    pub fn clear(&mut self, room: Option<(usize, usize)>) {
        let (support, atoms) = room.unwrap_or_default();
        self.is_wanted = room.is_some();
        self.support.clear();
        self.support.reserve(support);
        self.values.reserve(support);
        self.signs.reserve(support);
        self.correlations.clear();
        self.atoms.clear();
        self.atoms.reserve(2 * atoms);
    }
}

impl<T: Real> State<T> {
    /// Keeps a checkpoint, or goes back to it if the working set missed an atom. Returns whether it
    /// went back.
    pub(super) fn rewind(
        &mut self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        check: &mut Check<T>,
    ) -> bool {
        if !self.checkpoint.is_wanted || self.walk.is_whole {
            return false;
        }
        let wanted = self.candidates(operator, pursuit);
        let Self { checkpoint: saved, walk, .. } = self;
        saved.atoms.clear();
        let has_missed = check.excess > T::of(tol::EXACT) * check.noise
            && !walk.atoms.contains(&check.worst)
            && !saved.correlations.is_empty();
        if !has_missed {
            saved.level = walk.level;
            saved.support.clone_from(&pursuit.support);
            saved.values.assign(&pursuit.values);
            saved.signs.assign(&walk.signs);
            saved.correlations.assign(&pursuit.product);
            return false;
        }
        saved.atoms.extend(&walk.atoms);
        saved.atoms.push(check.worst);
        operator.simd().shortlist(&mut saved.atoms, self.entry_levels.padded(), T::ZERO, wanted);
        saved.atoms.sort_unstable();
        saved.atoms.dedup();
        saved.atoms.retain(|atom| !saved.support.contains(atom));
        walk.level = saved.level;
        pursuit.support.clone_from(&saved.support);
        pursuit.values.assign(&saved.values);
        walk.signs.assign(&saved.signs);
        pursuit.product.assign(&saved.correlations);
        (self.is_stale, self.full) = (true, false);
        self.uncheck(operator, pursuit);
        *check = self.check(operator, pursuit);
        true
    }

    fn candidates(&self, operator: &Operator<T>, pursuit: &Pursuit<T>) -> usize {
        let passes_are_dear = self.checkpoint.is_wanted && !pursuit.has_columns;
        let share = if passes_are_dear { operator.len() / LIMITED_SHARE } else { 0 };
        CANDIDATES.max(pursuit.support.len() / 3).max(share) * self.progress.phase.widening()
    }

    /// Gives the walk its working set. Returns how many atoms may join before that choice is stale,
    /// or `None` if the code has changed and needs another check.
    pub(super) fn choose_working_set(
        &mut self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        check: &Check<T>,
    ) -> Option<usize> {
        let wanted = self.candidates(operator, pursuit);
        let (walk, is_stale) = (&mut self.walk, std::mem::take(&mut self.is_stale));
        if !walk.is_whole {
            walk.atoms.clone_from(&pursuit.support);
            walk.atoms.extend(&self.checkpoint.atoms);
            if self.checkpoint.atoms.is_empty() {
                let levels = self.entry_levels.padded();
                operator.simd().shortlist(&mut walk.atoms, levels, T::ZERO, wanted);
            }
            if check.excess > T::ZERO && !walk.atoms.contains(&check.worst) {
                walk.atoms.push(check.worst);
            }
            walk.weights.gather(&self.weights, &walk.atoms);
            walk.correlations.gather(&pursuit.product, &walk.atoms);
            if is_stale {
                walk.places.clear();
                walk.places.extend(0..pursuit.support.len());
            } else {
                walk.renew_panel(operator, pursuit);
            }
        } else {
            if is_stale {
                walk.atoms.clear();
                walk.atoms.extend(0..operator.len());
                walk.weights.assign(&self.weights);
                walk.places.clone_from(&pursuit.support);
            }
            walk.correlations.assign(&pursuit.product);
        }
        let is_unchanged = !is_stale || walk.adopt(operator, pursuit);
        // Ties take many joins to move λ at all, so a round without progress lifts the limit.
        let is_limited = !walk.is_whole && self.progress.phase == Phase::Following;
        is_unchanged.then_some(if is_limited { wanted / 3 } else { usize::MAX })
    }
}
