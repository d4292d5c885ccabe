//! The loop: certify the code, choose a route, advance; repeat.

use super::Homotopy;
use super::certificate::{Certificate, Standard};
use super::descent::Descent;
use super::goal::Goal;
use super::gradient::Gradient;
use super::homotopy::{Follower, candidates};
use super::newton::{dual, primal::Primal};
use super::problem::Problem;
use super::progress::{PATIENCE, Progress};
use super::route::{Outcome, Route, can_factor};
use super::search::{self, Search, Step};
use crate::atoms::Operator;
use crate::driver::{Iterate, Rounds, usual_support};
use crate::error::{check_length, check_non_negative};
use crate::gram::Effort;
use crate::{Error, Real, Result, Stop, Workspace};

/// What a signal usually takes, if its passes are shared.
const USUAL_EFFORT: Effort = Effort { passes: 8.0, columns: 50.0, overlaps: 20_000.0 };
/// A pass for one signal costs as much as this many that are shared.
const LONE_PASS: usize = 4;

/// What a solve keeps between its rounds.
#[derive(Debug, Default)]
pub(crate) struct State<T: Real> {
    pub(super) problem: Problem<T>,
    certificate: Certificate<T>,
    progress: Progress<T>,
    route: Route,
    pub(super) homotopy: Follower<T>,
    descent: Descent<T>,
    gradient: Gradient<T>,
    primal: Primal<T>,
    search: Search,
    /// Whether the code must stay on the homotopy.
    keeps_to_path: bool,
    /// Whether it has come by the path from zero, and so has no other start left to try.
    is_from_zero: bool,
    /// Where a grid wants them, whether each atom has come near to joining.
    pub(super) watched: Vec<bool>,
}

impl<T: Real> State<T> {
    /// Stops, or moves the code. The driver then brings the iterate's product up to date.
    fn round(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) -> Option<Stop> {
        self.certificate.measure(operator, &self.problem, iterate);
        self.progress.note(iterate.lambda, self.certificate.violation());
        self.watch(operator, iterate);
        match self.verdict(operator, iterate) {
            Some(_) if self.problem.lowers_target(operator, iterate) => self.stay_on_path(iterate),
            Some(stop) => return Some(stop),
            None => {}
        }
        if self.route == Route::Homotopy {
            self.choose_route(operator, iterate);
        } else if self.steer(operator, iterate) == Step::Ended {
            return None;
        }
        match self.advance(operator, iterate) {
            Outcome::Moved => {}
            Outcome::Gained => self.progress = Progress::default(),
            Outcome::Stuck => return self.fall_back(operator, iterate),
        }
        None
    }

    /// The certificate's, on the code as it is or else as a search would scale it onto its bound.
    fn verdict(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) -> Option<Stop> {
        let standard = self.standard();
        let Self { problem, certificate, .. } = self;
        let stop = certificate.verdict(operator, problem, iterate, standard);
        if stop.is_some() || self.route == Route::Homotopy || !problem.goal.is_bound() {
            return stop;
        }
        let factor = search::landing(operator, problem, iterate)?;
        certificate.is_optimal(operator, problem, iterate, standard).then_some(())?;
        iterate.multiply_code(operator.simd(), factor);
        certificate.measure(operator, problem, iterate);
        let stop = certificate.verdict(operator, problem, iterate, standard);
        if stop.is_none() {
            iterate.multiply_code(operator.simd(), factor.recip());
            certificate.measure(operator, problem, iterate);
        }
        stop
    }

    /// Lets the search move λ.
    fn steer(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) -> Step {
        let step = self.search.step(operator, &mut self.problem, &self.certificate, iterate);
        match step {
            Step::Waited => {}
            Step::Moved => {
                self.certificate.compare(operator.simd(), &self.problem, iterate);
                self.progress = Progress::default();
                self.primal = Primal::default();
            }
            Step::Ended => self.stay_on_path(iterate),
        }
        step
    }

