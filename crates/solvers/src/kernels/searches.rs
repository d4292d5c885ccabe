//! Passes that look for the next atom: the ratio tests of the homotopy, and the greedy choices.

use std::cmp::Reverse;

use super::wide::{ArgMax, Wide, packs, packs_mut, splat};
use super::{Real, SimdLevel, dispatch};
use crate::storage::Vector;
use crate::tolerances::EXACT;

/// The bounds on the atoms' correlations during a segment of a homotopy: `limits + remaining·margins`
/// now, and `limits` at the segment's end.
pub(crate) struct Bounds<'a, T> {
    pub limits: &'a [T],
    pub margins: &'a [T],
    pub remaining: T,
    /// −1 if negative correlations are bounded too, else 0.
    pub least_sign: T,
}

/// The first entry to cross a bound on the way to a segment's end.
#[derive(Clone, Copy)]
pub(crate) struct Crossing<T> {
    pub index: usize,
    /// The way up to the crossing divided by the way after it; infinite if nothing crosses. Unlike
    /// a fraction of the way, it is precise near both ends.
    pub ratio: T,
}

/// One orthogonalised atom's effect on the signal and on the other atoms.
#[derive(Clone, Copy)]
pub(crate) struct Deflation<T> {
    /// The signal's coefficient on it.
    pub part: T,
    /// 1 / its squared norm.
    pub inverse_pivot: T,
    /// Whether an atom's score is its squared correlation divided by its free norm, or undivided.
    pub by_free_norm: bool,
}

/// What OMP scores an atom by.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measure<T> {
    /// Its product with the residual.
    pub correlation: T,
    /// Its squared distance from the support's span.
    pub free: T,
}

impl SimdLevel {
    /// The position of the first largest magnitude, unless all are zero.
    pub(crate) fn arg_largest<T: Real>(self, values: &[T]) -> Option<usize> {
        dispatch!(self, |simd| {
            let (zero, mut best) = (splat(simd, T::ZERO), ArgMax::new(simd));
            for &value in packs(simd, values) {
                let value = Wide::new(simd, value);
                best.push(value.max(zero - value));
            }
            best.positive()
        })
    }

    /// The largest magnitude, or NaN if any value is not finite.
    pub(crate) fn largest<T: Real>(self, values: &[T]) -> T {
        dispatch!(self, |simd| {
            let zero = splat(simd, T::ZERO);
            let (mut largest, mut poison) = (zero, zero);
            for &value in packs(simd, values) {
                let value = Wide::new(simd, value);
                largest = largest.max(value.max(zero - value));
                poison = poison + value * zero;
            }
            largest.largest() + poison.sum()
        })
    }

    /// The first correlation to meet its bound, as each moves by −slope. One that would end within
    /// `tolerance` of its limit does not count, which is what lets ties and twins rest.
    pub(crate) fn first_join<T: Real>(
        self,
        correlations: &[T],
        slopes: &[T],
        bounds: Bounds<T>,
        tolerance: T,
    ) -> Crossing<T> {
        dispatch!(self, |simd| {
            let [zero, never] = [splat(simd, T::ZERO), splat(simd, T::neg_infinity())];
            let [remaining, least_sign] =
                [splat(simd, bounds.remaining), splat(simd, bounds.least_sign)];
            let tolerance = splat(simd, tolerance);
            let moves = packs(simd, correlations).iter().zip(packs(simd, slopes));
            let ends = packs(simd, bounds.limits).iter().zip(packs(simd, bounds.margins));
            let mut first = ArgMax::new(simd);
            for ((&now, &slope), (&limit, &margin)) in moves.zip(ends) {
                let (now, limit) = (Wide::new(simd, now), Wide::new(simd, limit));
                let end = now - Wide::new(simd, slope);
                let over = end.max(end * least_sign) - limit;
                let bound = Wide::new(simd, margin).mul_add(remaining, limit);
                let gap = (bound - end.if_above(zero, now, zero - now)).max(zero);
                first.push(over.if_above(tolerance, (zero - gap) / over, never));
            }
            let (index, score) = first.finish();
            Crossing { index, ratio: -score }
        })
    }

    /// The first coefficient to lose its sign, as each moves by its direction.
    pub(crate) fn first_drop<T: Real>(
        self,
        values: &[T],
        direction: &[T],
        signs: &[T],
    ) -> Crossing<T> {
        dispatch!(self, |simd| {
            let [zero, never] = [splat(simd, T::ZERO), splat(simd, T::neg_infinity())];
            let moves = packs(simd, values).iter().zip(packs(simd, direction));
            let mut first = ArgMax::new(simd);
            for ((&value, &change), &sign) in moves.zip(packs(simd, signs)) {
                let (value, sign) = (Wide::new(simd, value), Wide::new(simd, sign));
                let end = (value + Wide::new(simd, change)) * sign;
                first.push(zero.if_above(end, (value * sign).max(zero) / end, never));
            }
            let (index, score) = first.finish();
            Crossing { index, ratio: -score }
        })
    }

