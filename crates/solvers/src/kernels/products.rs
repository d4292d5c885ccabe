//! Products of vectors and matrices.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use pulp::Simd;

use super::wide::{Wide, packs, packs_mut, splat};
use super::{Real, SimdLevel, dispatch};
use crate::storage::{Columns, Strided, Vector, column_slices, padded};

/// How many columns [`SimdLevel::eliminate`] holds in registers at once.
pub(crate) const TILE: usize = 4;
/// The most tiles that it computes in one pass.
pub(crate) const MAX_TILES: usize = 4;

/// A size in bytes that any core's own cache holds with room to spare.
const BAND: usize = 128 << 10;
/// How many unpadded vectors are read side by side.
pub(crate) const STREAMS: usize = 8;

impl SimdLevel {
    /// aᵀb.
    pub(crate) fn dot<T: Real>(self, a: &[T], b: &[T]) -> T {
        dispatch!(self, |simd| dot_block(simd, [a], [b])[0][0])
    }

    /// aᵀb over the length of `a`, which needs no padding. Four running sums make it faster than
    /// [`dot`](Self::dot) on long vectors.
    pub(crate) fn long_dot<T: Real>(self, a: &[T], b: &[T]) -> T {
        dispatch!(self, |simd| long_dot(simd, a, &b[..a.len()]))
    }

    /// The squared norms of vectors of one length, which need no padding. Memory delivers several
    /// streams nearly twice as fast as one.
    pub(crate) fn squared_norms<T: Real>(self, vectors: [&[T]; STREAMS]) -> [T; STREAMS] {
        dispatch!(self, |simd| {
            let len = vectors[0].len() / lanes::<T, _>(simd);
            let heads = cut(simd, vectors, len);
            let mut sums = [splat(simd, T::ZERO); STREAMS];
            for row in 0..len {
                for (sum, head) in sums.iter_mut().zip(heads) {
                    let entries = Wide::new(simd, head[row]);
                    *sum = entries.mul_add(entries, *sum);
                }
            }
            let mut totals = [T::ZERO; STREAMS];
            for ((total, sum), vector) in totals.iter_mut().zip(sums).zip(vectors) {
                *total = sum.sum();
                vector[len * lanes::<T, _>(simd)..].iter().for_each(|&x| *total += x * x);
            }
            totals
        })
    }

    /// y ← y + scale·x over the length of `x`, which needs no padding.
    pub(crate) fn long_add<T: Real>(self, y: &mut [T], scale: T, x: &[T]) {
        self.long_combine(y, [scale], [x]);
    }

    /// out ← `values`, rounded.
    pub(crate) fn convert<T: Real, U: Real>(self, out: &mut [U], values: &[T]) {
        let pairs = out.iter_mut().zip(values);
        dispatch!(self, |_simd| pairs.for_each(|(out, &value)| *out = U::of(value.into())))
    }

    /// y ← y + Σ scales\[i\]·x\[i\] over the length of `x[0]`, which needs no padding.
    pub(crate) fn long_combine<T: Real, const N: usize>(
        self,
        y: &mut [T],
        scales: [T; N],
        x: [&[T]; N],
    ) {
        dispatch!(self, |simd| {
            let len = x[0].len() / lanes::<T, _>(simd);
            let (heads, tail) = (cut(simd, x, len), len * lanes::<T, _>(simd));
            for (row, y) in packs_mut(simd, &mut y[..tail])[..len].iter_mut().enumerate() {
                let mut sum = Wide::new(simd, *y);
                for (x, scale) in heads.iter().zip(scales) {
                    sum = Wide::new(simd, x[row]).mul_add(splat(simd, scale), sum);
                }
                *y = sum.pack;
            }
            for (x, scale) in x.iter().zip(scales) {
                y[tail..].iter_mut().zip(&x[tail..]).for_each(|(y, &x)| *y += scale * x);
            }
        })
    }

    /// y ← y + scale·(a − b).
    pub(crate) fn add_difference<T: Real>(self, y: &mut [T], scale: T, a: &[T], b: &[T]) {
        let terms = y.iter_mut().zip(a).zip(b);
        dispatch!(self, |_simd| terms.for_each(|((y, &a), &b)| *y += scale * (a - b)))
    }

    /// xᵀ(a − b), which keeps the digits that two products would cancel.
    pub(crate) fn dot_difference<T: Real>(self, x: &Vector<T>, a: &Vector<T>, b: &Vector<T>) -> T {
        dispatch!(self, |simd| {
            let mut sum = splat(simd, T::ZERO);
            let terms = packs(simd, a.padded()).iter().zip(packs(simd, b.padded()));
            for (&x, (&a, &b)) in packs(simd, x.padded()).iter().zip(terms) {
                sum = (Wide::new(simd, a) - Wide::new(simd, b)).mul_add(Wide::new(simd, x), sum);
            }
            sum.sum()
        })
    }

