//! The optimality conditions and the duality gap, over all atoms. Nothing else says that a code is
//! done.
//!
//! A code is optimal when each block's correlations with the residual, less the ridge's part, are
//! within their bound λ·w, and on it for the support. The *violation* is how far they are from that.
//! At a small λ any close fit has a small violation, so the duality gap must be small too.

use super::blocks;
use super::duality;
use super::goal::{Goal, Heading};
use super::problem::Problem;
use crate::atoms::Operator;
use crate::driver::Iterate;
use crate::storage::Vector;
use crate::tolerances as tol;
use crate::{Real, SimdLevel, Stop};

/// The violation at which another round is not worth its time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standard {
    /// Rounding alone: the route lands on the optimum.
    Exact,
    /// Well within the accuracy: the route only nears it.
    Close,
    /// Just within it: the route has stopped making progress.
    Accurate,
}

#[derive(Debug, Default)]
pub(super) struct Certificate<T: Real> {
    /// Each atom's product with the residual, less the ridge's part.
    pub correlations: Vector<T>,
    /// The λ at which each block would join, were its correlations to stay; 0 for the support.
    pub entry_lambdas: Vector<T>,
    /// The largest violation outside the support, and the block that has it.
    pub excess: T,
    pub worst: usize,
    /// The largest violation within the support.
    pub drift: T,
    /// The rounding error of a correlation.
    pub noise: T,
    /// The support's correlations, in its order.
    support: Vector<T>,
    atom_lambdas: Vector<T>,
}

impl<T: Real> Certificate<T> {
    pub fn reserve(&mut self, support: usize) {
        self.support.reserve(support);
    }

    pub fn violation(&self) -> T {
        self.excess.max(self.drift)
    }

    /// Whether the violation is no more than rounding.
    pub fn is_exact(&self) -> bool {
        self.violation() <= T::of(tol::EXACT) * self.noise
    }

    /// Measures an iterate whose product is up to date.
    pub fn measure(&mut self, operator: &Operator<T>, problem: &Problem<T>, iterate: &Iterate<T>) {
        self.correlations.assign(&iterate.initial);
        if !iterate.support.is_empty() {
            operator.simd().add(self.correlations.padded_mut(), -T::ONE, iterate.product.padded());
        }
        self.subtract_ridge(operator, problem, iterate.terms());
        self.noise = iterate.noise(operator);
        self.compare(operator.simd(), problem, iterate);
    }

    pub fn subtract_ridge(
        &mut self,
        operator: &Operator<T>,
        problem: &Problem<T>,
        code: impl Iterator<Item = (usize, T)>,
    ) {
        if problem.ridge > 0.0 {
            code.for_each(|(j, value)| {
                self.correlations[j] -= problem.ridge_of(operator, j) * value
            });
        }
    }

    /// Compares the correlations with their bounds.
    pub fn compare(&mut self, simd: SimdLevel, problem: &Problem<T>, iterate: &Iterate<T>) {
        let (support, lambda) = (&iterate.support[..], iterate.lambda);
        self.support.gather(&self.correlations, support);
        support.iter().for_each(|&atom| self.correlations[atom] = T::ZERO);
        self.rank_blocks(simd, problem, lambda);
        support.iter().zip(self.support.iter()).for_each(|(&j, &c)| self.correlations[j] = c);

        self.drift = T::ZERO;
        let (values, correlations) = (&iterate.values[..], &self.support[..]);
        let term = |i: usize| (lambda * problem.weights[support[i]], values[i], correlations[i]);
        for span in problem.spans(support) {
            let (bound, value, correlation) = term(span.start);
            self.drift = self.drift.max(match span.len() {
                1 if value == T::ZERO => problem.magnitude(correlation) - bound,
                1 => (correlation - bound.copysign(value)).abs(),
                _ => T::of(blocks::violation(span.map(term).map(widen))),
            });
        }
    }

