//! The products that solvers need, each from the cheapest source at hand: the whole Gram matrix,
//! a cached column, or the atoms. All atoms have unit norm here.

use super::{Dictionary, Effort};
use crate::Real;
use crate::simd::prefetch;
use crate::storage::{Columns, Vector};

/// The size in bytes from which the atoms outgrow a core's own cache, so that a pass over them
/// costs about the same for one vector as for four.
const LARGE: usize = 2 << 20;

impl<T: Real> Dictionary<T> {
    /// Whether a single solve should use Gram columns.
    ///
    /// A column costs a pass over the atoms. A solver that needs fewer passes than columns saves
    /// nothing by them unless more solves follow, so on a large dictionary the first goes without.
    pub(crate) fn offer_columns(&self, effort: Effort) -> bool {
        if self.whole.get().is_some() {
            return true;
        }
        if self.policy.cached_columns::<T>(self.len()) == 0 {
            return false;
        }
        let is_first = self.cache.open(self);
        !(is_first && self.is_large() && 4.0 * effort.passes < effort.columns)
    }

    fn is_large(&self) -> bool {
        self.rows() * self.len() * size_of::<T>() >= LARGE
    }

    /// out ← Aᵀv.
    pub(crate) fn correlate(&self, out: &mut Vector<T>, vector: &[T]) {
        out.resize(self.len());
        self.simd.dots([&mut out[..]], &self.atoms, |atom| atom, [vector]);
    }

    /// out ← Σ weight · atom.
    pub(crate) fn synthesise(&self, out: &mut [T], support: &[usize], weights: &[T]) {
        self.simd.combine(out, &self.atoms, |i| support[i], weights);
    }

    /// out ← Σ weight · Gram column. Returns false if the policy has no room for those columns.
    pub(crate) fn combine_gram(&self, out: &mut [T], support: &[usize], weights: &[T]) -> bool {
        if let Some(whole) = self.whole.get() {
            self.simd.combine(out, whole, |i| support[i], weights);
            return true;
        }
        self.cache.fill(self, support);
        self.cache.combine(self.simd, out, support, weights)
    }

    /// An atom's Gram column, padded; in `spare` unless there is a whole matrix to borrow from.
    pub(crate) fn gram_column<'a>(&'a self, atom: usize, spare: &'a mut Vector<T>) -> &'a [T] {
        if let Some(whole) = self.whole.get() {
            return whole.column(atom);
        }
        spare.resize(self.len());
        if !self.combine_gram(spare.padded_mut(), &[atom], &[T::ONE]) {
            self.correlate(spare, self.atoms.column(atom));
        }
        spare.padded()
    }

    /// Whether an atom's Gram column would cost a pass that a few others could share for free.
    pub(crate) fn column_is_dear(&self, atom: usize) -> bool {
        self.whole.get().is_none() && self.is_large() && !self.cache.holds(atom)
    }

    pub(crate) fn cache_columns(&self, atoms: &[usize]) {
        self.cache.fill(self, atoms);
    }

    /// Starts to load an atom's Gram column, which a query will soon need.
    pub(crate) fn prefetch(&self, atom: usize) {
        if let Some(whole) = self.whole.get() {
            prefetch(whole.column(atom));
        }
    }

    /// out\[i\] ← the product of atoms `atom` and `others[i]`.
    pub(crate) fn overlaps(&self, out: &mut [T], atom: usize, others: &[usize]) {
        if let Some(whole) = self.whole.get() {
            gather(out, whole.column(atom), others);
        } else if !self.cache.gather(out, atom, others) {
            let out = &mut out[..others.len()];
            self.simd.dots([out], &self.atoms, |i| others[i], [self.atoms.column(atom)]);
        }
    }

    /// Appends a column for each of `atoms`, whose entry i is its product with atom `row(i)`. Takes
    /// them from the atoms, four to a pass.
    pub(crate) fn push_overlaps(
        &self,
        out: &mut Columns<T>,
        atoms: &[usize],
        row: impl Fn(usize) -> usize + Copy,
    ) {
        for group in atoms.chunks(4) {
            match *group {
                [a, b, c, d] => self.push_group(out, [a, b, c, d], row),
                [a, b, c] => self.push_group(out, [a, b, c], row),
                [a, b] => self.push_group(out, [a, b], row),
                _ => self.push_group(out, [group[0]], row),
            }
        }
    }

    fn push_group<const N: usize>(
        &self,
        out: &mut Columns<T>,
        atoms: [usize; N],
        row: impl Fn(usize) -> usize + Copy,
    ) {
        let (first, rows) = (out.len(), out.rows());
        out.resize(first + N);
        let mut fresh = out.iter_mut().skip(first);
        let outs = [(); N].map(|()| &mut fresh.next().unwrap_or_default()[..rows]);
        self.simd.dots(outs, &self.atoms, row, atoms.map(|atom| self.atoms.column(atom)));
    }
}

pub(super) fn gather<T: Real>(out: &mut [T], column: &[T], rows: &[usize]) {
    for (out, &row) in out.iter_mut().zip(rows) {
        *out = column[row];
    }
}