    fn standard(&self) -> Standard {
        match self.route {
            Route::Descent | Route::Gradient => Standard::Close,
            // Blocks start here, and leave for descent at once.
            Route::Homotopy if self.problem.blocks.is_some() => Standard::Close,
            _ if self.progress.idle_rounds > 0 => Standard::Accurate,
            _ => Standard::Exact,
        }
    }

    fn choose_route(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) {
        let must_leave = self.problem.blocks.is_some();
        let route = if self.keeps_to_path && !must_leave {
            Route::Homotopy
        } else if operator.is_matrix_free() {
            Route::Gradient
        } else if must_leave {
            Route::Descent
        } else {
            let (slow, has_factor) = (self.descent.slow_support(), self.homotopy.has_factor());
            Route::from_path(operator, &self.problem, &self.certificate, iterate, slow, has_factor)
        };
        if route != Route::Homotopy {
            self.take(route, iterate);
            self.gradient.reset();
            self.search.begin(operator, &mut self.problem, iterate);
            // A large support would fill the cache with columns that each cost a pass.
            iterate.has_columns = operator.whole_gram().is_some();
        }
    }

    fn advance(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) -> Outcome {
        let Self { problem, certificate, .. } = self;
        let round =
            Round { operator, problem, certificate, idle_rounds: self.progress.idle_rounds };
        match self.route {
            Route::Homotopy => self.homotopy.advance(&round, iterate),
            Route::Descent => self.descent.advance(&round, iterate),
            Route::Gradient => self.gradient.advance(&round, iterate),
            Route::DualNewton => dual::advance(&round, iterate),
            Route::PrimalNewton => self.primal.advance(&round, iterate),
        }
    }

    /// Descent and gradient steps hand over to an exact route, and that to the path from zero, which may
    /// not lead where a warm start or another route did.
    fn fall_back(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) -> Option<Stop> {
        let size = iterate.support.len();
        let has_path = self.problem.blocks.is_none() && size <= usual_support(operator);
        iterate.update_residual(operator);
        if self.route == Route::Descent || self.route == Route::Gradient && can_factor(size) {
            self.keeps_to_path |= self.route == Route::Gradient;
            self.take(Route::exact(operator, &self.problem, size), iterate);
            // Under a tiny λ descent's model, whose errors are not convex, may have no minimum.
            if !self.problem.beats_zero(operator, iterate) {
                self.start_from_zero(operator, iterate);
            }
        } else if has_path && !(self.is_from_zero || operator.has_second_try()) {
            self.stay_on_path(iterate);
            self.start_from_zero(operator, iterate);
            iterate.steps = 0;
        } else {
            return Some(Stop::Stalled);
        }
        None
    }

    fn take(&mut self, route: Route, iterate: &mut Iterate<T>) {
        if route != self.route {
            self.homotopy.forget();
        }
        if route == Route::Homotopy {
            self.problem.end_search();
        }
        self.route = route;
        self.progress = Progress::default();
        self.is_from_zero = false;
        iterate.is_full = false;
    }

    fn stay_on_path(&mut self, iterate: &mut Iterate<T>) {
        self.take(Route::Homotopy, iterate);
        self.keeps_to_path = true;
    }

    fn start(&mut self, solver: &Homotopy, operator: &Operator<T>, iterate: &mut Iterate<T>) {
        self.problem.weigh(solver, operator, iterate);
        self.problem.aim(solver, operator, iterate);
        let support = usual_support(operator).min(solver.max_atoms.unwrap_or(usize::MAX));
        iterate.reserve(support);
        self.certificate.reserve(support);
        // On matrix-free atoms, watching a few costs as much as watching all.
        let must_watch_all =
            !solver.shares_passes() || solver.max_atoms.is_some() && operator.is_matrix_free();
        self.homotopy.reset(operator, &self.problem, iterate, support, must_watch_all);
        self.descent.reset();
        self.primal = Primal::default();
        self.take(Route::Homotopy, iterate);
        let has_no_penalty = self.problem.largest_weight == T::ZERO;
        self.keeps_to_path = must_watch_all
            || has_no_penalty && operator.is_matrix_free()
            || solver.max_atoms.is_some()
            || self.homotopy.knots.is_some();
        let is_warm = !iterate.support.is_empty() && self.problem.has_one_optimum();
        if !(is_warm && self.start_warm(operator, iterate)) {
            self.start_from_zero(operator, iterate);
        }
    }