    /// y\[i\] ← factors\[i\]·y\[i\].
    pub(crate) fn multiply_each<T: Real>(self, y: &mut [T], factors: &[T]) {
        dispatch!(self, |_simd| y.iter_mut().zip(factors).for_each(|(y, &factor)| *y *= factor))
    }

    /// Runs a plain loop that the compiler can vectorise. The closure must be `#[inline(always)]`.
    pub(crate) fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        dispatch!(self, |_simd| work())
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
        self.combine_in_turn(out, matrix, index, weights, weights.len());
    }

    /// [`combine`](Self::combine) for the call number `turn` of several on much the same columns.
    /// They sweep back and forth, so each starts on the rows that the last left in the nearest cache.
    pub(crate) fn combine_in_turn<T: Real>(
        self,
        out: &mut [T],
        matrix: &Columns<T>,
        index: impl Fn(usize) -> usize + Copy,
        weights: &[T],
        turn: usize,
    ) {
        let matrix = matrix.strided();
        dispatch!(self, |simd| combine::<T, _, false>(simd, out, &[], matrix, index, weights, turn))
    }

    /// out ← base − Σᵢ weights\[i\] · column i.
    pub(crate) fn subtract_combination<T: Real>(
        self,
        out: &mut [T],
        base: &[T],
        matrix: Strided<T>,
        weights: &[T],
    ) {
        dispatch!(self, |simd| combine::<T, _, true>(
            simd,
            out,
            base,
            matrix,
            |i| i,
            weights,
            weights.len()
        ))
    }

    /// For each j of `columns` in turn, column j ← `base(j)` − Σᵢ `weights(j)`\[i\] · column i, over
    /// i < j. Their number is a multiple of [`TILE`]. The bits are those of
    /// [`subtract_combination`](Self::subtract_combination).
    pub(crate) fn eliminate<'a, T: Real>(
        self,
        matrix: &mut Columns<T>,
        columns: Range<usize>,
        base: impl Fn(usize) -> &'a [T],
        weights: impl Fn(usize) -> &'a [T],
    ) {
        let (rows, stride) = (padded::<T>(matrix.rows()), matrix.strided().stride);
        let mut tiles = [[(&[][..], &[][..]); TILE]; MAX_TILES];
        let tiles = &mut tiles[..columns.len() / TILE];
        for (terms, j) in tiles.as_flattened_mut().iter_mut().zip(columns) {
            *terms = (base(j), weights(j));
        }
        dispatch!(self, |simd| eliminate(simd, matrix.entries_mut(), (rows, stride), tiles))
    }

    /// outs\[v\]\[i\] ← column `index(i)` · vectors\[v\], over the vectors' length. Each sum runs in
    /// the same order whatever `N` and its neighbours are, so it always has the same bits.
    pub(crate) fn dots<T: Real, const N: usize>(
        self,
        outs: [&mut [T]; N],
        matrix: &Columns<T>,
        index: impl Fn(usize) -> usize + Copy,
        vectors: [&[T]; N],
    ) {
        self.dots_of(
            outs,
            #[inline(always)]
            |i| matrix.column(index(i)),
            vectors,
        );
    }

    /// Entry (i, j) of `out` ← `column_at(i)` · `vector_at(j)`, in one pass over the columns and with
    /// the bits of [`dots`](Self::dots).
    pub(crate) fn dots_of_many<'a, T: Real>(
        self,
        mut out: MatMut<T>,
        column_at: impl Fn(usize) -> &'a [T] + Copy,
        vector_at: impl Fn(usize) -> &'a [T],
    ) {
        let count = out.ncols();
        let bytes = if count > 0 { size_of_val(vector_at(0)).max(1) } else { BAND };
        // A band of columns stays in cache while it meets each group of vectors.
        let band = (BAND / bytes).max(1).next_multiple_of(8);
        for top in (0..out.nrows()).step_by(band) {
            let height = band.min(out.nrows() - top);
            let mut outs = column_slices(out.rb_mut().subrows_mut(top, height));
            let mut next = || outs.next().unwrap_or_default();
            let column_at = move |i| column_at(top + i);
            let (fours, twos) = (count - count % 4, count - count % 2);
            for j in (0..fours).step_by(4) {
                let vectors = [j, j + 1, j + 2, j + 3].map(&vector_at);
                self.dots_of([next(), next(), next(), next()], column_at, vectors);
            }
            if fours < twos {
                self.dots_of([next(), next()], column_at, [fours, fours + 1].map(&vector_at));
            }
            if twos < count {
                self.dots_of([next()], column_at, [vector_at(twos)]);
            }
        }
    }

    /// [`dots`](Self::dots) with columns from anywhere, each at least as long as the vectors.
    pub(crate) fn dots_of<'a, T: Real, const N: usize>(
        self,
        mut outs: [&mut [T]; N],
        column_at: impl Fn(usize) -> &'a [T] + Copy,
        vectors: [&[T]; N],
    ) {
        dispatch!(self, |simd| {
            let count = outs[0].len();
            let mut first = 0;
            macro_rules! blocks_of {
                ($($width:literal)*) => {$(
                    while $width * N <= most_sums(simd) && (count - first) / $width > 0 {
                        let mut columns: [&[T]; $width] = [&[]; $width];
                        for (i, column) in columns.iter_mut().enumerate() {
                            *column = column_at(first + i);
                        }
                        for (out, sums) in outs.iter_mut().zip(dot_block(simd, columns, vectors)) {
                            out[first..first + $width].copy_from_slice(&sums);
                        }
                        first += $width;
                    }
                )*};
            }
            blocks_of!(8 4 3 1);
        })
    }
}

