//! The products that solvers need, each from the cheapest source at hand: the whole Gram matrix,
//! a cached column, or the atoms. All atoms have unit norm here.

use super::{Dictionary, Effort, Gram};
use crate::Real;
use crate::simd::prefetch;
use crate::storage::{Columns, Vector};

/// The size in bytes from which the atoms outgrow a core's own cache, so that a pass over them
/// costs about the same for one vector as for four.
const LARGE: usize = 2 << 20;
/// A size in bytes that any core's own cache holds with room to spare.
const BAND: usize = 128 << 10;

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
            return self.policy != Gram::None && self.is_large() && effort.columns <= effort.passes;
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

    /// The padded Gram columns of `atoms`, by their place among them; as [`Self::gram_column`].
    pub(crate) fn gram_columns<'a>(
        &'a self,
        atoms: &'a [usize],
        spare: &'a mut Columns<T>,
    ) -> impl Fn(usize) -> &'a [T] {
        let whole = self.whole.get();
        if whole.is_none() {
            self.cache.fill(self, atoms);
            spare.reset(self.len());
            let mut is_cached = |&atom: &usize| {
                spare.push();
                self.cache.combine(self.simd, spare.column_mut(spare.len() - 1), &[atom], &[T::ONE])
            };
            if !atoms.iter().all(&mut is_cached) {
                spare.resize(0);
                self.push_overlaps(spare, atoms, |row| row);
            }
        }
        let spare = &*spare;
        move |place| whole.map_or_else(|| spare.column(place), |whole| whole.column(atoms[place]))
    }

    /// Whether a missing Gram column costs a pass that a few others could share for free.
    pub(crate) fn columns_are_dear(&self) -> bool {
        self.whole.get().is_none() && self.is_large()
    }

    /// Whether they are, and this atom's is missing.
    pub(crate) fn column_is_dear(&self, atom: usize) -> bool {
        self.columns_are_dear() && !self.cache.holds(atom)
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
    /// them from the atoms, in one pass.
    pub(crate) fn push_overlaps(
        &self,
        out: &mut Columns<T>,
        atoms: &[usize],
        row: impl Fn(usize) -> usize + Copy,
    ) {
        let (first, rows) = (out.len(), out.rows());
        out.resize(first + atoms.len());
        // A band of atoms stays in cache while it meets each group.
        let band = (BAND / Columns::<T>::column_bytes(self.rows())).max(1).next_multiple_of(8);
        for top in (0..rows).step_by(band) {
            let end = rows.min(top + band);
            let mut outs = out.iter_mut().skip(first).map(|column| &mut column[top..end]);
            let row = |i| row(top + i);
            for group in atoms.chunks(4) {
                match *group {
                    [a, b, c, d] => self.multiply_group(&mut outs, [a, b, c, d], row),
                    [a, b, c] => self.multiply_group(&mut outs, [a, b, c], row),
                    [a, b] => self.multiply_group(&mut outs, [a, b], row),
                    _ => self.multiply_group(&mut outs, [group[0]], row),
                }
            }
        }
    }

    fn multiply_group<'a, const N: usize>(
        &self,
        outs: &mut impl Iterator<Item = &'a mut [T]>,
        atoms: [usize; N],
        row: impl Fn(usize) -> usize + Copy,
    ) {
        let outs = [(); N].map(|()| outs.next().unwrap_or_default());
        self.simd.dots(outs, &self.atoms, row, atoms.map(|atom| self.atoms.column(atom)));
    }
}

pub(crate) fn gather<T: Real>(out: &mut [T], column: &[T], rows: &[usize]) {
    for (out, &row) in out.iter_mut().zip(rows) {
        *out = column[row];
    }
}
