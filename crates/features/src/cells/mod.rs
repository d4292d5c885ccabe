//! [`Gabor`] features as what they are: a grid of 10×10 cells with 32 channels each.
//!
//! Every function takes the [`Gabor::DIM`] features of one face, and panics on another length.
//!
//! ```
//! use sparsid_features::{Extractor, Gabor, GrayImage, cells};
//!
//! let image = GrayImage::from_fn(92, 112, |x, y| (x * x + 3 * x * y) as u8)?;
//! let face = Gabor::default().features(image.view())?;
//! // What is personal about the face, with each cell counting alike.
//! let mut detail: Vec<f32> = face.iter().zip(cells::anonymous(&face)).map(|(a, b)| a - b).collect();
//! cells::Whitening::new(0.5, 0.5, 0.5).apply(&mut detail);
//! cells::equalise(&mut detail);
//! assert!((cells::row_products(&detail, &detail, (0, 0)).iter().sum::<f32>() - 1.0).abs() < 1e-4);
//! # Ok::<(), sparsid_features::Error>(())
//! ```

#[rustfmt::skip]
mod axes;
mod whitening;

use std::array;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

pub use self::whitening::Whitening;
use crate::Gabor;

/// The cells along each side.
pub const SIDE: usize = crate::gabor::CELLS;
/// The values in a cell.
pub const CHANNELS: usize = Gabor::DIM / (SIDE * SIDE);

/// The share of a cell that blurring gives to each of its two neighbours.
const BLUR: f32 = 0.2;
/// The share of the mean cell norm that [`equalise`] adds to each cell's own, so that the noise of
/// an empty cell is not raised to the level of a real one.
const DAMPING: f32 = 0.1;

type Cell = [f32; CHANNELS];
/// One number for each cell, row after row.
pub type Weights = [f32; SIDE * SIDE];
/// A move by whole cells, to the right and down.
pub type Shift = (isize, isize);

fn cells(face: &[f32]) -> &[Cell; SIDE * SIDE] {
    face.as_chunks().0.try_into().expect("Gabor features")
}

fn cells_mut(face: &mut [f32]) -> &mut [Cell; SIDE * SIDE] {
    face.as_chunks_mut().0.try_into().expect("Gabor features")
}

/// The features of the face's mirror image.
pub fn mirrored(face: &[f32]) -> Vec<f32> {
    // The second half of a cell's channels mirrors the first, so a mirrored row of cells is its
    // half cells in reverse.
    let mut mirrored = cells(face).as_flattened().to_vec();
    for row in mirrored.chunks_exact_mut(SIDE * CHANNELS) {
        row.as_chunks_mut::<{ CHANNELS / 2 }>().0.reverse();
    }
    mirrored
}

/// The face with what is personal taken out: made symmetric, then blurred. What is left is mostly
/// how the camera frames and lights a face.
pub fn anonymous(face: &[f32]) -> Vec<f32> {
    let mut blur = [[0.0; SIDE]; SIDE];
    for (line, weights) in blur.iter_mut().enumerate() {
        weights[line] = 1.0 - 2.0 * BLUR;
        weights[line.saturating_sub(1)] += BLUR;
        weights[(line + 1).min(SIDE - 1)] += BLUR;
    }
    let mut symmetric = mirrored(face);
    symmetric.iter_mut().zip(face).for_each(|(mirrored, x)| *mirrored = (*mirrored + x) / 2.0);
    whitening::mix_cells(cells_mut(&mut symmetric), &blur, &blur);
    symmetric
}

/// Copies the moved `face` over `out`. The cells that it no longer covers stay as they are.
pub fn shift_onto(out: &mut [f32], face: &[f32], shift: Shift) {
    let (out, face) = (cells_mut(out), cells(face));
    overlap(shift).for_each(|(to, from)| out[to].copy_from_slice(&face[from]));
}

/// For each row that a moved face still covers, the cells there and the cells that they came from.
#[inline(always)]
fn overlap((right, down): Shift) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let start = |by: isize| by.clamp(0, SIDE as isize) as usize;
    let [width, height] = [right, down].map(|by| SIDE.saturating_sub(by.unsigned_abs()));
    (0..if width > 0 { height } else { 0 }).map(move |row| {
        let to = (row + start(down)) * SIDE + start(right);
        let from = (row + start(-down)) * SIDE + start(-right);
        (to..to + width, from..from + width)
    })
}

