//! A second try in `f64` for an `f32` solve that stalls.
//!
//! In `f32`, a Gram matrix cannot tell apart atoms that are closer than about 1e-3, although the
//! atoms themselves still differ. Such problems are rare, so they pay for a wide copy of the
//! dictionary, and all others keep the speed of `f32`.

use std::mem::swap;

use super::{Rounds, run};
use crate::atoms::{Derived, Operator};
use crate::storage::Vector;
use crate::{Code, Gram, Real, Result, Stop, Workspace};

/// Passes on `stop`, unless it is a stall that `f64` can get past, or that cancelling caused.
pub(super) fn rescue<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    stop: Stop,
) -> Result<Stop> {
    if stop != Stop::Stalled {
        return Ok(stop);
    }
    operator.check_cancelled()?;
    if !operator.has_second_try() {
        return Ok(stop);
    }
    let narrow_cost = solver.cost(operator, workspace);
    let derived = Derived::new(Gram::None);
    let wide_operator = operator.over(operator.widened(), &derived);
    let Workspace { iterate: narrow, wide, .. } = workspace;
    let wide = wide.get_or_insert_default();
    let signal =
        Vec::from_iter(narrow.signal.iter().map(|&entry| entry.into() * narrow.scale.into()));
    if wide.iterate.load(&wide_operator, &signal).is_err() {
        return Ok(stop);
    }
    wide.iterate.is_for_f32 = true;
    wide.iterate.goal = narrow.goal;
    let (support, values) = (narrow.support.clone(), vec![1.0; narrow.support.len()]);
    let start = solver.continues_in_f64().then(|| Code { support, values, ..Code::default() });
    let stop = run(solver, &wide_operator, wide, false, start.as_ref())?;

    let (mut support, mut values) = (Vec::new(), Vector::default());
    for (atom, value) in wide.iterate.coefficients(&wide_operator) {
        let unit = narrow.scale.into() * operator.inverse_norms()[atom].into();
        support.push(atom);
        values.push(T::of(value / unit));
    }
    let (mut penalty, mut steps) = (T::of(wide.iterate.penalty), wide.iterate.steps);
    let mut exchange = |workspace: &mut Workspace<T>| {
        let narrow = &mut workspace.iterate;
        swap(&mut narrow.support, &mut support);
        swap(&mut narrow.values, &mut values);
        swap(&mut narrow.penalty, &mut penalty);
        swap(&mut narrow.steps, &mut steps);
        narrow.update_residual(operator);
    };
    exchange(workspace);
    if stop == Stop::Stalled && narrow_cost < solver.cost(operator, workspace) {
        exchange(workspace);
    }
    workspace.iterate.was_rescued = true;
    Ok(stop)
}
