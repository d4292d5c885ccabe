//! The Gram matrix AᵀA of unit atoms: as much of it as a policy allows, once it pays.

mod cache;
mod policy;
mod whole;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use faer::Par;

use crate::atoms::{Dense, Operator, UnitAtoms};
use crate::storage::Columns;
use crate::{Cancel, Error, Real, Result, SimdLevel};
use cache::Cache;
pub(crate) use policy::Effort;
pub use policy::Gram;
pub(crate) use whole::{extend, multiply};

#[derive(Debug)]
pub(crate) struct Store<T: Real> {
    policy: Gram,
    whole: OnceLock<Columns<T>>,
    pub cache: Cache<T>,
    /// What batches have lost for want of a whole matrix, in billionths of its cost.
    forgone: AtomicU64,
}

/// How the atoms have changed.
pub(crate) enum Change<'a> {
    Appended,
    Replaced(Range<usize>),
    Retained(&'a [usize]),
}

impl<T: Real> Store<T> {
    pub fn new(policy: Gram) -> Self {
        Self::holding(policy, None)
    }

    pub fn holding(policy: Gram, whole: Option<Columns<T>>) -> Self {
        let whole = whole.map_or_else(OnceLock::new, OnceLock::from);
        Self { policy, whole, cache: Cache::default(), forgone: AtomicU64::new(0) }
    }

    pub fn policy(&self) -> Gram {
        self.policy
    }

    pub fn whole(&self) -> Option<&Columns<T>> {
        self.whole.get()
    }

    /// The store for `atoms`, which `change` has made of the old ones. A whole matrix gains only
    /// the new rows and columns, or is dropped if it outgrows its budget. On an error this store is
    /// unchanged.
    pub fn after(
        &mut self,
        change: Change,
        atoms: &dyn UnitAtoms<T>,
        simd: SimdLevel,
    ) -> Result<Self> {
        let is_required = self.policy == Gram::Whole;
        let is_kept = self.whole().is_some() && self.policy.allows_whole::<T>(atoms.len());
        if !(is_required || is_kept) {
            return Ok(Self::new(self.policy));
        }
        let whole = match (change, self.whole.get_mut(), atoms.matrix()) {
            (Change::Retained(kept), Some(old), _) => Some(whole::select(old, kept)),
            (Change::Appended, old, Some(matrix)) => {
                extend(old.as_deref(), matrix, Par::Seq, &|| false)
            }
            (Change::Replaced(changed), Some(old), Some(matrix)) => {
                whole::refresh(old, matrix, changed);
                self.whole.take()
            }
            _ => build(atoms, simd, Par::Seq, &|| false),
        };
        if is_required && whole.is_none() {
            return Err(Error::GramTooLarge { atoms: atoms.len() });
        }
        Ok(Self::holding(self.policy, whole))
    }

    /// Builds the whole matrix once it would have saved this batch and the earlier ones as much as
    /// it costs.
    pub fn expect_batch(&self, operator: &Operator<T>, signals: usize, effort: Effort, par: Par) {
        const PRICE: u64 = 1_000_000_000;
        let (rows, atoms) = (operator.rows(), operator.len());
        if self.whole().is_some() || !self.policy.allows_whole::<T>(atoms) || !operator.is_dense() {
            return;
        }
        let share = effort.saving(rows, atoms, signals);
        let saving = (share.min(1.0) * PRICE as f64) as u64;
        let before = self.forgone.fetch_add(saving, Ordering::Relaxed);
        // Only the batch that tips the balance builds it. Others go on without it, since a rayon
        // thread that waited here could be the one that the builder is waiting for.
        if before < PRICE && before + saving >= PRICE {
            match build(operator.atoms(), operator.simd(), par, &|| operator.is_cancelled()) {
                Some(whole) => {
                    self.whole.get_or_init(|| whole);
                    self.cache.release();
                }
                None => self.forgone.store(0, Ordering::Relaxed),
            }
        }
    }
}

/// The whole matrix of any atoms. `None` if the system has no room, or the call was cancelled.
pub(crate) fn build<T: Real>(
    atoms: &dyn UnitAtoms<T>,
    simd: SimdLevel,
    par: Par,
    cancel: Cancel,
) -> Option<Columns<T>> {
    if let Some(matrix) = atoms.matrix() {
        return extend(None, matrix, par, cancel);
    }
    let all = Vec::from_iter(0..atoms.len());
    if atoms.sparse_atom(0).is_none() {
        return build(&Dense::copy_of(simd, atoms, &all), simd, par, cancel);
    }
    let mut whole = Columns::try_zeros(all.len(), all.len())?;
    for atom in (0..all.len()).take_while(|_| !cancel()) {
        atoms.overlaps(simd, whole.column_mut(atom), atom, &all[..=atom]);
        (0..atom).for_each(|other| whole.column_mut(other)[atom] = whole.column(atom)[other]);
    }
    (!cancel()).then_some(whole)
}
