//! A dense copy of the atoms, at unit norm.

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};

use super::{Atoms, Norms, to_unit_norm};
use crate::storage::{Columns, Vector, column_slices};
use crate::{Error, Real, Result, SimdLevel};

/// A size in bytes that any core's own cache holds with room to spare.
const BAND: usize = 128 << 10;
/// How many atoms are copied at a time: enough to use whole cache lines of a row-major source.
const GROUP: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Dense<T: Real> {
    columns: Columns<T>,
    norms: Norms<T>,
}

impl<T: Real> Dense<T> {
    pub fn new(simd: SimdLevel, atoms: MatRef<T>) -> Result<Self> {
        let mut dense = Self::empty(atoms.nrows());
        dense.append(simd, atoms).map(|()| dense)
    }

    /// `write` fills in a finite vector, and returns the factor by which the atom is longer.
    pub fn from_fn(
        simd: SimdLevel,
        rows: usize,
        len: usize,
        mut write: impl FnMut(usize, &mut [T]) -> T,
    ) -> Self {
        let mut dense = Self::empty(rows);
        dense.columns.reserve(rows, len);
        for atom in 0..len {
            let factor = write(atom, dense.columns.push());
            let norm = to_unit_norm(simd, dense.columns.column_mut(atom));
            dense.norms.push(factor * norm.unwrap_or_default());
        }
        dense
    }

    /// A copy of the `chosen` among any atoms.
    pub fn copy_of(simd: SimdLevel, atoms: &dyn Atoms<T>, chosen: &[usize]) -> Self {
        let mut dense = Self::empty(atoms.rows());
        dense.columns.reserve(atoms.rows(), chosen.len());
        dense.extend_from(simd, atoms, chosen);
        dense
    }

    fn empty(rows: usize) -> Self {
        let mut columns = Columns::default();
        columns.reset(rows);
        Self { columns, norms: Norms::default() }
    }

    pub fn columns(&self) -> &Columns<T> {
        &self.columns
    }

    pub fn extend_from(&mut self, simd: SimdLevel, atoms: &dyn Atoms<T>, chosen: &[usize]) {
        for &atom in chosen {
            self.columns.push();
            atoms.synthesise(simd, self.columns.column_mut(self.len()), &[atom], &[T::ONE]);
            self.norms.push(atoms.norms().given[atom]);
        }
    }

    /// On an error nothing is added.
    pub fn append(&mut self, simd: SimdLevel, atoms: MatRef<T>) -> Result<()> {
        let old = self.len();
        self.columns.reserve(self.rows(), old + atoms.ncols());
        self.norms.resize(old + atoms.ncols());
        for first in (0..atoms.ncols()).step_by(GROUP) {
            let group = atoms.subcols(first, GROUP.min(atoms.ncols() - first));
            let by_rows = group.row_stride() != 1;
            if by_rows {
                self.columns.push_by_rows(group);
            }
            for (index, atom) in (first..).zip(group.col_iter()) {
                if let Some(atom) = atom.try_as_col_major().filter(|_| !by_rows) {
                    self.columns.push_from(atom.as_slice().iter().copied());
                }
                let Some(norm) = to_unit_norm(simd, self.columns.column_mut(old + index)) else {
                    self.truncate(old);
                    return Err(Error::NotFinite { argument: "atoms", index });
                };
                self.norms.set(old + index, norm);
            }
        }
        Ok(())
    }

    /// Puts `new` in the place of the atoms from `first` on.
    pub fn replace(&mut self, first: usize, new: &Self) {
        for (index, &norm) in new.norms.given.iter().enumerate() {
            self.columns.column_mut(first + index).copy_from_slice(new.columns.column(index));
            self.norms.set(first + index, norm);
        }
    }

    /// Keeps the atoms `kept`, which ascend.
    pub fn retain(&mut self, kept: &[usize]) {
        for (to, &from) in kept.iter().enumerate() {
            self.columns.copy_column(from, to);
            self.norms.set(to, self.norms.given[from]);
        }
        self.truncate(kept.len());
    }

