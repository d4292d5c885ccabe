//! Non-negative OMP (Bruckstein, Elad and Zibulevsky 2008). The atom of most positive correlation joins,
//! and the fit is kept non-negative by the inner loop of Lawson and Hanson (1974).

use super::Omp;
use crate::atoms::Operator;
use crate::driver::Iterate;
use crate::factor::InverseRoot;
use crate::storage::Vector;
use crate::tolerances as tol;
use crate::{Real, SimdLevel, Stop};

/// Rounding can make atoms join and leave for ever, so the steps are limited for each atom of the rank.
const STEPS_AN_ATOM: usize = 10;

#[derive(Debug, Default)]
pub(super) struct NonNegative<T: Real> {
    factor: InverseRoot<T>,
    /// The support's correlations.
    correlations: Vector<T>,
    scratch: Vector<T>,
}

impl<T: Real> NonNegative<T> {
    pub fn reset(&mut self) {
        self.factor.reset(0);
    }

    pub fn round(
        &mut self,
        solver: &Omp,
        operator: &Operator<T>,
        iterate: &mut Iterate<T>,
    ) -> Option<Stop> {
        let simd = operator.simd();
        let rank = operator.rows().min(operator.len());
        if iterate.steps == 0
            && let Some(stop) = self.reached(solver, operator, iterate)
        {
            return Some(stop);
        }
        iterate.product_to_correlations(simd);
        self.correlations.gather(&iterate.product, &iterate.support);
        iterate.support.iter().for_each(|&atom| iterate.product[atom] = T::ZERO);
        let left = self.join(operator, iterate);
        if left.is_some() || iterate.steps > STEPS_AN_ATOM * rank {
            self.refine(operator, iterate);
            let rounding = T::of(tol::EXACT) * iterate.noise(operator);
            let bound = iterate.bound(solver.residual);
            let allowed = rounding.max(iterate.accuracy() * iterate.peak);
            return Some(if bound.is_some_and(|bound| iterate.residual_norm <= bound + rounding) {
                Stop::Residual
            } else if left.is_some_and(|left| left <= allowed) {
                Stop::LeastSquares
            } else {
                Stop::Stalled
            });
        }
        self.fit(simd, iterate);
        iterate.steps += 1;
        let stop = self.reached(solver, operator, iterate);
        iterate.query.assign(&iterate.values);
        stop
    }

    fn reached(
        &mut self,
        solver: &Omp,
        operator: &Operator<T>,
        iterate: &mut Iterate<T>,
    ) -> Option<Stop> {
        let bound = iterate.bound(solver.residual);
        // After a least-squares fit this is ‖r‖², but it cancels.
        let fitted: T = iterate.terms().map(|(atom, value)| value * iterate.initial[atom]).sum();
        let energy = T::ONE - fitted - T::epsilon().sqrt();
        let may_be_within = bound.is_some_and(|bound| energy <= bound * bound);
        if iterate.support.len() < solver.max_atoms && !may_be_within {
            return None;
        }
        self.refine(operator, iterate);
        if bound.is_some_and(|bound| iterate.residual_norm <= bound) {
            return Some(Stop::Residual);
        }
        (iterate.support.len() >= solver.max_atoms).then_some(Stop::Atoms)
    }

    /// Adds the best atom outside the support's span. If there is none, it returns the largest
    /// correlation that is left.
    fn join(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) -> Option<T> {
        let (simd, noise) = (operator.simd(), T::of(tol::EXACT) * iterate.noise(operator));
        simd.vectorised(
            #[inline(always)]
            || iterate.product.iter_mut().for_each(|c| *c = if *c > noise { *c } else { T::ZERO }),
        );
        let mut left = T::ZERO;
        while let Some(atom) = simd.arg_largest(iterate.product.padded()) {
            let correlation = std::mem::take(&mut iterate.product[atom]);
            left = left.max(correlation);
            if iterate.support.len() == operator.rows() || operator.is_cancelled() {
                break;
            }
            let square = operator.overlaps_and_square(&mut self.scratch, atom, &iterate.support);
            let pivot = self.factor.offer(simd, &self.scratch, square);
            if !pivot.is_dependent() {
                self.factor.accept(simd, pivot.square);
                self.correlations.push(correlation);
                iterate.support.push(atom);
                iterate.values.push(T::ZERO);
                return None;
            }
        }
        Some(left)
    }

    /// Moves toward the least-squares fit. An atom that would turn negative leaves, and the rest go on.
    fn fit(&mut self, simd: SimdLevel, iterate: &mut Iterate<T>) {
        loop {
            self.factor.solve(simd, &mut self.scratch, &self.correlations);
            let moves = iterate.values.iter().zip(self.scratch.iter()).enumerate();
            let crossings = moves.filter(|(_, (value, step))| **value + **step <= T::ZERO);
            let first = crossings
                .map(|(member, (&value, &step))| (member, (value / -step).max(T::ZERO)))
                .reduce(|first, other| if other.1 < first.1 { other } else { first });
            let share = first.map_or(T::ONE, |first| first.1);
            simd.add(iterate.values.padded_mut(), share, self.scratch.padded());
            let Some((member, _)) = first else {
                return;
            };
            simd.scale(self.correlations.padded_mut(), T::ONE - share);
            self.factor.swap_remove(simd, member);
            self.correlations.swap_remove(member);
            iterate.support.swap_remove(member);
            iterate.values.swap_remove(member);
        }
    }

    /// Corrects the fit against the atoms themselves, and brings the residual up to date.
    fn refine(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) {
        iterate.update_residual(operator);
        self.correlations.resize(iterate.support.len());
        operator.correlate_some(
            &mut self.correlations,
            &iterate.support,
            iterate.residual.padded(),
        );
        self.fit(operator.simd(), iterate);
        iterate.update_residual(operator);
    }
}
