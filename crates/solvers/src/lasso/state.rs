//! What a lasso solve keeps between its rounds, and how it begins.

use super::Homotopy;
use super::descent::Descent;
use super::goal::Goal;
use super::phase::Progress;
use super::route::{Route, step_cost};
use super::walk::Walk;
use super::working_set::{CANDIDATES, Checkpoint};
use crate::atoms::Operator;
use crate::driver::{Pursuit, Rounds, usual_support};
use crate::storage::Vector;
use crate::tolerances as tol;
use crate::{Real, SimdLevel};

/// Up to this many atoms, watching them all is faster than choosing a working set; up to half as many
/// without Gram columns.
const FEW_ATOMS: usize = 320;

#[derive(Debug, Default)]
pub(crate) struct State<T: Real> {
    pub(super) route: Route,
    pub(super) walk: Walk<T>,
    pub(super) descent: Descent,
    pub(super) progress: Progress<T>,
    pub(super) checkpoint: Checkpoint<T>,
    /// Each unit atom's weight in the ℓ1 norm.
    pub(super) weights: Vector<T>,
    pub(super) largest_weight: T,
    /// The penalty below which the solve never goes.
    pub(super) floor: T,
    /// The duality gap that the caller is content with.
    pub(super) tolerance: T,
    /// The error in a unit atom's correlation that keeps every atom within [`Real::ACCURACY`].
    pub(super) allowed_error: T,
    /// The support's correlations, while the check hides them.
    pub(super) held: Vector<T>,
    /// Where each atom would join, were its correlation to stay.
    pub(super) entry_levels: Vector<T>,
    /// The support is full, and another atom is about to join.
    pub(super) full: bool,
    /// Whether the walk's factor is of some other code than the present one.
    pub(super) is_stale: bool,
    /// Whether the code has come by the path from zero, and so has no other start left to try.
    pub(super) is_from_zero: bool,
    /// Whether the goal suits the other routes.
    pub(super) may_leave_path: bool,
    /// The size of the support when descent last proved slow.
    pub(super) slow_support: usize,
    /// Whether this is one of a grid of penalties, over likely atoms whose Gram matrix is known.
    pub(super) is_on_grid: bool,
    /// The size of the support at the grid's penalty before last.
    last_size: usize,
    /// Where a grid wants them, whether each atom has come near to joining.
    pub(super) watched: Vec<bool>,
}

impl<T: Real> State<T> {
    pub(super) fn start(
        &mut self,
        solver: &Homotopy,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
    ) {
        let atoms = operator.len();
        self.weights.assign(operator.inverse_norms());
        self.entry_levels.resize(atoms);
        self.walk.mirror = if solver.non_negative { T::ZERO } else { -T::ONE };
        self.walk.ridge = solver.ridge;
        if let Some(weights) = &solver.weights {
            for (unit, &weight) in self.weights.iter_mut().zip(weights.iter()) {
                *unit *= T::of(weight);
            }
        }
        let few_atoms = if pursuit.has_columns { FEW_ATOMS } else { FEW_ATOMS / 2 };
        self.walk.is_whole = atoms <= few_atoms && !operator.is_large()
            || self.is_on_grid
            || self.walk.knots.is_some()
            || !solver.shares_passes();

        let support = usual_support(operator).min(solver.max_atoms.unwrap_or(usize::MAX));
        let working_set = match self.walk.is_whole || solver.max_atoms.is_some() {
            true => atoms,
            false => atoms.min(2 * support + 2 * CANDIDATES),
        };
        pursuit.reserve(support);
        self.walk.reset(support, working_set);
        self.held.reserve(support);
        self.measure_allowed_error(operator, pursuit);
        self.largest_weight = operator.simd().largest(self.weights.padded());
        self.aim_at(solver, pursuit);
        self.descent.clear();
        self.last_size = 0;
        self.checkpoint.clear(solver.max_atoms.map(|_| (support, atoms)));
        self.may_leave_path = self.has_one_optimum(solver);
        if pursuit.support.is_empty() || !self.may_leave_path || !self.start_warm(operator, pursuit)
        {
            self.start_from_zero(solver, operator.simd(), pursuit);
        }
    }

    /// Goes on from the code of the last solve to another penalty and ridge. Returns false if the
    /// solve must start anew.
    pub(super) fn resume(
        &mut self,
        solver: &Homotopy,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
    ) -> bool {
        let was_unique = self.floor > T::ZERO || self.walk.ridge > 0.0;
        self.aim_at(solver, pursuit);
        let keeps_to_path = solver.ridge == self.walk.ridge && was_unique;
        if pursuit.was_rescued || !(keeps_to_path || self.has_one_optimum(solver)) {
            return false;
        }
        if self.descent.take_screened() {
            pursuit.needed.clear();
            pursuit.multiply(operator);
        } else {
            self.uncheck(operator, pursuit);
        }
        self.is_stale |= solver.ridge != self.walk.ridge;
        self.walk.ridge = solver.ridge;
        self.walk.level = self.walk.level.max(self.floor);
        self.may_leave_path &= self.has_one_optimum(solver);
        self.is_from_zero = false;
        // Descent is charged only for what it has cost beyond the steps that it saved.
        let size = pursuit.support.len();
        let saved = size.abs_diff(std::mem::replace(&mut self.last_size, size)) + 1;
        self.descent.spent =
            (self.descent.spent - saved as f64 * step_cost(operator, size as f64)).max(0.0);
        if !self.may_leave_path || self.route == Route::Newton {
            self.route = Route::Homotopy;
        }
        pursuit.steps = 0;
        true
    }

