//! A dense copy of the atoms, at unit norm.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::{Norms, SHARE, UnitAtoms, group, is_in_range, to_unit_norm};
use crate::driver::parallel;
use crate::kernels::STREAMS;
use crate::storage::{Columns, Vector};
use crate::{Error, Real, Result, SimdLevel};

#[derive(Clone, Debug)]
pub(crate) struct Dense<T: Real> {
    columns: Columns<T>,
    norms: Norms<T>,
}

impl<T: Real> Dense<T> {
    pub fn new(simd: SimdLevel, atoms: MatRef<T>, par: Par) -> Result<Self> {
        let (rows, len) = atoms.shape();
        if par.degree() == 1 || rows * len < 2 * SHARE {
            let mut dense = Self::empty(rows);
            return dense.append(simd, atoms).map(|()| dense);
        }
        // Each thread prepares a few atoms in its cache, and is the first to touch their place.
        let mut columns =
            Columns::try_zeros(rows, len).unwrap_or_else(|| Columns::zeros(rows, len));
        let (stride, mut norms) = (columns.strided().stride, vec![T::nan(); len]);
        let width = SHARE.div_ceil(rows).next_multiple_of(2 * STREAMS);
        let pieces = columns.entries_mut().chunks_mut(width * stride).zip(norms.chunks_mut(width));
        parallel::for_each(
            par,
            pieces.enumerate(),
            |few: &mut Option<Self>, (piece, (out, norms))| {
                let few = few.get_or_insert_with(|| Self::empty(rows));
                let groups =
                    out.chunks_mut(2 * STREAMS * stride).zip(norms.chunks_mut(2 * STREAMS));
                for (first, (out, norms)) in (piece * width..).step_by(2 * STREAMS).zip(groups) {
                    few.truncate(0);
                    if few.append(simd, atoms.subcols(first, norms.len())).is_ok() {
                        out.copy_from_slice(few.columns.strided().entries);
                        norms.copy_from_slice(&few.norms.given);
                    }
                }
            },
        );
        if norms.iter().any(|norm| norm.is_nan()) {
            return Self::new(simd, atoms, Par::Seq);
        }
        Ok(Self { columns, norms: norms.into_iter().collect() })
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
    pub fn copy_of(simd: SimdLevel, atoms: &dyn UnitAtoms<T>, chosen: &[usize]) -> Self {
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

    pub fn extend_from(&mut self, simd: SimdLevel, atoms: &dyn UnitAtoms<T>, chosen: &[usize]) {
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
        // Two groups fill a cache line of a row-major source.
        let by_rows = atoms.row_stride() != 1;
        for first in (0..atoms.ncols()).step_by(STREAMS) {
            let next = |count: usize| atoms.subcols(first, count.min(atoms.ncols() - first));
            if by_rows && first % (2 * STREAMS) == 0 {
                self.columns.push_by_rows(next(2 * STREAMS));
            }
            for atom in next(STREAMS).col_iter().filter(|_| !by_rows) {
                self.columns
                    .push_slice(atom.try_as_col_major().expect("the stride is 1").as_slice());
            }
            if let Err(atom) =
                self.normalise(simd, old + first..old + first + next(STREAMS).ncols())
            {
                self.truncate(old);
                return Err(Error::NotFinite { argument: "atoms", index: atom - old });
            }
        }
        Ok(())
    }

    /// Scales a few atoms to unit norm, or returns the first that is not finite.
    fn normalise(
        &mut self,
        simd: SimdLevel,
        atoms: Range<usize>,
    ) -> std::result::Result<(), usize> {
        let squares =
            simd.squared_norms(group(atoms.start, atoms.end).map(|j| self.columns.column(j)));
        let norms = squares.map(T::sqrt);
        let inverses = norms.map(T::recip);
        for (place, atom) in atoms.enumerate() {
            let column = self.columns.column_mut(atom);
            if is_in_range(squares[place]) {
                simd.scale(column, inverses[place]);
                (self.norms.given[atom], self.norms.inverse[atom]) =
                    (norms[place], inverses[place]);
            } else {
                self.norms.set(atom, to_unit_norm(simd, column).ok_or(atom)?);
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
}

impl<T: Real> UnitAtoms<T> for Dense<T> {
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
        let (out, column) =
            (out.as_mat_mut().subcols_mut(first, atoms.len()), |j| self.columns.column(j));
        simd.dots_of_many(out, column, |j| column(atoms[j]));
    }

    fn overlaps_many(&self, simd: SimdLevel, out: MatMut<T>, atoms: &[usize], others: &[usize]) {
        let column = |atom| self.columns.column(atom);
        simd.dots_of_many(out, |i| column(others[i]), |j| column(atoms[j]));
    }
}