    fn rank_blocks(&mut self, simd: SimdLevel, problem: &Problem<T>, lambda: T) {
        let Self { correlations, entry_lambdas, atom_lambdas, .. } = self;
        let out = if problem.blocks.is_some() { &mut *atom_lambdas } else { &mut *entry_lambdas };
        out.resize(correlations.len());
        let (out, weights) = (out.padded_mut(), problem.weights.padded());
        (self.worst, self.excess) =
            simd.entry_lambdas(out, correlations.padded(), weights, lambda, problem.least_sign);
        let Some(blocks) = &problem.blocks else {
            return;
        };
        // In this unit the squares stay in range.
        let unit = simd.largest(atom_lambdas.padded()).into().max(f64::MIN_POSITIVE);
        entry_lambdas.resize(blocks.len());
        self.excess = T::ZERO;
        for (block, entry) in entry_lambdas.iter_mut().enumerate() {
            let atoms = blocks.atoms_of(block).iter();
            *entry =
                T::of(unit * blocks::norm(atoms.clone().map(|&j| atom_lambdas[j].into() / unit)));
            if *entry > lambda {
                let length = T::of(blocks::norm(atoms.map(|&atom| correlations[atom].into())));
                let excess = (T::ONE - lambda / *entry) * length;
                if excess > self.excess {
                    self.worst = block;
                    self.excess = excess;
                }
            }
        }
    }

    /// Why to stop, if the code is at its goal and is shown to be optimal. `None` while rounds may help.
    pub fn verdict(
        &self,
        operator: &Operator<T>,
        problem: &Problem<T>,
        iterate: &mut Iterate<T>,
        standard: Standard,
    ) -> Option<Stop> {
        if !(self.is_near(problem, standard) || problem.has_tolerance()) {
            return None;
        }
        let Heading::Arrived(stop) = problem.goal.heading(operator, problem, iterate) else {
            return None;
        };
        self.is_optimal(operator, problem, iterate, standard).then_some(stop)
    }

    fn is_near(&self, problem: &Problem<T>, standard: Standard) -> bool {
        let share = match standard {
            Standard::Exact => 0.0,
            Standard::Close => tol::CLOSE,
            Standard::Accurate => 1.0,
        };
        self.is_exact() || self.violation() <= T::of(share) * problem.allowed_violation
    }

    /// Whether the code is shown to be optimal at its own λ.
    pub fn is_optimal(
        &self,
        operator: &Operator<T>,
        problem: &Problem<T>,
        iterate: &mut Iterate<T>,
        standard: Standard,
    ) -> bool {
        let is_near = self.is_near(problem, standard);
        if !(is_near || problem.has_tolerance()) {
            return false;
        }
        let rounding = self.noise.max(iterate.rounding(operator.simd()));
        let doubt = self.violation() + if iterate.support.is_empty() { T::ZERO } else { rounding };
        let is_accurate = doubt <= T::ZERO || doubt <= problem.allowed_violation;
        if !(is_accurate || problem.stops_at_gap) {
            return false;
        }
        self.measure_residual(operator, problem, iterate);
        // The gap is that of the code before it is rounded to the caller's type.
        let allowed = || problem.allowed_gap * problem.objective(operator, iterate, iterate.lambda);
        if !is_accurate && rounding * rounding > allowed() {
            return false;
        }
        let is_final = self.is_exact() || is_near && standard == Standard::Accurate;
        // A gradient step costs two products, and a refined gap two for each atom.
        let can_refine = is_final && !(operator.is_matrix_free() && standard == Standard::Close);
        let allowed = self.allowed_gap(operator, problem, iterate, is_final);
        allowed.is_infinite()
            || self.gap(operator, problem, iterate, T::ZERO) <= allowed
            || can_refine && duality::refined_gap(operator, problem, iterate) <= allowed
    }