    fn start_from_zero(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) {
        iterate.support.clear();
        iterate.values.clear();
        let first = if self.problem.free_atoms.is_empty() {
            self.certificate.measure(operator, &self.problem, iterate);
            operator.simd().largest(self.certificate.entry_lambdas.padded())
        } else {
            // Their fit will change every correlation, but none can pass the signal's norm.
            T::of(2.0) / self.problem.smallest_weight
        };
        iterate.lambda = first.max(self.problem.target);
        self.homotopy.forget();
        self.is_from_zero = true;
    }

    /// Takes up the code in the iterate, unless it is worse than none.
    fn start_warm(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) -> bool {
        self.problem.admit(iterate);
        let problem = &self.problem;
        // Each Gram column of a start on large atoms would cost a pass.
        iterate.has_columns &= !operator.columns_are_dear();
        iterate.update_residual(operator);
        // The solution at a larger λ is best left along the path.
        let mut correlations = vec![T::ZERO; iterate.support.len()];
        operator.correlate_some(&mut correlations, &iterate.support, iterate.residual.padded());
        let lambdas = iterate.terms().zip(correlations).map(|((atom, value), correlation)| {
            let correlation = correlation - problem.ridge_of(operator, atom) * value;
            correlation * value.signum() / problem.weights[atom]
        });
        let lambda = lambdas.filter(|lambda| lambda.is_finite()).reduce(T::min);
        iterate.lambda = lambda.map_or(problem.target, |lambda| lambda.max(problem.target));
        problem.beats_zero(operator, iterate)
    }

    /// Goes on from the code of the last solve to another λ and ridge. Returns false if the solve
    /// must start anew.
    pub(super) fn resume(
        &mut self,
        solver: &Homotopy,
        operator: &Operator<T>,
        iterate: &mut Iterate<T>,
    ) -> bool {
        let has_same_ridge = solver.ridge == self.problem.ridge;
        let was_unique = self.problem.least_lambda > T::ZERO || self.problem.ridge > 0.0;
        self.problem.aim(solver, operator, iterate);
        if iterate.was_rescued || !(has_same_ridge && was_unique || self.problem.has_one_optimum())
        {
            return false;
        }
        if !has_same_ridge {
            self.homotopy.forget();
        }
        self.descent.resume(operator, iterate);
        let descends = self.route == Route::Descent && self.problem.has_one_optimum();
        self.take(if descends { Route::Descent } else { Route::Homotopy }, iterate);
        iterate.lambda = iterate.lambda.max(self.problem.target);
        iterate.steps = 0;
        true
    }

    /// Notes the support and the atoms nearest to joining it, if a grid wants to know them.
    fn watch(&mut self, operator: &Operator<T>, iterate: &Iterate<T>) {
        if !self.watched.is_empty() {
            let mut atoms = iterate.support.clone();
            let entries = self.certificate.entry_lambdas.padded();
            operator.simd().shortlist(
                &mut atoms,
                entries,
                T::ZERO,
                candidates(iterate.support.len()),
            );
            atoms.iter().for_each(|&atom| self.watched[atom] = true);
        }
    }

