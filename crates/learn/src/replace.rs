//! Replacing atoms that are of no use: those that codes hardly hold, and twins of others.
//!
//! An atom's worth is the squared error that would come of handing its coefficients to the nearest
//! other atom. A planted atom is most often missed because two learned ones share another.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use sparsid_solvers::Real;

use crate::batch::Batch;
use crate::state::{State, set_atom};

/// Atoms are reviewed after this many signals for each. One that is in its share of codes of a
/// single atom would be missed for so long once in e¹⁶ times.
const SIGNALS_PER_REVIEW: u64 = 16;
/// An atom that is worth more than this share of the median one is always kept.
const USEFUL: f64 = 0.05;

/// Counts a batch. If a review is due, the signals of it that were coded worst replace the useless
/// atoms. `population` is the number of different signals that there are.
pub(crate) fn review<T: Real>(
    state: &mut State<T>,
    batch: &Batch<T>,
    population: u64,
    non_negative: bool,
) {
    state.seen = state.seen.saturating_add(batch.codes.len() as u64);
    for (atom, value) in batch.codes.iter().flat_map(|code| code.iter()) {
        state.usage[atom] += value.into().powi(2);
    }
    let count = state.usage.len();
    let period = population.min(SIGNALS_PER_REVIEW * count as u64);
    if state.seen.saturating_sub(state.reviewed) < period {
        return;
    }
    let nearest = nearest_atoms(state.atoms.as_ref());
    let worth = |atom: usize| state.usage[atom] * (1.0 - nearest[atom].1.powi(2)).max(0.0);
    let mut by_worth: Vec<(usize, f64)> = (0..count).map(|atom| (atom, worth(atom))).collect();
    // Of two exact twins, the less used goes.
    by_worth
        .sort_by(|a, b| a.1.total_cmp(&b.1).then(state.usage[a.0].total_cmp(&state.usage[b.0])));
    let errors = batch.codes.iter().map(|code| code.residual_norm.into().powi(2));
    let mut by_error: Vec<(usize, f64)> = errors.enumerate().collect();
    by_error.sort_by(|a, b| a.1.total_cmp(&b.1));

    let (bar, mut is_replaced) = (USEFUL * by_worth[count / 2].1, vec![false; count]);
    for (atom, worth) in by_worth {
        if worth > bar || state.usage[atom] > 0.0 && is_replaced[nearest[atom].0] {
            continue;
        }
        let Some((signal, _)) = by_error.pop_if(|&mut (_, error)| error > worth) else {
            break;
        };
        let signal = batch.signals.col_as_slice(signal);
        is_replaced[atom] = set_atom(state.atoms.col_as_slice_mut(atom), signal, non_negative);
        state.code_products.col_mut(atom).fill(T::ZERO);
        state.code_products.row_mut(atom).fill(T::ZERO);
        state.signal_products.col_mut(atom).fill(T::ZERO);
    }
    state.usage.fill(0.0);
    state.reviewed = state.seen;
}

/// For each unit atom, the other that is nearest to it or to its negative, and their cosine.
fn nearest_atoms<T: Real>(atoms: MatRef<T>) -> Vec<(usize, f64)> {
    let mut cosines = Mat::zeros(atoms.ncols(), atoms.ncols());
    matmul(&mut cosines, Accum::Replace, atoms.transpose(), atoms, T::ONE, Par::Seq);
    let nearest = |atom: usize| {
        let cosines = cosines.col_as_slice(atom).iter().map(|&cosine| cosine.into().abs());
        let others = cosines.enumerate().filter(|&(other, _)| other != atom);
        others.fold((atom, 0.0), |best, other| if other.1 > best.1 { other } else { best })
    };
    (0..atoms.ncols()).map(nearest).collect()
}
