//! Gram columns, computed as solves first need them.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::Dictionary;
use super::products::gather;
use crate::storage::Columns;
use crate::{Real, SimdLevel};

const ABSENT: usize = usize::MAX;

/// A cached column has the same bits as the products that it stands for, so a code does not depend
/// on which columns earlier solves have left.
#[derive(Debug, Default)]
pub(super) struct Cache<T: Real>(RwLock<Store<T>>);

#[derive(Debug, Default)]
struct Store<T: Real> {
    columns: Columns<T>,
    capacity: usize,
    /// Each atom's place in `columns`. Empty until the cache is opened.
    slots: Vec<usize>,
}

impl<T: Real> Cache<T> {
    /// Takes address space for the columns, so that later solves allocate nothing. Returns whether
    /// this was the first call.
    pub fn open(&self, dictionary: &Dictionary<T>) -> bool {
        if !self.read().slots.is_empty() {
            return false;
        }
        let mut store = self.write();
        if store.slots.is_empty() {
            let capacity = dictionary.policy.cached_columns::<T>(dictionary.len());
            if let Some(columns) = Columns::try_with_capacity(dictionary.len(), capacity) {
                (store.columns, store.capacity) = (columns, capacity);
            }
            store.slots = vec![ABSENT; dictionary.len()];
        }
        true
    }

    pub fn holds(&self, atom: usize) -> bool {
        self.read().column(atom).is_some()
    }

    /// Computes the columns of `atoms` that are missing, if there is room for them all.
    pub fn fill(&self, dictionary: &Dictionary<T>, atoms: &[usize]) {
        if self.read().can_fill(atoms) {
            self.write().fill(dictionary, atoms);
        }
    }

    /// out ← Σ weight · column, if all those columns are cached.
    pub fn combine(
        &self,
        simd: SimdLevel,
        out: &mut [T],
        support: &[usize],
        weights: &[T],
    ) -> bool {
        let store = self.read();
        let is_complete = store.missing(support).next().is_none();
        if is_complete {
            simd.combine(out, &store.columns, |i| store.slots[support[i]], weights);
        }
        is_complete
    }

    /// Reads some rows of an atom's column, if it is cached.
    pub fn gather(&self, out: &mut [T], atom: usize, rows: &[usize]) -> bool {
        self.read().column(atom).map(|column| gather(out, column, rows)).is_some()
    }

    pub fn release(&self) {
        *self.write() = Store::default();
    }

    fn read(&self) -> RwLockReadGuard<'_, Store<T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Store<T>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Real> Store<T> {
    fn column(&self, atom: usize) -> Option<&[T]> {
        let slot = self.slots.get(atom).filter(|&&slot| slot != ABSENT)?;
        Some(self.columns.column(*slot))
    }

    fn missing(&self, atoms: &[usize]) -> impl Iterator<Item = usize> {
        atoms
            .iter()
            .copied()
            .filter(|&atom| self.slots.get(atom).is_none_or(|&slot| slot == ABSENT))
    }

    /// Whether some of `atoms` are missing, and all of those fit.
    fn can_fill(&self, atoms: &[usize]) -> bool {
        (1..=self.capacity - self.columns.len()).contains(&self.missing(atoms).count())
    }

    fn fill(&mut self, dictionary: &Dictionary<T>, atoms: &[usize]) {
        // Another thread may have come first.
        while self.can_fill(atoms) {
            let (mut group, mut size) = ([0; 16], 0);
            for (member, atom) in group.iter_mut().zip(self.missing(atoms)) {
                (*member, size) = (atom, size + 1);
            }
            let first = self.columns.len();
            dictionary.push_overlaps(&mut self.columns, &group[..size], |row| row);
            for (slot, &atom) in (first..).zip(&group[..size]) {
                self.slots[atom] = slot;
            }
        }
    }
}
