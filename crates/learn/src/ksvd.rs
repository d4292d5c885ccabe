//! Approximate K-SVD: Rubinstein, Zibulevsky and Elad, "Efficient Implementation of the K-SVD
//! Algorithm using Batch Orthogonal Matching Pursuit", Technion report CS-2008-08.
//!
//! Each atom in turn, with its coefficients, is fitted to what the other atoms leave of the signals
//! that use it. One round of alternation stands in for the singular value decomposition.

use faer::{ColRef, Mat};
use sparsid_solvers::Real;

use crate::Coding;
use crate::batch::{Batch, add};
use crate::state::set_atom;

/// The signals for each atom in a batch, at first and at last.
const SIGNALS_PER_ATOM: (u64, u64) = (8, 128);
/// Between those, a batch is one part in this many of the run so far. That is about what online
/// learning remembers, so the two end with like noise.
const GROWTH: u64 = 8;

/// K-SVD remembers nothing but the atoms, so a batch's noise stays in them. Small batches do while
/// the atoms are far from their place, and then they grow with the run.
pub(crate) fn batch_size(atoms: usize, seen: u64) -> usize {
    let (least, most) = SIGNALS_PER_ATOM;
    (seen / GROWTH).clamp(least * atoms as u64, most * atoms as u64) as usize
}

pub(crate) fn update<T: Real>(
    atoms: &mut Mat<T>,
    batch: &Batch<T>,
    coding: Coding,
    non_negative: bool,
) {
    let mut residuals = batch.signals.clone();
    let mut users = vec![Vec::new(); atoms.ncols()];
    for (index, code) in batch.codes.iter().enumerate() {
        for (atom, value) in code.iter() {
            add(residuals.col_as_slice_mut(index), -value, atoms.col_as_slice(atom));
            users[atom].push((index, value));
        }
    }
    for (atom, users) in users.into_iter().enumerate() {
        let atom = atoms.col_as_slice_mut(atom);
        // Dividing by this keeps squares in the range of `T`.
        let scale = users.iter().fold(T::ZERO, |scale, (_, value)| scale.max(value.abs()));
        let mut direction = vec![T::ZERO; atom.len()];
        for &(index, value) in &users {
            let residual = residuals.col_as_slice_mut(index);
            add(residual, value, atom);
            add(&mut direction, value / scale * T::of(batch.weights[index]), residual);
        }
        set_atom(atom, &direction, non_negative);
        for (index, _) in users {
            let correlation = residuals.col(index).transpose() * ColRef::from_slice(atom);
            add(residuals.col_as_slice_mut(index), -coding.shrink(correlation), atom);
        }
    }
}
