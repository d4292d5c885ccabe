//! Products of vectors and matrices.

use pulp::Simd;

use super::wide::{Wide, packs, packs_mut, splat};
use super::{Real, SimdLevel, dispatch};
use crate::storage::{Columns, Strided};

impl SimdLevel {
    /// aᵀb.
    pub(crate) fn dot<T: Real>(self, a: &[T], b: &[T]) -> T {
        dispatch!(self, |simd| dot_block(simd, [a], [b])[0][0])
    }

    /// y ← factor·y.
    pub(crate) fn scale<T: Real>(self, y: &mut [T], factor: T) {
        dispatch!(self, |_simd| y.iter_mut().for_each(|y| *y *= factor))
    }

    /// y ← keep·y + scale·x.
    pub(crate) fn mix<T: Real>(self, y: &mut [T], keep: T, scale: T, x: &[T]) {
        dispatch!(self, |simd| mix(simd, y, keep, scale, x))
    }

    /// y ← y + scale·x.
    pub(crate) fn add<T: Real>(self, y: &mut [T], scale: T, x: &[T]) {
        self.mix(y, T::ONE, scale, x);
    }

    /// Adds scale·u·vᵀ to the first `v.len()` columns.
    pub(crate) fn add_outer<T: Real>(self, matrix: &mut Columns<T>, scale: T, u: &[T], v: &[T]) {
        dispatch!(self, |simd| {
            for (column, &v) in matrix.iter_mut().zip(v) {
                mix(simd, column, T::ONE, scale * v, u);
            }
        })
    }

    /// out ← Σᵢ weights\[i\] · column `index(i)`, over the first `out.len()` rows.
    pub(crate) fn combine<T: Real>(
        self,
        out: &mut [T],
        matrix: &Columns<T>,
        index: impl Fn(usize) -> usize + Copy,
        weights: &[T],
    ) {
        let matrix = matrix.strided();
        dispatch!(self, |simd| combine::<T, _, false>(simd, out, &[], matrix, index, weights))
    }

    /// out ← base − Σᵢ weights\[i\] · column `index(i)`.
    pub(crate) fn subtract_combination<T: Real>(
        self,
        out: &mut [T],
        base: &[T],
        matrix: Strided<T>,
        index: impl Fn(usize) -> usize + Copy,
        weights: &[T],
    ) {
        dispatch!(self, |simd| combine::<T, _, true>(simd, out, base, matrix, index, weights))
    }

    /// outs\[v\]\[i\] ← column `index(i)` · vectors\[v\], over the vectors' length. Each sum runs in
    /// the same order whatever `N` and its neighbours are, so it always has the same bits.
    pub(crate) fn dots<T: Real, const N: usize>(
        self,
        mut outs: [&mut [T]; N],
        matrix: &Columns<T>,
        index: impl Fn(usize) -> usize + Copy,
        vectors: [&[T]; N],
    ) {
        dispatch!(self, |simd| {
            let count = outs[0].len();
            let mut first = 0;
            macro_rules! blocks_of {
                ($($width:literal)*) => {$(
                    while $width * N <= 16 && (count - first) / $width > 0 {
                        let mut columns: [&[T]; $width] = [&[]; $width];
                        for (i, column) in columns.iter_mut().enumerate() {
                            *column = matrix.column(index(first + i));
                        }
                        for (out, sums) in outs.iter_mut().zip(dot_block(simd, columns, vectors)) {
                            out[first..first + $width].copy_from_slice(&sums);
                        }
                        first += $width;
                    }
                )*};
            }
            blocks_of!(8 4 1);
        })
    }
}

#[inline(always)]
fn mix<T: Real, S: Simd>(simd: S, y: &mut [T], keep: T, scale: T, x: &[T]) {
    let (keep, scale) = (splat(simd, keep), splat(simd, scale));
    for (y, &x) in packs_mut(simd, y).iter_mut().zip(packs(simd, x)) {
        *y = Wide::new(simd, x).mul_add(scale, Wide::new(simd, *y) * keep).pack;
    }
}