    fn truncate(&mut self, len: usize) {
        self.columns.resize(len);
        self.norms.resize(len);
    }

    /// Entry (i, j) of `out` ← the product of atoms `row(i)` and `atoms[j]`, in one pass. Each has
    /// the bits that it would have alone.
    fn multiply(
        &self,
        simd: SimdLevel,
        mut out: MatMut<T>,
        atoms: &[usize],
        row: impl Fn(usize) -> usize + Copy,
    ) {
        // A band of atoms stays in cache while it meets each group.
        let band = (BAND / Columns::<T>::column_bytes(self.rows())).max(1).next_multiple_of(8);
        for top in (0..out.nrows()).step_by(band) {
            let height = band.min(out.nrows() - top);
            let mut outs = column_slices(out.rb_mut().subrows_mut(top, height));
            let mut next = || outs.next().unwrap_or_default();
            let (row, column) = (|i| row(top + i), |atom| self.columns.column(atom));
            let (fours, rest) = atoms.as_chunks::<4>();
            for four in fours {
                simd.dots([next(), next(), next(), next()], &self.columns, row, four.map(column));
            }
            let (twos, rest) = rest.as_chunks::<2>();
            for two in twos {
                simd.dots([next(), next()], &self.columns, row, two.map(column));
            }
            for &atom in rest {
                simd.dots([next()], &self.columns, row, [column(atom)]);
            }
        }
    }
}

impl<T: Real> Atoms<T> for Dense<T> {
    fn rows(&self) -> usize {
        self.columns.rows()
    }

    fn norms(&self) -> &Norms<T> {
        &self.norms
    }

    fn correlate(&self, simd: SimdLevel, out: &mut [T], vector: &[T]) {
        simd.dots([&mut out[..self.len()]], &self.columns, |atom| atom, [vector]);
    }

    fn correlate_some(&self, simd: SimdLevel, out: &mut [T], atoms: &[usize], vector: &[T]) {
        simd.dots([&mut out[..atoms.len()]], &self.columns, |i| atoms[i], [vector]);
    }

    fn synthesise(&self, simd: SimdLevel, out: &mut [T], support: &[usize], weights: &[T]) {
        simd.combine(out, &self.columns, |i| support[i], weights);
    }

    fn matrix(&self) -> Option<MatRef<'_, T>> {
        Some(self.columns.as_mat())
    }

    fn dense_atom(&self, atom: usize) -> Option<(&[T], T)> {
        Some((&self.columns.column(atom)[..self.rows()], T::ONE))
    }

    fn atom(&self, _: SimdLevel, atom: usize) -> Vector<T> {
        Vector::from_slice(&self.columns.column(atom)[..self.rows()])
    }

    fn correlate_many(&self, _: SimdLevel, out: &mut Columns<T>, vectors: &Columns<T>) {
        let (atoms, vectors) = (self.columns.as_mat().transpose(), vectors.as_mat());
        matmul(out.as_mat_mut(), Accum::Replace, atoms, vectors, T::ONE, Par::Seq);
    }

    fn gram_column(&self, simd: SimdLevel, out: &mut [T], atom: usize) {
        self.correlate(simd, out, self.columns.column(atom));
    }

    fn overlaps(&self, simd: SimdLevel, out: &mut [T], atom: usize, others: &[usize]) {
        self.correlate_some(simd, out, others, self.columns.column(atom));
    }

    fn push_gram_columns(&self, simd: SimdLevel, out: &mut Columns<T>, atoms: &[usize]) {
        let first = out.len();
        out.resize(first + atoms.len());
        self.multiply(simd, out.as_mat_mut().subcols_mut(first, atoms.len()), atoms, |row| row);
    }

    fn overlaps_many(&self, simd: SimdLevel, out: MatMut<T>, atoms: &[usize], others: &[usize]) {
        self.multiply(simd, out, atoms, |row| others[row]);
    }
}
