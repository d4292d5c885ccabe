//! Our side: each measure, with its answers checked.

use anyhow::{Result, ensure};
use faer::{Mat, Par};
use sparsid_benches::problems::{LAMBDA, Problem, cast};
use sparsid_benches::timing::fastest;
use sparsid_solvers::{Code, Dictionary, Fmp, Homotopy, Omp, Real, Rule, Solver, Stop, Workspace};

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Lasso,
    Omp(Rule),
    Fmp,
}

/// Seconds per signal, and each answer's cost: the lasso objective, or the residual norm.
#[derive(serde::Deserialize)]
pub struct Timing {
    pub seconds: f64,
    pub costs: Vec<f64>,
}

pub struct Ours<'a, T: Real> {
    problem: &'a Problem,
    atoms: Mat<T>,
    signals: Mat<T>,
    method: Method,
    solver: Box<dyn Solver<T>>,
}

impl<'a, T: Real> Ours<'a, T> {
    pub fn new(problem: &'a Problem, method: Method, k: usize) -> Self {
        let solver: Box<dyn Solver<T>> = match method {
            Method::Lasso => Box::new(Homotopy::penalty(LAMBDA)),
            Method::Omp(rule) => Box::new(Omp::new(k).rule(rule)),
            Method::Fmp => Box::new(Fmp::new(k)),
        };
        let (atoms, signals) = (cast(problem.atoms.as_ref()), cast(problem.signals.as_ref()));
        Self { problem, atoms, signals, method, solver }
    }

    /// The whole batch, from the atoms as given.
    pub fn batch(&self, par: Par) -> Result<Timing> {
        self.checked(fastest(|| {
            let dictionary = Dictionary::new(self.atoms.as_ref())?;
            self.solver.solve_batch(&dictionary, self.signals.as_ref(), par)
        }))
    }

    /// One signal a call, on a dictionary that has served a batch.
    pub fn prepared(&self, count: usize) -> Result<Timing> {
        let dictionary = Dictionary::new(self.atoms.as_ref())?;
        self.solver.solve_batch(&dictionary, self.signals.as_ref(), Par::Seq)?;
        let mut workspace = Workspace::new();
        self.singly(count, |y| self.solver.solve_in(&dictionary, y, &mut workspace).cloned())
    }

    /// One signal a call, each from the atoms as given.
    pub fn fresh(&self, count: usize) -> Result<Timing> {
        self.singly(count, |y| self.solver.solve(&Dictionary::new(self.atoms.as_ref())?, y))
    }

    fn singly(
        &self,
        count: usize,
        mut solve: impl FnMut(&[T]) -> sparsid_solvers::Result<Code<T>>,
    ) -> Result<Timing> {
        self.checked(fastest(|| (0..count).map(|j| solve(self.signals.col_as_slice(j))).collect()))
    }

    fn checked(
        &self,
        (seconds, codes): (f64, sparsid_solvers::Result<Vec<Code<T>>>),
    ) -> Result<Timing> {
        let codes = codes?;
        ensure!(codes.iter().all(|code| code.stop != Stop::Stalled), "a solve stalled");
        if self.method == Method::Lasso {
            // Every cost is compared with the peers'; a few codes also face the slower, exact test.
            for (j, code) in codes.iter().enumerate().take(4) {
                let signal = self.signals.col_as_slice(j);
                let violation =
                    Homotopy::penalty(LAMBDA).violation(self.atoms.as_ref(), signal, code)?;
                ensure!(violation <= T::ACCURACY, "a lasso code is {violation:e} from optimal");
            }
        }
        let costs = codes.iter().enumerate().map(|(j, code)| self.cost(j, code)).collect();
        Ok(Timing { seconds: seconds / codes.len() as f64, costs })
    }

    fn cost(&self, signal: usize, code: &Code<T>) -> f64 {
        let mut residual = self.problem.signals.col(signal).to_owned();
        for (atom, value) in code.iter() {
            residual -= value.into() * self.problem.atoms.col(atom);
        }
        let l1: f64 = code.values.iter().map(|value| value.abs().into()).sum();
        match self.method {
            Method::Lasso => 0.5 * residual.squared_norm_l2() + LAMBDA * l1,
            _ => residual.norm_l2(),
        }
    }
}
