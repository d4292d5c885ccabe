//! Anti-aliased resizing with a separable tent filter.

use crate::{Gray, gray::Axis};

/// Output lines made together, so that the second pass also works on whole vectors.
const STRIP: usize = 16;

/// Writes `image` to `out` at `width × height`, scaled to the range 0 to 1.
pub(crate) fn resize(image: Gray<'_>, width: usize, height: usize, out: &mut [f32]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            // The image is read in the order it lies in memory. Only the small result is turned.
            let (mut along, mut across) = (
                Tent::new(image.x, width, 1),
                Tent::new(image.y, height, width),
            );
            if image.x.step != 1 {
                std::mem::swap(&mut along, &mut across);
            }
            let mut line = vec![0.0; along.source.len];
            let mut strip = vec![[0.0f32; STRIP]; along.source.len];
            for first in (0..across.len).step_by(STRIP) {
                let lines = STRIP.min(across.len - first);
                for lane in 0..lines {
                    line.fill(0.0);
                    let (start, weights) = across.taps(first + lane);
                    for (row, weight) in (start..).zip(weights) {
                        let row = &image.data[row * across.source.step..];
                        for (sum, &pixel) in line.iter_mut().zip(row) {
                            *sum += weight * f32::from(pixel);
                        }
                    }
                    for (column, &sum) in strip.iter_mut().zip(&line) {
                        column[lane] = sum;
                    }
                }
                for i in 0..along.len {
                    let (start, weights) = along.taps(i);
                    let mut sums = [0.0; STRIP];
                    for (column, weight) in strip[start..].iter().zip(weights) {
                        for (sum, value) in sums.iter_mut().zip(column) {
                            *sum += weight * value;
                        }
                    }
                    for (lane, sum) in sums[..lines].iter().enumerate() {
                        out[along.offset(i) + across.offset(first + lane)] = sum / 255.0;
                    }
                }
            }
        },
    );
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
        Self {
            source,
            len,
            step,
            starts,
            weights,
            span,
        }
    }

    /// The first source pixel that output pixel `i` draws on, and the weights from there.
    #[inline(always)]
    fn taps(&self, i: usize) -> (usize, &[f32]) {
        (self.starts[i], &self.weights[i * self.span..][..self.span])
    }

    /// Where output pixel `i` belongs.
    #[inline(always)]
    fn offset(&self, i: usize) -> usize {
        self.step
            * if self.source.reversed {
                self.len - 1 - i
            } else {
                i
            }
    }
}
