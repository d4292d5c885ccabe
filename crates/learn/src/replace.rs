//! Replacing atoms that are of no use: those that codes hardly hold, and twins of others.
//!
//! An atom's worth is the squared error that would come of handing its coefficients to the nearest
//! other atom. A planted atom is most often missed because two learned ones share another.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use sparsid_solvers::Real;

use crate::batch::Batch;
use crate::state::{State, set_atom};
use crate::survey::FAINT;

/// Atoms are reviewed after this many signals for each, not counting faint ones. One that is in its
/// share of codes of a single atom would be missed for so long once in e¹⁶ times.
const SIGNALS_PER_REVIEW: u64 = 16;
/// An atom that is worth more than this share of the median one is always kept.
const USEFUL: f64 = 0.05;
/// The atoms whose cosines with all others are held at once.
const BLOCK: usize = 256;

/// Counts a batch that stands for `span` signals. If a review is due, the signals of it that were
/// coded worst replace the useless atoms. `population` is the number of different signals that
/// there are.
pub(crate) fn review<T: Real>(
    state: &mut State<T>,
    batch: &Batch<T>,
    (span, population): (usize, u64),
    non_negative: bool,
) {
    let faint = span.saturating_sub(count_strong(batch));
    state.seen = state.seen.saturating_add(span as u64);
    state.reviewed = state.reviewed.saturating_add(faint as u64);
    let scale = state.scale;
    let square = |value: T| (value.into() / scale).powi(2);
    for (code, weight) in batch.codes.iter().zip(&batch.weights) {
        code.iter().for_each(|(atom, value)| state.usage[atom] += weight * square(value));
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
    let errors = batch.codes.iter().map(|code| square(code.residual_norm));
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

/// How many signals of the batch are not faint beside the others.
fn count_strong<T>(batch: &Batch<T>) -> usize {
    let energies = || batch.energies.iter().zip(&batch.weights).map(|(e, w)| e * w.min(1.0));
    let typical = energies().map(|energy| energy * energy).sum::<f64>() / energies().sum::<f64>();
    energies().filter(|&energy| energy > FAINT * FAINT * typical).count()
}

/// For each unit atom, the other that is nearest to it or to its negative, and their cosine.
fn nearest_atoms<T: Real>(atoms: MatRef<T>) -> Vec<(usize, f64)> {
    let count = atoms.ncols();
    let (mut cosines, mut nearest) = (Mat::zeros(count, BLOCK.min(count)), Vec::new());
    for first in (0..count).step_by(BLOCK) {
        let block = atoms.subcols(first, BLOCK.min(count - first));
        let products = cosines.subcols_mut(0, block.ncols());
        matmul(products, Accum::Replace, atoms.transpose(), block, T::ONE, Par::Seq);
        nearest.extend((first..first + block.ncols()).map(|atom| {
            let cosines = cosines.col_as_slice(atom - first).iter().map(|&c| c.into().abs());
            let others = cosines.enumerate().filter(|&(other, _)| other != atom);
            others.fold((atom, 0.0), |best, other| if other.1 > best.1 { other } else { best })
        }));
    }
    nearest
}
