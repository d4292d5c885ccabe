//! Root-finding on λ, for the routes that solve at one λ at a time: van den Berg and Friedlander,
//! "Probing the Pareto Frontier for Basis Pursuit Solutions", SIAM J. Sci. Comput. 31, 2008.
//!
//! The residual's norm rises with λ and the ℓ1 norm falls, both smoothly enough for the secant method
//! on their logarithms. λ moves as soon as its own error outweighs the code's, so the two converge
//! together, and the code is at last scaled onto the bound.
//!
//! These routes cannot tell codes apart at λ = 0. So they stop at a floor, and the homotopy does the
//! rest. Where there is none, the floor stands in for zero.

use super::certificate::Certificate;
use super::goal::{Goal, Heading, Remainder};
use super::problem::Problem;
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Iterate;
use crate::tolerances as tol;

/// The largest factor by which λ moves at once.
const LARGEST_MOVE: f64 = 10.0;
/// λ moves once its error is this many times the code's, which a secant needs to be of use.
const SETTLED: f64 = 3.0;
/// It turns back by at most this share of its last move, and may then go twice as far with each. So
/// a secant that errors lead astray cannot circle.
const TURN: f64 = 0.7;
/// A search takes about ten moves.
const MOST_MOVES: usize = 200;

/// What the search did in a round.
#[derive(PartialEq)]
pub(super) enum Step {
    Waited,
    Moved,
    /// It leaves the rest to the homotopy.
    Ended,
}

#[derive(Debug, Default)]
pub(super) struct Search {
    /// The logarithm of the last λ that was left, and the miss there.
    last: Option<(f64, f64)>,
    /// How fast the miss grows with that logarithm.
    slope: f64,
    /// The most that it may move.
    reach: f64,
    moves: usize,
}

impl Search {
    /// The λ for a route to make for from a code of the homotopy's.
    pub fn first_target<T: Real>(
        operator: &Operator<T>,
        problem: &Problem<T>,
        iterate: &mut Iterate<T>,
    ) -> T {
        let is_direct = problem.ridge > 0.0
            || problem.least_lambda > T::ZERO && !problem.has_cheap_path(operator);
        match miss(operator, problem, iterate) {
            Some(miss) => moved(iterate.lambda, -miss).max(floor(operator, problem, iterate)),
            None if is_direct => problem.least_lambda,
            None => floor(operator, problem, iterate),
        }
    }

    pub fn begin<T: Real>(
        &mut self,
        operator: &Operator<T>,
        problem: &mut Problem<T>,
        iterate: &mut Iterate<T>,
    ) {
        *self = Self { slope: 1.0, reach: LARGEST_MOVE.ln(), ..Self::default() };
        set_target(Self::first_target(operator, problem, iterate), operator, problem, iterate);
    }

    /// Moves the target, if the code is near enough to the solution there to say where.
    pub fn step<T: Real>(
        &mut self,
        operator: &Operator<T>,
        problem: &mut Problem<T>,
        certificate: &Certificate<T>,
        iterate: &mut Iterate<T>,
    ) -> Step {
        let is_under_way = problem.is_provisional || problem.goal.is_bound();
        if !is_under_way || iterate.lambda > problem.target || self.moves >= MOST_MOVES {
            return Step::Waited;
        }
        let (lambda, floor) = (iterate.lambda, floor(operator, problem, iterate));
        let miss = miss(operator, problem, iterate).unwrap_or(f64::INFINITY);
        let here = (lambda.into().ln(), miss);
        let secant = self.last.map(|last| (here.1 - last.1) / (here.0 - last.0));
        let slope = secant.map_or(self.slope, |secant| match secant {
            // Where the miss hardly moves, errors can make it seem to fall.
            ..=0.0 => self.slope / LARGEST_MOVE,
            f64::MIN_POSITIVE..f64::INFINITY => secant,
            _ => self.slope,
        });
        let reach = match self.last {
            Some(last) if last.1 * miss < 0.0 => TURN * (here.0 - last.0).abs(),
            _ => (2.0 * self.reach).min(LARGEST_MOVE.ln()),
        };
        let change = (-miss / slope).clamp(-reach, reach);
        if change.abs().min(1.0) <= SETTLED * code_error(problem, certificate, iterate) {
            return Step::Waited;
        }
        if miss > 0.0 && lambda <= T::of(1.0 + tol::CLOSE) * floor {
            return leave_floor(operator, problem, iterate);
        }
        *self = Self { last: Some(here), slope, reach, moves: self.moves + 1 };
        set_target(moved(lambda, change).max(floor), operator, problem, iterate);
        Step::Moved
    }
}

