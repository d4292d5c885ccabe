//! A fixed map that takes out what neighbouring cells and channels have in common.

use std::array;

use pulp::{Arch, Simd, WithSimd};

use super::{CHANNELS, Cell, SIDE, axes, cells_mut};

/// What is added to each variance, as a share of their mean. It keeps the faintest directions,
/// which are mostly noise, from being raised most.
const RIDGE: f32 = 0.1;

type Square<const N: usize> = [[f32; N]; N];

/// Decorrelates the rows, the columns and the channels of centred Gabor features.
///
/// Neighbouring cells and channels say much the same, so an occluder, a camera's framing and a
/// face's general shape outweigh the detail that tells people apart. Along each of the three sides
/// this map multiplies by (C + 0.1·I)^−p, where C is the covariance of rendered faces along that
/// side. It needs no photograph: `cargo xtask calibrate cells` derives it.
///
/// Stored models depend on the covariances, so they do not change.
#[derive(Clone, Debug)]
pub struct Whitening {
    down: Square<SIDE>,
    across: Square<SIDE>,
    channels: Square<CHANNELS>,
}

impl Whitening {
    /// Takes the power p for each side: 0 leaves it as it is, and 0.5 whitens it fully. A larger
    /// power tells people apart better, and tolerates less pose.
    pub fn new(down: f32, across: f32, channels: f32) -> Self {
        Self {
            down: power(&axes::DOWN, down),
            across: power(&axes::ACROSS, across),
            channels: power(&axes::CHANNELS, channels),
        }
    }

    /// Whitens one face in place.
    pub fn apply(&self, face: &mut [f32]) {
        let cells = cells_mut(face);
        mix_cells(cells, &self.down, &self.across);
        Arch::new().dispatch(MixChannels(cells, &self.channels));
    }
}

/// (C + ridge)^−p, from the variance along each of C's axes.
fn power<const N: usize>(axes: &[(f32, [f32; N]); N], p: f32) -> Square<N> {
    let gains = axes.map(|(variance, axis)| ((variance + RIDGE).powf(-p), axis));
    let entry =
        |i: usize, j: usize| gains.iter().map(|(gain, axis)| gain * axis[i] * axis[j]).sum();
    array::from_fn(|i| array::from_fn(|j| entry(i, j)))
}

/// Replaces each row of cells by a combination of rows, and then each column likewise.
pub(super) fn mix_cells(
    cells: &mut [Cell; SIDE * SIDE],
    down: &Square<SIDE>,
    across: &Square<SIDE>,
) {
    struct MixCells<'a>(&'a mut [Cell; SIDE * SIDE], [&'a Square<SIDE>; 2]);
    impl WithSimd for MixCells<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let values = S::as_mut_simd_f32s(self.0.as_flattened_mut()).0;
            let parts = CHANNELS / S::F32_LANES;
            for (map, (step, next)) in self.1.into_iter().zip([(SIDE, 1), (1, SIDE)]) {
                for first in (0..SIDE * parts).map(|i| i / parts * next * parts + i % parts) {
                    let mut line = [values[first]; SIDE];
                    for (i, value) in line.iter_mut().enumerate() {
                        *value = values[first + i * step * parts];
                    }
                    for (i, weights) in map.iter().enumerate() {
                        let mut sum = simd.splat_f32s(0.0);
                        for (&weight, &value) in weights.iter().zip(&line) {
                            sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), value, sum);
                        }
                        values[first + i * step * parts] = sum;
                    }
                }
            }
        }
    }
    Arch::new().dispatch(MixCells(cells, [down, across]));
}

struct MixChannels<'a>(&'a mut [Cell; SIDE * SIDE], &'a Square<CHANNELS>);

impl WithSimd for MixChannels<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // A row of cells at a time gives the sums enough independent chains.
        for row in self.0.as_chunks_mut::<SIDE>().0 {
            let before = *row;
            for part in 0..CHANNELS / S::F32_LANES {
                let mut sums = [simd.splat_f32s(0.0); SIDE];
                for (channel, weights) in self.1.iter().enumerate() {
                    let weights = S::as_simd_f32s(weights).0[part];
                    for (sum, cell) in sums.iter_mut().zip(&before) {
                        *sum = simd.mul_add_e_f32s(simd.splat_f32s(cell[channel]), weights, *sum);
                    }
                }
                for (cell, sum) in row.iter_mut().zip(sums) {
                    S::as_mut_simd_f32s(cell).0[part] = sum;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Gabor;

    #[test]
    fn the_kernels_compute_the_kronecker_product() {
        let map = Whitening::new(0.5, 0.2, 0.3);
        let face: Vec<f32> = (0..Gabor::DIM).map(|i| (i * i % 17) as f32 - 8.0).collect();
        let mut white = face.clone();
        map.apply(&mut white);
        let place = |i: usize| (i / (SIDE * CHANNELS), i / CHANNELS % SIDE, i % CHANNELS);
        for i in (0..Gabor::DIM).step_by(37) {
            let term = |(j, value): (usize, &f32)| {
                let (to, from) = (place(i), place(j));
                map.down[to.0][from.0]
                    * map.across[to.1][from.1]
                    * map.channels[to.2][from.2]
                    * value
            };
            assert!((face.iter().enumerate().map(term).sum::<f32>() - white[i]).abs() < 1e-2);
        }
    }
}
