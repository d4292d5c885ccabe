//! The lasso, exactly, by whichever of three routes is fastest.
//!
//! - `walk`: the homotopy of Osborne, Presnell and Turlach (2000), which is LARS with the lasso
//!   modification (Efron, Hastie, Johnstone and Tibshirani 2004). It takes a step for each atom that
//!   joins or leaves the active set, however ill-conditioned the atoms are.
//! - `descent`: coordinate descent, which finds a large support in a few sweeps if they are not.
//! - `newton`: a semismooth Newton method, for a ridge that makes the support outnumber the rows.
//!
//! The first two see only a working set of likely atoms. Between rounds, one pass checks the
//! optimality conditions on all atoms (`check`), and a code is returned only once it passes. The
//! homotopy can repair any code, so it finishes what the others leave (`rounds`, `route`).

mod check;
mod descent;
mod duality;
mod goal;
mod grid;
mod newton;
mod optimality;
mod path;
mod phase;
mod rounds;
mod route;
mod state;
mod walk;
mod working_set;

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
    tolerance: f64,
    weights: Option<Arc<[f64]>>,
}

impl Homotopy {
    fn new(goal: Goal) -> Self {
        Self {
            goal,
            max_atoms: None,
            non_negative: false,
            ridge: 0.0,
            tolerance: 0.0,
            weights: None,
        }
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

    /// Stops where the path is about to have more than `k` atoms.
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

    /// Lets a solve at a given penalty stop once its duality gap is at most `tolerance`·‖y‖², as
    /// scikit-learn's `tol` does. That is faster on large supports, and gives up [`Real::ACCURACY`].
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets each atom's weight wⱼ in the ℓ1 norm; the default is 1. A weight of 0 leaves an atom
    /// unpenalised.
    pub fn weights(self, weights: impl Into<Arc<[f64]>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }
}
