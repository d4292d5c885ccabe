//! Some rows of small atoms, with no copy for each choice of rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Norms, UnitAtoms, inverse};
use crate::storage::{Columns, Vector, gather};
use crate::{Real, SimdLevel};

/// Unit atoms stored by rows, so that a product can skip the rows that a mask hides.
#[derive(Debug)]
pub(crate) struct Rows<T: Real> {
    rows: Columns<T>,
    /// The square of each entry.
    squares: Columns<T>,
}

impl<T: Real> Rows<T> {
    pub fn new(simd: SimdLevel, atoms: &dyn UnitAtoms<T>) -> Self {
        let mut rows = Columns::default();
        rows.reset(atoms.len());
        rows.resize(atoms.rows());
        for atom in 0..atoms.len() {
            let entries = atoms.atom(simd, atom);
            rows.iter_mut().zip(entries.iter()).for_each(|(row, &entry)| row[atom] = entry);
        }
        let mut squares = rows.clone();
        squares.entries_mut().iter_mut().for_each(|entry| *entry = *entry * *entry);
        Self { rows, squares }
    }
}

/// The `known` rows of some atoms, each scaled back to unit norm. A pass over all atoms reads the
/// known rows; a few atoms are read whole, with zeros for the other rows.
#[derive(Debug)]
pub(crate) struct Masked<'a, T: Real> {
    atoms: &'a dyn UnitAtoms<T>,
    all: &'a Rows<T>,
    known: &'a [usize],
    /// The factor that restores each atom's unit norm.
    factors: Vector<T>,
    norms: Norms<T>,
    passes: AtomicUsize,
}

impl<'a, T: Real> Masked<'a, T> {
    pub fn new(
        simd: SimdLevel,
        atoms: &'a dyn UnitAtoms<T>,
        all: &'a Rows<T>,
        known: &'a [usize],
    ) -> Self {
        let (mut factors, mut norms) = (Vector::zeros(atoms.len()), atoms.norms().clone());
        let ones = vec![T::ONE; known.len()];
        simd.combine(factors.padded_mut(), &all.squares, |i| known[i], &ones);
        let Norms { given, inverse: inverses } = &mut norms;
        let entries = factors.iter_mut().zip(given.iter_mut()).zip(inverses.iter_mut());
        simd.vectorised(
            #[inline(always)]
            || {
                for ((factor, given), inverse_norm) in entries {
                    let share = factor.sqrt();
                    (*factor, *given) = (inverse(share), *given * share);
                    *inverse_norm *= *factor;
                }
            },
        );
        Self { atoms, all, known, factors, norms, passes: AtomicUsize::new(0) }
    }
}

impl<T: Real> UnitAtoms<T> for Masked<'_, T> {
    fn rows(&self) -> usize {
        self.known.len()
    }

    fn norms(&self) -> &Norms<T> {
        &self.norms
    }

    fn correlate(&self, simd: SimdLevel, out: &mut [T], vector: &[T]) {
        let turn = self.passes.fetch_add(1, Ordering::Relaxed);
        simd.combine_in_turn(out, &self.all.rows, |i| self.known[i], &vector[..self.rows()], turn);
        simd.multiply_each(out, &self.factors);
    }

    fn correlate_some(&self, simd: SimdLevel, out: &mut [T], atoms: &[usize], vector: &[T]) {
        let mut whole = Vector::zeros(self.atoms.rows());
        self.known.iter().zip(vector).for_each(|(&row, &entry)| whole[row] = entry);
        self.atoms.correlate_some(simd, out, atoms, whole.padded());
        out.iter_mut().zip(atoms).for_each(|(out, &atom)| *out *= self.factors[atom]);
    }

    fn synthesise(&self, simd: SimdLevel, out: &mut [T], support: &[usize], weights: &[T]) {
        let mut whole = Vector::zeros(self.atoms.rows());
        let terms = support.iter().zip(weights);
        let weights: Vec<T> = terms.map(|(&atom, &weight)| weight * self.factors[atom]).collect();
        self.atoms.synthesise(simd, whole.padded_mut(), support, &weights);
        gather(out, &whole, self.known);
    }

    fn atom(&self, simd: SimdLevel, atom: usize) -> Vector<T> {
        let mut vector = Vector::zeros(self.rows());
        let rows = self.all.rows.strided();
        vector.collect(self.known.iter().map(|&row| rows.entries[row * rows.stride + atom]));
        simd.scale(vector.padded_mut(), self.factors[atom]);
        vector
    }
}
