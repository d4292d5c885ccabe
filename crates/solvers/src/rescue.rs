//! A second try in `f64` for an `f32` solve that stalls.
//!
//! In `f32`, a Gram matrix cannot tell apart atoms that are closer than about 1e-3, although the
//! atoms themselves still differ. Such problems are rare, so they pay for a wide copy of the
//! dictionary, and all others keep the speed of `f32`.

use faer::Col;

use crate::pursuit::{self, Rounds};
use crate::{Dictionary, Real, Stop, Workspace};

/// Passes on `stop`, unless it is a stall that `f64` can get past.
pub(crate) fn rescue<T: Real>(
    solver: &impl Rounds,
    dictionary: &Dictionary<T>,
    workspace: &mut Workspace<T>,
    stop: Stop,
) -> Stop {
    if stop != Stop::Stalled || size_of::<T>() == size_of::<f64>() {
        return stop;
    }
    let Some(wide_dictionary) = dictionary.widened() else {
        return stop;
    };
    let Workspace { pursuit: narrow, wide, .. } = workspace;
    let wide = wide.get_or_insert_default();
    let entry = |i: usize| narrow.signal[i].into() * narrow.scale.into();
    let signal = Col::<f64>::from_fn(dictionary.rows(), entry);
    if wide.pursuit.load(wide_dictionary, signal.as_ref()).is_none() {
        return stop;
    }
    let stop = pursuit::run(solver, wide_dictionary, wide, false);

    narrow.support.clear();
    narrow.values.clear();
    for (atom, value) in wide.pursuit.coefficients(wide_dictionary) {
        let unit = narrow.scale.into() * dictionary.inverse_norms()[atom].into();
        narrow.support.push(atom);
        narrow.values.push(T::of(value / unit));
    }
    narrow.update_residual(dictionary);
    narrow.penalty = T::of(wide.pursuit.penalty);
    narrow.steps = wide.pursuit.steps;
    if solver.survives_rounding(dictionary, workspace) { stop } else { Stop::Stalled }
}
