//! What runs the solvers. Each works in rounds, and between two rounds needs one product AᵀA·q for a
//! q on its support. The driver picks the cheapest way to get it: Gram columns, the atoms themselves,
//! or one matrix product for many signals at once.

pub(crate) mod batch;
mod block;
mod iterate;
pub(crate) mod parallel;
mod rescue;

use crate::atoms::Operator;
use crate::gram::Effort;
use crate::lasso::FewAtoms;
use crate::storage::Columns;
use crate::{Code, Real, Result, Stop, Workspace};
pub(crate) use iterate::{Iterate, usual_support};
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

    /// Prepares for the signal in the workspace's iterate, whose support is the code to start from.
    /// If it leaves a support, the first round gets the product for the iterate's values.
    fn start<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>);

    /// Either stops, with the iterate's residual up to date, or leaves a query in the iterate. A
    /// long round ends early once the call is cancelled.
    fn round<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>) -> Option<Stop>;

    /// Solves those of a block's signals that it can all at once, given their `correlations`. Calls
    /// `found` with the index, support and values of each, which has reached its limit of atoms.
    fn solve_easy<T: Real>(&self, _: &Operator<T>, _correlations: &Columns<T>, _found: Found<T>) {}

    /// The problem in a form that codes a register of signals at a time, if that is faster.
    fn in_lanes<T: Real>(&self, _: &Operator<T>) -> Option<FewAtoms> {
        None
    }

    /// Whether `f32` is so likely to stall on a signal of this `norm` that it is not worth a try.
    fn is_beyond_f32<T: Real>(&self, _: &Operator<T>, _norm: f64) -> bool {
        false
    }

    /// Whether a try in `f64` must go on from the code that `f32` reached, so that a batch cannot
    /// skip `f32`.
    fn continues_in_f64(&self) -> bool {
        false
    }

    /// What the solver lowers, by which the better of two stalled codes is chosen.
    fn cost<T: Real>(&self, _: &Operator<T>, workspace: &Workspace<T>) -> T {
        workspace.iterate.residual_norm
    }
}

/// Codes one signal into the workspace's code.
#[inline(never)]
pub(crate) fn solve_in<'w, T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    signal: &[T],
    workspace: &'w mut Workspace<T>,
) -> Result<&'w Code<T>> {
    solver.check(operator)?;
    workspace.iterate.goal = None;
    workspace.iterate.load(operator, signal)?;
    let stop =
        run_alone(solver, operator, workspace, operator.offer_columns(solver.effort()), None)?;
    let Workspace { iterate, code, .. } = workspace;
    iterate.write(operator, stop, code);
    code.support.reserve(iterate.support.capacity() - code.support.len());
    code.values.reserve(iterate.support.capacity() - code.values.len());
    Ok(code)
}

/// Runs a solver on a signal that is loaded and correlated.
#[inline(never)]
pub(crate) fn run<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    has_columns: bool,
    start: Option<&Code<T>>,
) -> Result<Stop> {
    let stop = attempt(solver, operator, workspace, has_columns, start)?;
    rescue(solver, operator, workspace, stop)
}

/// [`run`] for a caller that wants only the code, which need not come by way of `f32`.
fn run_alone<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    has_columns: bool,
    start: Option<&Code<T>>,
) -> Result<Stop> {
    if !(operator.has_second_try()
        && solver.is_beyond_f32(operator, workspace.iterate.scale.into()))
    {
        return run(solver, operator, workspace, has_columns, start);
    }
    workspace.iterate.begin(operator, has_columns);
    if let Some(start) = start {
        workspace.iterate.start_from(operator, start);
    }
    rescue(solver, operator, workspace, Stop::Stalled)
}

/// Runs the rounds of a solve that is under way.
#[inline(never)]
pub(crate) fn finish<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
) -> Result<Stop> {
    let stop = rounds(solver, operator, workspace)?;
    rescue(solver, operator, workspace, stop)
}

/// [`run`] with no second try in `f64`.
fn attempt<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    has_columns: bool,
    start: Option<&Code<T>>,
) -> Result<Stop> {
    if begin(solver, operator, workspace, has_columns, start) {
        workspace.iterate.multiply(operator);
    }
    rounds(solver, operator, workspace)
}

/// Returns whether it has left a query for the first round.
fn begin<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    has_columns: bool,
    start: Option<&Code<T>>,
) -> bool {
    workspace.iterate.begin(operator, has_columns);
    if let Some(start) = start {
        workspace.iterate.start_from(operator, start);
    }
    solver.start(operator, workspace);
    let has_query = !workspace.iterate.support.is_empty();
    if has_query {
        workspace.iterate.query.assign(&workspace.iterate.values);
    }
    has_query
}

fn rounds<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
) -> Result<Stop> {
    loop {
        if let Some(stop) = solver.round(operator, workspace) {
            return unless_cancelled(operator, stop);
        }
        operator.check_cancelled()?;
        workspace.iterate.multiply(operator);
    }
}

/// A round that is cancelled stalls.
fn unless_cancelled<T: Real>(operator: &Operator<T>, stop: Stop) -> Result<Stop> {
    if stop == Stop::Stalled {
        operator.check_cancelled()?;
    }
    Ok(stop)
}
