//! A fully connected layer. Its time goes into reading the weights, so they stay as the file has them.

use super::image::LANES;
use super::{Image, Spares, for_each_band};
use crate::onnx::weights::{Numbers, Values};
use crate::simd::vectorised;

/// The running sums of a dot product: enough to hide the latency of an addition. It is also the
/// usual length of a block of 8-bit weights.
const SUMS: usize = 4 * LANES;

pub struct Dense {
    inputs: usize,
    channels: usize,
    /// A row for each output.
    weights: Values,
}

impl Dense {
    pub fn new(weights: &Numbers) -> Self {
        let (channels, inputs) = (weights.shape[0], weights.shape[1]);
        let weights = match &weights.values {
            Values::Quantised(blocks)
                if blocks.block != SUMS || blocks.row != inputs || inputs % SUMS > 0 =>
            {
                Values::Floats(weights.to_weight("").raw)
            }
            values => values.clone(),
        };
        Self { inputs, channels, weights }
    }

    pub fn apply(&self, input: &Image, spares: &Spares) -> Option<Image> {
        let input = Some(input.values()).filter(|input| input.len() == self.inputs)?;
        let mut output = spares.image(1, 1, self.channels, self.channels.next_multiple_of(LANES));
        output.values_mut().fill(0.0);
        for_each_band(&mut output.values_mut()[..self.channels], 1, 4 * self.inputs, |row, out| {
            out[0] = vectorised(
                #[inline(always)]
                || self.dot(row, input),
            );
        });
        Some(output)
    }

    #[inline(always)]
    fn dot(&self, row: usize, input: &[f32]) -> f32 {
        let (mut sums, (runs, rest)) = ([0.0; SUMS], input.as_chunks::<SUMS>());
        match &self.weights {
            Values::Floats(raw) => {
                let weights = &raw.as_chunks().0[row * self.inputs..][..self.inputs];
                let (weights, last) = weights.as_chunks::<SUMS>();
                for (run, weights) in runs.iter().zip(weights) {
                    for i in 0..SUMS {
                        sums[i] += run[i] * f32::from_le_bytes(weights[i]);
                    }
                }
                let last = rest.iter().zip(last).map(|(x, &weight)| x * f32::from_le_bytes(weight));
                sums.iter().copied().chain(last).sum()
            }
            Values::Quantised(blocks) => {
                let first = row * runs.len();
                let levels = &blocks.levels.as_chunks::<SUMS>().0[first..];
                let settings = blocks.scales[first..].iter().zip(&blocks.zeros[first..]);
                for ((run, levels), (scale, &zero)) in runs.iter().zip(levels).zip(settings) {
                    for i in 0..SUMS {
                        let level = i32::from(levels[i] as i8) - i32::from(zero as i8);
                        sums[i] += run[i] * (level as f32 * scale);
                    }
                }
                sums.iter().sum()
            }
        }
    }
}