#[inline(always)]
fn lanes<T: Real, S: Simd>(_: S) -> usize {
    Wide::<T, S>::LANES
}

/// How many running sums fit in registers beside their operands.
#[inline(always)]
fn most_sums<S: Simd>(_: S) -> usize {
    if S::REGISTER_COUNT > 16 { 16 } else { 12 }
}

#[inline(always)]
fn long_dot<T: Real, S: Simd>(simd: S, a: &[T], b: &[T]) -> T {
    let whole = a.len() - a.len() % Wide::<T, S>::LANES;
    let (a_fours, a_rest) = packs(simd, &a[..whole]).as_chunks::<4>();
    let (b_fours, b_rest) = packs(simd, &b[..whole]).as_chunks::<4>();
    let mut sums = [splat(simd, T::ZERO); 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        for i in 0..4 {
            sums[i] = Wide::new(simd, a[i]).mul_add(Wide::new(simd, b[i]), sums[i]);
        }
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        sums[0] = Wide::new(simd, a).mul_add(Wide::new(simd, b), sums[0]);
    }
    let mut sum = ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum();
    for (&a, &b) in a[whole..].iter().zip(&b[whole..]) {
        sum += a * b;
    }
    sum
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
    turn: usize,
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
        let block = if turn.is_multiple_of(2) { block } else { blocks - 1 - block };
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
fn eliminate<T: Real, S: Simd>(
    simd: S,
    entries: &mut [T],
    (rows, stride): (usize, usize),
    tiles: &[[(&[T], &[T]); TILE]],
) {
    let lanes = Wide::<T, S>::LANES;
    let (entries, rows, stride) = (packs_mut(simd, entries), rows / lanes, stride / lanes);
    // Any taller, and a tile's sums no longer fit in AVX2's registers.
    for first in (0..rows - rows % 2).step_by(2) {
        for tile in tiles {
            eliminate_tile::<T, S, 2>(simd, entries, stride, first, tile);
        }
    }
    for first in rows - rows % 2..rows {
        for tile in tiles {
            eliminate_tile::<T, S, 1>(simd, entries, stride, first, tile);
        }
    }
}

#[inline(always)]
fn eliminate_tile<T: Real, S: Simd, const HEIGHT: usize>(
    simd: S,
    entries: &mut [T::Pack<S>],
    stride: usize,
    first: usize,
    tile: &[(&[T], &[T]); TILE],
) {
    let known = tile[0].1.len();
    let mut weights = [&[][..]; TILE];
    for (weights, terms) in weights.iter_mut().zip(tile) {
        *weights = &terms.1[..known];
    }
    let mut sums = [[splat(simd, T::ZERO); HEIGHT]; TILE];
    for i in 0..known {
        let column = &entries[i * stride + first..][..HEIGHT];
        for (sums, weights) in sums.iter_mut().zip(weights) {
            let weight = splat(simd, weights[i]);
            for (sum, &entries) in sums.iter_mut().zip(column) {
                *sum = Wide::new(simd, entries).mul_add(weight, *sum);
            }
        }
    }
    for j in 0..TILE {
        let base = &packs(simd, tile[j].0)[first..][..HEIGHT];
        let out = &mut entries[(known + j) * stride + first..][..HEIGHT];
        for row in 0..HEIGHT {
            let entry = Wide::new(simd, base[row]) - sums[j][row];
            out[row] = entry.pack;
            for later in j + 1..TILE {
                let weight = splat(simd, tile[later].1[known + j]);
                sums[later][row] = entry.mul_add(weight, sums[later][row]);
            }
        }
    }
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
