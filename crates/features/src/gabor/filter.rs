//! Applies the bank: down the image, then across it, and only at the grid's points.
//!
//! Each SIMD lane holds a different filter, so nothing is transposed or shuffled. A filter and its
//! mirror image have conjugate horizontal factors, so one lane's four real products give both.

use pulp::Simd;

use super::{ANGLES, CELLS, CHANNELS, GRID, Gabor, SIDE, bank::Factors};

/// Responses below this are rounding error. Dropping them makes a blank image exactly zero.
const NOISE: f32 = 1e-5;

/// Grid rows and image columns handled together: enough independent sums to keep the multipliers
/// busy, and few enough to stay in registers.
const ROWS: usize = 2;
const COLUMNS: usize = 4;

/// Writes each cell's pooled magnitudes to `out`.
#[inline(always)]
pub(super) fn pooled_magnitudes<S: Simd>(
    simd: S,
    gabor: &Gabor,
    image: &[[f32; SIDE]],
    out: &mut [[f32; CHANNELS]],
) {
    let zero = simd.splat_f32s(0.0);
    let mut filtered = [[[zero; 2]; SIDE]; ROWS];
    let mut magnitudes = [[[zero; 2]; GRID]; GRID];
    let parts = CHANNELS / 2 / S::F32_LANES;
    for part in 0..parts {
        let coarsest = ((part + 1) * S::F32_LANES - 1) / ANGLES;
        for first in (0..GRID).step_by(ROWS) {
            for (row, factors) in filtered.iter_mut().zip(&gabor.down[first..]) {
                filter_down(simd, image, factors, coarsest, part, row);
            }
            for (x, factors) in gabor.across.iter().enumerate() {
                let products = filter_across(simd, &filtered, factors, coarsest, part);
                for (row, [rr, ri, ir, ii]) in magnitudes[first..].iter_mut().zip(products) {
                    row[x] = [
                        magnitude(simd, simd.sub_f32s(rr, ii), simd.add_f32s(ir, ri)),
                        magnitude(simd, simd.add_f32s(rr, ii), simd.sub_f32s(ir, ri)),
                    ];
                }
            }
        }
        for (cells, pool) in out.chunks_exact_mut(CELLS).zip(&gabor.pools) {
            let mut line = [[zero; 2]; GRID];
            for (x, sum) in line.iter_mut().enumerate() {
                let column = magnitudes[pool.start..].iter().map(|row| row[x]);
                *sum = weighted_sum(simd, column, &pool.weights);
            }
            for (cell, pool) in cells.iter_mut().zip(&gabor.pools) {
                let sums = weighted_sum(simd, line[pool.start..].iter().copied(), &pool.weights);
                let cell = S::as_mut_simd_f32s(cell).0;
                [cell[part], cell[parts + part]] = sums;
            }
        }
    }
}

/// The complex response of every image column on one grid row.
#[inline(always)]
fn filter_down<S: Simd>(
    simd: S,
    image: &[[f32; SIDE]],
    factors: &Factors,
    scale: usize,
    part: usize,
    out: &mut [[S::f32s; 2]; SIDE],
) {
    let (start, taps) = factors.taps(scale);
    for (block, out) in out.as_chunks_mut::<COLUMNS>().0.iter_mut().enumerate() {
        let mut sums = [[simd.splat_f32s(0.0); 2]; COLUMNS];
        for (row, [re, im]) in image[start..].iter().zip(taps) {
            let (re, im) = (re.part::<S>(part), im.part::<S>(part));
            for (sum, &pixel) in sums.iter_mut().zip(&row[block * COLUMNS..][..COLUMNS]) {
                let pixel = simd.splat_f32s(pixel);
                sum[0] = simd.mul_add_e_f32s(pixel, re, sum[0]);
                sum[1] = simd.mul_add_e_f32s(pixel, im, sum[1]);
            }
        }
        *out = sums;
    }
}

/// The four real products that make up each row's complex response on one grid column.
#[inline(always)]
fn filter_across<S: Simd>(
    simd: S,
    rows: &[[[S::f32s; 2]; SIDE]; ROWS],
    factors: &Factors,
    scale: usize,
    part: usize,
) -> [[S::f32s; 4]; ROWS] {
    let (start, taps) = factors.taps(scale);
    let mut sums = [[simd.splat_f32s(0.0); 4]; ROWS];
    for (x, [re, im]) in (start..SIDE).zip(taps) {
        let weights = [re.part::<S>(part), im.part::<S>(part)];
        for (sums, row) in sums.iter_mut().zip(rows) {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = simd.mul_add_e_f32s(row[x][i / 2], weights[i % 2], *sum);
            }
        }
    }
    sums
}

#[inline(always)]
fn magnitude<S: Simd>(simd: S, re: S::f32s, im: S::f32s) -> S::f32s {
    let magnitude = simd.sqrt_f32s(simd.mul_add_e_f32s(re, re, simd.mul_f32s(im, im)));
    simd.max_f32s(simd.sub_f32s(magnitude, simd.splat_f32s(NOISE)), simd.splat_f32s(0.0))
}

#[inline(always)]
fn weighted_sum<S: Simd>(
    simd: S,
    pairs: impl Iterator<Item = [S::f32s; 2]>,
    weights: &[f32],
) -> [S::f32s; 2] {
    let mut sums = [simd.splat_f32s(0.0); 2];
    for (pair, &weight) in pairs.zip(weights) {
        for (sum, value) in sums.iter_mut().zip(pair) {
            *sum = simd.mul_add_e_f32s(value, simd.splat_f32s(weight), *sum);
        }
    }
    sums
}
