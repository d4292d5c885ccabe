//! The rounds of a homotopy: check all atoms, choose a working set, repair, and walk on.

use super::Homotopy;
use super::goal::{Gap, Goal};
use super::state::{Check, State};
use super::walk::{End, Leg};
use crate::dictionary::Effort;
use crate::error::{check_length, check_non_negative};
use crate::pursuit::{Pursuit, Rounds};

use crate::{Dictionary, Real, Result, Stop, Workspace};

/// The most that λ falls between two checks. At λ = 0 every exact fit passes the check, so a wrong
/// turn must be caught while λ is still large enough to show it.
const STRIDE: f64 = 256.0;
/// Rounds without progress before the solver gives up.
const PATIENCE: usize = 12;

impl Rounds for Homotopy {
    fn check<T: Real>(&self, dictionary: &Dictionary<T>) -> Result<()> {
        self.goal.check()?;
        check_non_negative("ridge", self.ridge)?;
        let Some(weights) = &self.weights else {
            return Ok(());
        };
        check_length("weights", dictionary.len(), weights.len())?;
        weights.iter().try_for_each(|&weight| check_non_negative("weights", weight))
    }

    fn effort(&self) -> Effort {
        if self.shares_passes() {
            return Effort { passes: 8.0, columns: 50.0, overlaps: 20_000.0 };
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
        let Workspace { pursuit, homotopy: state, .. } = workspace;
        state.start(self, dictionary, pursuit);
    }

    fn round<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        workspace: &mut Workspace<T>,
    ) -> Option<Stop> {
        let Workspace { pursuit, homotopy: state, .. } = workspace;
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
            jitter: if state.idle_rounds > 0 { T::of(0.1 * T::ACCURACY) } else { T::ZERO },
            shortfall: None,
            max_joins: usize::MAX,
            max_atoms: self.max_atoms.unwrap_or(usize::MAX),
        };
        if check.drift > T::of(64.0) * check.noise {
            state.walk.refactor(dictionary.simd());
        }
        if check.excess.max(check.drift) > T::of(4.0) * check.noise {
            let repair = Leg { slack: check.excess.max(T::ZERO), ..leg };
            state.full |= state.walk.go(dictionary, pursuit, repair) == End::Full;
        }
        let gap = self.goal.gap(dictionary, pursuit, &state.weights);
        if let Some(target) = self.onward(pursuit, state, gap, &check) {
            let leg = Leg { target, shortfall: gap.map(|gap| gap.shortfall), max_joins, ..leg };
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
    pub(super) fn has_free_atoms(&self) -> bool {
        self.weights.as_ref().is_some_and(|weights| weights.contains(&0.0))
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
        state.note_progress(error);
        let exact = error <= T::of(8.0) * check.noise;
        if exact || state.idle_rounds > 0 {
            let gap = self.goal.gap(dictionary, pursuit, &state.weights);
            if self.onward(pursuit, state, gap, check).is_none() {
                let doubt = if pursuit.support.is_empty() { error } else { error + check.noise };
                if doubt <= T::ZERO || doubt <= state.allowed_error {
                    return Some(self.arrival(gap, state.full));
                } else if exact && state.idle_rounds > 2 {
                    return Some(Stop::Stalled);
                }
            }
        }
        // A creeping λ counts as progress, so steps have a limit too. `f32` can fall back on `f64`, so
        // it gives up sooner.
        let steps_per_atom = if size_of::<T>() < size_of::<f64>() { 20 } else { 1000 };
        let is_creeping = pursuit.steps / steps_per_atom > state.walk.rank(dictionary) + 32;
        (is_creeping || state.idle_rounds >= PATIENCE).then_some(Stop::Stalled)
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
        check: &Check<T>,
    ) -> Option<T> {
        let (level, floor) = (state.walk.level, self.goal.floor(pursuit));
        // Below this, no check can tell λ from zero.
        let least_clear = T::of(16.0) * check.noise / state.largest_weight;
        if let Some(gap) = gap.filter(Gap::is_closed) {
            // A repair can carry the code past its bound; then λ must rise again.
            let mut entries = pursuit.support.iter().zip(pursuit.values.iter());
            let can_rise = entries.any(|(&atom, &value)| state.weights[atom] * value != T::ZERO);
            return (gap.is_overshot() && can_rise).then(|| level.max(least_clear) * T::of(STRIDE));
        }
        // A working set that lacks the right atoms lets λ fall freely: a long detour, and one into
        // rounding noise if it holds near twins. So λ waits for the atoms that were left out.
        let is_astray = !state.walk.is_whole && check.excess > state.allowed_error;
        let lag = if is_astray { check.excess / state.weights[check.worst] } else { T::ZERO };
        let next = (level / T::of(STRIDE)).max(lag / T::of(4.0)).min(level);
        let target = if next > least_clear { next.max(floor) } else { floor };
        (level > floor && !state.full).then_some(target)
    }
}
