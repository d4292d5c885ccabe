//! Atoms prepared for solving.

mod cache;
mod gram;
mod products;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use faer::{ColRef, Mat, MatRef, Par};

use crate::error::check_length;

use crate::storage::{Columns, Vector};
use crate::{Error, Real, Result, SimdLevel};
use cache::Cache;
pub(crate) use gram::Effort;
pub use gram::Gram;
pub(crate) use products::gather;

/// A matrix A of atoms, prepared once and shared by any number of solves and threads.
///
/// It holds the atoms at unit norm, their norms, and as much of the Gram matrix as its [`Gram`]
/// policy allows. Codes refer to the atoms as they were given.
#[derive(Debug)]
pub struct Dictionary<T: Real> {
    atoms: Columns<T>,
    norms: Vector<T>,
    /// 1/norm, or 0 for a zero atom.
    inverse_norms: Vector<T>,
    policy: Gram,
    whole: OnceLock<Columns<T>>,
    cache: Cache<T>,
    /// What batches have lost for want of a whole Gram matrix, in billionths of its cost.
    forgone: AtomicU64,
    /// The same atoms in `f64`, made when `f32` first falls short.
    wide: OnceLock<Option<Box<Dictionary<f64>>>>,
    simd: SimdLevel,
}

impl<T: Real> Dictionary<T> {
    /// The most atoms that a dictionary holds.
    pub const MAX_ATOMS: usize = 1 << 24;

    /// Prepares the columns of `atoms`, which may have any norm and any memory order.
    pub fn new(atoms: MatRef<T>) -> Result<Self> {
        Self::with_gram(atoms, Gram::default())
    }

    /// As [`new`](Self::new), with a Gram policy of the caller's choice.
    pub fn with_gram(atoms: MatRef<T>, policy: Gram) -> Result<Self> {
        if atoms.nrows() == 0 || atoms.ncols() == 0 {
            return Err(Error::NoAtoms);
        }
        let mut dictionary = Self {
            atoms: Columns::default(),
            norms: Vector::default(),
            inverse_norms: Vector::default(),
            policy,
            whole: OnceLock::new(),
            cache: Cache::default(),
            forgone: AtomicU64::new(0),
            wide: OnceLock::new(),
            simd: SimdLevel::default(),
        };
        dictionary.atoms.reset(atoms.nrows());
        dictionary.append(atoms)?;
        Ok(dictionary)
    }

    /// Makes this crate's kernels use `level`, to test or time it.
    pub fn with_simd(self, level: SimdLevel) -> Self {
        Self { simd: level, ..self }
    }

    /// The instruction set that solves use.
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    /// The Gram policy.
    pub fn gram(&self) -> Gram {
        self.policy
    }

    /// The length of an atom, and of a signal.
    pub fn rows(&self) -> usize {
        self.atoms.rows()
    }

    /// The number of atoms.
    #[expect(clippy::len_without_is_empty, reason = "a dictionary is never empty")]
    pub fn len(&self) -> usize {
        self.norms.len()
    }

    /// The norms of the atoms as they were given.
    pub fn norms(&self) -> &[T] {
        &self.norms
    }

    /// An atom at unit norm; a zero atom stays zero.
    ///
    /// # Panics
    /// If there is no such atom.
    pub fn unit_atom(&self, index: usize) -> &[T] {
        &self.atoms.column(index)[..self.rows()]
    }