/// A block of sums stays in registers while every column streams past it.
#[inline(always)]
fn combine<T: Real, S: Simd, const SUBTRACT: bool>(
    simd: S,
    out: &mut [T],
    base: &[T],
    matrix: Strided<T>,
    index: impl Fn(usize) -> usize + Copy,
    weights: &[T],
) {
    let (out, base) = (packs_mut(simd, out), packs(simd, base));
    macro_rules! block {
        ($first:expr, $height:literal) => {{
            let (first, sums) =
                ($first, sum_block::<T, S, $height>(simd, matrix, $first, index, weights));
            for (row, (out, sum)) in (first..).zip(out[first..first + $height].iter_mut().zip(sums))
            {
                *out = if SUBTRACT { (Wide::new(simd, base[row]) - sum).pack } else { sum.pack };
            }
        }};
    }
    let blocks = out.len() / 8;
    for block in 0..blocks {
        // Successive calls mostly differ by one column. Sweeping back and forth lets each start
        // on the rows that the last one left in the nearest cache.
        let block = if weights.len().is_multiple_of(2) { block } else { blocks - 1 - block };
        block!(8 * block, 8);
    }
    match out.len() % 8 {
        0 => {}
        1 => block!(8 * blocks, 1),
        2 => block!(8 * blocks, 2),
        3 => block!(8 * blocks, 3),
        4 => block!(8 * blocks, 4),
        5 => block!(8 * blocks, 5),
        6 => block!(8 * blocks, 6),
        _ => block!(8 * blocks, 7),
    }
}

#[inline(always)]
fn sum_block<T: Real, S: Simd, const HEIGHT: usize>(
    simd: S,
    matrix: Strided<T>,
    first: usize,
    index: impl Fn(usize) -> usize,
    weights: &[T],
) -> [Wide<T, S>; HEIGHT] {
    let lanes = Wide::<T, S>::LANES;
    let rows = matrix.entries.get(first * lanes..).unwrap_or_default();
    let mut sums = [splat(simd, T::ZERO); HEIGHT];
    for (i, &weight) in weights.iter().enumerate() {
        let column = packs(simd, &rows[index(i) * matrix.stride..][..HEIGHT * lanes]);
        let weight = splat(simd, weight);
        for (sum, &entries) in sums.iter_mut().zip(column) {
            *sum = Wide::new(simd, entries).mul_add(weight, *sum);
        }
    }
    sums
}

#[inline(always)]
fn dot_block<T: Real, S: Simd, const WIDTH: usize, const N: usize>(
    simd: S,
    columns: [&[T]; WIDTH],
    vectors: [&[T]; N],
) -> [[T; WIDTH]; N] {
    let len = packs(simd, vectors[0]).len();
    let columns = cut(simd, columns, len);
    let vectors = cut(simd, vectors, len);
    let mut sums = [[splat(simd, T::ZERO); WIDTH]; N];
    for row in 0..len {
        for (sums, vector) in sums.iter_mut().zip(vectors) {
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = Wide::new(simd, column[row]).mul_add(Wide::new(simd, vector[row]), *sum);
            }
        }
    }
    let mut totals = [[T::ZERO; WIDTH]; N];
    for (total, sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        *total = sum.sum();
    }
    totals
}

/// Slices of one known length, so that the loop over them needs no bounds checks.
#[inline(always)]
fn cut<T: Real, S: Simd, const N: usize>(
    simd: S,
    slices: [&[T]; N],
    len: usize,
) -> [&[T::Pack<S>]; N] {
    let lanes = Wide::<T, S>::LANES;
    let mut cut: [&[T::Pack<S>]; N] = [&[]; N];
    for (cut, slice) in cut.iter_mut().zip(slices) {
        *cut = &packs(simd, &slice[..len * lanes])[..len];
    }
    cut
}
