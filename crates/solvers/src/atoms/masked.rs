//! Some rows of small atoms, with no copy for each choice of rows.

use super::{Atoms, Norms, inverse};
use crate::storage::{Columns, Vector};
use crate::{Real, SimdLevel};

/// Unit atoms stored by rows, so that a product can skip the rows that a mask hides.
#[derive(Debug)]
pub(crate) struct Rows<T: Real> {
    rows: Columns<T>,
    /// The square of each entry.
    squares: Columns<T>,
}

impl<T: Real> Rows<T> {
    pub fn new(simd: SimdLevel, atoms: &dyn Atoms<T>) -> Self {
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

/// The `known` rows of some atoms, each scaled back to unit norm.
#[derive(Debug)]
pub(crate) struct Masked<'a, T: Real> {
    all: &'a Rows<T>,
    known: &'a [usize],
    /// The factor that restores each atom's unit norm.
    factors: Vector<T>,
    norms: Norms<T>,
}

impl<'a, T: Real> Masked<'a, T> {
    pub fn new(simd: SimdLevel, all: &'a Rows<T>, norms: &Norms<T>, known: &'a [usize]) -> Self {
        let (mut factors, mut norms) = (Vector::zeros(norms.given.len()), norms.clone());
        let ones = vec![T::ONE; known.len()];
        simd.combine(factors.padded_mut(), &all.squares, |i| known[i], &ones);
        let Norms { given, inverse: inverses } = &mut norms;
        let atoms = factors.iter_mut().zip(given.iter_mut()).zip(inverses.iter_mut());
        simd.vectorised(
            #[inline(always)]
            || {
                for ((factor, given), inverse_norm) in atoms {
                    let share = factor.sqrt();
                    (*factor, *given) = (inverse(share), *given * share);
                    *inverse_norm *= *factor;
                }
            },
        );
        Self { all, known, factors, norms }
    }

    /// The known entries of an atom, before its factor.
    fn entries(&self, atom: usize) -> impl Iterator<Item = T> {
        let rows = self.all.rows.strided();
        self.known.iter().map(move |&row| rows.entries[row * rows.stride + atom])
    }
}

impl<T: Real> Atoms<T> for Masked<'_, T> {
    fn rows(&self) -> usize {
        self.known.len()
    }

    fn norms(&self) -> &Norms<T> {
        &self.norms
    }

    fn correlate(&self, simd: SimdLevel, out: &mut [T], vector: &[T]) {
        simd.combine(out, &self.all.rows, |i| self.known[i], &vector[..self.rows()]);
        simd.multiply_each(out, &self.factors);
    }

    fn correlate_some(&self, _: SimdLevel, out: &mut [T], atoms: &[usize], vector: &[T]) {
        for (out, &atom) in out.iter_mut().zip(atoms) {
            let product: T = self.entries(atom).zip(vector).map(|(entry, &v)| entry * v).sum();
            *out = product * self.factors[atom];
        }
    }

    fn synthesise(&self, _: SimdLevel, out: &mut [T], support: &[usize], weights: &[T]) {
        out.fill(T::ZERO);
        for (&atom, &weight) in support.iter().zip(weights) {
            let weight = weight * self.factors[atom];
            out.iter_mut().zip(self.entries(atom)).for_each(|(out, entry)| *out += weight * entry);
        }
    }
}