    /// It is infinite if the code needs none. With `is_final`, no round will do better, so it is worth
    /// seeing past the noise.
    fn allowed_gap(
        &self,
        operator: &Operator<T>,
        problem: &Problem<T>,
        iterate: &Iterate<T>,
        is_final: bool,
    ) -> T {
        let objective = problem.objective(operator, iterate, iterate.lambda);
        let is_exact_fit =
            iterate.lambda == T::ZERO && (objective + objective).sqrt() <= iterate.accuracy();
        // Any exact fit within a bound on the ℓ1 norm is a best one.
        let is_best_fit =
            matches!(problem.goal, Goal::L1Norm(_)) && problem.is_exact_fit_above_zero(iterate);
        if is_exact_fit || is_best_fit || iterate.peak == T::ZERO {
            return T::infinity();
        }
        let share = problem.allowed_gap.max(problem.relative_tolerance);
        let mut allowed = (share * objective).max(problem.tolerance);
        // `f32` gets no benefit of the doubt where it can fall back on `f64`.
        if is_final && !operator.has_second_try() {
            // The objective has a rounding error of its own.
            let mass = iterate.l1_norm();
            let error = T::of(tol::EXACT) * T::epsilon() * (T::ONE + mass);
            allowed += error * (error + T::of(2.0) * iterate.residual_norm);
            // By convexity, a code at a distance d is better by at most d times the violation. One far
            // larger than this code would need atoms that differ by little more than rounding.
            if self.is_exact() && (self.violation() + self.noise) * mass <= allowed {
                return T::infinity();
            }
        }
        if is_final && problem.is_exact_fit_above_zero(iterate) {
            // The objective is all penalty, and the gap cannot be known to better than the noise.
            allowed += self.noise * iterate.l1_norm();
        }
        allowed
    }

    /// A bound on how far the objective is above the least, if these are the correlations of a dual
    /// point that lies `distance` from the residual.
    pub fn gap(
        &self,
        operator: &Operator<T>,
        problem: &Problem<T>,
        iterate: &Iterate<T>,
        distance: T,
    ) -> T {
        let (support, values, lambda) = (&iterate.support[..], &iterate.values[..], iterate.lambda);
        let term = |i: usize| (lambda * problem.weights[support[i]], values[i], self.support[i]);
        let mut highest = operator.simd().largest(self.entry_lambdas.padded());
        for span in problem.spans(support) {
            let weight = problem.weights[support[span.start]];
            highest = highest.max(match span.len() {
                1 if weight == T::ZERO => T::ZERO,
                1 => problem.magnitude(self.support[span.start]) / weight,
                _ => lambda * T::of(blocks::ratio(span.map(term).map(widen))),
            });
        }
        // The point must shrink until every correlation is within its bound, whatever noise hides.
        let shrink = |highest: T| if highest > lambda { lambda / highest } else { T::ONE };
        let doubt = T::ONE - shrink(highest + self.noise / problem.smallest_weight);
        let length = (T::of(2.0) * problem.loss(operator, iterate)).sqrt() + distance;
        let mut gap = T::of(0.5) * (distance + doubt * length).powi(2);
        for span in problem.spans(support) {
            let alignment: T = span.clone().map(|i| values[i] * self.support[i]).sum();
            let penalty = problem.penalty(&support[span.clone()], &values[span], lambda);
            gap += (penalty - shrink(highest) * alignment).abs();
        }
        if problem.ridge == 0.0 {
            return gap;
        }
        // A ridge bounds it by strong convexity, however small λ is.
        let norms = operator.norms().padded();
        let spread = (operator.simd().dot(norms, norms) / T::of(problem.ridge)).sqrt();
        gap.min(T::of(0.5) * (distance + spread * (self.violation() + self.noise)).powi(2))
    }

    /// Brings the residual's norm up to date.
    fn measure_residual(
        &self,
        operator: &Operator<T>,
        problem: &Problem<T>,
        iterate: &mut Iterate<T>,
    ) {
        if problem.is_on_grid && !T::IS_NARROW {
            // ‖r‖² = ‖y‖² − xᵀ(2Aᵀy − AᵀAx), which needs no pass over the atoms.
            let (mut square, mut terms) = (T::ONE, T::ONE);
            for (atom, value) in iterate.terms() {
                square -= value * (T::of(2.0) * iterate.initial[atom] - iterate.product[atom]);
                terms += value * value;
            }
            if square > T::of(tol::GRAM_RESIDUAL_CANCELS) * terms && iterate.scale > T::ZERO {
                iterate.residual_norm = square.sqrt();
                return;
            }
        }
        iterate.update_residual(operator);
    }
}

fn widen<T: Real>((bound, value, correlation): (T, T, T)) -> blocks::Term {
    (bound.into(), value.into(), correlation.into())
}
