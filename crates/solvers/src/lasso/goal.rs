//! Where on the path to stop.

use super::problem::Problem;
use crate::atoms::Operator;
use crate::driver::Iterate;
use crate::error::check_non_negative;
use crate::tolerances as tol;
use crate::{Real, Result, Stop};

/// A goal, in the caller's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Goal {
    Penalty(f64),
    Residual(f64),
    L1Norm(f64),
}

impl Default for Goal {
    fn default() -> Self {
        Self::Penalty(0.0)
    }
}

/// The way to a goal.
pub(super) enum Heading<T> {
    /// λ must fall, and a bound may end its fall.
    Down(Option<Remainder<T>>),
    /// A repair has carried the code past its bound.
    Up(Remainder<T>),
    Arrived(Stop),
}

/// How far a code is from a bound, in a form that is a polynomial along a straight move. It is
/// positive while λ is too large.
#[derive(Clone, Copy)]
pub(super) enum Remainder<T> {
    /// ‖r‖² − bound².
    Residual(T),
    /// bound − Σ w|x|.
    L1Norm(T),
}

impl Goal {
    /// The same kind of goal at a signal's `own` value, if it has one.
    pub fn with(mut self, own: Option<f64>) -> Self {
        let (Self::Penalty(value) | Self::Residual(value) | Self::L1Norm(value)) = &mut self;
        *value = own.unwrap_or(*value);
        self
    }

    pub fn is_bound(self) -> bool {
        !matches!(self, Self::Penalty(_))
    }

    pub fn check(self) -> Result<()> {
        match self {
            Self::Penalty(lambda) => check_non_negative("penalty", lambda),
            Self::Residual(bound) => check_non_negative("residual", bound),
            Self::L1Norm(bound) => check_non_negative("l1_norm", bound),
        }
    }

    /// The λ below which the path never goes.
    pub fn least_lambda<T: Real>(self, iterate: &Iterate<T>) -> T {
        match self {
            Self::Penalty(lambda) => iterate.scaled(lambda),
            _ => T::ZERO,
        }
    }

    /// Which way λ must go from a code that is optimal at its own. It aims a rounding error inside a
    /// bound, so that the code meets it.
    pub fn heading<T: Real>(
        self,
        operator: &Operator<T>,
        problem: &Problem<T>,
        iterate: &mut Iterate<T>,
    ) -> Heading<T> {
        let (distance, rounding, remainder, stop) = match self {
            Self::Penalty(lambda) => {
                let is_asked = lambda > 0.0 || problem.max_atoms.is_none();
                let stop = if is_asked { Stop::Penalty } else { Stop::LeastSquares };
                return falling(problem, iterate, None, stop);
            }
            Self::Residual(bound) => {
                let rounding =
                    T::of(tol::RESIDUAL_ROUNDING) * (T::epsilon() + iterate.noise(operator));
                let aim = (iterate.scaled(bound) - rounding).max(T::ZERO);
                let distance = iterate.update_residual(operator) - aim;
                let squares = distance * (iterate.residual_norm + aim);
                (distance, rounding, Remainder::Residual(squares), Stop::Residual)
            }
            Self::L1Norm(bound) => {
                let rounding = T::of(tol::L1_ROUNDING) * T::epsilon() * iterate.scaled(bound);
                let aim = iterate.scaled(bound) - T::of(tol::BOUND_MARGIN) * rounding;
                let distance = aim - problem.weighted_norm(iterate);
                (distance, rounding, Remainder::L1Norm(distance), Stop::L1Norm)
            }
        };
        if distance < T::of(-tol::BOUND_MARGIN) * rounding
            && problem.weighted_norm(iterate) > T::ZERO
        {
            Heading::Up(remainder)
        } else if distance <= rounding {
            Heading::Arrived(stop)
        } else {
            let is_met = stop == Stop::Residual && problem.is_exact_fit_above_zero(iterate);
            falling(
                problem,
                iterate,
                Some(remainder),
                if is_met { stop } else { Stop::LeastSquares },
            )
        }
    }
}

/// Down, unless the support is full or λ is at its target, where the reason to stop is `at_target`.
fn falling<T: Real>(
    problem: &Problem<T>,
    iterate: &Iterate<T>,
    remainder: Option<Remainder<T>>,
    at_target: Stop,
) -> Heading<T> {
    if iterate.is_full {
        Heading::Arrived(Stop::Atoms)
    } else if iterate.lambda > problem.target || problem.is_provisional {
        Heading::Down(remainder)
    } else {
        Heading::Arrived(at_target)
    }
}
