//! The products that solvers need, each from the cheapest source at hand: the whole Gram matrix,
//! a cached column, or the atoms. All atoms have unit norm here.

use std::any::Any;
use std::sync::OnceLock;

use faer::{MatMut, Par};

use super::{Dense, Rows, UnitAtoms};
use crate::driver::parallel;
use crate::gram::{Effort, Store};
use crate::kernels::prefetch;
use crate::storage::{Columns, Vector, column_slices, gather, padded};
use crate::{Cancel, Error, Gram, Real, Result, SimdLevel};

/// The size in bytes from which the atoms outgrow a core's own cache, so that a pass over them
/// costs about the same for one vector as for four.
const LARGE: usize = 2 << 20;
/// The entries that a thread reads at a time: some 50 µs, which is several times what waking it takes,
const PIECE: usize = 1 << 18;
/// and at least this many for each row.
const ROWS_A_PIECE: usize = 32;
/// From this many atoms on each side, a matrix product repays copying them side by side.
const MANY: usize = 96;

/// What is worked out from some atoms as solves come to need it.
#[derive(Debug)]
pub(crate) struct Derived<T: Real> {
    pub gram: Store<T>,
    /// The atoms in `f64`, for when `f32` falls short.
    wide: OnceLock<Box<dyn UnitAtoms<f64>>>,
    wide_derived: OnceLock<Box<Derived<f64>>>,
    /// The atoms by rows, for masks.
    rows: OnceLock<Rows<T>>,
}

impl<T: Real> Derived<T> {
    pub fn new(policy: Gram) -> Self {
        Self::with_gram(Store::new(policy))
    }

    pub fn with_gram(gram: Store<T>) -> Self {
        Self { gram, wide: OnceLock::new(), wide_derived: OnceLock::new(), rows: OnceLock::new() }
    }
}

/// A dictionary as one call of a solver sees it.
#[derive(Clone, Copy)]
pub(crate) struct Operator<'a, T: Real> {
    atoms: &'a dyn UnitAtoms<T>,
    derived: &'a Derived<T>,
    /// The whole Gram matrix, if there was one when the call began.
    whole: Option<&'a Columns<T>>,
    norms: &'a super::Norms<T>,
    rows: usize,
    is_large: bool,
    is_matrix_free: bool,
    is_complex: bool,
    simd: SimdLevel,
    /// The threads that share a pass.
    par: Par,
    cancel: Cancel<'a>,
}

impl<'a, T: Real> Operator<'a, T> {
    pub fn new(
        atoms: &'a dyn UnitAtoms<T>,
        derived: &'a Derived<T>,
        simd: SimdLevel,
        cancel: Cancel<'a>,
    ) -> Self {
        let (whole, norms, rows) = (derived.gram.whole(), atoms.norms(), atoms.rows());
        let is_large = atoms.stored() * size_of::<T>() >= LARGE;
        Self {
            atoms,
            derived,
            whole,
            norms,
            rows,
            is_large,
            is_matrix_free: atoms.is_matrix_free(),
            is_complex: false,
            simd,
            par: Par::Seq,
            cancel,
        }
    }

    /// Shares the passes over large atoms among threads.
    pub fn sharing(self, par: Par) -> Self {
        Self { par, ..self }
    }

    /// Says whether the atoms are the real form of complex ones.
    pub fn complex(self, is_complex: bool) -> Self {
        Self { is_complex, ..self }
    }

