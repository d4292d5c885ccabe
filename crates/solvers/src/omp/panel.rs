//! Every atom's product with each orthogonalised atom of the support.
//!
//! A new column is the atom's Gram column less a combination of all earlier ones, so OMP's time goes
//! to streaming this panel. One pass can combine for several atoms at little more than the cost of
//! one. A large panel therefore also serves the runners-up, and skips the pass while they win.

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};

use crate::storage::{Columns, Vector};
use crate::{Real, SimdLevel};

/// How many atoms a pass serves.
const LOOKAHEAD: usize = 8;
/// The size in bytes from which a pass is slow enough to share.
const LARGE: usize = 400 << 10;

#[derive(Debug, Default)]
pub(super) struct Panel<T: Real> {
    /// Those from `len` on are left over from earlier solves.
    columns: Columns<T>,
    len: usize,
    /// The atoms that the last shared pass served, and the panel's length then.
    served: Vec<usize>,
    depth: usize,
    weights: Columns<T>,
    combinations: Columns<T>,
    base: Vector<T>,
    /// Steps to go before the next shared pass. It grows while the runners-up keep losing.
    wait: usize,
    last_wait: usize,
}

impl<T: Real> Panel<T> {
    /// Empties the panel, and makes room for a support of `support` among `atoms` atoms.
    pub fn reset(&mut self, atoms: usize, support: usize) {
        if self.columns.rows() != atoms {
            self.columns.reset(atoms);
            self.combinations.reset(atoms);
        }
        self.columns.reserve(atoms, support);
        self.served.clear();
        if Columns::<T>::column_bytes(atoms) * support >= LARGE {
            self.served.reserve(atoms);
            self.weights.reserve(support, LOOKAHEAD);
            self.combinations.reserve(atoms, LOOKAHEAD);
            self.base.reserve(atoms);
        }
        (self.len, self.wait, self.last_wait) = (0, 0, 0);
    }

    pub fn row(&self, atom: usize) -> impl Iterator<Item = T> {
        self.columns.row(atom).take(self.len)
    }

    /// Starts a shared pass for `atom` and the best by `correlations`, if that is likely to pay.
    pub fn look_ahead(
        &mut self,
        simd: SimdLevel,
        atom: usize,
        correlations: &Vector<T>,
        inverse_pivots: &[T],
    ) {
        let bytes = Columns::<T>::column_bytes(correlations.len()) * self.len;
        if bytes < LARGE || self.served.contains(&atom) {
            return;
        }
        if !self.served.is_empty() {
            let paid = self.len - self.depth > 2;
            self.last_wait = if paid { 0 } else { 4 * self.last_wait + 1 };
            self.wait = self.last_wait;
            self.served.clear();
        }
        if self.wait > 0 {
            self.wait -= 1;
            return;
        }
        simd.top_with(&mut self.served, correlations, LOOKAHEAD, atom);
        self.depth = self.len;
        self.weights.reset(self.len);
        for &served in &self.served {
            let products = self.columns.row(served).zip(inverse_pivots);
            for (weight, (product, &inverse)) in self.weights.push().iter_mut().zip(products) {
                *weight = product * inverse;
            }
        }
        self.combinations.resize(self.served.len());
        let columns = self.columns.as_mat().subcols(0, self.len);
        let out = self.combinations.as_mat_mut();
        matmul(out, Accum::Replace, columns, self.weights.as_mat(), -T::ONE, Par::Seq);
    }

    /// Appends and returns the column of `atom`, from its Gram column and its `row` of L.
    pub fn push(&mut self, simd: SimdLevel, atom: usize, gram: &[T], row: &[T]) -> &[T] {
        let (mut base, mut first) = (gram, 0);
        if let Some(slot) = self.served.iter().position(|&served| served == atom) {
            self.base.assign(gram);
            simd.add(self.base.padded_mut(), T::ONE, self.combinations.column(slot));
            (base, first) = (self.base.padded(), self.depth);
        }
        if self.columns.len() == self.len {
            self.columns.push();
        }
        let (earlier, newest) = self.columns.split_at_mut(self.len);
        simd.subtract_combination(newest, base, earlier, |i| first + i, &row[first..]);
        self.len += 1;
        newest
    }
}
