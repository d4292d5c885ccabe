//! Whether a lane's code is as accurate as the `certificate` would have it, by bounds that need only
//! its violation.

use pulp::Simd;

use super::{FewAtoms, Lanes, RANGE};
use crate::lasso::goal::Goal;
use crate::tolerances as tol;
use crate::{Real, Stop};

/// What is known of a code, for unit atoms and a unit signal.
pub(super) struct Measures<V> {
    /// The norm of the signal as given.
    pub scale: V,
    /// The goal's λ or bound.
    pub level: V,
    pub lambda: V,
    /// Negative if every atom is within its bound.
    pub violation: V,
    /// ‖Aᵀy‖∞ for the atoms as given, over their largest norm.
    pub peak: V,
    /// ‖y‖ + ‖x‖₁, to which rounding errors are in proportion.
    pub size: V,
    /// With the weights.
    pub l1_norm: V,
    /// As the tableau gives it.
    pub dual_norm: V,
    pub residual: V,
    pub objective: V,
}

/// The error of a residual's norm in a type of this ε, for each unit of [`Measures::size`].
pub(super) fn margin(epsilon: f64) -> f64 {
    tol::RESIDUAL_ROUNDING * epsilon
}

impl<S: Simd> Measures<Lanes<S>> {
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Measures<f64> {
        Measures {
            scale: self.scale.lanes()[lane],
            level: self.level.lanes()[lane],
            lambda: self.lambda.lanes()[lane],
            violation: self.violation.lanes()[lane],
            peak: self.peak.lanes()[lane],
            size: self.size.lanes()[lane],
            l1_norm: self.l1_norm.lanes()[lane],
            dual_norm: self.dual_norm.lanes()[lane],
            residual: self.residual.lanes()[lane],
            objective: self.objective.lanes()[lane],
        }
    }
}

impl Measures<f64> {
    /// Why to stop, if the code is at its goal and is shown to be optimal.
    #[inline(always)]
    pub fn verdict<T: Real>(&self, problem: &FewAtoms) -> Option<Stop> {
        let epsilon: f64 = T::epsilon().into();
        let least_scale = RANGE.recip().max(T::min_positive_value().into() / epsilon);
        let is_in_range = self.scale > least_scale && self.scale < RANGE.min(T::max_value().into());
        // A signal's correlations are plain sums, whose errors grow as a random walk.
        let noise = f64::EPSILON * self.size * (problem.rows as f64).sqrt();
        let doubt = (self.violation + noise).max(0.0);
        let rounded = self.violation + noise + epsilon * self.size;
        let is_accurate = rounded <= T::ACCURACY * self.peak;
        (is_in_range && is_accurate && self.has_small_gap::<T>(problem, doubt)).then_some(())?;
        self.stop(problem.goal, epsilon, T::ACCURACY)
    }

    /// By convexity, a code at a distance d is better by at most d times the violation, which is at
    /// most `doubt`. So it is enough to bound how far away the optimum is.
    #[inline(always)]
    fn has_small_gap<T: Real>(&self, problem: &FewAtoms, doubt: f64) -> bool {
        let share = if T::IS_NARROW { tol::GAP_F32 } else { tol::GAP_F64 };
        let allowed = share * self.objective;
        // Neither code's penalty is above this objective.
        let by_penalty = 2.0 * doubt <= share * self.lambda * problem.smallest_weight;
        let by_curvature =
            0.5 * problem.atoms.len() as f64 * doubt * doubt * problem.inverse_norm <= allowed;
        let is_exact = self.violation <= tol::EXACT * f64::EPSILON * self.size;
        let by_size = is_exact && doubt * self.size <= allowed;
        let is_exact_fit = self.lambda == 0.0 && 2.0 * self.objective <= T::ACCURACY * T::ACCURACY;
        let is_least =
            problem.inverse_norm <= tol::LANE_GAIN || self.dual_norm <= 1.0 + T::ACCURACY;
        by_penalty || by_curvature || by_size || is_exact_fit && is_least
    }

    #[inline(always)]
    fn stop(&self, goal: Goal, epsilon: f64, accuracy: f64) -> Option<Stop> {
        let (distance, rounding, stop) = match goal {
            Goal::Penalty(_) => return Some(Stop::Penalty),
            Goal::Residual(_) => {
                let rounding = margin(epsilon) * self.size;
                (self.residual - (self.level - rounding).max(0.0), rounding, Stop::Residual)
            }
            Goal::L1Norm(_) => {
                let rounding = tol::L1_ROUNDING * epsilon * self.level;
                (self.level - tol::BOUND_MARGIN * rounding - self.l1_norm, rounding, Stop::L1Norm)
            }
        };
        let has_overshot = distance < -tol::BOUND_MARGIN * rounding && self.l1_norm > 0.0;
        if distance <= rounding && !has_overshot {
            return Some(stop);
        }
        (self.lambda == 0.0 && distance > accuracy).then_some(Stop::LeastSquares)
    }
}