    pub(super) fn start_from_zero(
        &mut self,
        solver: &Homotopy,
        simd: SimdLevel,
        pursuit: &mut Pursuit<T>,
    ) {
        pursuit.support.clear();
        pursuit.values.clear();
        self.walk.signs.clear();
        self.walk.level = self.first_level(simd, pursuit, solver.has_free_atoms()).max(self.floor);
        (self.route, self.progress) = (Route::Homotopy, Progress::default());
        (self.is_stale, self.is_from_zero) = (true, true);
    }

    /// Takes up the code in the pursuit, unless it is worse than none.
    fn start_warm(&mut self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) -> bool {
        for member in (0..pursuit.support.len()).rev() {
            if self.walk.mirror == T::ZERO && pursuit.values[member] < T::ZERO {
                pursuit.support.swap_remove(member);
                pursuit.values.swap_remove(member);
            }
        }
        // Each Gram column of a start on large atoms would cost a pass.
        pursuit.has_columns &= !operator.columns_are_dear();
        pursuit.update_residual(operator);
        let (smooth, l1_norm) = self.objective(operator, pursuit);
        self.walk.signs.collect(pursuit.values.iter().map(|value| value.signum()));
        // The solution at a larger λ is best left along the path.
        self.held.resize(pursuit.support.len());
        operator.correlate_some(&mut self.held, &pursuit.support, pursuit.residual.padded());
        let levels = pursuit.support.iter().enumerate().map(|(member, &atom)| {
            let pull = self.walk.ridge_of(operator, atom) * pursuit.values[member];
            (self.held[member] - pull) * self.walk.signs[member] / self.weights[atom]
        });
        let level = levels.filter(|level| level.is_finite()).reduce(T::min);
        self.walk.level = level.map_or(self.floor, |level| level.max(self.floor));
        (self.route, self.is_stale, self.is_from_zero) = (Route::Homotopy, true, false);
        smooth + self.floor * l1_norm < T::of(0.5)
    }

    fn aim_at(&mut self, solver: &Homotopy, pursuit: &Pursuit<T>) {
        self.floor = solver.goal.floor(pursuit);
        // The gap says nothing of unpenalised atoms.
        self.tolerance = T::of(if solver.has_free_atoms() { 0.0 } else { solver.tolerance });
        if pursuit.is_for_f32 && self.largest_weight > T::ZERO {
            let least = T::of(tol::LEAST_NARROW_PENALTY) * pursuit.output_epsilon() * pursuit.peak;
            self.floor = self.floor.max(least / self.largest_weight);
        }
        (self.full, self.progress) = (false, Progress::default());
    }

    /// Goes on to the true penalty if the least that `f32` allows has cost the objective too much.
    pub(super) fn lowers_floor(
        &mut self,
        solver: &Homotopy,
        operator: &Operator<T>,
        pursuit: &Pursuit<T>,
    ) -> bool {
        let (true_floor, (smooth, l1_norm)) =
            (solver.goal.floor(pursuit), self.objective(operator, pursuit));
        let is_exact_fit = true_floor == T::ZERO && pursuit.residual_norm <= pursuit.accuracy();
        let is_dear = (self.floor - true_floor) * l1_norm
            > T::of(tol::GAP_F32) * (smooth + true_floor * l1_norm);
        let lowers = self.walk.level <= self.floor && is_dear && !is_exact_fit;
        if lowers {
            (self.floor, self.may_leave_path, self.route) = (true_floor, false, Route::Homotopy);
        }
        lowers
    }

    /// Whether the check alone tells the answer, whatever route led to it. Near λ = 0 it cannot.
    fn has_one_optimum(&self, solver: &Homotopy) -> bool {
        let is_clear = self.floor * self.largest_weight > self.allowed_error || solver.ridge > 0.0;
        let is_plain = solver.max_atoms.is_none() && self.walk.knots.is_none();
        matches!(solver.goal, Goal::Penalty(_)) && is_plain && is_clear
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

    fn measure_allowed_error(&mut self, operator: &Operator<T>, pursuit: &Pursuit<T>) {
        let (simd, given) = (operator.simd(), &mut self.entry_levels);
        given.assign(&pursuit.initial);
        simd.multiply_each(given, operator.norms());
        self.allowed_error =
            pursuit.accuracy() * simd.largest(given.padded()) / operator.largest_norm();
    }

    /// Notes the support and the atoms nearest to joining it, if a grid wants to know them.
    pub(super) fn watch(&mut self, simd: SimdLevel, support: &[usize]) {
        if !self.watched.is_empty() {
            let (mut atoms, wanted) = (support.to_vec(), CANDIDATES.max(support.len() / 3));
            simd.shortlist(&mut atoms, self.entry_levels.padded(), T::ZERO, wanted);
            atoms.iter().for_each(|&atom| self.watched[atom] = true);
        }
    }
}
