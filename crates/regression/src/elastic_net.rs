//! Regression at one penalty.

use faer::{ColRef, MatRef, Par};
use sparsid_solvers::{Homotopy, Options, Solver, Workspace};

use crate::problem::Problem;
use crate::table::Table;
use crate::{Cancel, Code, Real, Result, Samples, check, check_length};

/// What it costs to copy one entry of the samples and make a solve's passes over it, in units where
/// its part in a Gram matrix costs the number of columns. Near this point the choice hardly matters.
const COPY_COST: f64 = 800.0;
/// Factoring a Gram matrix and solving on the factor cost as this many more samples for each column.
const FACTOR_COST: f64 = 8.0;

/// The exact minimiser of ½·mean (y − Xw − b)² + α·ρ·‖w‖₁ + ½·α·(1 − ρ)·‖w‖², where the mean is
/// weighted, α is `alpha` and ρ is `l1_ratio`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ElasticNet {
    /// The strength of the penalty.
    pub alpha: f64,
    /// From 0, which is ridge regression, to 1, which is the lasso.
    pub l1_ratio: f64,
    /// Whether b is fitted, or zero.
    pub intercept: bool,
    /// Whether to allow no negative coefficient.
    pub non_negative: bool,
}

/// A fitted linear model.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The non-zero coefficients. Its `stop` is `Stalled` if they are only an estimate.
    pub code: Code<f64>,
    /// b.
    pub intercept: f64,
    /// The objective is at most this far above its minimum. It is NaN if rounding hides it.
    pub duality_gap: f64,
}

impl ElasticNet {
    /// With an intercept, and coefficients of either sign.
    pub fn new(alpha: f64, l1_ratio: f64) -> Self {
        Self { alpha, l1_ratio, intercept: true, non_negative: false }
    }

    /// As [`new`](Self::new), with an `l1_ratio` of 1.
    pub fn lasso(alpha: f64) -> Self {
        Self::new(alpha, 1.0)
    }

    /// Fits one target.
    pub fn fit<T: Real>(&self, samples: &Samples<T>, target: &[f64]) -> Result<Fit> {
        let targets = ColRef::from_slice(target).as_mat();
        Ok(self.fit_many(samples, targets, None, Par::Seq, &|| false)?.remove(0))
    }

    /// Fits each column of `targets`. A `start` has a column of coefficients for each target, and
    /// saves time if they are near the solution.
    pub fn fit_many<T: Real>(
        &self,
        samples: &Samples<T>,
        targets: MatRef<f64>,
        start: Option<MatRef<f64>>,
        par: Par,
        cancel: Cancel,
    ) -> Result<Vec<Fit>> {
        self.check()?;
        let table = Table::new(samples, targets, self.intercept, cancel)?;
        let all = samples.subset(0..targets.nrows())?;
        let columns = (samples.shape().1 + targets.ncols()) as f64;
        let gram_cost = columns * (1.0 + FACTOR_COST * columns / all.rows.len() as f64);
        let problem = match gram_cost <= COPY_COST {
            true => table.small_problem(&all, par)?,
            false => table.problem(&all)?,
        };
        self.fit_all(&table, &problem, start, par)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { alpha, l1_ratio, .. } = *self;
        check("alpha", "finite and at least 0", alpha, alpha.is_finite() && alpha >= 0.0)?;
        check("l1_ratio", "from 0 to 1", l1_ratio, (0.0..=1.0).contains(&l1_ratio))
    }

    /// λ and the ridge.
    pub(crate) fn penalties(&self) -> (f64, f64) {
        (self.alpha * self.l1_ratio, self.alpha * (1.0 - self.l1_ratio))
    }

    pub(crate) fn signed(&self, solver: Homotopy) -> Homotopy {
        if self.non_negative { solver.non_negative() } else { solver }
    }

    /// Solves `problem`, which is that of all samples, and turns to those if it is too coarse.
    pub(crate) fn fit_all<T: Real>(
        &self,
        table: &Table<T>,
        problem: &Problem,
        start: Option<MatRef<f64>>,
        par: Par,
    ) -> Result<Vec<Fit>> {
        let fits = self.solve(problem, start, par, table.cancel)?;
        let (_, ridge) = self.penalties();
        let is_resolved = |(target, fit): (usize, &Fit)| {
            problem.resolves(target, &fit.code, ridge, f64::ACCURACY)
        };
        if fits.iter().enumerate().all(is_resolved) {
            return Ok(fits);
        }
        let all = table.samples.subset(0..table.targets.nrows())?;
        self.solve(&table.problem(&all)?, start, par, table.cancel)
    }

    fn solve(
        &self,
        problem: &Problem,
        start: Option<MatRef<f64>>,
        par: Par,
        cancel: Cancel,
    ) -> Result<Vec<Fit>> {
        let Problem { dictionary, signals, .. } = problem;
        let mut codes = vec![Code::default(); signals.ncols()];
        if let Some(start) = start {
            check_length("start", dictionary.len(), start.nrows())?;
            check_length("start", codes.len(), start.ncols())?;
            for (code, values) in codes.iter_mut().zip(start.col_iter()) {
                let entries = values.iter().copied().enumerate();
                (code.support, code.values) = entries.filter(|entry| entry.1 != 0.0).unzip();
            }
        }
        let (lambda, ridge) = self.penalties();
        let solver = self.signed(Homotopy::penalty(lambda).ridge(ridge));
        let options = Options { par, cancel, warm: start.is_some(), ..Options::default() };
        solver.solve_into(
            dictionary,
            signals.as_ref(),
            &mut codes,
            &options,
            &mut Workspace::new(),
        )?;
        let fit = |(target, code): (usize, Code<f64>)| {
            let duality_gap =
                solver.duality_gap(dictionary, signals.col_as_slice(target), &code)?;
            Ok(Fit { intercept: problem.intercept(target, &code), duality_gap, code })
        };
        codes.into_iter().enumerate().map(fit).collect()
    }
}
