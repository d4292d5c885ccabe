//! Dense atoms that stay where the caller keeps them.

use std::fmt::{self, Debug, Formatter};

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use super::{Atoms, Dense, Norms};
use crate::kernels::STREAMS;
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
        Ok(match measure(simd, matrix.view()) {
            Some(norms) => Box::new(Self { matrix, norms }),
            None => Box::new(Dense::new(simd, matrix.view())?),
        })
    }

    /// out\[i\] ← the product of unit atom `atom(i)` and `vector`.
    fn products(&self, simd: SimdLevel, out: &mut [T], atom: impl Fn(usize) -> usize, vector: &[T]) {
        let (matrix, count) = (self.matrix.view(), out.len());
        for (first, out) in (0..).step_by(STREAMS).zip(out.chunks_mut(STREAMS)) {
            let atoms = group(first, count).map(&atom);
            let products = simd.long_dots(atoms.map(|j| column(matrix, j)), [vector; STREAMS]);
            for ((out, product), atom) in out.iter_mut().zip(products).zip(atoms) {
                *out = product * self.norms.inverse[atom];
            }
        }
    }
}

/// The atoms' norms, if they can be borrowed.
fn measure<T: Real>(simd: SimdLevel, matrix: MatRef<T>) -> Option<Norms<T>> {
    matrix.try_as_col_major()?;
    let (mut norms, count) = (Norms::default(), matrix.ncols());
    norms.resize(count);
    for first in (0..count).step_by(STREAMS) {
        let atoms = group(first, count);
        let columns = atoms.map(|atom| column(matrix, atom));
        for (atom, squares) in atoms.into_iter().zip(simd.long_dots(columns, columns)) {
            let is_in_range = squares > T::min_positive_value().sqrt() && squares.is_finite();
            let is_zero = || column(matrix, atom).iter().all(|&entry| entry == T::ZERO);
            (is_in_range || is_zero()).then(|| norms.set(atom, squares.sqrt()))?;
        }
    }
    Some(norms)
}

/// The places from `first` on. Past `count` it repeats the last.
fn group(first: usize, count: usize) -> [usize; STREAMS] {
    std::array::from_fn(|i| (first + i).min(count - 1))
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
        self.products(simd, &mut out[..self.len()], |atom| atom, vector);
    }

    fn correlate_some(&self, simd: SimdLevel, out: &mut [T], atoms: &[usize], vector: &[T]) {
        self.products(simd, &mut out[..atoms.len()], |i| atoms[i], vector);
    }

    fn synthesise(&self, simd: SimdLevel, out: &mut [T], support: &[usize], weights: &[T]) {
        let matrix = self.matrix.view();
        let scale = |i: usize| weights[i] * self.norms.inverse[support[i]];
        let whole = weights.len() - weights.len() % STREAMS;
        out.fill(T::ZERO);
        for terms in (0..whole).step_by(STREAMS).map(|first| group(first, whole)) {
            simd.long_add(out, terms.map(scale), terms.map(|i| column(matrix, support[i])));
        }
        (whole..weights.len()).for_each(|i| simd.long_add(out, [scale(i)], [column(matrix, support[i])]));
    }

    fn dense_atom(&self, atom: usize) -> Option<(&[T], T)> {
        Some((column(self.matrix.view(), atom), self.norms.inverse[atom]))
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