    /// All the atoms at unit norm, as columns.
    pub fn unit_atoms(&self) -> MatRef<'_, T> {
        self.atoms.as_mat()
    }

    /// Adds atoms at the end. A whole Gram matrix gains only their rows and columns. On an error
    /// the dictionary is unchanged.
    pub fn append(&mut self, atoms: MatRef<T>) -> Result<()> {
        check_length("atoms", self.rows(), atoms.nrows())?;
        let old = self.len();
        let appended = self.push_atoms(atoms).and_then(|()| self.extend_whole());
        if appended.is_err() {
            self.truncate(old);
        }
        self.forget_derived();
        appended
    }

    /// Keeps the atoms whose index passes `keep`, in their order. At least one must remain; if none
    /// would, the dictionary is unchanged.
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) -> Result<()> {
        let kept: Vec<usize> = (0..self.len()).filter(|&atom| keep(atom)).collect();
        if kept.is_empty() {
            return Err(Error::NoAtoms);
        }
        let mut moving = Vec::new();
        for (to, &from) in kept.iter().enumerate() {
            self.atoms.column(from).clone_into(&mut moving);
            self.atoms.column_mut(to).copy_from_slice(&moving);
            self.norms[to] = self.norms[from];
            self.inverse_norms[to] = self.inverse_norms[from];
        }
        self.truncate(kept.len());
        if let Some(whole) = self.whole.get_mut() {
            *whole = gram::select(whole, &kept);
        }
        self.forget_derived();
        Ok(())
    }

    fn push_atoms(&mut self, atoms: MatRef<T>) -> Result<()> {
        let found = self.len() + atoms.ncols();
        if found > Self::MAX_ATOMS {
            return Err(Error::TooManyAtoms { found, limit: Self::MAX_ATOMS });
        }
        self.atoms.reserve(self.rows(), found);
        self.norms.reserve(found);
        self.inverse_norms.reserve(found);
        for (index, atom) in atoms.col_iter().enumerate() {
            self.atoms.push();
            let unit = self.atoms.column_mut(self.norms.len());
            let norm = normalise(self.simd, unit, atom)
                .ok_or(Error::NotFinite { argument: "atoms", index })?;
            self.norms.push(norm);
            self.inverse_norms.push(if norm > T::ZERO { norm.recip() } else { T::ZERO });
        }
        Ok(())
    }

    fn forget_derived(&mut self) {
        self.cache = Cache::default();
        self.wide = OnceLock::new();
    }

    fn truncate(&mut self, len: usize) {
        self.atoms.resize(len);
        self.norms.resize(len);
        self.inverse_norms.resize(len);
    }

    /// Brings a whole Gram matrix up to date with appended atoms, or drops it if it outgrows its
    /// budget.
    fn extend_whole(&mut self) -> Result<()> {
        let required = self.policy == Gram::Whole;
        if !required && self.whole.get().is_none() {
            return Ok(());
        }
        let extended = (required || self.policy.allows_whole::<T>(self.len()))
            .then(|| gram::extend(self.whole.get(), self.unit_atoms(), Par::Seq))
            .flatten();
        if required && extended.is_none() {
            return Err(Error::GramTooLarge { atoms: self.len() });
        }
        self.whole = extended.map_or_else(OnceLock::new, OnceLock::from);
        Ok(())
    }

    /// Hears of a batch, and returns whether there is a whole Gram matrix for it. One is built once
    /// it would have saved this batch and the earlier ones as much as it costs.
    pub(crate) fn expect_batch(&self, signals: usize, effort: Effort, par: Par) -> bool {
        const PRICE: u64 = 1_000_000_000;
        if self.whole.get().is_none() && self.policy.allows_whole::<T>(self.len()) {
            let share = signals as f64 * effort.saving(self.rows(), self.len());
            let saving = (share.min(1.0) * PRICE as f64) as u64;
            let before = self.forgone.fetch_add(saving, Ordering::Relaxed);
            // Only the batch that tips the balance builds it. Others go on without it, since a
            // rayon thread that waited here could be the one that the builder is waiting for.
            if before < PRICE
                && before + saving >= PRICE
                && let Some(whole) = gram::extend(None, self.unit_atoms(), par)
            {
                self.whole.get_or_init(|| whole);
                self.cache.release();
            }
        }
        self.whole.get().is_some()
    }

    pub(crate) fn widened(&self) -> Option<&Dictionary<f64>> {
        let widen = || {
            let entry = |i: usize, j: usize| self.unit_atom(j)[i].into() * self.norms[j].into();
            let atoms = Mat::from_fn(self.rows(), self.len(), entry);
            let wide = Dictionary::with_gram(atoms.as_ref(), Gram::None).ok()?;
            Some(Box::new(wide.with_simd(self.simd)))
        };
        self.wide.get_or_init(widen).as_deref()
    }

    pub(crate) fn columns(&self) -> &Columns<T> {
        &self.atoms
    }

    pub(crate) fn inverse_norms(&self) -> &Vector<T> {
        &self.inverse_norms
    }

    pub(crate) fn largest_norm(&self) -> T {
        self.simd.largest(self.norms.padded())
    }
}

impl<T: Real> Clone for Dictionary<T> {
    fn clone(&self) -> Self {
        Self {
            atoms: self.atoms.clone(),
            norms: self.norms.clone(),
            inverse_norms: self.inverse_norms.clone(),
            whole: self.whole.clone(),
            cache: Cache::default(),
            forgone: AtomicU64::new(0),
            wide: OnceLock::new(),
            ..*self
        }
    }
}

/// Copies `source` to the padded `unit` at unit norm, and returns its norm. `None` if that or an
/// entry is not finite. A vector too small for a normal float counts as zero.
pub(crate) fn normalise<T: Real>(simd: SimdLevel, unit: &mut [T], source: ColRef<T>) -> Option<T> {
    match source.try_as_col_major() {
        Some(contiguous) => unit[..source.nrows()].copy_from_slice(contiguous.as_slice()),
        None => unit.iter_mut().zip(source.iter()).for_each(|(to, &from)| *to = from),
    }
    let mut scale = T::ONE;
    let mut squares = simd.dot(unit, unit);
    if !(squares > T::min_positive_value().sqrt() && squares.is_finite()) {
        // The squares left the type's range, so measure in units of the largest entry.
        // Scaling by NaN would spoil the padding, and so a workspace's later solves.
        scale = Some(simd.largest(unit)).filter(|largest| largest.is_finite())?;
        if scale < T::min_positive_value() {
            unit.fill(T::ZERO);
            return Some(T::ZERO);
        }
        unit[..source.nrows()].iter_mut().for_each(|entry| *entry /= scale);
        squares = simd.dot(unit, unit);
    }
    simd.scale(unit, squares.sqrt().recip());
    Some(scale * squares.sqrt()).filter(|norm| norm.is_finite())
}