    fn conclude(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>, stop: Stop) {
        let problem = &self.problem;
        if iterate.lambda <= problem.least_lambda || stop == Stop::LeastSquares {
            iterate.lambda = problem.goal.least_lambda(iterate);
        }
        iterate.penalty = match (problem.goal, stop) {
            (Goal::Penalty(lambda), Stop::Penalty) => T::of(lambda),
            _ => iterate.lambda * iterate.scale,
        };
        if let Some(knots) = &mut self.homotopy.knots {
            super::Knot::at(operator, iterate).extend(knots);
        }
    }
}

/// What a route may read while it moves the iterate.
#[derive(Clone, Copy)]
pub(super) struct Round<'a, T: Real> {
    pub operator: &'a Operator<'a, T>,
    pub problem: &'a Problem<T>,
    /// Of the iterate as the round begins.
    pub certificate: &'a Certificate<T>,
    /// How many rounds in a row have made no progress.
    pub idle_rounds: u32,
}

impl<T: Real> Round<'_, T> {
    pub fn is_stuck(&self) -> bool {
        self.idle_rounds >= PATIENCE
    }
}

impl Rounds for Homotopy {
    fn check<T: Real>(&self, operator: &Operator<T>) -> Result<()> {
        self.goal.check()?;
        check_non_negative("ridge", self.ridge)?;
        check_non_negative("tolerance", self.tolerance)?;
        if self.non_negative || self.ridge > 0.0 || self.max_atoms.is_some() {
            operator.check_real("a sign constraint, a ridge or a limit on the lasso's atoms")?;
        }
        let Some(weights) = &self.weights else {
            return Ok(());
        };
        check_length("weights", operator.len() / operator.parts(), weights.len())?;
        if operator.is_complex() && weights.contains(&0.0) {
            return Err(Error::Unavailable { feature: "a weight of 0", kind: "complex" });
        }
        weights.iter().try_for_each(|&weight| check_non_negative("weights", weight))
    }

    fn effort(&self) -> Effort {
        if self.shares_passes() {
            return USUAL_EFFORT;
        }
        let atoms = self.max_atoms.unwrap_or(usize::MAX).min(USUAL_EFFORT.columns as usize);
        Effort::greedy(LONE_PASS * atoms, atoms)
    }

    /// Not if the goal may be met anywhere on the path, so that every step must watch all atoms: with
    /// a ridge the residual can rise, and free atoms can fill a support before the path begins.
    fn shares_passes(&self) -> bool {
        let has_free_atoms = || self.weights.as_ref().is_some_and(|weights| weights.contains(&0.0));
        !(self.ridge > 0.0 && matches!(self.goal, Goal::Residual(_))
            || self.max_atoms.is_some() && has_free_atoms())
    }

    fn in_lanes<T: Real>(&self, operator: &Operator<T>) -> Option<super::FewAtoms> {
        super::FewAtoms::new(self, operator)
    }

    fn is_beyond_f32<T: Real>(&self, operator: &Operator<T>, norm: f64) -> bool {
        let Goal::Penalty(lambda) = self.goal else {
            return false;
        };
        let needs_gap = self.ridge == 0.0 && self.tolerance == 0.0 && self.max_atoms.is_none();
        // At λ = 0 the fit may be exact, which needs no gap either.
        needs_gap && lambda > 0.0 && lambda < f32::ACCURACY * norm * operator.largest_norm().into()
    }

    fn start<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>) {
        workspace.lasso.start(self, operator, &mut workspace.iterate);
    }

    fn round<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>) -> Option<Stop> {
        let Workspace { iterate, lasso: state, .. } = workspace;
        let stop = state.round(operator, iterate);
        match stop {
            Some(stop) => state.conclude(operator, iterate, stop),
            None => iterate.query.assign(&iterate.values),
        }
        stop
    }

    fn cost<T: Real>(&self, operator: &Operator<T>, workspace: &Workspace<T>) -> T {
        let problem = &workspace.lasso.problem;
        problem.objective(operator, &workspace.iterate, problem.least_lambda)
    }
}
