//! Regression of several targets on the same few features.

use faer::{MatRef, Par};
use sparsid_solvers::{Homotopy, JointLasso, Options};

use crate::problem::Problem;
use crate::table::Table;
use crate::{Cancel, ElasticNet, Fit, Real, Result, Samples};

/// The exact minimiser of ½·mean ‖y − xW − b‖² + α·Σ ‖row j of W‖₂, where the mean is weighted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MultiTaskLasso {
    /// The strength of the penalty.
    pub alpha: f64,
    /// Whether b is fitted, or zero.
    pub intercept: bool,
}

impl MultiTaskLasso {
    /// Returns a fit for each column of `targets`. Each has the duality gap of them all.
    pub fn fit<T: Real>(
        &self,
        samples: &Samples<T>,
        targets: MatRef<f64>,
        par: Par,
        cancel: Cancel,
    ) -> Result<Vec<Fit>> {
        ElasticNet::lasso(self.alpha).check()?;
        let table = Table::new(samples, targets, self.intercept, cancel)?;
        let all = samples.subset(0..targets.nrows())?;
        let options = Options { par, cancel, ..Options::default() };
        let problem = table.small_problem(&all, par)?;
        let fits = self.solve(&problem, &options)?;
        let is_resolved =
            |(target, fit): (usize, &Fit)| problem.resolves(target, &fit.code, 0.0, f64::ACCURACY);
        if fits.iter().enumerate().all(is_resolved) {
            return Ok(fits);
        }
        self.solve(&table.problem(&all)?, &options)
    }

    fn solve(&self, problem: &Problem, options: &Options) -> Result<Vec<Fit>> {
        let (solver, signals) =
            (JointLasso(Homotopy::penalty(self.alpha)), problem.signals.as_ref());
        let codes = solver.solve(&problem.dictionary, signals, options)?;
        let duality_gap = solver.duality_gap(&problem.dictionary, signals, &codes)?;
        let fit =
            |(target, code)| Fit { intercept: problem.intercept(target, &code), duality_gap, code };
        Ok(codes.into_iter().enumerate().map(fit).collect())
    }
}