    /// Writes the penalty at which each atom's correlation would be on its bound. Returns the atom
    /// that is furthest over the bound at `penalty`, and by how much.
    pub(crate) fn entry_lambdas<T: Real>(
        self,
        lambdas: &mut [T],
        correlations: &[T],
        weights: &[T],
        penalty: T,
        least_sign: T,
    ) -> (usize, T) {
        dispatch!(self, |simd| {
            let [zero, penalty] = [splat(simd, T::ZERO), splat(simd, penalty)];
            let least_sign = splat(simd, least_sign);
            let atoms = packs(simd, correlations).iter().zip(packs(simd, weights));
            let mut worst = ArgMax::new(simd);
            for (entry, (&value, &weight)) in packs_mut(simd, lambdas).iter_mut().zip(atoms) {
                let (value, weight) = (Wide::new(simd, value), Wide::new(simd, weight));
                let size = value.max(value * least_sign);
                *entry = weight.if_above(zero, size / weight, zero).pack;
                worst.push(size - penalty * weight);
            }
            worst.finish()
        })
    }

    /// One OMP update. Takes an orthogonalised atom, whose product with every atom is in `products`,
    /// out of the `correlations` and of the atoms' `free` squared norms. Returns the best atom that
    /// still lies outside the support's span.
    pub(crate) fn deflate<T: Real>(
        self,
        correlations: &mut Vector<T>,
        free: &mut Vector<T>,
        products: &[T],
        deflation: Deflation<T>,
    ) -> Option<usize> {
        let (correlations, free) = (correlations.padded_mut(), free.padded_mut());
        dispatch!(self, |simd| {
            let [zero, least] = [splat(simd, T::ZERO), splat(simd, T::of(EXACT) * T::epsilon())];
            let part = splat(simd, -deflation.part);
            let inverse_pivot = splat(simd, -deflation.inverse_pivot);
            let atoms = packs_mut(simd, correlations).iter_mut().zip(packs_mut(simd, free));
            let mut best = ArgMax::new(simd);
            for ((correlation, free), &product) in atoms.zip(packs(simd, products)) {
                let product = Wide::new(simd, product);
                let value = product.mul_add(part, Wide::new(simd, *correlation));
                let norm = product.mul_add(product * inverse_pivot, Wide::new(simd, *free));
                (*correlation, *free) = (value.pack, norm.pack);
                let square = value * value;
                let score = if deflation.by_free_norm { square / norm } else { square };
                best.push(norm.if_above(least, score, zero));
            }
            best.positive()
        })
    }

    /// Sets `out` to the first `most` atoms that could score as high as `best`, were their measures
    /// off by `doubt`. Atoms whose free norm is −∞ are out.
    pub(crate) fn rivals(
        self,
        out: &mut Vec<usize>,
        (correlations, free): (&[f32], &[f32]),
        (best, doubt): (Measure<f32>, Measure<f32>),
        by_free_norm: bool,
        most: usize,
    ) {
        let square = best.correlation * best.correlation;
        let (slope, level) = if by_free_norm { (square / best.free, 0.0) } else { (0.0, square) };
        let is_rival = move |(&correlation, &free): (&f32, &f32)| {
            let size = correlation.abs() + doubt.correlation;
            (size * size >= level + slope * (free - doubt.free)) & (free > f32::NEG_INFINITY)
        };
        let atoms = || correlations.iter().zip(free);
        out.clear();
        // There is seldom one, and counting is much faster than listing.
        let count = dispatch!(self, |_simd| {
            let mut count = 0u32;
            for atom in atoms() {
                count += u32::from(is_rival(atom));
            }
            count as usize
        });
        let rivals = atoms().enumerate().filter(|&(_, atom)| is_rival(atom));
        out.extend(rivals.map(|(index, _)| index).take(count.min(most)));
    }

    /// Sets `out` to the positions of the `wanted` largest magnitudes above `floor`, largest first.
    pub(crate) fn top<T: Real>(
        self,
        out: &mut Vec<usize>,
        values: &Vector<T>,
        floor: T,
        wanted: usize,
    ) {
        out.clear();
        self.shortlist(out, values.padded(), floor, wanted);
        let values = &values[..];
        out.sort_unstable_by_key(|&i| (Reverse(values[i].abs().into().to_bits()), i));
        out.truncate(wanted);
    }

    /// Appends the positions of the largest magnitudes above `floor`, unsorted: at least `wanted`
    /// if there are so many, and at most half as many again but for ties.
    pub(crate) fn shortlist<T: Real>(
        self,
        out: &mut Vec<usize>,
        values: &[T],
        floor: T,
        wanted: usize,
    ) {
        let (mut low, mut high) = (floor, self.largest(values));
        dispatch!(self, |_simd| {
            // Counting is so much cheaper than sorting that bisection wins.
            for _ in 0..24 {
                let middle = (low + high) * T::of(0.5);
                let mut count = 0u32;
                for value in values {
                    count += u32::from(value.abs() > middle);
                }
                if (count as usize) < wanted {
                    high = middle;
                    continue;
                }
                low = middle;
                if count as usize <= wanted + wanted / 2 {
                    break;
                }
            }
        });
        self.above(out, values, low);
    }

    /// Appends the positions of the magnitudes above `low`, in order.
    pub(crate) fn above<T: Real>(self, out: &mut Vec<usize>, values: &[T], low: T) {
        dispatch!(self, |_simd| {
            for (block, values) in values.chunks(64).enumerate() {
                let mut hits = 0u64;
                for (bit, value) in values.iter().enumerate() {
                    hits |= u64::from(value.abs() > low) << bit;
                }
                while hits != 0 {
                    out.push(block * 64 + hits.trailing_zeros() as usize);
                    hits &= hits - 1;
                }
            }
        })
    }
}