/// The factor that puts the code on its bound, if it is off it.
pub(super) fn landing<T: Real>(
    operator: &Operator<T>,
    problem: &Problem<T>,
    iterate: &mut Iterate<T>,
) -> Option<T> {
    let (Heading::Up(remainder) | Heading::Down(Some(remainder))) =
        problem.goal.heading(operator, problem, iterate)
    else {
        return None;
    };
    let change = match remainder {
        Remainder::L1Norm(room) => room / problem.weighted_norm(iterate),
        Remainder::Residual(excess) => {
            // With the fit f = y − r, the root of ‖r − change·f‖² that does not cancel.
            let along = operator.simd().long_dot(&iterate.signal, &iterate.residual);
            let cross = along - iterate.residual_norm.powi(2);
            let square = T::ONE - along - cross;
            excess / (cross + (cross * cross - square * excess).sqrt())
        }
    };
    (change.abs() < T::of(tol::CLOSE)).then_some(T::ONE + change)
}

/// The logarithm of the factor by which the code misses its bound: positive while λ is too large.
fn miss<T: Real>(
    operator: &Operator<T>,
    problem: &Problem<T>,
    iterate: &mut Iterate<T>,
) -> Option<f64> {
    let ratio = match problem.goal {
        Goal::Penalty(_) => return None,
        Goal::Residual(bound) => {
            iterate.update_residual(operator).into() / iterate.scaled(bound).into()
        }
        Goal::L1Norm(bound) => {
            // The norm starts from 0, where it has no logarithm. Its first atom gains what this loses.
            let weight = problem.smallest_weight.min(problem.largest_weight);
            let offset = iterate.lambda.into() * weight.into().powi(2);
            let norm = problem.weighted_norm(iterate).into();
            (iterate.scaled(bound).into() + offset) / (norm + offset)
        }
    };
    Some(ratio.ln())
}

/// The violation as a share of the support's bounds: about the error in λ that would cause it.
fn code_error<T: Real>(
    problem: &Problem<T>,
    certificate: &Certificate<T>,
    iterate: &Iterate<T>,
) -> f64 {
    let mean_weight = problem.weighted_norm(iterate) / iterate.l1_norm();
    let weight = if mean_weight > T::ZERO { mean_weight } else { problem.largest_weight };
    (certificate.violation() / (iterate.lambda * weight)).into()
}

fn moved<T: Real>(lambda: T, logarithm: f64) -> T {
    lambda * T::of(logarithm.exp().clamp(LARGEST_MOVE.recip(), LARGEST_MOVE))
}

/// A λ that is within the accuracy of zero, and yet clear of rounding.
fn floor<T: Real>(operator: &Operator<T>, problem: &Problem<T>, iterate: &Iterate<T>) -> T {
    let noise = T::of(tol::LEAST_PENALTY) * iterate.noise(operator);
    let floor = (T::of(tol::FLOOR) * problem.allowed_violation).max(noise) / problem.largest_weight;
    floor.max(problem.least_lambda)
}

fn set_target<T: Real>(
    target: T,
    operator: &Operator<T>,
    problem: &mut Problem<T>,
    iterate: &mut Iterate<T>,
) {
    let has_room = problem.has_cheap_path(operator) || target > floor(operator, problem, iterate);
    problem.is_provisional = target > problem.least_lambda && has_room;
    problem.target = target;
    iterate.lambda = iterate.lambda.max(target);
}

fn leave_floor<T: Real>(
    operator: &Operator<T>,
    problem: &mut Problem<T>,
    iterate: &Iterate<T>,
) -> Step {
    if !(problem.is_provisional && problem.has_cheap_path(operator)) {
        problem.is_provisional = false;
        return Step::Waited;
    }
    // With every atom in the support, no wrong one can join on the way down.
    let atoms = operator.norms().iter().filter(|&&norm| norm > T::ZERO).count();
    if problem.goal.is_bound() || iterate.support.len() < atoms {
        return Step::Ended;
    }
    problem.end_search();
    Step::Moved
}
