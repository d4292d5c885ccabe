//! The choice among the lasso's routes. It changes the time that a solve takes, never its answer.
//!
//! Costs are in `f32` entries read from cache. They were measured on one machine, with the problems
//! of `cargo xtask bench --peers solvers`; near a break-even point the choice hardly matters.

use super::descent::{PRODUCT_SPEED, SPARSE_COST};
use super::phase::Progress;
use super::state::State;
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Pursuit;

/// The most entries in the homotopy's panel or Newton's Hessian: 2 GiB of `f64`.
pub(super) const LARGEST_MATRIX: usize = 1 << 28;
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
/// The usual number of Newton steps.
const NEWTON_STEPS: f64 = 10.0;
/// What picking one entry out of a Gram column costs.
const GATHER_COST: f64 = 8.0;

/// What moves the code in the next round.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Route {
    #[default]
    Homotopy,
    Descent,
    Newton,
}

impl<T: Real> State<T> {
    /// Changes route if another has become faster.
    pub(super) fn choose_route(&mut self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) {
        let (size, is_slow) = (pursuit.support.len(), self.descent.is_slow);
        // Once the support has doubled, the homotopy costs several times what it did.
        let is_worth_a_try = !is_slow || size >= LARGE_SUPPORT.max(2 * self.slow_support);
        let route = match self.route {
            route if !self.may_leave_path => route,
            Route::Homotopy if is_worth_a_try && self.descent_pays(operator, pursuit) => {
                (self.descent.is_slow, self.descent.spent) = (false, 0.0);
                Route::Descent
            }
            Route::Homotopy if size > LARGE_SUPPORT.max(operator.rows()) => {
                self.exact_route(operator, size)
            }
            Route::Descent if is_slow || self.progress.phase.is_stuck() => {
                (self.descent.is_slow, self.slow_support) = (true, size);
                self.exact_route(operator, size)
            }
            route => route,
        };
        if route != self.route {
            (self.route, self.progress, self.is_from_zero) = (route, Progress::default(), false);
            // A large support would fill the cache with columns that each cost a pass.
            pursuit.has_columns = operator.whole_gram().is_some();
        }
    }

    fn exact_route(&self, operator: &Operator<T>, support: usize) -> Route {
        let has_room = operator.rows().saturating_pow(2) <= LARGEST_MATRIX;
        let suits_newton = self.walk.ridge > 0.0 && support > operator.rows();
        if suits_newton && has_room { Route::Newton } else { Route::Homotopy }
    }

    fn descent_pays(&self, operator: &Operator<T>, pursuit: &Pursuit<T>) -> bool {
        let has_cache = pursuit.has_columns && operator.atoms().stored() <= CHEAP_COLUMN;
        let (has_gram, support) = (operator.whole_gram().is_some(), pursuit.support.len());
        if has_cache && support < CACHED_SUPPORT {
            return false;
        }
        if support < LARGE_SUPPORT && (has_gram || operator.rows() < MANY_ROWS) {
            return false;
        }
        if self.is_stale && support >= LARGE_SUPPORT {
            // The homotopy would first have to factor the support.
            return true;
        }
        let above = |bar: T| self.entry_levels.iter().filter(|&&level| level > bar).count();
        // Where most atoms are nearly as near the residual as the best, they are much alike, and
        // descent is slow to share the weight among them.
        let are_alike = || 2 * above(T::of(0.5) * self.walk.level) > operator.len();
        // A grid gathers descent's working set once for all its penalties.
        let gathering = if has_gram && !self.is_on_grid { support / 2 } else { 0 };
        above(self.floor) >= STEPS_A_DESCENT.max(gathering)
            && (support >= LARGE_SUPPORT / 2 || !are_alike())
    }

    /// About what an exact route would cost from a support of `size`, of which the last few sweeps
    /// have made `changes`.
    pub(super) fn price_of_exact_route(
        &self,
        operator: &Operator<T>,
        size: usize,
        changes: usize,
    ) -> f64 {
        let (rows, stored) = (operator.rows() as f64, operator.atoms().stored() as f64);
        let (route, size) = (self.exact_route(operator, size), size as f64);
        if route == Route::Newton {
            let hessian = rows * rows * (size / 2.0 + rows / 3.0) / PRODUCT_SPEED;
            return NEWTON_STEPS * width::<T>() * (hessian + 2.0 * stored);
        }
        let overlap = overlap_cost(operator);
        let is_product = operator.whole_gram().is_none() && !operator.is_sparse();
        let panel = 1.5 * size * size * if is_product { overlap / PRODUCT_SPEED } else { overlap };
        let factor = size.powi(3) / 2.0 / PRODUCT_SPEED;
        let to_come = if self.walk.level > self.floor { size / 2.0 } else { 0.0 };
        let steps = 4.0 * (changes + 1) as f64 + to_come;
        width::<T>() * (panel + factor) + steps * step_cost(operator, size)
    }
}

/// What the homotopy pays for one atom to join a support of `size`.
pub(super) fn step_cost<T: Real>(operator: &Operator<T>, size: f64) -> f64 {
    let watched = 1.5 * size;
    width::<T>() * (size * (watched + 2.0 * size) + watched * overlap_cost(operator))
}

fn overlap_cost<T: Real>(operator: &Operator<T>) -> f64 {
    match operator.whole_gram() {
        Some(_) => GATHER_COST,
        None => atom_cost(operator) as f64,
    }
}

/// What reading one atom costs.
pub(super) fn atom_cost<T: Real>(operator: &Operator<T>) -> usize {
    let entries = operator.atoms().stored() / operator.len();
    if operator.is_sparse() { SPARSE_COST * entries } else { entries }
}

fn width<T>() -> f64 {
    (size_of::<T>() / size_of::<f32>()) as f64
}
