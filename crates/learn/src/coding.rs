//! What makes the codes sparse, and so what learning minimises.

use faer::MatRef;
use sparsid_solvers::{Code, Dictionary, Homotopy, Omp, Options, Real, Solver, Workspace};

use crate::survey::Survey;
use crate::{Error, Result};

/// How signals are coded while the atoms are learned. The objective is a code's mean cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coding {
    /// The lasso at this λ. A code costs ½‖y − Ax‖² + λ‖x‖₁.
    Lasso(f64),
    /// The same, with no negative coefficient.
    NonNegativeLasso(f64),
    /// OMP with this many atoms. A code costs ½‖y − Ax‖².
    Omp(usize),
}

impl Coding {
    /// The lasso at the λ of Mairal et al.: 1.2/√rows for signals of unit norm, which gives a
    /// picture's patches about ten atoms each. It scales with the signals' root mean square norm,
    /// which leaves out blank ones where they are the majority.
    pub fn lasso_for<T: Real>(signals: MatRef<T>) -> Result<Self> {
        let norm = Survey::new("signals", signals)?.usual_norm;
        Ok(Self::Lasso(1.2 * (norm / (signals.nrows() as f64).sqrt())))
    }

    pub(crate) fn check(self) -> Result<()> {
        let (argument, expected, found) = match self {
            Self::Omp(0) => ("k", "at least 1", 0.0),
            _ if self.penalty().is_finite() && self.penalty() >= 0.0 => return Ok(()),
            _ => ("penalty", "finite and at least 0", self.penalty()),
        };
        Err(Error::Setting { argument, expected, found })
    }

    pub(crate) fn solve<T: Real>(
        self,
        atoms: MatRef<T>,
        signals: MatRef<T>,
        options: &Options,
    ) -> Result<Vec<Code<T>>> {
        let solver: &dyn Solver<T> = match self {
            Self::Lasso(lambda) => &Homotopy::penalty(lambda),
            Self::NonNegativeLasso(lambda) => &Homotopy::penalty(lambda).non_negative(),
            Self::Omp(k) => &Omp::new(k),
        };
        let (dictionary, mut codes) =
            (Dictionary::new(atoms)?, vec![Code::default(); signals.ncols()]);
        solver.solve_into(&dictionary, signals, &mut codes, options, &mut Workspace::new())?;
        Ok(codes)
    }

    /// The cheapest coefficient of a unit atom that has this correlation with the rest of a signal.
    pub(crate) fn shrink<T: Real>(self, correlation: T) -> T {
        let excess = |value: T| (value - T::of(self.penalty())).max(T::ZERO);
        match self {
            Self::NonNegativeLasso(_) => excess(correlation),
            _ => excess(correlation) - excess(-correlation),
        }
    }

    /// λ, which is 0 for OMP.
    pub fn penalty(self) -> f64 {
        match self {
            Self::Lasso(lambda) | Self::NonNegativeLasso(lambda) => lambda,
            Self::Omp(_) => 0.0,
        }
    }
}
