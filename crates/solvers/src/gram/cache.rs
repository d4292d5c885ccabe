//! Gram columns, computed as solves first need them.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::Real;
use crate::atoms::Operator;
use crate::storage::{Columns, gather};

const ABSENT: usize = usize::MAX;

/// A cached column has the same bits as the products that it stands for, so a code does not depend
/// on which columns earlier solves have left.
#[derive(Debug, Default)]
pub(crate) struct Cache<T: Real>(RwLock<Slots<T>>);

#[derive(Debug, Default)]
struct Slots<T: Real> {
    columns: Columns<T>,
    capacity: usize,
    /// False while there has been one solve that reads each column once, and so gains nothing.
    is_filling: bool,
    /// Each atom's place in `columns`. Empty until the cache is opened.
    slots: Vec<usize>,
}

impl<T: Real> Cache<T> {
    /// Takes address space for the columns, so that later solves allocate nothing. Returns whether
    /// this was the first call. Columns are kept from the second on, or with `at_once` from now.
    pub fn open(&self, atoms: usize, capacity: usize, at_once: bool) -> bool {
        if self.read().is_filling {
            return false;
        }
        let mut store = self.write();
        let is_first = store.slots.is_empty();
        store.is_filling = at_once || !is_first;
        if is_first {
            if let Some(columns) = Columns::try_with_capacity(atoms, capacity) {
                (store.columns, store.capacity) = (columns, capacity);
            }
            store.slots = vec![ABSENT; atoms];
        }
        is_first
    }

    pub fn holds(&self, atom: usize) -> bool {
        self.read().column(atom).is_some()
    }

    /// Computes the columns of `atoms` that are missing, if there is room for them all.
    pub fn fill(&self, operator: &Operator<T>, atoms: &[usize]) {
        if self.read().can_fill(atoms) {
            self.write().fill(operator, atoms);
        }
    }

    /// out ← Σ weight · column, if there is room for all those columns.
    pub fn combine(
        &self,
        operator: &Operator<T>,
        out: &mut [T],
        support: &[usize],
        weights: &[T],
    ) -> bool {
        self.fill(operator, support);
        let store = self.read();
        let is_complete = store.missing(support).next().is_none();
        if is_complete {
            operator.simd().combine(out, &store.columns, |i| store.slots[support[i]], weights);
        }
        is_complete
    }

    /// Reads an atom's column, if it is cached.
    pub fn copy(&self, out: &mut [T], atom: usize) -> bool {
        self.read().column(atom).map(|column| out.copy_from_slice(&column[..out.len()])).is_some()
    }

    /// Reads some rows of an atom's column, if it is cached.
    pub fn gather(&self, out: &mut [T], atom: usize, rows: &[usize]) -> bool {
        self.read().column(atom).map(|column| gather(out, column, rows)).is_some()
    }

    pub fn release(&self) {
        *self.write() = Slots::default();
    }

    fn read(&self) -> RwLockReadGuard<'_, Slots<T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Slots<T>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Real> Slots<T> {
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
        self.is_filling
            && (1..=self.capacity - self.columns.len()).contains(&self.missing(atoms).count())
    }

    fn fill(&mut self, operator: &Operator<T>, atoms: &[usize]) {
        // Another thread may have come first.
        while self.can_fill(atoms) && !operator.is_cancelled() {
            let (mut group, mut size) = ([0; 16], 0);
            for (member, atom) in group.iter_mut().zip(self.missing(atoms)) {
                (*member, size) = (atom, size + 1);
            }
            let first = self.columns.len();
            operator.atoms().push_gram_columns(operator.simd(), &mut self.columns, &group[..size]);
            for (slot, &atom) in (first..).zip(&group[..size]) {
                self.slots[atom] = slot;
            }
        }
    }
}
