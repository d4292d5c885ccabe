//! Gram columns, computed as solves first need them.

use std::sync::{PoisonError, RwLock};

use super::Dictionary;
use crate::Real;
use crate::storage::Columns;

const ABSENT: usize = usize::MAX;

/// A cached column has the same bits as the products that it stands for, so a code does not depend
/// on what was solved before it.
#[derive(Debug, Default)]
pub(super) struct Cache<T: Real>(RwLock<Store<T>>);

#[derive(Debug, Default)]
struct Store<T: Real> {
    columns: Columns<T>,
    /// Each atom's place in `columns`. Empty until the first use.
    slots: Vec<usize>,
}

impl<T: Real> Cache<T> {
    /// out ← Σ weight · column. Returns false if that needs more than `capacity` columns in all.
    pub fn combine(
        &self,
        dictionary: &Dictionary<T>,
        capacity: usize,
        out: &mut [T],
        support: &[usize],
        weights: &[T],
    ) -> bool {
        loop {
            let store = self.0.read().unwrap_or_else(PoisonError::into_inner);
            let missing = support
                .iter()
                .filter(|&&atom| store.column(atom).is_none())
                .count();
            if missing == 0 {
                dictionary
                    .simd
                    .combine(out, &store.columns, |i| store.slots[support[i]], weights);
                return true;
            }
            if store.columns.len() + missing > capacity {
                return false;
            }
            drop(store);
            let mut store = self.0.write().unwrap_or_else(PoisonError::into_inner);
            if store.fill(dictionary, capacity, support).is_none() {
                return false;
            }
        }
    }

    /// Reads some rows of an atom's column, if it is cached.
    pub fn gather(&self, out: &mut [T], atom: usize, rows: &[usize]) -> bool {
        let store = self.0.read().unwrap_or_else(PoisonError::into_inner);
        store
            .column(atom)
            .map(|column| super::gather(out, column, rows))
            .is_some()
    }

    pub fn release(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Store::default();
    }
}

impl<T: Real> Store<T> {
    fn column(&self, atom: usize) -> Option<&[T]> {
        let slot = self.slots.get(atom).filter(|&&slot| slot != ABSENT)?;
        Some(self.columns.column(*slot))
    }

    /// Computes the columns of `support` that are missing. `None` if there is no room.
    fn fill(
        &mut self,
        dictionary: &Dictionary<T>,
        capacity: usize,
        support: &[usize],
    ) -> Option<()> {
        if self.slots.is_empty() {
            // Only address space is taken here, so that later solves allocate nothing.
            self.columns = Columns::try_with_capacity(dictionary.len(), capacity)?;
            self.slots = vec![ABSENT; dictionary.len()];
        }
        // Four columns share each pass over the atoms.
        let (mut group, mut size) = ([0; 4], 0);
        let mut room = capacity - self.columns.len();
        for &atom in support {
            if self.slots[atom] == ABSENT {
                room = room.checked_sub(1)?;
                (group[size], size) = (atom, (size + 1) % 4);
                if size == 0 {
                    self.push(dictionary, group);
                }
            }
        }
        match size {
            0 => {}
            1 => self.push(dictionary, [group[0]]),
            2 => self.push(dictionary, [group[0], group[1]]),
            _ => self.push(dictionary, [group[0], group[1], group[2]]),
        }
        Some(())
    }

    fn push<const N: usize>(&mut self, dictionary: &Dictionary<T>, atoms: [usize; N]) {
        let first = self.columns.len();
        self.columns.resize(first + N);
        let mut fresh = self.columns.iter_mut().skip(first);
        let outs = [(); N].map(|()| &mut fresh.next().unwrap_or_default()[..dictionary.len()]);
        let vectors = atoms.map(|atom| dictionary.atoms.column(atom));
        dictionary
            .simd
            .dots(outs, &dictionary.atoms, |atom| atom, vectors);
        for (slot, atom) in (first..).zip(atoms) {
            self.slots[atom] = slot;
        }
    }
}
