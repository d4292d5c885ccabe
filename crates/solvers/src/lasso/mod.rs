//! The lasso and the group lasso, exactly.
//!
//! Each round of `solve` has the `certificate` judge the iterate against the `problem`, over all atoms.
//! Unless it is done, one route moves it, on a few likely atoms:
//!
//! - `homotopy` takes a step for each atom that joins or leaves, however ill-conditioned they are.
//! - `descent` finds a large support in a few sweeps, if they are not.
//! - `newton` finishes for descent, with blocks or under a ridge that makes the support outnumber the rows.
//! - `gradient` needs only products with all atoms, and stands in for descent on matrix-free ones.
//!
//! Routes share nothing but the iterate. `route` chooses among them by their `cost`. The homotopy
//! meets a bound on its way; for the others, `search` finds the λ that does.
//!
//! A batch on very few atoms first goes through `lanes`, with a signal in each SIMD lane.

mod blocks;
mod certificate;
mod cost;
mod descent;
mod duality;
mod goal;
mod gradient;
mod grid;
mod group;
mod homotopy;
mod joint;
mod lanes;
mod newton;
mod optimality;
mod path;
mod problem;
mod progress;
mod route;
mod search;
mod solve;
mod working_set;

use std::sync::Arc;

use blocks::Blocks;
use goal::Goal;
pub use group::GroupLasso;
pub use joint::JointLasso;
pub(crate) use lanes::FewAtoms;
pub use path::{Knot, Path};
pub(crate) use solve::State;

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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Homotopy {
    goal: Goal,
    max_atoms: Option<usize>,
    non_negative: bool,
    ridge: f64,
    tolerance: f64,
    weights: Option<Arc<[f64]>>,
    /// For the group lasso, which has no ridge, sign constraint or limit on its atoms.
    blocks: Option<Arc<Blocks>>,
}

impl Homotopy {
    /// Has no λ of its own: for a grid, which brings them, or for a path to its end.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops at λ = `lambda`. At 0 the code is the least-squares fit of least ℓ1 norm.
    pub fn penalty(lambda: f64) -> Self {
        Self { goal: Goal::Penalty(lambda), ..Self::new() }
    }

    /// Stops once ‖y − Ax‖₂ ≤ `bound`, which gives the least ℓ1 norm within that bound.
    pub fn residual(bound: f64) -> Self {
        Self { goal: Goal::Residual(bound), ..Self::new() }
    }

    /// Stops once Σ wⱼ|xⱼ| = `bound`, which gives the best fit within that bound.
    pub fn l1_norm(bound: f64) -> Self {
        Self { goal: Goal::L1Norm(bound), ..Self::new() }
    }

    /// Stops where the path is about to have more than `k` atoms.
    pub fn atoms(k: usize) -> Self {
        Self::new().max_atoms(k)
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

    /// Lets a solve stop once its duality gap is at most `tolerance`·‖y‖², as scikit-learn's `tol` does.
    /// Under a bound the gap is that share of the objective instead, and the bound is still met. It is
    /// faster on large supports, and gives up [`Real::ACCURACY`](crate::Real::ACCURACY). It has no
    /// effect with a weight of 0 or a limit on the atoms.
    ///
    /// On matrix-free or complex atoms, a residual bound of 0 then leaves under `tolerance`·‖y‖.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets each atom's weight wⱼ in the ℓ1 norm; the default is 1. A weight of 0 leaves an atom
    /// unpenalised.
    pub fn weights(self, weights: impl Into<Arc<[f64]>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }
}
