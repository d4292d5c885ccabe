//! Anti-aliased resizing with a separable tent filter.

use std::array;

use crate::{Gray, gray::Axis};

/// Output lines made together, so that the second pass also works on whole vectors.
const STRIP: usize = 8;
/// Pixels summed at a time in the first pass, in registers.
const BLOCK: usize = 32;

/// Writes `image` to `out` at `width × height`, scaled to the range 0 to 1.
pub(crate) fn resize(image: Gray<'_>, width: usize, height: usize, out: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            // The image is read in the order it lies in memory. Only the small result is turned.
            let mut along = Tent::new(image.x, width, 1);
            let mut across = Tent::new(image.y, height, width);
            if image.x.step != 1 {
                std::mem::swap(&mut along, &mut across);
            }
            let len = along.source.len;
            let mut lines = vec![0.0; STRIP * len];
            let mut columns = vec![[0.0; STRIP]; len];
            let mut strip = vec![[0.0; STRIP]; along.len];
            for first in (0..across.len).step_by(STRIP) {
                for (line, i) in lines.chunks_exact_mut(len).zip(first..across.len) {
                    across.blend_rows(i, image.data, line);
                }
                let lines: [_; STRIP] = array::from_fn(|lane| &lines[lane * len..][..len]);
                for (x, column) in columns[..len].iter_mut().enumerate() {
                    *column = array::from_fn(|lane| lines[lane][x]);
                }
                for (i, sums) in strip.iter_mut().enumerate() {
                    *sums = along.blend_columns(along.source_order(i), &columns);
                }
                for (lane, i) in (0..STRIP).zip(first..across.len) {
                    let line = &mut out[across.source_order(i) * across.step..];
                    let levels = strip.iter().map(|sums| sums[lane]);
                    match along.step {
                        1 => line.iter_mut().zip(levels).for_each(|(out, level)| *out = level),
                        step => levels.enumerate().for_each(|(i, level)| line[i * step] = level),
                    }
                }
            }
        },
    );
}

/// Given straight to pulp, a closure may be compiled apart, without the wide vectors.
fn vectorised(work: impl FnOnce()) {
    pulp::Arch::new().dispatch(work);
}

/// The filter along one axis, indexed in the order of the source's memory.
struct Tent {
    source: Axis,
    len: usize,
    /// The distance between neighbours in the output.
    step: usize,
    starts: Vec<usize>,
    /// `span` weights for each output pixel.
    weights: Vec<f32>,
    span: usize,
}

impl Tent {
    #[inline(always)]
    fn new(source: Axis, len: usize, step: usize) -> Self {
        let pitch = source.len as f64 / len as f64;
        let radius = pitch.max(1.0);
        let span = ((2.0 * radius).ceil() as usize).min(source.len);
        let (mut starts, mut weights) = (vec![0; len], vec![0.0; len * span]);
        for (i, weights) in weights.chunks_exact_mut(span).enumerate() {
            let centre = (i as f64 + 0.5) * pitch - 0.5;
            starts[i] = ((centre - radius + 1.0) as usize).min(source.len - span);
            for (at, weight) in (starts[i]..).zip(&mut *weights) {
                *weight = (radius - (at as f64 - centre).abs()).max(0.0) as f32;
            }
            let scale = weights.iter().sum::<f32>().recip();
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        Self { source, len, step, starts, weights, span }
    }

    /// The first source pixel that output pixel `i` draws on, and the weights from there.
    #[inline(always)]
    fn taps(&self, i: usize) -> (usize, &[f32]) {
        (self.starts[i], &self.weights[i * self.span..][..self.span])
    }

    /// Sums the source rows that output line `i` draws on.
    #[inline(always)]
    fn blend_rows(&self, i: usize, data: &[u8], line: &mut [f32]) {
        let (start, weights) = self.taps(i);
        let (len, step) = (line.len(), self.source.step);
        if len < BLOCK {
            for (x, out) in line.iter_mut().enumerate() {
                [*out] = weighted_rows(&data[start * step + x..], step, weights);
            }
            return;
        }
        // The last block overlaps the one before it, so that none is partial.
        for x in (0..len).step_by(BLOCK).map(|x| x.min(len - BLOCK)) {
            let sums: [_; BLOCK] = weighted_rows(&data[start * step + x..], step, weights);
            line[x..][..BLOCK].copy_from_slice(&sums);
        }
    }

    /// Sums the columns that output pixel `i` draws on, and scales them to the range 0 to 1.
    #[inline(always)]
    fn blend_columns(&self, i: usize, columns: &[[f32; STRIP]]) -> [f32; STRIP] {
        let (start, weights) = self.taps(i);
        let mut sums = [0.0; STRIP];
        for (column, weight) in columns[start..].iter().zip(weights) {
            for (sum, value) in sums.iter_mut().zip(column) {
                *sum += weight * value;
            }
        }
        sums.map(|sum| sum * (1.0 / 255.0))
    }

    /// Converts an index between the order of the output and that of the source's memory.
    #[inline(always)]
    fn source_order(&self, i: usize) -> usize {
        if self.source.reversed { self.len - 1 - i } else { i }
    }
}

#[inline(always)]
fn weighted_rows<const N: usize>(data: &[u8], step: usize, weights: &[f32]) -> [f32; N] {
    let mut sums = [0.0; N];
    for (row, weight) in weights.iter().enumerate() {
        for (sum, &pixel) in sums.iter_mut().zip(&data[row * step..][..N]) {
            *sum += weight * f32::from(pixel);
        }
    }
    sums
}
