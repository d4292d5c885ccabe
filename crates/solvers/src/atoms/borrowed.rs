//! Dense atoms that stay where the caller keeps them.

use std::fmt::{self, Debug, Formatter};

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::{Dense, Norms, SHARE, UnitAtoms, group, is_in_range};
use crate::driver::parallel;
use crate::kernels::STREAMS;
use crate::storage::{Columns, Vector, column_slices, whole_lines};
use crate::{Real, Result, SimdLevel};

/// Something that holds a dense matrix, for [`Dictionary::shared`](crate::Dictionary::shared).
pub trait Matrix<T>: Send + Sync {
    /// The matrix, which is the same at every call.
    fn view(&self) -> MatRef<'_, T>;
}

impl<T: Real> Matrix<T> for Mat<T> {
    fn view(&self) -> MatRef<'_, T> {
        self.as_ref()
    }
}

impl<T: Real> Matrix<T> for MatRef<'_, T> {
    fn view(&self) -> MatRef<'_, T> {
        *self
    }
}

/// Each product is divided by the atom's norm as it is made.
pub(crate) struct Borrowed<'a, T: Real> {
    matrix: Box<dyn Matrix<T> + 'a>,
    norms: Norms<T>,
}

impl<'a, T: Real> Borrowed<'a, T> {
    /// Borrows the atoms if each lies in one piece and its squares are within the type's range.
    /// Otherwise it copies them.
    pub fn or_copied(
        simd: SimdLevel,
        matrix: Box<dyn Matrix<T> + 'a>,
        par: Par,
    ) -> Result<Box<dyn UnitAtoms<T> + 'a>> {
        Ok(match measure(simd, matrix.view(), par) {
            Some(norms) => Box::new(Self { matrix, norms }),
            None => Box::new(Dense::new(simd, matrix.view(), par)?),
        })
    }

    /// Entry (i, j) of `out` ← the product of unit atom `atom(i)` and `vectors[j]`.
    fn products(
        &self,
        simd: SimdLevel,
        mut out: MatMut<T>,
        atom: impl Fn(usize) -> usize,
        vectors: &[&[T]],
    ) {
        let matrix = self.matrix.view();
        // The kernel takes whole cache lines, and these atoms have no padding.
        let head = whole_lines::<T>(matrix.nrows());
        simd.dots_of_many(out.rb_mut(), |i| column(matrix, atom(i)), |j| &vectors[j][..head]);
        let (inverse_norms, has_tail) = (&self.norms.inverse[..], head < matrix.nrows());
        for (out, vector) in column_slices(out).zip(vectors) {
            for (i, out) in out.iter_mut().enumerate().filter(|_| has_tail) {
                let tail = column(matrix, atom(i))[head..].iter().zip(&vector[head..]);
                *out = tail.fold(*out, |sum, (&a, &b)| sum + a * b);
            }
            out.iter_mut().enumerate().for_each(|(i, out)| *out *= inverse_norms[atom(i)]);
        }
    }

    /// The same with unit `atoms` for the vectors.
    fn overlaps_with(
        &self,
        simd: SimdLevel,
        out: MatMut<T>,
        atom: impl Fn(usize) -> usize,
        atoms: &[usize],
    ) {
        let units: Vec<_> = atoms.iter().map(|&atom| self.atom(simd, atom)).collect();
        self.products(simd, out, atom, &Vec::from_iter(units.iter().map(Vector::padded)));
    }
}

/// The atoms' norms, if they can be borrowed.
fn measure<T: Real>(simd: SimdLevel, matrix: MatRef<T>, par: Par) -> Option<Norms<T>> {
    matrix.try_as_col_major()?;
    let mut squares = vec![T::ZERO; matrix.ncols()];
    let width = SHARE.div_ceil(matrix.nrows()).next_multiple_of(STREAMS);
    parallel::for_each(par, squares.chunks_mut(width).enumerate(), |(), (piece, squares)| {
        for (first, squares) in (piece * width..).step_by(STREAMS).zip(squares.chunks_mut(STREAMS))
        {
            let columns = group(first, matrix.ncols()).map(|atom| column(matrix, atom));
            squares.copy_from_slice(&simd.squared_norms(columns)[..squares.len()]);
        }
    });
    let is_zero = |atom| column(matrix, atom).iter().all(|&entry| entry == T::ZERO);
    let are_sound =
        squares.iter().enumerate().all(|(atom, &sum)| is_in_range(sum) || is_zero(atom));
    are_sound.then(|| squares.into_iter().map(T::sqrt).collect())
}

fn as_matrix<T>(column: &mut [T]) -> MatMut<'_, T> {
    let rows = column.len();
    MatMut::from_column_major_slice_mut(column, rows, 1)
}

fn column<T>(matrix: MatRef<'_, T>, atom: usize) -> &[T] {
    matrix.col(atom).try_as_col_major().expect("only contiguous atoms are borrowed").as_slice()
}

impl<T: Real> UnitAtoms<T> for Borrowed<'_, T> {
    fn rows(&self) -> usize {
        self.matrix.view().nrows()
    }

    fn norms(&self) -> &Norms<T> {
        &self.norms
    }

    fn correlate(&self, simd: SimdLevel, out: &mut [T], vector: &[T]) {
        self.products(simd, as_matrix(&mut out[..self.len()]), |atom| atom, &[vector]);
    }

    fn correlate_some(&self, simd: SimdLevel, out: &mut [T], atoms: &[usize], vector: &[T]) {
        self.products(simd, as_matrix(&mut out[..atoms.len()]), |i| atoms[i], &[vector]);
    }

    fn synthesise(&self, simd: SimdLevel, out: &mut [T], support: &[usize], weights: &[T]) {
        let matrix = self.matrix.view();
        let scale = |i: usize| weights[i] * self.norms.inverse[support[i]];
        let whole = weights.len() - weights.len() % STREAMS;
        out.fill(T::ZERO);
        for terms in (0..whole).step_by(STREAMS).map(|first| group(first, whole)) {
            simd.long_combine(out, terms.map(scale), terms.map(|i| column(matrix, support[i])));
        }
        (whole..weights.len())
            .for_each(|i| simd.long_add(out, scale(i), column(matrix, support[i])));
    }

    fn dense_atom(&self, atom: usize) -> Option<(&[T], T)> {
        Some((column(self.matrix.view(), atom), self.norms.inverse[atom]))
    }

    fn push_gram_columns(&self, simd: SimdLevel, out: &mut Columns<T>, atoms: &[usize]) {
        let first = out.len();
        out.resize(first + atoms.len());
        self.overlaps_with(simd, out.as_mat_mut().subcols_mut(first, atoms.len()), |i| i, atoms);
    }

    fn overlaps_many(&self, simd: SimdLevel, out: MatMut<T>, atoms: &[usize], others: &[usize]) {
        self.overlaps_with(simd, out, |i| others[i], atoms);
    }

    fn correlate_many(&self, simd: SimdLevel, out: &mut Columns<T>, vectors: &Columns<T>) {
        let (atoms, vectors) = (self.matrix.view().transpose(), vectors.as_mat());
        matmul(out.as_mat_mut(), Accum::Replace, atoms, vectors, T::ONE, Par::Seq);
        out.iter_mut().for_each(|column| simd.multiply_each(column, &self.norms.inverse));
    }
}

impl<T: Real> Debug for Borrowed<'_, T> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Borrowed").field("norms", &self.norms).finish_non_exhaustive()
    }
}
