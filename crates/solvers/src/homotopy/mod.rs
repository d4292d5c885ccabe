//! The lasso, by following its solution as the penalty falls.
//!
//! The solution is piecewise linear in λ, and changes course when an atom joins or leaves (`walk`).
//! Most atoms never join, so the walk watches only a working set of likely ones. After a stretch,
//! one pass over all atoms checks the optimality conditions; any atom that was missed, and any
//! rounding error, is repaired by the same walk (`rounds`). A code is returned only once it passes.

mod factor;
mod goal;
mod optimality;
mod path;
mod rounds;
mod state;
mod walk;

use std::sync::Arc;

use goal::Goal;
pub use path::{Knot, Path};
pub(crate) use state::State;

/// The exact minimiser of ½‖y − Ax‖² + λ·Σ wⱼ|xⱼ| + ½·ridge·‖x‖².
///
/// The constructor says which λ: one that is given, or the one where a bound is reached.
///
/// ```
/// use sparsid_solvers::Homotopy;
///
/// let lasso = Homotopy::penalty(0.01);
/// let close_fit = Homotopy::residual(0.05).non_negative();
/// let elastic_net = Homotopy::penalty(0.01).ridge(0.1).weights([1.0, 0.5, 0.0]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Homotopy {
    goal: Goal,
    max_atoms: Option<usize>,
    non_negative: bool,
    ridge: f64,
    weights: Option<Arc<[f64]>>,
}

impl Homotopy {
    fn new(goal: Goal) -> Self {
        Self { goal, max_atoms: None, non_negative: false, ridge: 0.0, weights: None }
    }

    /// Stops at λ = `lambda`. At 0 the code is the least-squares fit of least ℓ1 norm.
    pub fn penalty(lambda: f64) -> Self {
        Self::new(Goal::Penalty(lambda))
    }

    /// Stops once ‖y − Ax‖₂ ≤ `bound`, which gives the least ℓ1 norm within that bound.
    pub fn residual(bound: f64) -> Self {
        Self::new(Goal::Residual(bound))
    }

    /// Stops once Σ wⱼ|xⱼ| = `bound`, which gives the best fit within that bound.
    pub fn l1_norm(bound: f64) -> Self {
        Self::new(Goal::L1Norm(bound))
    }

    /// Stops where the path is first about to have more than `k` atoms.
    pub fn atoms(k: usize) -> Self {
        Self::penalty(0.0).max_atoms(k)
    }

    /// Stops at the latest where the path is about to have more than `k` atoms.
    pub fn max_atoms(self, k: usize) -> Self {
        Self { max_atoms: Some(k), ..self }
    }

    /// Allows no negative coefficient.
    pub fn non_negative(self) -> Self {
        Self { non_negative: true, ..self }
    }

    /// Adds ½·`ridge`·‖x‖² to the objective: the elastic net. It stays fixed as λ falls.
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// Sets each atom's weight wⱼ in the ℓ1 norm; the default is 1. A weight of 0 leaves an atom
    /// unpenalised.
    pub fn weights(self, weights: impl Into<Arc<[f64]>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }
}
