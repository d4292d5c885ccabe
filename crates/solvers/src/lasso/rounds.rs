//! A round of the lasso: check all atoms, stop if the code passes, and otherwise move it by one of
//! the routes.

use super::Homotopy;
use super::check::Check;
use super::goal::{Gap, Goal};
use super::phase::{Phase, Progress};
use super::route::{LARGEST_MATRIX, Route};
use super::state::State;
use super::walk::{End, Leg};
use crate::atoms::Operator;
use crate::driver::{Pursuit, Rounds, usual_support};
use crate::error::{check_length, check_non_negative};
use crate::gram::Effort;
use crate::tolerances as tol;
use crate::{Real, Result, Stop, Workspace};

/// The most that λ falls between two checks. At λ = 0 every exact fit passes the check, so a wrong
/// turn must be caught while λ is still large enough to show it.
const STRIDE: f64 = 256.0;
/// λ may fall this many times below the level at which an atom outside the working set joins.
const LAG: f64 = 4.0;

impl Rounds for Homotopy {
    fn check<T: Real>(&self, operator: &Operator<T>) -> Result<()> {
        self.goal.check()?;
        check_non_negative("ridge", self.ridge)?;
        check_non_negative("tolerance", self.tolerance)?;
        let Some(weights) = &self.weights else {
            return Ok(());
        };
        check_length("weights", operator.len(), weights.len())?;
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
        // With a ridge the residual can rise along the path, so a bound on it may be met anywhere.
        !(self.ridge > 0.0 && matches!(self.goal, Goal::Residual(_)) || self.has_free_atoms())
    }

    fn start<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>) {
        let Workspace { pursuit, lasso: state, .. } = workspace;
        state.start(self, operator, pursuit);
    }

    fn round<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>) -> Option<Stop> {
        let Workspace { pursuit, lasso: state, .. } = workspace;
        let mut check = state.check(operator, pursuit);
        state.watch(operator.simd(), &pursuit.support);
        let verdict = match state.rewind(operator, pursuit, &mut check) {
            true => None,
            false => self.verdict(operator, pursuit, state, &check),
        };
        let stop = verdict.or_else(|| self.advance(operator, pursuit, state, &check));
        // A warm start or another route may have led where the path from zero would not.
        let can_restart = !(state.is_from_zero || T::IS_NARROW || pursuit.is_for_f32)
            && pursuit.support.len() <= usual_support(operator);
        if stop == Some(Stop::Stalled) && can_restart {
            state.start_from_zero(self, operator.simd(), pursuit);
            (state.may_leave_path, pursuit.steps) = (false, 0);
        } else if let Some(stop) = stop {
            self.conclude(operator, pursuit, state, stop);
            return Some(stop);
        }
        pursuit.query.assign(&pursuit.values);
        None
    }

    fn cost<T: Real>(&self, operator: &Operator<T>, workspace: &Workspace<T>) -> T {
        let (smooth, l1_norm) = workspace.lasso.objective(operator, &workspace.pursuit);
        smooth + workspace.lasso.floor * l1_norm
    }
}

impl Homotopy {
    pub(super) fn has_free_atoms(&self) -> bool {
        self.weights.as_ref().is_some_and(|weights| weights.contains(&0.0))
    }

    /// Moves the code by the route that suits it, unless there is none.
    fn advance<T: Real>(
        &self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        state: &mut State<T>,
        check: &Check<T>,
    ) -> Option<Stop> {
        state.choose_route(operator, pursuit);
        if state.route != Route::Descent && state.descent.take_screened() {
            // The other routes need every correlation, which the next round has.
            state.progress = Progress::default();
            return None;
        }
        let size = pursuit.support.len();
        let watched = if state.walk.is_whole { operator.len() } else { size + size / 2 };
        match state.route {
            Route::Homotopy if size.saturating_mul(watched) > LARGEST_MATRIX => {
                return Some(Stop::Stalled);
            }
            Route::Homotopy => self.walk(operator, pursuit, state, check),
            Route::Descent => state.descend(operator, pursuit, check),
            Route::Newton if state.progress.phase != Phase::Following => {
                return Some(Stop::Stalled);
            }
            Route::Newton => state.newton(operator, pursuit),
        }
        None
    }

