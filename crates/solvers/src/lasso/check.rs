//! How far the code is from optimal, over all atoms.

use super::state::State;
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Pursuit;
use crate::tolerances as tol;

/// The optimality conditions at the present λ: each atom's correlation with the residual, less the
/// ridge's pull, is within its bound λ·w, and on it for the atoms of the support.
#[derive(Clone, Copy)]
pub(super) struct Check<T> {
    /// The atom outside the support that is furthest over its bound.
    pub worst: usize,
    pub excess: T,
    /// How far the support's correlations are from their bounds.
    pub drift: T,
    pub noise: T,
}

impl<T: Real> Check<T> {
    pub fn breach(&self) -> T {
        self.excess.max(self.drift)
    }

    /// Whether the breach is no more than rounding.
    pub fn is_exact(&self) -> bool {
        self.breach() <= T::of(tol::EXACT) * self.noise
    }
}

impl<T: Real> State<T> {
    /// Turns the pursuit's product into every atom's correlation, and measures them against their
    /// bounds.
    pub(super) fn check(&mut self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) -> Check<T> {
        let (simd, noise, level) = (operator.simd(), pursuit.noise(operator), self.walk.level);
        pursuit.product_to_correlations(simd);
        let Pursuit { product: correlations, support, values, .. } = pursuit;
        self.held.resize(support.len());
        let mut drift = T::ZERO;
        for (member, &atom) in support.iter().enumerate() {
            let pull = self.walk.ridge_of(operator, atom) * values[member];
            self.held[member] = std::mem::take(&mut correlations[atom]) - pull;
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

    /// Turns the correlations back into the product that `check` made them from.
    pub(super) fn uncheck(&self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) {
        for (&atom, &value) in pursuit.support.iter().zip(pursuit.values.iter()) {
            pursuit.product[atom] += self.walk.ridge_of(operator, atom) * value;
        }
        operator.simd().mix(
            pursuit.product.padded_mut(),
            -T::ONE,
            T::ONE,
            pursuit.initial.padded(),
        );
    }

    /// Brings the residual's norm up to date after a check.
    pub(super) fn measure_residual(&self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) {
        if self.is_on_grid && !T::IS_NARROW {
            // ‖r‖² = ‖y‖² − xᵀ(Aᵀy + Aᵀr), which needs no pass over the atoms.
            let (mut square, mut terms) = (T::ONE, T::ONE);
            for (member, &atom) in pursuit.support.iter().enumerate() {
                let value = pursuit.values[member];
                let pull = self.walk.ridge_of(operator, atom) * value;
                square -= value * (pursuit.initial[atom] + self.held[member] + pull);
                terms += value * value;
            }
            if square > T::of(tol::GRAM_RESIDUAL_CANCELS) * terms && pursuit.scale > T::ZERO {
                pursuit.residual_norm = square.sqrt();
                return;
            }
        }
        pursuit.update_residual(operator);
    }

    /// ½‖r‖² + ½·ridge·‖x‖², and Σ w|x|.
    pub(super) fn objective(&self, operator: &Operator<T>, pursuit: &Pursuit<T>) -> (T, T) {
        let (mut squares, mut l1_norm) = (pursuit.residual_norm.powi(2), T::ZERO);
        for (&atom, &value) in pursuit.support.iter().zip(pursuit.values.iter()) {
            squares += self.walk.ridge_of(operator, atom) * value * value;
            l1_norm += self.weights[atom] * value.abs();
        }
        (T::of(0.5) * squares, l1_norm)
    }

    /// Whether the duality gap of a checked code is small beside its objective, or within the
    /// caller's own tolerance.
    ///
    /// The dual point is the residual, shrunk until every correlation is within its bound. An exact
    /// `f64` code has a gap that nothing can tell from zero, but in `f32` noise counts against it.
    pub(super) fn has_small_gap(
        &self,
        operator: &Operator<T>,
        pursuit: &Pursuit<T>,
        check: &Check<T>,
    ) -> bool {
        if !T::IS_NARROW && check.is_exact() || pursuit.peak == T::ZERO {
            return true;
        }
        let level = self.walk.level;
        let (mut highest, mut slack) =
            (operator.simd().largest(self.entry_levels.padded()), T::ZERO);
        for (member, &atom) in pursuit.support.iter().enumerate() {
            if self.weights[atom] > T::ZERO {
                highest = highest.max(self.held[member].abs() / self.weights[atom]);
                slack += pursuit.values[member] * self.held[member];
            }
        }
        let shrink = |highest: T| if highest > level { level / highest } else { T::ONE };
        let (smooth, l1_norm) = self.objective(operator, pursuit);
        let doubt = T::ONE - shrink(highest + check.noise * operator.largest_norm());
        let mut gap = doubt * doubt * smooth + level * l1_norm - shrink(highest) * slack;
        if self.walk.ridge > 0.0 {
            // A ridge bounds it by strong convexity, however small λ is.
            let least_ridge = T::of(self.walk.ridge / operator.largest_norm().into().powi(2));
            let squares = T::of(operator.len() as f64) * (check.breach() + check.noise).powi(2);
            gap = gap.min(squares / (least_ridge + least_ridge));
        }
        let share = T::of(if T::IS_NARROW { tol::GAP_F32 } else { tol::GAP_F64 });
        // An exact fit has an objective of zero, to rounding.
        let rounding = (T::of(tol::EXACT) * (T::epsilon() + check.noise)).powi(2);
        gap <= (share * (smooth + level * l1_norm) + rounding).max(self.tolerance)
    }
}
