//! What OMP knows of each atom that it chooses among.

use super::panel::Panel;
use crate::kernels::Deflation;
use crate::storage::Vector;
use crate::{Real, SimdLevel};

#[derive(Debug, Default)]
pub(super) struct Candidates<T: Real> {
    /// Aᵀr.
    pub correlations: Vector<T>,
    /// Each atom's squared distance from the span of the support.
    pub free: Vector<T>,
    /// Whether `free` holds fixed divisors of their scores instead.
    pub has_divisors: bool,
    /// Kept only where Gram columns are; otherwise each of its columns is a query.
    pub panel: Panel<T>,
}

impl<T: Real> Candidates<T> {
    pub fn reserve(&mut self, atoms: usize, support: usize) {
        self.correlations.reserve(atoms);
        self.free.reserve(atoms);
        self.panel.reset(atoms, support);
    }

    /// Becomes the part of `whole` that concerns `atoms`.
    pub fn select(&mut self, whole: &Self, atoms: &[usize]) {
        self.correlations.gather(&whole.correlations, atoms);
        self.free.gather(&whole.free, atoms);
        self.has_divisors = whole.has_divisors;
        self.panel.select(&whole.panel, atoms);
    }

    /// Takes the panel's drafted column out of all atoms, and returns the best of them.
    pub fn advance(&mut self, simd: SimdLevel, deflation: Deflation<T>) -> Option<usize> {
        let deflation = self.adapt(deflation);
        simd.deflate(&mut self.correlations, &mut self.free, self.panel.accept(), deflation)
    }

    /// As [`advance`](Self::advance), for a column from elsewhere.
    pub fn deflate(
        &mut self,
        simd: SimdLevel,
        column: &[T],
        deflation: Deflation<T>,
    ) -> Option<usize> {
        let deflation = self.adapt(deflation);
        simd.deflate(&mut self.correlations, &mut self.free, column, deflation)
    }

    fn adapt(&self, deflation: Deflation<T>) -> Deflation<T> {
        let dividing = Deflation { inverse_pivot: T::ZERO, by_free_norm: true, ..deflation };
        if self.has_divisors { dividing } else { deflation }
    }
}