    /// Repairs what the check found, and follows the path on from there.
    fn walk<T: Real>(
        &self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        state: &mut State<T>,
        check: &Check<T>,
    ) {
        let was_stale = state.is_stale;
        let Some(max_joins) = state.choose_working_set(operator, pursuit, check) else {
            state.progress = Progress::default();
            return;
        };
        let breaks_ties = state.progress.phase != Phase::Following;
        let leg = Leg {
            target: state.walk.level,
            slack: T::ZERO,
            jitter: if breaks_ties { T::of(tol::JITTER * T::ACCURACY) } else { T::ZERO },
            shortfall: None,
            max_joins: usize::MAX,
            max_atoms: self.max_atoms.unwrap_or(usize::MAX),
        };
        if check.drift > T::of(tol::REFACTOR_DRIFT) * check.noise && !was_stale {
            state.walk.refactor(operator.simd());
        }
        if check.breach() > T::of(tol::REPAIR) * check.noise {
            let repair = Leg { slack: check.excess.max(T::ZERO), ..leg };
            state.full |= state.walk.go(operator, pursuit, repair) == End::Full;
        }
        let gap = self.goal.gap(operator, pursuit, &state.weights);
        if let Some(target) = self.onward(pursuit, state, gap, check) {
            let leg = Leg { target, shortfall: gap.map(|gap| gap.shortfall), max_joins, ..leg };
            state.full = state.walk.go(operator, pursuit, leg) == End::Full;
        }
        state.walk.zero_rounding_errors(operator, pursuit);
    }

    /// Stops if the code is optimal and at its goal, or if the rounds no longer help.
    fn verdict<T: Real>(
        &self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        state: &mut State<T>,
        check: &Check<T>,
    ) -> Option<Stop> {
        let breach = check.breach();
        state.progress.note(state.walk.level, breach);
        let phase = state.progress.phase;
        if state.route == Route::Descent
            && state.tolerance > T::ZERO
            && state.walk.level <= state.floor
        {
            state.measure_residual(operator, pursuit);
            if state.has_small_gap(operator, pursuit, check) {
                return Some(Stop::Penalty);
            }
        }
        let is_near = match state.route {
            Route::Descent => breach <= T::of(tol::DESCENT_AIM) * state.allowed_error,
            _ => phase != Phase::Following,
        };
        if check.is_exact() || is_near {
            let gap = self.goal.gap(operator, pursuit, &state.weights);
            if self.onward(pursuit, state, gap, check).is_none() {
                let rounding = check.noise.max(pursuit.rounding(operator.simd()));
                let doubt = if pursuit.support.is_empty() { breach } else { breach + rounding };
                if doubt <= T::ZERO || doubt <= state.allowed_error {
                    state.measure_residual(operator, pursuit);
                    if state.lowers_floor(self, operator, pursuit) {
                        return None;
                    } else if state.has_small_gap(operator, pursuit, check) {
                        return Some(self.arrival(gap, state.full));
                    }
                }
                if check.is_exact() && phase.is_stuck() {
                    return Some(Stop::Stalled);
                }
            }
        }
        if state.route != Route::Homotopy {
            return None;
        }
        // A creeping λ counts as progress, so steps have a limit too. `f32` can fall back on `f64`, so
        // it gives up sooner.
        let steps_per_atom = if T::IS_NARROW { 20 } else { 50 };
        let is_creeping = pursuit.steps / steps_per_atom > state.walk.rank(operator) + 32;
        (is_creeping || phase == Phase::GivingUp).then_some(Stop::Stalled)
    }

    fn conclude<T: Real>(
        &self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        state: &mut State<T>,
        stop: Stop,
    ) {
        if stop == Stop::Stalled {
            pursuit.update_residual(operator);
        }
        if state.walk.level <= state.floor {
            state.walk.level = self.goal.floor(pursuit);
        }
        pursuit.penalty = match (self.goal, stop) {
            (Goal::Penalty(lambda), Stop::Penalty) => T::of(lambda),
            _ => state.walk.level * pursuit.scale,
        };
        state.walk.record_if(true, operator, pursuit);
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
        let (level, floor) = (state.walk.level, state.floor);
        let least_clear = T::of(tol::LEAST_PENALTY) * check.noise / state.largest_weight;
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
        let next = (level / T::of(STRIDE)).max(lag / T::of(LAG)).min(level);
        let target = if next > least_clear { next.max(floor) } else { floor };
        (level > floor && !state.full).then_some(target)
    }
}
