//! A second try in `f64` for an `f32` solve that stalls.
//!
//! In `f32`, a Gram matrix cannot tell apart atoms that are closer than about 1e-3, although the
//! atoms themselves still differ, and rounding hides the duality gap under a small λ. Only such
//! problems pay for a wide copy of the dictionary. The second try starts from the first one's code.

use faer::{Mat, MatRef};

use super::{Rounds, attempt};
use crate::atoms::Operator;
use crate::{Code, Error, Options, Real, Result, Stop, Workspace};

/// The most entries of a batch's stalled signals that are copied at a time,
const COPIED_ENTRIES: usize = 1 << 22;
/// unless that leaves fewer signals than this to share out.
const COPIED_SIGNALS: usize = 256;

/// Passes on `stop`, unless it is a stall that `f64` can get past.
pub(super) fn rescue<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    stop: Stop,
) -> Result<Stop> {
    if stop != Stop::Stalled || !operator.has_second_try() {
        return Ok(stop);
    }
    let wide_operator = &operator.wide();
    let Workspace { iterate: narrow, wide, .. } = workspace;
    let wide = wide.get_or_insert_default();
    let signal =
        Vec::from_iter(narrow.signal.iter().map(|&entry| entry.into() * narrow.scale.into()));
    if wide.iterate.load(wide_operator, &signal).is_err() {
        return Ok(stop);
    }
    wide.iterate.is_for_f32 = true;
    wide.iterate.goal = narrow.goal;
    // In `f64` the caller's units cannot overflow.
    let scale = narrow.scale.into();
    let unit = |atom: usize| scale * operator.inverse_norms()[atom].into();
    let mut code = Code {
        support: narrow.support.clone(),
        values: narrow.terms().map(|(atom, value)| value.into() * unit(atom)).collect(),
        penalty: narrow.penalty.into(),
        steps: narrow.steps,
        ..Code::default()
    };
    // Whether large atoms offer their columns depends on which solve comes first.
    let has_columns =
        !wide_operator.columns_are_dear() && wide_operator.offer_columns(solver.effort());
    let stop = attempt(solver, wide_operator, wide, has_columns, Some(&code))?;
    keep_better(solver, wide_operator, wide, stop, &mut code);

    narrow
        .values
        .collect((0..code.values.len()).map(|i| T::of(code.values[i] / unit(code.support[i]))));
    narrow.support = code.support;
    narrow.penalty = T::of(code.penalty);
    narrow.steps = code.steps;
    narrow.update_residual(operator);
    narrow.was_rescued = true;
    Ok(stop)
}

/// Writes the code of a second try over that of the first, unless it has stalled at a worse one.
pub(super) fn keep_better<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    stop: Stop,
    code: &mut Code<T>,
) {
    if stop != Stop::Stalled {
        return workspace.iterate.write(operator, stop, code);
    }
    // So large a code may fit far worse once it is rounded.
    let round = |value: &mut T| *value = T::of(f64::from((*value).into() as f32));
    workspace.iterate.values.iter_mut().for_each(round);
    workspace.iterate.update_residual(operator);
    let cost = solver.cost(operator, workspace);
    let mut first = std::mem::take(code);
    workspace.iterate.write(operator, stop, code);

    workspace.iterate.begin(operator, false);
    workspace.iterate.start_from(operator, &first);
    first.residual_norm = workspace.iterate.update_residual(operator) * workspace.iterate.scale;
    // With no steps, there was no first try.
    if first.steps > 0 && solver.cost(operator, workspace) < cost {
        *code = first;
    }
}

/// Codes in type `U`, as batches of their own, the signals whose codes are marked as stalled. `solve`
/// gets those codes too.
pub(super) fn again<T: Real, U: Real>(
    signals: MatRef<T>,
    codes: &mut [Code<T>],
    options: &Options,
    mut solve: impl FnMut(MatRef<U>, &mut [Code<U>], &Options) -> Result<()>,
) -> Result<()> {
    let stalled = Vec::from_iter((0..codes.len()).filter(|&j| codes[j].stop == Stop::Stalled));
    for chosen in stalled.chunks(COPIED_SIGNALS.max(COPIED_ENTRIES / signals.nrows())) {
        let entry = |row, j: usize| U::of(signals[(row, chosen[j])].into());
        let copies = Mat::from_fn(signals.nrows(), chosen.len(), entry);
        let mut found = vec![Code::default(); chosen.len()];
        found.iter_mut().zip(chosen).for_each(|(to, &j)| convert(to, &codes[j]));
        let goals = options.goals.map(|all| Vec::from_iter(chosen.iter().map(|&j| all[j])));
        let options = Options { goals: goals.as_deref(), ..*options };
        solve(copies.as_ref(), &mut found, &options).map_err(|error| match error {
            Error::NotFinite { argument, index } => {
                Error::NotFinite { argument, index: chosen[index] }
            }
            other => other,
        })?;
        found.iter().zip(chosen).for_each(|(from, &j)| convert(&mut codes[j], from));
    }
    Ok(())
}

/// A code that the type cannot hold is marked as stalled.
fn convert<T: Real, U: Real>(to: &mut Code<U>, from: &Code<T>) {
    let terms = from.iter().map(|(atom, value)| (atom, U::of(value.into())));
    to.support.clear();
    to.values.clear();
    to.support.reserve(from.support.len());
    to.values.reserve(from.support.len());
    for (atom, value) in terms.filter(|term| term.1 != U::ZERO) {
        to.support.push(atom);
        to.values.push(value);
    }
    to.residual_norm = U::of(from.residual_norm.into());
    to.penalty = U::of(from.penalty.into());
    to.steps = from.steps;
    to.stop =
        if to.values.iter().all(|value| value.is_finite()) { from.stop } else { Stop::Stalled };
}