/// The inner product of `face` with the moved `other`, by the rows of `face`.
pub fn row_products(face: &[f32], other: &[f32], shift: Shift) -> [f32; SIDE] {
    struct Products<'a>(&'a [Cell], &'a [Cell], Shift);
    impl WithSimd for Products<'_> {
        type Output = [f32; SIDE];

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> [f32; SIDE] {
            let mut products = [0.0; SIDE];
            for (to, from) in overlap(self.2) {
                let row = to.start / SIDE;
                products[row] = dot(simd, self.0[to].as_flattened(), self.1[from].as_flattened());
            }
            products
        }
    }
    Arch::new().dispatch(Products(cells(face), cells(other), shift))
}

/// The inner product of whole cells, which leave no scalar tail.
#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let pairs = |values| S::as_simd_f32s(values).0.as_chunks::<2>().0;
    let mut sums = [simd.splat_f32s(0.0); 2];
    for (a, b) in pairs(a).iter().zip(pairs(b)) {
        sums = [simd.mul_add_e_f32s(a[0], b[0], sums[0]), simd.mul_add_e_f32s(a[1], b[1], sums[1])];
    }
    simd.reduce_sum_f32s(simd.add_f32s(sums[0], sums[1]))
}

fn cell_products(a: &[f32], b: &[f32]) -> Weights {
    struct Products<'a>(&'a [Cell], &'a [Cell]);
    impl WithSimd for Products<'_> {
        type Output = Weights;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> Weights {
            let mut products = [0.0; SIDE * SIDE];
            for (product, (a, b)) in products.iter_mut().zip(self.0.iter().zip(self.1)) {
                *product = dot(simd, a, b);
            }
            products
        }
    }
    Arch::new().dispatch(Products(cells(a), cells(b)))
}

/// The norm of each cell.
pub fn norms(face: &[f32]) -> Weights {
    cell_products(face, face).map(f32::sqrt)
}

/// The cosine between two faces about each cell, which shares half with its neighbours in each
/// direction.
pub fn local_cosines(a: &[f32], b: &[f32]) -> Weights {
    let (products, [a, b]) = (cell_products(a, b), [a, b].map(norms));
    let cosines = array::from_fn(|i| products[i] / (a[i] * b[i]).max(f32::MIN_POSITIVE));
    let smoothed = |values: Weights, step: usize| {
        array::from_fn(|i| {
            let line = i / step % SIDE;
            let before = if line > 0 { i - step } else { i };
            let after = if line < SIDE - 1 { i + step } else { i };
            (values[before] + 2.0 * values[i] + values[after]) / 4.0
        })
    };
    smoothed(smoothed(cosines, 1), SIDE)
}

/// Multiplies each cell by its weight.
pub fn weigh(face: &mut [f32], weights: &Weights) {
    for (cell, weight) in cells_mut(face).iter_mut().zip(weights) {
        cell.iter_mut().for_each(|value| *value *= weight);
    }
}

/// The norm that a quarter of the cells exceed, or 1 for a blank face. Unlike the norm of the whole,
/// it stays as it was when a part of the face is blacked out.
pub fn level(face: &[f32]) -> f32 {
    let level = *norms(face).select_nth_unstable_by(3 * SIDE * SIDE / 4, f32::total_cmp).1;
    if level.is_normal() { level } else { 1.0 }
}

/// The face over its [`level`].
pub fn levelled(face: &[f32]) -> Vec<f32> {
    let factor = level(face).recip();
    face.iter().map(|value| factor * value).collect()
}

/// Gives every cell about the same norm, and the whole a norm of 1. Zeros stay zeros.
pub fn equalise(face: &mut [f32]) {
    let norms = norms(face);
    let floor = (DAMPING * norms.iter().sum::<f32>() / norms.len() as f32).max(f32::EPSILON);
    let length = norms.iter().map(|norm| (norm / (norm + floor)).powi(2)).sum::<f32>().sqrt();
    weigh(face, &norms.map(|norm| ((norm + floor) * length.max(f32::EPSILON)).recip()));
}
