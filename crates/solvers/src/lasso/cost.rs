//! What each route costs, in `f32` entries read from cache.
//!
//! The figures were measured on one machine, with the problems of `cargo xtask bench --peers solvers`.
//! Near a break-even point the choice hardly matters.

use crate::Real;
use crate::atoms::Operator;

/// The most entries in a route's own matrix: 2 GiB of `f64`.
pub(super) const LARGEST_MATRIX: usize = 1 << 28;
/// How many multiply-adds a matrix product does while a sweep reads one entry.
pub(super) const PRODUCT_SPEED: f64 = 6.0;
/// What reading an entry of a sparse atom costs.
pub(super) const SPARSE_ENTRY: usize = 10;
/// What updating a coordinate costs beside its entries.
pub(super) const UPDATE: usize = 300;
/// What picking one entry out of a Gram column costs.
const GATHER: f64 = 8.0;
/// The atoms that the homotopy watches, for each one of its support.
pub(super) const WATCHED: f64 = 1.5;
/// The usual number of Newton steps.
const NEWTON_STEPS: f64 = 10.0;

/// Reading one atom.
pub(super) fn atom<T: Real>(operator: &Operator<T>) -> usize {
    let entries = operator.atoms().stored() / operator.len();
    if operator.is_sparse() { SPARSE_ENTRY * entries } else { entries }
}

/// A step of the homotopy on a support of `size`: its panel, its factor twice, and a new column.
pub(super) fn step<T: Real>(operator: &Operator<T>, size: f64) -> f64 {
    width::<T>() * size * ((WATCHED + 2.0) * size + WATCHED * overlap(operator))
}

/// Taking up a support of `size`, and then so many `steps`.
pub(super) fn homotopy<T: Real>(operator: &Operator<T>, size: f64, steps: f64) -> f64 {
    width::<T>() * (WATCHED * gram(operator, size) + factor(size)) + steps * step(operator, size)
}

/// Each step makes and factors a Hessian of the rows' size, and passes twice over the atoms.
pub(super) fn dual_newton<T: Real>(operator: &Operator<T>, size: f64) -> f64 {
    let (rows, stored) = (operator.rows() as f64, operator.atoms().stored() as f64);
    let hessian = rows * rows * (size / 2.0 + rows / 3.0) / PRODUCT_SPEED;
    NEWTON_STEPS * width::<T>() * (hessian + 2.0 * stored)
}

/// Each step makes and factors a Hessian of the support's size, in `f64`.
pub(super) fn primal_newton<T: Real>(operator: &Operator<T>, size: f64) -> f64 {
    let step = factor(size) + GATHER * size * size;
    width::<T>() * gram(operator, size) + NEWTON_STEPS * width::<f64>() * step
}

fn gram<T: Real>(operator: &Operator<T>, size: f64) -> f64 {
    let is_product = operator.whole_gram().is_none() && !operator.is_sparse();
    size * size * overlap(operator) / if is_product { PRODUCT_SPEED } else { 1.0 }
}

fn factor(size: f64) -> f64 {
    size.powi(3) / 2.0 / PRODUCT_SPEED
}

fn overlap<T: Real>(operator: &Operator<T>) -> f64 {
    if operator.whole_gram().is_some() { GATHER } else { atom(operator) as f64 }
}

fn width<T>() -> f64 {
    (size_of::<T>() / size_of::<f32>()) as f64
}
