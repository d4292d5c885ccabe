//! The passes of simultaneous OMP. An atom's energy is the sum of its squared correlations.

use super::wide::{ArgMax, Wide, packs, packs_mut, splat};
use super::{Real, SimdLevel, dispatch};
use crate::storage::Columns;

impl SimdLevel {
    /// Adds each row's sum of squares to `energies`.
    pub(crate) fn add_squares<T: Real>(self, energies: &mut [T], matrix: &Columns<T>) {
        dispatch!(self, |simd| {
            for j in 0..matrix.len() {
                let entries = packs(simd, matrix.column(j));
                for (energy, &entry) in packs_mut(simd, energies).iter_mut().zip(entries) {
                    let entry = Wide::<T, _>::new(simd, entry);
                    *energy = entry.mul_add(entry, Wide::new(simd, *energy)).pack;
                }
            }
        })
    }

    /// Takes a unit vector out of the atoms' `energies` and `free` squared norms. Its products with
    /// the atoms are `image`, and each energy changes by its entry there times that of `slopes`.
    pub(crate) fn deflate_many<T: Real>(
        self,
        energies: &mut [T],
        free: &mut [T],
        image: &[T],
        slopes: &[T],
    ) {
        dispatch!(self, |simd| {
            let atoms = packs_mut(simd, energies).iter_mut().zip(packs_mut(simd, free));
            let changes = packs(simd, image).iter().zip(packs(simd, slopes));
            for ((energy, free), (&product, &slope)) in atoms.zip(changes) {
                let product = Wide::<T, _>::new(simd, product);
                *energy = product.mul_add(Wide::new(simd, slope), Wide::new(simd, *energy)).pack;
                *free = (Wide::new(simd, *free) - product * product).pack;
            }
        })
    }

    /// The atom of most energy, or of most for its free squared norm, where that is above `least`.
    pub(crate) fn best_of_many<T: Real>(
        self,
        energies: &[T],
        free: &[T],
        least: T,
        by_free_norm: bool,
    ) -> Option<usize> {
        dispatch!(self, |simd| {
            let (zero, least) = (splat(simd, T::ZERO), splat(simd, least));
            let mut best = ArgMax::new(simd);
            for (&energy, &free) in packs(simd, energies).iter().zip(packs(simd, free)) {
                let (energy, free) = (Wide::new(simd, energy), Wide::new(simd, free));
                let score = if by_free_norm { energy / free } else { energy };
                best.push(free.if_above(least, score, zero));
            }
            best.positive()
        })
    }
}
