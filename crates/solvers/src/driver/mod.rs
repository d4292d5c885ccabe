//! What runs the solvers. Each works in rounds, and between two rounds needs one product AᵀA·q for a
//! q on its support. The driver picks the cheapest way to get it: Gram columns, the atoms themselves,
//! or one matrix product for many signals at once.

pub(crate) mod batch;
pub(crate) mod parallel;
mod pursuit;
mod rescue;

use faer::ColRef;

use crate::atoms::Operator;
use crate::error::check_length;
use crate::gram::Effort;
use crate::storage::Columns;
use crate::{Code, Error, Real, Result, Stop, Workspace};
pub(crate) use pursuit::{Pursuit, usual_support};
use rescue::rescue;

pub(crate) type Found<'a, T> = &'a mut dyn FnMut(usize, &[usize], &[T]);

/// A solver that works in rounds.
pub(crate) trait Rounds: Sync {
    /// Checks the settings.
    fn check<T: Real>(&self, operator: &Operator<T>) -> Result<()>;

    /// What a typical signal takes.
    fn effort(&self) -> Effort;

    /// Whether its passes over the atoms are queries, which a batch can answer together.
    fn shares_passes(&self) -> bool {
        true
    }

    /// Prepares for the signal in the workspace's pursuit, whose support is the code to start from.
    /// If it leaves a support, the first round gets the product for the pursuit's values.
    fn start<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>);

    /// Either stops, with the pursuit's residual up to date, or leaves a query in the pursuit. A
    /// long round ends early once the call is cancelled.
    fn round<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>) -> Option<Stop>;

    /// Solves those of a block's signals that it can all at once, given their `correlations`. Calls
    /// `found` with the index, support and values of each, which has reached its limit of atoms.
    fn solve_easy<T: Real>(&self, _: &Operator<T>, _correlations: &Columns<T>, _found: Found<T>) {}

    /// Whether a second try in `f64` goes on from the code that `f32` reached.
    fn continues_in_f64(&self) -> bool {
        false
    }

    /// What the solver lowers, by which the better of two stalled codes is chosen.
    fn cost<T: Real>(&self, _: &Operator<T>, workspace: &Workspace<T>) -> T {
        workspace.pursuit.residual_norm
    }
}

/// Codes one signal into the workspace's code.
pub(crate) fn solve_in<'w, T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    signal: &[T],
    workspace: &'w mut Workspace<T>,
) -> Result<&'w Code<T>> {
    solver.check(operator)?;
    load(operator, signal, workspace)?;
    let stop = run(solver, operator, workspace, operator.offer_columns(solver.effort()), None)?;
    workspace.last_solve = Some((operator.norms().as_ptr().addr(), signal.as_ptr().addr()));
    let Workspace { pursuit, code, .. } = workspace;
    pursuit.write(operator, stop, code);
    code.support.reserve(pursuit.support.capacity() - code.support.len());
    code.values.reserve(pursuit.support.capacity() - code.values.len());
    Ok(code)
}

/// Checks a lone signal, and takes it in.
pub(crate) fn load<T: Real>(
    operator: &Operator<T>,
    signal: &[T],
    workspace: &mut Workspace<T>,
) -> Result<()> {
    check_length("signal", operator.rows(), signal.len())?;
    let loaded = workspace.pursuit.load(operator, ColRef::from_slice(signal));
    loaded.ok_or(Error::NotFinite { argument: "signal", index: 0 })
}

/// Runs a solver on a signal that is loaded and correlated.
pub(crate) fn run<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    has_columns: bool,
    start: Option<&Code<T>>,
) -> Result<Stop> {
    workspace.last_solve = None;
    workspace.pursuit.begin(operator, has_columns);
    if let Some(start) = start {
        workspace.pursuit.start_from(operator, start);
    }
    solver.start(operator, workspace);
    if !workspace.pursuit.support.is_empty() {
        workspace.pursuit.query.assign(&workspace.pursuit.values);
        workspace.pursuit.multiply(operator);
    }
    finish(solver, operator, workspace)
}

/// Runs the rounds of a solve that is under way.
pub(crate) fn finish<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
) -> Result<Stop> {
    loop {
        if let Some(stop) = solver.round(operator, workspace) {
            return rescue(solver, operator, workspace, stop);
        }
        operator.check_cancelled()?;
        workspace.pursuit.multiply(operator);
    }
}