    /// The same call on other atoms.
    pub fn over<'b, U: Real>(
        &'b self,
        atoms: &'b dyn UnitAtoms<U>,
        derived: &'b Derived<U>,
    ) -> Operator<'b, U> {
        Operator::new(atoms, derived, self.simd, self.cancel)
            .complex(self.is_complex)
            .sharing(self.par)
    }

    pub fn atoms(&self) -> &'a dyn UnitAtoms<T> {
        self.atoms
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn len(&self) -> usize {
        self.norms.given.len()
    }

    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    pub fn par(&self) -> Par {
        self.par
    }

    pub fn norms(&self) -> &'a Vector<T> {
        &self.norms.given
    }

    pub fn inverse_norms(&self) -> &'a Vector<T> {
        &self.norms.inverse
    }

    pub fn largest_norm(&self) -> T {
        self.simd.largest(self.norms().padded())
    }

    pub fn is_large(&self) -> bool {
        self.is_large
    }

    pub fn is_sparse(&self) -> bool {
        self.atoms.sparse_atom(0).is_some()
    }

    pub fn is_matrix_free(&self) -> bool {
        self.is_matrix_free
    }

    /// Whether every entry of the atoms is stored, so that their Gram matrix can pay.
    pub fn is_dense(&self) -> bool {
        !(self.is_matrix_free || self.is_sparse())
    }

    pub fn is_complex(&self) -> bool {
        self.is_complex
    }

    /// How many real atoms stand for one of the caller's.
    pub fn parts(&self) -> usize {
        if self.is_complex { 2 } else { 1 }
    }

    /// Refuses a `feature` that needs real atoms.
    pub fn check_real(&self, feature: &'static str) -> Result<()> {
        if self.is_complex { Err(Error::Unavailable { feature, kind: "complex" }) } else { Ok(()) }
    }

    /// Refuses a `feature` that needs the atoms' entries or norms.
    pub fn check_stored(&self, feature: &'static str) -> Result<()> {
        let kind = "matrix-free";
        if self.is_matrix_free { Err(Error::Unavailable { feature, kind }) } else { Ok(()) }
    }

    pub fn whole_gram(&self) -> Option<&'a Columns<T>> {
        self.whole
    }

    pub fn is_cancelled(&self) -> bool {
        (self.cancel)()
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Whether a solve that stalls can be done again in `f64`.
    #[inline(always)]
    pub fn has_second_try(&self) -> bool {
        T::IS_NARROW && !self.is_matrix_free
    }

    /// The atoms in `f64`.
    pub fn widened(&self) -> &'a dyn UnitAtoms<f64> {
        &**self.derived.wide.get_or_init(|| self.atoms.widen(self.simd))
    }

    /// The same call on those, with a Gram matrix of their own.
    pub fn wide(&self) -> Operator<'_, f64> {
        let derive =
            || Box::new(Derived::new(self.derived.gram.policy().for_wide::<T>(self.len())));
        self.over(self.widened(), self.derived.wide_derived.get_or_init(derive))
    }

    pub fn by_rows(&self) -> &'a Rows<T> {
        self.derived.rows.get_or_init(|| Rows::new(self.simd, self.atoms))
    }

    /// Hears of a batch, and returns the operator for it, which has a whole Gram matrix if that pays.
    pub fn expect_batch(&self, signals: usize, effort: Effort, par: Par) -> Self {
        self.derived.gram.expect_batch(self, signals, effort, par);
        Self { whole: self.derived.gram.whole(), ..*self }
    }

    /// Whether a single solve should use Gram columns.
    ///
    /// A column costs a pass over the atoms. A solver that needs fewer passes than columns saves
    /// nothing by them unless more solves follow, so on a large dictionary the first goes without.
    pub fn offer_columns(&self, effort: Effort) -> bool {
        let gram = &self.derived.gram;
        if self.whole.is_some() {
            return true;
        }
        let capacity = gram.policy().cached_columns(self);
        if capacity == 0 {
            let shares_passes = self.is_large && effort.uses_each_column();
            return gram.policy() != Gram::None && shares_passes && self.is_dense();
        }
        let is_first = gram.cache.open(self.len(), capacity, !effort.uses_each_column());
        !(is_first && self.is_large && 4.0 * effort.passes < effort.columns)
    }

    /// out ← Aᵀv.
    pub fn correlate(&self, out: &mut Vector<T>, vector: &[T]) {
        out.resize(self.len());
        if self.par.degree() > 1 && self.piece(self.len()).is_some() {
            return self.correlate_some(out, &Vec::from_iter(0..self.len()), vector);
        }
        self.atoms.correlate(self.simd, out.padded_mut(), vector);
    }

    /// out\[i\] ← the product of `atoms[i]` and `vector`.
    pub fn correlate_some(&self, out: &mut [T], atoms: &[usize], vector: &[T]) {
        let Some(piece) = self.piece(atoms.len()) else {
            return self.atoms.correlate_some(self.simd, out, atoms, vector);
        };
        parallel::for_each(
            self.par,
            atoms.chunks(piece).zip(out.chunks_mut(piece)),
            |(), piece| {
                self.atoms.correlate_some(self.simd, piece.1, piece.0, vector);
            },
        );
    }

    /// How many of `count` atoms a thread takes at a time, if they are worth sharing out. It does not
    /// depend on the threads, and so neither does any sum.
    fn piece(&self, count: usize) -> Option<usize> {
        if !self.is_large || self.is_matrix_free || self.atoms.repeats().is_some() {
            return None;
        }
        // A piece of sparse atoms also costs a pass over the rows.
        let entries = PIECE.max(ROWS_A_PIECE * self.rows);
        let piece = (entries / self.atoms.stored().div_ceil(self.len())).next_multiple_of(8);
        (count >= 2 * piece).then_some(piece)
    }

    /// out ← Aᵀ·vectors.
    pub fn correlate_many(&self, out: &mut Columns<T>, vectors: &Columns<T>) {
        if out.rows() != self.len() {
            out.reset(self.len());
        }
        out.resize(vectors.len());
        self.atoms.correlate_many(self.simd, out, vectors);
    }

    /// out ← Σ weight · atom.
    pub fn synthesise(&self, out: &mut [T], support: &[usize], weights: &[T]) {
        let Some(piece) = self.piece(support.len()) else {
            return self.atoms.synthesise(self.simd, out, support, weights);
        };
        let mut sums = Columns::zeros(self.rows, support.len().div_ceil(piece));
        let pieces = sums.iter_mut().zip(support.chunks(piece).zip(weights.chunks(piece)));
        parallel::for_each(self.par, pieces, |(), (sum, (support, weights))| {
            self.atoms.synthesise(self.simd, &mut sum[..padded::<T>(self.rows)], support, weights);
        });
        self.simd.combine(out, &sums, |i| i, &vec![T::ONE; sums.len()]);
    }

    /// out ← Σ weight · Gram column. Returns false if the policy has no room for those columns.
    pub fn combine_gram(&self, out: &mut [T], support: &[usize], weights: &[T]) -> bool {
        if let Some(whole) = self.whole {
            self.simd.combine(out, whole, |i| support[i], weights);
            return true;
        }
        self.derived.gram.cache.combine(self, out, support, weights)
    }

    /// An atom's Gram column, padded; in `spare` unless there is a whole matrix to borrow from.
    pub fn gram_column<'b>(&'b self, atom: usize, spare: &'b mut Vector<T>) -> &'b [T] {
        if let Some(whole) = self.whole {
            return whole.column(atom);
        }
        spare.resize(self.len());
        if !self.combine_gram(spare.padded_mut(), &[atom], &[T::ONE]) {
            self.atoms.gram_column(self.simd, spare.padded_mut(), atom);
        }
        spare.padded()
    }

    /// The padded Gram columns of `atoms`, by their place among them; as [`Self::gram_column`].
    pub fn gram_columns<'b>(
        &'b self,
        atoms: &'b [usize],
        spare: &'b mut Columns<T>,
    ) -> impl Fn(usize) -> &'b [T] {
        let (whole, cache) = (self.whole, &self.derived.gram.cache);
        if whole.is_none() {
            cache.fill(self, atoms);
            spare.reset(self.len());
            let mut is_cached = |&atom: &usize| cache.copy(spare.push(), atom);
            if !atoms.iter().all(&mut is_cached) {
                spare.resize(0);
                self.atoms.push_gram_columns(self.simd, spare, atoms);
            }
        }
        let spare = &*spare;
        move |place| whole.map_or_else(|| spare.column(place), |whole| whole.column(atoms[place]))
    }

    /// [`gram_columns`](Self::gram_columns) in type `U`, which is `T` unless there is a whole matrix.
    pub fn gram_columns_as<'b, U: Real>(
        &'b self,
        atoms: &'b [usize],
        spare: &'b mut Columns<U>,
    ) -> impl Fn(usize) -> &'b [U] {
        let is_same = size_of::<U>() == size_of::<T>();
        if let Some(spare) = (spare as &mut dyn Any).downcast_mut() {
            let _ = self.gram_columns(atoms, spare);
        } else if let Some(whole) = self.whole {
            spare.reset(self.len());
            atoms.iter().for_each(|&atom| self.simd.convert(spare.push(), whole.column(atom)));
        }
        let (whole, spare) = (self.whole.filter(|_| is_same), &*spare);
        move |place| match whole {
            Some(whole) => bytemuck::cast_slice(whole.column(atoms[place])),
            None => spare.column(place),
        }
    }

    /// [`overlaps`](Self::overlaps) in type `U`, which is `T` unless there is a whole matrix.
    pub fn overlaps_as<U: Real>(&self, out: &mut [U], atom: usize, others: &[usize]) {
        let Some(column) = self.whole.map(|whole| whole.column(atom)) else {
            return self.overlaps(bytemuck::cast_slice_mut(out), atom, others);
        };
        out.iter_mut().zip(others).for_each(|(out, &other)| *out = U::of(column[other].into()));
    }

    /// Whether a missing Gram column costs a pass that a few others could share for free.
    pub fn columns_are_dear(&self) -> bool {
        self.whole.is_none() && self.is_large
    }

    /// Whether they are, and this atom's is missing.
    pub fn column_is_dear(&self, atom: usize) -> bool {
        self.columns_are_dear() && !self.derived.gram.cache.holds(atom)
    }

    /// Starts to load an atom's Gram column, which a query will soon need.
    pub fn prefetch(&self, atom: usize) {
        if let Some(whole) = self.whole {
            prefetch(whole.column(atom));
        }
    }

    /// out\[i\] ← the product of atoms `atom` and `others[i]`.
    pub fn overlaps(&self, out: &mut [T], atom: usize, others: &[usize]) {
        if let Some(whole) = self.whole {
            gather(out, whole.column(atom), others);
        } else if !self.derived.gram.cache.gather(out, atom, others) {
            self.atoms.overlaps(self.simd, out, atom, others);
        }
    }

    /// As [`overlaps`](Self::overlaps). Returns the atom's squared norm.
    pub fn overlaps_and_square(&self, out: &mut Vector<T>, atom: usize, others: &[usize]) -> T {
        out.resize(others.len());
        if !self.is_matrix_free {
            self.overlaps(out, atom, others);
            return T::ONE;
        }
        let entries = self.atoms.atom(self.simd, atom);
        self.correlate_some(out, others, entries.padded());
        self.simd.long_dot(&entries, &entries)
    }

    /// Column j of `out` ← the products of `atoms[j]` with `others`. With `has_columns`, Gram
    /// columns are expected to be at hand.
    pub fn overlaps_many(
        &self,
        out: MatMut<T>,
        atoms: &[usize],
        others: &[usize],
        has_columns: bool,
    ) {
        let is_dense = |atoms: &[usize]| atoms.iter().all(|&j| self.atoms.dense_atom(j).is_some());
        if has_columns || self.whole.is_some() {
            column_slices(out).zip(atoms).for_each(|(out, &atom)| self.overlaps(out, atom, others));
        } else if atoms.len().min(others.len()) >= MANY && is_dense(atoms) {
            let [atoms, others] = [atoms, others].map(|j| Dense::copy_of(self.simd, self.atoms, j));
            crate::gram::multiply(out, others.columns(), atoms.columns(), self.par, self.cancel);
        } else {
            self.atoms.overlaps_many(self.simd, out, atoms, others);
        }
    }
}
