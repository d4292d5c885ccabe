//! The support's Gram matrix as L·D·Lᵀ, which grows by a row with each atom.

use crate::storage::{Columns, Vector};
use crate::{Real, SimdLevel};

/// The rows that forward substitution takes one entry at a time.
const SHORT: usize = 40;

#[derive(Debug, Default)]
pub(crate) struct Cholesky<T: Real> {
    /// The rows of L, each as a column, without the unit diagonal. Row i only ever has its first i
    /// entries written, so the rest stay zero from one solve to the next.
    rows: Columns<T>,
    /// 1/D.
    inverse_pivots: Vec<T>,
    /// L⁻¹·s, for signs s that make it large.
    probe: Vec<T>,
    drafted_probe: T,
}

impl<T: Real> Cholesky<T> {
    /// Empties the factor, and makes room for `atoms` atoms.
    pub fn reset(&mut self, atoms: usize) {
        self.inverse_pivots.clear();
        self.inverse_pivots.reserve(atoms);
        self.probe.clear();
        self.probe.reserve(atoms);
        self.rows.reserve(atoms + 1, atoms + 1);
    }

    pub fn len(&self) -> usize {
        self.inverse_pivots.len()
    }

    pub fn inverse_pivots(&self) -> &[T] {
        &self.inverse_pivots
    }

    /// Row `index` of L.
    pub fn row(&self, index: usize) -> &[T] {
        &self.rows.column(index)[..index]
    }

    /// Drafts the next row from an atom's products with the orthogonalised support. Returns the
    /// atom's squared norm within the support's span.
    pub fn draft(&mut self, products: impl Iterator<Item = T>) -> T {
        let len = self.len();
        if self.rows.len() <= len {
            self.rows.grow_rows(len + 1);
            self.rows.resize(len + 1);
        }
        let (mut within, mut probe) = (T::ZERO, T::ZERO);
        let row = self.rows.column_mut(len).iter_mut().zip(&self.inverse_pivots);
        for (((entry, &inverse), product), &earlier) in row.zip(products).zip(&self.probe) {
            *entry = product * inverse;
            within += *entry * product;
            probe -= *entry * earlier;
        }
        self.drafted_probe = probe + T::ONE.copysign(probe);
        within
    }

    /// An estimate of the drafted atom's gain, the squared norm of its row of L⁻¹, as in the
    /// condition estimator of Cline, Moler, Stewart and Wilkinson (1979). The pivots alone can miss
    /// a gain that grows with each atom.
    pub fn estimated_gain(&self) -> T {
        self.drafted_probe * self.drafted_probe
    }

    /// Keeps the drafted row.
    pub fn accept(&mut self, inverse_pivot: T) {
        self.inverse_pivots.push(inverse_pivot);
        self.probe.push(self.drafted_probe);
    }

    /// Forgets the atoms from `len` on. Their rows stay as drafts.
    pub fn truncate(&mut self, len: usize) {
        self.inverse_pivots.truncate(len);
        self.probe.truncate(len);
    }

    /// v ← L⁻¹·v.
    pub fn forward(&self, simd: SimdLevel, v: &mut Vector<T>) {
        // A short row is not worth a kernel's sum across its register.
        for i in 1..v.len().min(SHORT) {
            let known = self.row(i).iter().zip(v.iter()).fold(v[i], |sum, (&l, &x)| sum - l * x);
            v[i] = known;
        }
        for i in SHORT..v.len() {
            let known = simd.long_dot(self.row(i), v);
            v[i] -= known;
        }
    }

    /// v ← L⁻ᵀ·v.
    pub fn backward(&self, v: &mut [T]) {
        for i in (1..v.len()).rev() {
            let known = v[i];
            v.iter_mut().zip(self.row(i)).for_each(|(v, &entry)| *v -= known * entry);
        }
    }

    /// v ← G⁻¹·v.
    pub fn solve(&self, simd: SimdLevel, v: &mut Vector<T>) {
        self.forward(simd, v);
        v.iter_mut().zip(&self.inverse_pivots).for_each(|(v, &inverse)| *v *= inverse);
        self.backward(v);
    }
}
