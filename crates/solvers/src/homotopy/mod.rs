//! The lasso, by following its solution as the penalty falls.
//!
//! The solution is piecewise linear in λ, and changes course when an atom joins or leaves (`walk`).
//! Most atoms never join, so the walk watches only a working set of likely ones. After a stretch,
//! one pass over all atoms checks the optimality conditions; any atom that was missed, and any
//! rounding error, is repaired by the same walk (`rounds`). A code is returned only once it passes.

mod factor;
mod goal;
mod optimality;
mod rounds;
mod walk;

use std::sync::Arc;

use crate::{Dictionary, Real, Result, Solver, Stop, Workspace};
use goal::Goal;
pub(crate) use rounds::State;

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

/// A lasso path: the solution is linear in λ between one knot and the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Path<T> {
    /// By falling penalty, from where the first atom joins to where the solver stopped.
    pub knots: Vec<Knot<T>>,
    /// Why the path ends where it does.
    pub stop: Stop,
}

/// The solution at a penalty where an atom joins or leaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Knot<T> {
    /// λ.
    pub penalty: T,
    /// The atoms with a non-zero coefficient, unsorted.
    pub support: Vec<usize>,
    /// Their coefficients.
    pub values: Vec<T>,
}

impl Homotopy {
    fn new(goal: Goal) -> Self {
        Self {
            goal,
            max_atoms: None,
            non_negative: false,
            ridge: 0.0,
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

    /// Stops where the path is first about to have more than `k` atoms.
    pub fn atoms(k: usize) -> Self {
        Self::penalty(0.0).max_atoms(k)
    }

    /// Stops at the latest where the path is about to have more than `k` atoms.
    pub fn max_atoms(self, k: usize) -> Self {
        Self {
            max_atoms: Some(k),
            ..self
        }
    }

    /// Allows no negative coefficient.
    pub fn non_negative(self) -> Self {
        Self {
            non_negative: true,
            ..self
        }
    }

    /// Adds ½·`ridge`·‖x‖² to the objective: the elastic net. It stays fixed as λ falls.
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// Sets each atom's weight wⱼ in the ℓ1 norm; the default is 1. A weight of 0 leaves an atom
    /// unpenalised.
    pub fn weights(self, weights: impl Into<Arc<[f64]>>) -> Self {
        Self {
            weights: Some(weights.into()),
            ..self
        }
    }

    /// The whole path, down to where [`solve`](Solver::solve) would stop.
    pub fn path<T: Real>(&self, dictionary: &Dictionary<T>, signal: &[T]) -> Result<Path<T>> {
        let mut workspace = Workspace::new();
        workspace.homotopy.walk.knots = Some(Vec::new());
        let stop = self.solve_in(dictionary, signal, &mut workspace)?.stop;
        if workspace.wide.is_some()
            && let Some(wide) = dictionary.widened()
        {
            // The knots in `f32` went astray before the solve was rescued.
            let signal: Vec<f64> = signal.iter().map(|&entry| entry.into()).collect();
            let knots = self
                .path(wide, &signal)?
                .knots
                .into_iter()
                .map(|knot| Knot {
                    penalty: T::of(knot.penalty),
                    support: knot.support,
                    values: knot.values.into_iter().map(T::of).collect(),
                });
            return Ok(Path {
                knots: knots.collect(),
                stop,
            });
        }
        Ok(Path {
            knots: workspace.homotopy.walk.knots.unwrap_or_default(),
            stop,
        })
    }
}
