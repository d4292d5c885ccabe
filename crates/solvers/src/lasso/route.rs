//! The choice among the routes. It changes the time that a solve takes, never its answer.
//!
//! A solve begins on the homotopy, and tries descent once the support is large enough. Descent goes
//! on until it has cost as much as an exact route would, and so never loses more than a small factor.

use super::certificate::Certificate;
use super::cost::{self, LARGEST_MATRIX};
use super::problem::Problem;
use super::search::Search;
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Iterate;

/// Under this support, a step of the homotopy from Gram columns is too cheap to improve on.
const LARGE_SUPPORT: usize = 128;
/// So it is under this support from a cache, whose columns may still have to be computed,
const CACHED_SUPPORT: usize = 32;
/// if computing one reads no more entries than this.
const CHEAP_COLUMN: usize = 1 << 22;
/// With fewer rows than this, the support soon nears their number, where descent is slow.
const MANY_ROWS: usize = 200;
/// Descent takes about as long as this many steps of the homotopy on the same support.
const STEPS_A_DESCENT: usize = 10;
/// An atom that has joined or left in the last few sweeps will cost the homotopy this many steps.
const STEPS_A_CHANGE: f64 = 4.0;
/// On matrix-free atoms an exact route takes about this many pairs of products for each atom of the
/// support, and for as many more,
const PRODUCTS_AN_ATOM: usize = 8;
/// up to a support whose factor is too slow and large: 128 MiB.
const LARGEST_FACTORED: usize = 4096;

/// What moves the code in the next round.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Route {
    #[default]
    Homotopy,
    Descent,
    Gradient,
    DualNewton,
    PrimalNewton,
}

/// What a route says of its round.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Moved,
    /// It made progress that the violation may not show.
    Gained,
    /// It can do no more, or not at a fair price.
    Stuck,
}

impl Route {
    /// The route that lands on the optimum from a support of `size`.
    pub fn exact<T: Real>(operator: &Operator<T>, problem: &Problem<T>, size: usize) -> Self {
        let has_room =
            operator.rows().saturating_pow(2) <= LARGEST_MATRIX && !operator.is_matrix_free();
        if problem.blocks.is_some() {
            Self::PrimalNewton
        } else if problem.ridge > 0.0 && size > operator.rows() && has_room {
            Self::DualNewton
        } else {
            Self::Homotopy
        }
    }

    /// The route to take from a code of the homotopy's. `slow_support` is where descent last proved
    /// slow, and without `has_factor` the homotopy would first have to factor the support.
    pub fn from_path<T: Real>(
        operator: &Operator<T>,
        problem: &Problem<T>,
        certificate: &Certificate<T>,
        iterate: &mut Iterate<T>,
        slow_support: Option<usize>,
        has_factor: bool,
    ) -> Self {
        let size = iterate.support.len();
        // Once the support has doubled, the homotopy costs several times what it did.
        let is_worth_a_try = slow_support.is_none_or(|slow| size >= LARGE_SUPPORT.max(2 * slow));
        let mut pays = || {
            size >= LARGE_SUPPORT && !has_factor
                || !steps_are_cheap(operator, iterate)
                    && many_will_join(operator, problem, certificate, iterate)
        };
        if is_worth_a_try && pays() {
            Self::Descent
        } else if size > LARGE_SUPPORT {
            Self::exact(operator, problem, size)
        } else {
            Self::Homotopy
        }
    }
}

/// About what the exact route would cost from a support of `size`, of which the last few sweeps have
/// made `changes`.
pub(super) fn price_of_exact<T: Real>(
    operator: &Operator<T>,
    problem: &Problem<T>,
    lambda: T,
    size: usize,
    changes: usize,
) -> f64 {
    let (route, size) = (Route::exact(operator, problem, size), size as f64);
    let to_join = if lambda > problem.target { size / 2.0 } else { 0.0 };
    match route {
        Route::DualNewton => cost::dual_newton(operator, size),
        Route::PrimalNewton => cost::primal_newton(operator, size),
        _ => cost::homotopy(operator, size, STEPS_A_CHANGE * (changes + 1) as f64 + to_join),
    }
}

/// The gradient steps that cost as much as an exact route from a support of `size`.
pub(super) fn gradient_steps_worth_taking(size: usize) -> usize {
    if can_factor(size) { PRODUCTS_AN_ATOM * (size + PRODUCTS_AN_ATOM) } else { usize::MAX }
}

/// Whether an exact route may take up a matrix-free support of `size`.
pub(super) fn can_factor(size: usize) -> bool {
    size <= LARGEST_FACTORED
}

fn steps_are_cheap<T: Real>(operator: &Operator<T>, iterate: &Iterate<T>) -> bool {
    let has_cache = iterate.has_columns && operator.atoms().stored() <= CHEAP_COLUMN;
    let is_short = operator.whole_gram().is_some() || operator.rows() < MANY_ROWS;
    let size = iterate.support.len();
    has_cache && size < CACHED_SUPPORT || is_short && size < LARGE_SUPPORT
}

fn many_will_join<T: Real>(
    operator: &Operator<T>,
    problem: &Problem<T>,
    certificate: &Certificate<T>,
    iterate: &mut Iterate<T>,
) -> bool {
    let target = Search::first_target(operator, problem, iterate);
    let above = |bar: T| certificate.entry_lambdas.iter().filter(|&&entry| entry > bar).count();
    // Where most atoms are half as near the residual as the best, they are much alike, and descent
    // is slow to share the weight among them.
    let are_alike = || 2 * above(T::of(0.5) * iterate.lambda) > operator.len();
    // Descent gathers its working set from a whole Gram matrix; a grid does so once for all its λ.
    let (size, gathers) = (iterate.support.len(), operator.whole_gram().is_some());
    let gathering = if gathers && !problem.is_on_grid { size / 2 } else { 0 };
    above(target) >= STEPS_A_DESCENT.max(gathering) && (size >= LARGE_SUPPORT / 2 || !are_alike())
}
