//! The route for large supports: block coordinate descent on a working set.

mod anderson;
mod model;
mod sweeps;

use super::blocks::norm;
use super::cost;
use super::route::{Outcome, price_of_exact};
use super::solve::Round;
use super::working_set::{NEAR, WorkingSet};
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Iterate;
use crate::tolerances as tol;
use sweeps::Sweeps;

/// A stage before the last is solved to this share of its λ.
const STAGE_VIOLATION: f64 = 0.1;
/// Sweeps aim at this share of what the certificate asks, since they measure before they move.
const OVERSHOOT: f64 = 0.3;
/// A round lowers the violation to this share: all that the `f32` model can be trusted for,
const ROUND_VIOLATION: f64 = 3e-5;
/// or to this share while atoms are still being found.
const UNSETTLED_VIOLATION: f64 = 3e-3;
/// Every so many sweeps visit the idle blocks, and weigh whether to go on.
const PERIOD: usize = 6;
/// The most sweeps in a round.
const MOST_SWEEPS: usize = 2000;

#[derive(Debug, Default)]
pub(super) struct Descent<T: Real> {
    set: WorkingSet<T>,
    sweeps: Sweeps,
    /// The cost of the sweeps at this λ.
    spent: f64,
    /// The size of the support when an exact route last became the faster.
    slow_support: Option<usize>,
    /// Its size at a grid's λ before last.
    last_support: usize,
    /// The most that a screened atom's correlation has moved since it was last computed.
    staleness: f64,
}

impl<T: Real> Descent<T> {
    pub fn reset(&mut self) {
        self.set.clear();
        self.sweeps.clear();
        self.spent = 0.0;
        self.slow_support = None;
        self.last_support = 0;
        self.staleness = 0.0;
    }

    pub fn slow_support(&self) -> Option<usize> {
        self.slow_support
    }

    /// Prepares for a lower λ, at which screened atoms may matter.
    pub fn resume(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) {
        if std::mem::take(&mut self.staleness) > 0.0 {
            iterate.needed.clear();
            iterate.multiply(operator);
        }
        // Descent is charged only for what it has cost beyond the homotopy's steps that it saved.
        let size = iterate.support.len();
        let steps = size.abs_diff(std::mem::replace(&mut self.last_support, size)) + 1;
        self.spent = (self.spent - steps as f64 * cost::step(operator, size as f64)).max(0.0);
    }

    pub fn advance(&mut self, round: &Round<T>, iterate: &mut Iterate<T>) -> Outcome {
        let Round { problem, certificate, .. } = *round;
        iterate.needed.clear();
        if round.is_stuck() {
            return self.give_up(iterate);
        }
        let last_lambda = iterate.lambda;
        let has_missed = self.set.grow(round, iterate);
        self.sweeps.begin(round.operator, &self.set);

        let lowered = (last_lambda - iterate.lambda) * problem.largest_weight;
        let violation = (certificate.violation() + lowered).into();
        let aim = OVERSHOOT * violation_to_pass(round, iterate).min(violation);
        let tolerance = if iterate.lambda > problem.target {
            STAGE_VIOLATION * (iterate.lambda * problem.largest_weight).into()
        } else if has_missed && !problem.is_on_grid || problem.goal.is_bound() {
            aim.max(UNSETTLED_VIOLATION * violation)
        } else {
            aim.max(ROUND_VIOLATION * violation)
        };
        let is_fast = self.sweep_until(round, iterate, tolerance, aim);
        self.set.write(self.sweeps.values(), iterate);
        if !(is_fast && iterate.l1_norm().is_finite()) {
            return self.give_up(iterate);
        }
        self.screen(round, iterate);
        if has_missed { Outcome::Gained } else { Outcome::Moved }
    }

    fn give_up(&mut self, iterate: &Iterate<T>) -> Outcome {
        self.slow_support = Some(iterate.support.len());
        self.spent = 0.0;
        self.staleness = 0.0;
        Outcome::Stuck
    }

    /// Sweeps until the violation is within `tolerance`. Returns false if an exact route would reach
    /// `aim` sooner.
    fn sweep_until(
        &mut self,
        round: &Round<T>,
        iterate: &mut Iterate<T>,
        tolerance: f64,
        aim: f64,
    ) -> bool {
        let Round { operator, problem, .. } = *round;
        let is_last_stage = iterate.lambda <= problem.target;
        let (mut changes, mut is_converged, mut highest) = (0, false, 0.0);
        for count in 1..=MOST_SWEEPS {
            let sweep = self.sweeps.sweep(round, &self.set, is_converged || count % PERIOD == 1);
            self.spent += sweep.cost;
            iterate.steps += 1;
            changes += sweep.changes;
            highest = sweep.violation.max(highest);
            is_converged = sweep.violation <= tolerance;
            if is_converged && (sweep.visited_all || !is_last_stage) {
                break;
            }
            if count % PERIOD == 0 {
                let to_reach =
                    if is_last_stage { 0 } else { self.set.atoms.len().min(operator.rows()) / 2 };
                let size = sweep.support.max(to_reach);
                let price = price_of_exact(operator, problem, iterate.lambda, size, changes);
                changes = 0;
                // Descent does not stop within sight of the end.
                let rate = (highest / sweep.violation).ln() / count as f64;
                let sweeps_to_come = (sweep.violation / aim).ln() / rate;
                if self.spent.min(sweeps_to_come * sweep.cost) > price || operator.is_cancelled() {
                    return false;
                }
            }
            self.sweeps.extrapolate(operator.simd(), &self.set);
        }
        true
    }

    /// Spares the next pass the blocks that the round cannot have moved near their bounds: a unit
    /// atom's correlation moves no further than the residual does.
    fn screen(&mut self, round: &Round<T>, iterate: &mut Iterate<T>) {
        let Round { operator, problem, certificate, .. } = *round;
        let distance = self.sweeps.distance(operator.simd(), &self.set);
        let staleness = std::mem::take(&mut self.staleness) + distance;
        let (moved, near) = (T::of(staleness), T::of(NEAR) * problem.target);
        if iterate.has_columns || moved >= near * problem.largest_weight {
            return;
        }
        for (block, &entry) in certificate.entry_lambdas.iter().enumerate() {
            let atoms = problem.atoms_of(&block);
            let could_be_near = match atoms {
                &[atom] => moved > (near - entry) * problem.weights[atom],
                _ => {
                    let rise = |&atom: &usize| (moved / near / problem.weights[atom]).into();
                    norm(atoms.iter().map(rise)) > 1.0 - (entry / near).into()
                }
            };
            if could_be_near || self.set.holds(block) {
                iterate.needed.extend(atoms);
            }
        }
        self.staleness = staleness.max(f64::MIN_POSITIVE);
    }
}

/// The violation at which the code will be certified, duality gap included.
fn violation_to_pass<T: Real>(round: &Round<T>, iterate: &Iterate<T>) -> f64 {
    let problem = round.problem;
    let bound = problem.target * problem.largest_weight;
    let for_accuracy = T::of(tol::CLOSE) * problem.allowed_violation;
    let exact =
        if bound > T::ZERO { for_accuracy.min(problem.allowed_gap * bound) } else { for_accuracy };
    // A violation v leaves a gap of about v·‖x‖₁ + (v/λ)².
    let mass = T::ONE + iterate.l1_norm();
    let loose = (problem.tolerance / mass).min(bound * problem.tolerance.sqrt());
    exact.max(loose).max(problem.relative_tolerance * bound).into()
}
