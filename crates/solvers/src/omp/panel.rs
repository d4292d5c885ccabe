//! Every atom's product with each orthogonalised atom of the support.

use crate::factor::Cholesky;
use crate::storage::Columns;
use crate::storage::gather;
use crate::{Real, SimdLevel};

/// A new column is its atom's Gram column less a combination of all earlier ones.
#[derive(Debug, Default)]
pub(super) struct Panel<T: Real> {
    /// Those from `len` on are a guess, or are left over from earlier solves.
    columns: Columns<T>,
    len: usize,
}

impl<T: Real> Panel<T> {
    /// Empties the panel, and makes room for a support of `support` among `atoms` atoms.
    pub fn reset(&mut self, atoms: usize, support: usize) {
        if self.columns.rows() != atoms {
            self.columns.reset(atoms);
        }
        self.columns.reserve(atoms, support);
        self.len = 0;
    }

    /// Becomes the rows `atoms` of `whole`.
    pub fn select(&mut self, whole: &Self, atoms: &[usize]) {
        self.reset(atoms.len(), 0);
        self.make_room(whole.len);
        for (index, column) in self.columns.iter_mut().take(whole.len).enumerate() {
            gather(column, whole.columns.column(index), atoms);
        }
        self.len = whole.len;
    }

    /// What the next column has to read.
    pub fn bytes(&self) -> usize {
        Columns::<T>::column_bytes(self.columns.rows()) * self.len
    }

    pub fn row(&self, atom: usize) -> impl Iterator<Item = T> {
        self.columns.row(atom).take(self.len)
    }

    /// Computes the next column, without taking it in.
    pub fn draft(&mut self, simd: SimdLevel, gram: &[T], cholesky: &Cholesky<T>) {
        self.make_room(1);
        let (earlier, newest) = self.columns.split_at_mut(self.len);
        simd.subtract_combination(newest, gram, earlier, cholesky.row(self.len));
    }

    /// Computes the next `count` columns in one pass over the earlier ones.
    pub fn draft_many<'a>(
        &mut self,
        simd: SimdLevel,
        count: usize,
        gram: impl Fn(usize) -> &'a [T],
        cholesky: &'a Cholesky<T>,
    ) {
        self.make_room(count);
        let first = self.len;
        let (base, weights) = (|index| gram(index - first), |index| cholesky.row(index));
        simd.eliminate(&mut self.columns, first..first + count, base, weights);
    }

    /// Takes in the next drafted column, and returns it.
    pub fn accept(&mut self) -> &[T] {
        self.len += 1;
        self.columns.column(self.len - 1)
    }

    fn make_room(&mut self, count: usize) {
        if self.columns.len() < self.len + count {
            self.columns.resize(self.len + count);
        }
    }
}
