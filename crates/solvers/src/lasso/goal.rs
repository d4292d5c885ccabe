//! Where on the path to stop.

use crate::atoms::Operator;
use crate::driver::Pursuit;
use crate::error::check_non_negative;
use crate::tolerances as tol;
use crate::{Real, Result};

/// A goal, in the caller's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Goal {
    Penalty(f64),
    Residual(f64),
    L1Norm(f64),
}

impl Goal {
    pub fn check(self) -> Result<()> {
        match self {
            Self::Penalty(lambda) => check_non_negative("penalty", lambda),
            Self::Residual(bound) => check_non_negative("residual", bound),
            Self::L1Norm(bound) => check_non_negative("l1_norm", bound),
        }
    }

    /// The penalty below which the path never goes.
    pub fn floor<T: Real>(self, pursuit: &Pursuit<T>) -> T {
        match self {
            Self::Penalty(lambda) => pursuit.scaled(lambda),
            _ => T::ZERO,
        }
    }

    /// How far the code is from the goal, if that is a bound. The aim lies a rounding error inside
    /// the bound, so that the code meets it.
    pub fn gap<T: Real>(
        self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        weights: &[T],
    ) -> Option<Gap<T>> {
        match self {
            Self::Penalty(_) => None,
            Self::Residual(bound) => {
                let rounding =
                    T::of(tol::RESIDUAL_ROUNDING) * (T::epsilon() + pursuit.noise(operator));
                let aim = (pursuit.scaled(bound) - rounding).max(T::ZERO);
                let distance = pursuit.update_residual(operator) - aim;
                let shortfall = Shortfall::Residual(distance * (pursuit.residual_norm + aim));
                Some(Gap { distance, rounding, shortfall })
            }
            Self::L1Norm(bound) => {
                let entries = pursuit.support.iter().zip(pursuit.values.iter());
                let norm: T = entries.map(|(&atom, value)| weights[atom] * value.abs()).sum();
                let rounding = T::of(tol::L1_ROUNDING) * T::epsilon() * pursuit.scaled(bound);
                let distance = pursuit.scaled(bound) - T::of(tol::BOUND_MARGIN) * rounding - norm;
                Some(Gap { distance, rounding, shortfall: Shortfall::L1Norm(distance) })
            }
        }
    }
}

/// The distance to a bound: positive while λ is still too large.
#[derive(Clone, Copy)]
pub(super) struct Gap<T> {
    distance: T,
    rounding: T,
    pub shortfall: Shortfall<T>,
}

impl<T: Real> Gap<T> {
    pub fn is_closed(&self) -> bool {
        self.distance <= self.rounding
    }

    pub fn is_overshot(&self) -> bool {
        self.distance < T::of(-tol::BOUND_MARGIN) * self.rounding
    }
}

/// A gap in a form that is a polynomial along each step of a leg.
#[derive(Clone, Copy)]
pub(super) enum Shortfall<T> {
    /// ‖r‖² − bound².
    Residual(T),
    /// bound − Σ w|x|.
    L1Norm(T),
}

/// How a shortfall changes over a fraction f of a step: `now − linear·f + quadratic·f²`.
pub(super) struct Course<T> {
    pub now: T,
    pub linear: T,
    pub quadratic: T,
}

impl<T: Real> Course<T> {
    pub fn at(&self, fraction: T) -> T {
        self.now - fraction * (self.linear - fraction * self.quadratic)
    }

    /// The first fraction at which the shortfall is zero; infinite if there is none.
    pub fn root(&self) -> T {
        // Mirror an overshoot, then take the form of the root that does not cancel.
        let sign = self.now.signum();
        let (now, linear) = (self.now * sign, self.linear * sign);
        let discriminant = linear * linear - T::of(4.0) * self.quadratic * self.now;
        let denominator = linear + discriminant.sqrt();
        if denominator > T::ZERO { (now + now) / denominator } else { T::infinity() }
    }
}
