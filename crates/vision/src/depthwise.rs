//! Depthwise 3×3 convolution. rten's own is scalar and takes over half of the time of both YuNet
//! and SFace, so these layers are cut out of the graph and run here.

use rayon::prelude::*;

/// The values for each task, so that small planes are not handed out one by one.
const TASK: usize = 1 << 15;

/// A 3×3 filter for each channel, with one pixel of zero padding.
pub(crate) struct Depthwise {
    pub kernels: Vec<[f32; 9]>,
    pub biases: Vec<f32>,
    pub stride: usize,
}

impl Depthwise {
    /// Filters one plane of `width × height` for each kernel, and gives their new size.
    pub fn apply(&self, planes: &mut Vec<f32>, width: usize, height: usize) -> (usize, usize) {
        let area = width * height;
        let group = TASK.div_ceil(area);
        let size = (width.div_ceil(self.stride), height.div_ceil(self.stride));
        planes.par_chunks_mut(group * area).enumerate().for_each(|(task, planes)| {
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || self.filter(task * group, planes, width, height),
            );
        });
        if self.stride > 1 {
            let kept = size.0 * size.1;
            for channel in 0..self.kernels.len() {
                planes.copy_within(channel * area..channel * area + kept, channel * kept);
            }
            planes.truncate(self.kernels.len() * kept);
        }
        size
    }

    /// Leaves each plane's result at its start.
    #[inline(always)]
    fn filter(&self, first: usize, planes: &mut [f32], width: usize, height: usize) {
        // With a zero between rows, a plane is filtered as one long line, however narrow it is.
        let pitch = width + 1;
        let len = (pitch * height).next_multiple_of(64);
        let (mut padded, mut sums) = (vec![0.0; len + 2 * pitch + 2], vec![0.0; len]);
        for (channel, plane) in (first..).zip(planes.chunks_exact_mut(width * height)) {
            for (to, row) in padded[pitch + 1..].chunks_mut(pitch).zip(plane.chunks_exact(width)) {
                to[..width].copy_from_slice(row);
            }
            let (kernel, bias) = (self.kernels[channel], self.biases[channel]);
            let shifted: [_; 9] = std::array::from_fn(|i| &padded[i / 3 * pitch + i % 3..][..len]);
            for (at, sum) in sums[..len].iter_mut().enumerate() {
                *sum = (0..9).fold(bias, |sum, i| sum + kernel[i] * shifted[i][at]);
            }
            let rows = sums.chunks(pitch).take(height).step_by(self.stride);
            for (to, row) in plane.chunks_exact_mut(width.div_ceil(self.stride)).zip(rows) {
                match self.stride {
                    1 => to.copy_from_slice(&row[..width]),
                    step => to.iter_mut().enumerate().for_each(|(x, to)| *to = row[x * step]),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_a_plain_convolution() {
        let value = |i: usize| (i * i % 17) as f32 - 8.0;
        for (width, height, stride) in [(1, 1, 1), (7, 5, 1), (7, 5, 2), (160, 120, 2), (2, 9, 3)] {
            let kernels = (0..5).map(|c| std::array::from_fn(|i| value(9 * c + i))).collect();
            let layer = Depthwise { kernels, biases: (0..5).map(value).collect(), stride };
            let mut planes: Vec<_> = (0..5 * width * height).map(value).collect();
            let (columns, rows) = layer.apply(&mut planes, width, height);
            let expected = |at: usize| {
                let (channel, y, x) = (at / columns / rows, at / columns % rows, at % columns);
                let term = |i: usize| {
                    let x = (x * stride + i % 3).checked_sub(1).filter(|&x| x < width)?;
                    let y = (y * stride + i / 3).checked_sub(1).filter(|&y| y < height)?;
                    Some(layer.kernels[channel][i] * value((channel * height + y) * width + x))
                };
                layer.biases[channel] + (0..9).filter_map(term).sum::<f32>()
            };
            assert_eq!((columns, rows), ((width - 1) / stride + 1, (height - 1) / stride + 1));
            assert_eq!(planes, (0..5 * columns * rows).map(expected).collect::<Vec<_>>());
        }
    }
}
