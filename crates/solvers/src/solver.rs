//! The trait behind all solvers, and the scratch memory of a solve.

use faer::{ColRef, MatRef, Par};

use crate::error::check_length;
use crate::pursuit::{self, Pursuit, Rounds};
use crate::{Code, Dictionary, Error, Fmp, Homotopy, Omp, Real, Result, batch, fmp, homotopy, omp};

/// Finds a sparse code of a signal over a dictionary.
///
/// A solver of your own implements [`solve_in`](Self::solve_in), and leaves its answer in
/// [`Workspace::code_mut`].
pub trait Solver<T: Real>: Sync {
    /// Codes one signal. Allocates nothing once `workspace` has served this solver and dictionary.
    fn solve_in<'w>(
        &self,
        dictionary: &Dictionary<T>,
        signal: &[T],
        workspace: &'w mut Workspace<T>,
    ) -> Result<&'w Code<T>>;

    /// Codes one signal in a workspace of its own.
    fn solve(&self, dictionary: &Dictionary<T>, signal: &[T]) -> Result<Code<T>> {
        self.solve_in(dictionary, signal, &mut Workspace::new()).cloned()
    }

    /// Codes each column of `signals`. The result does not depend on the number of threads.
    fn solve_batch(
        &self,
        dictionary: &Dictionary<T>,
        signals: MatRef<T>,
        par: Par,
    ) -> Result<Vec<Code<T>>> {
        batch::one_by_one(self, dictionary, signals, par)
    }
}

/// Scratch memory for solves, one at a time. It serves any solver and any dictionary.
#[derive(Debug, Default)]
pub struct Workspace<T: Real> {
    pub(crate) pursuit: Pursuit<T>,
    pub(crate) homotopy: homotopy::State<T>,
    pub(crate) omp: omp::State<T>,
    pub(crate) fmp: fmp::State<T>,
    /// For an `f32` solve that has to be done again in `f64`.
    pub(crate) wide: Option<Box<Workspace<f64>>>,
    code: Code<T>,
}

impl<T: Real> Workspace<T> {
    /// An empty workspace; it grows on first use.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where a solver leaves its answer.
    pub fn code_mut(&mut self) -> &mut Code<T> {
        &mut self.code
    }
}

pub(crate) fn solve_in<'w, T: Real>(
    solver: &impl Rounds,
    dictionary: &Dictionary<T>,
    signal: &[T],
    workspace: &'w mut Workspace<T>,
) -> Result<&'w Code<T>> {
    solver.check(dictionary)?;
    check_length("signal", dictionary.rows(), signal.len())?;
    let pursuit = &mut workspace.pursuit;
    pursuit
        .load(dictionary, ColRef::from_slice(signal))
        .ok_or(Error::NotFinite { argument: "signal", index: 0 })?;

    let has_columns = dictionary.offer_columns(solver.effort());
    let stop = pursuit::run(solver, dictionary, workspace, has_columns);
    let Workspace { pursuit, code, .. } = workspace;
    pursuit.write(dictionary, stop, code);
    code.support.reserve(pursuit.support.capacity() - code.support.len());
    code.values.reserve(pursuit.support.capacity() - code.values.len());
    Ok(code)
}

macro_rules! solve_in_rounds {
    ($($solver:ty),*) => {$(
        impl<T: Real> Solver<T> for $solver {
            fn solve_in<'w>(
                &self,
                dictionary: &Dictionary<T>,
                signal: &[T],
                workspace: &'w mut Workspace<T>,
            ) -> Result<&'w Code<T>> {
                solve_in(self, dictionary, signal, workspace)
            }

            fn solve_batch(
                &self,
                dictionary: &Dictionary<T>,
                signals: MatRef<T>,
                par: Par,
            ) -> Result<Vec<Code<T>>> {
                batch::solve(self, dictionary, signals, par)
            }
        }
    )*};
}
solve_in_rounds!(Homotopy, Omp, Fmp);
