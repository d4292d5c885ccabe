//! Dense atoms that stay where the caller keeps them.

use std::fmt::{self, Debug, Formatter};

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use super::{Atoms, Dense, Norms};
use crate::storage::Columns;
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
    ) -> Result<Box<dyn Atoms<T> + 'a>> {
        let norm = |atom: faer::ColRef<T>| {
            let atom = atom.try_as_col_major()?.as_slice();
            let squares = simd.long_dot(atom, atom);
            let is_in_range = squares > T::min_positive_value().sqrt() && squares.is_finite();
            (is_in_range || atom.iter().all(|&entry| entry == T::ZERO)).then(|| squares.sqrt())
        };
        let mut norms = Norms::default();
        let measured = matrix.view().col_iter().try_for_each(|a| norm(a).map(|n| norms.push(n)));
        Ok(match measured {
            Some(()) => Box::new(Self { matrix, norms }),
            None => Box::new(Dense::new(simd, matrix.view())?),
        })
    }

    fn product(&self, simd: SimdLevel, matrix: MatRef<T>, atom: usize, vector: &[T]) -> T {
        simd.long_dot(column(matrix, atom), vector) * self.norms.inverse[atom]
    }
}

fn column<T>(matrix: MatRef<'_, T>, atom: usize) -> &[T] {
    matrix.col(atom).try_as_col_major().expect("only contiguous atoms are borrowed").as_slice()
}

impl<T: Real> Atoms<T> for Borrowed<'_, T> {
    fn rows(&self) -> usize {
        self.matrix.view().nrows()
    }

    fn norms(&self) -> &Norms<T> {
        &self.norms
    }

    fn correlate(&self, simd: SimdLevel, out: &mut [T], vector: &[T]) {
        let matrix = self.matrix.view();
        for (atom, out) in out[..self.len()].iter_mut().enumerate() {
            *out = self.product(simd, matrix, atom, vector);
        }
    }

    fn correlate_some(&self, simd: SimdLevel, out: &mut [T], atoms: &[usize], vector: &[T]) {
        let matrix = self.matrix.view();
        for (out, &atom) in out.iter_mut().zip(atoms) {
            *out = self.product(simd, matrix, atom, vector);
        }
    }

    fn synthesise(&self, simd: SimdLevel, out: &mut [T], support: &[usize], weights: &[T]) {
        let matrix = self.matrix.view();
        out.fill(T::ZERO);
        for (&atom, &weight) in support.iter().zip(weights) {
            simd.long_add(out, weight * self.norms.inverse[atom], column(matrix, atom));
        }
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
