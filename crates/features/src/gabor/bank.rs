//! The weights of the Gabor filters and of the pooling, computed once.

use std::{array, f64::consts::PI, ops::Range};

use pulp::Simd;

use super::{ANGLES, CELLS, GRID, SCALES, SIDE};

/// The envelope's standard deviation, in radians of the carrier.
const SIGMA: f64 = 1.3 * PI;
/// The envelope is cut off after this many standard deviations.
const REACH: f64 = 2.5;
/// The standard deviation of the pooling window, in cells.
const POOLING: f64 = 0.4;

/// One value for each scale and angle, with the finest scale first.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f32; SCALES * ANGLES]);

impl Lanes {
    /// The `part`th vector's worth of lanes.
    #[inline(always)]
    pub fn part<S: Simd>(&self, part: usize) -> S::f32s {
        S::as_simd_f32s(&self.0).0[part]
    }
}

/// The one-dimensional factors of all the filters, centred on one grid line.
#[derive(Clone)]
pub(super) struct Factors {
    /// The pixels that each scale covers. Each range holds the ones before it.
    windows: [Range<usize>; SCALES],
    /// Real and imaginary weights over the widest window.
    weights: Vec<[Lanes; 2]>,
}

impl Factors {
    /// The factors for each grid line: down the image if `vertical`, otherwise across it.
    pub fn along(vertical: bool) -> Vec<Self> {
        (0..GRID).map(|line| Self::new(centre(line, GRID), vertical)).collect()
    }

    fn new(centre: f64, vertical: bool) -> Self {
        let frequency = |scale: usize| PI / 2.0 * 0.5f64.powf(scale as f64 / 2.0);
        let windows: [Range<usize>; SCALES] = array::from_fn(|scale| {
            let reach = REACH * SIGMA / frequency(scale);
            (centre - reach).ceil() as usize..SIDE.min((centre + reach) as usize + 1)
        });
        let widest = &windows[SCALES - 1];
        let mut weights = vec![[Lanes::default(); 2]; widest.len()];
        for (scale, window) in windows.iter().enumerate() {
            let offsets = || window.clone().map(|pixel| pixel as f64 - centre);
            let envelope = gaussian(offsets(), SIGMA / frequency(scale));
            // Photographs have more contrast at coarse scales; this evens them out.
            let gain = if vertical { 0.5f64.powf(scale as f64 / 2.0) } else { 1.0 };
            for angle in 0..ANGLES {
                let (sin, cos) = ((angle as f64 + 0.5) * PI / (2 * ANGLES) as f64).sin_cos();
                let (share, other) = if vertical { (sin, cos) } else { (cos, sin) };
                for (part, wave) in [f64::cos, f64::sin].into_iter().enumerate() {
                    let wave: Vec<_> =
                        offsets().map(|offset| wave(frequency(scale) * share * offset)).collect();
                    // The faster of a filter's two factors sums to zero, even where the border
                    // cuts it short, so that neither brightness nor the border looks like an edge.
                    let mean: f64 = wave.iter().zip(&envelope).map(|(w, e)| w * e).sum();
                    let bias = if share > other { mean } else { 0.0 };
                    let taps = &mut weights[window.start - widest.start..];
                    for ((tap, wave), envelope) in taps.iter_mut().zip(wave).zip(&envelope) {
                        tap[part].0[scale * ANGLES + angle] =
                            (gain * envelope * (wave - bias)) as f32;
                    }
                }
            }
        }
        Self { windows, weights }
    }

    /// The first pixel that `scale` covers, and the weights from there.
    #[inline(always)]
    pub fn taps(&self, scale: usize) -> (usize, &[[Lanes; 2]]) {
        let window = &self.windows[scale];
        let skip = window.start - self.windows[SCALES - 1].start;
        (window.start, &self.weights[skip..][..window.len()])
    }
}

/// The weights of the grid lines that are pooled into one row or column of cells.
#[derive(Clone)]
pub(super) struct Pool {
    pub start: usize,
    pub weights: Vec<f32>,
}

impl Pool {
    pub fn new(cell: usize) -> Self {
        let sigma = POOLING * SIDE as f64 / CELLS as f64;
        let offset = |line| centre(line, GRID) - centre(cell, CELLS);
        let lines: Vec<_> = (0..GRID).filter(|&line| offset(line).abs() < 3.0 * sigma).collect();
        let weights = gaussian(lines.iter().map(|&line| offset(line)), sigma);
        Self { start: lines[0], weights: weights.into_iter().map(|w| w as f32).collect() }
    }
}

/// The middle of the `index`th of `count` equal parts of a side, in pixels.
fn centre(index: usize, count: usize) -> f64 {
    (index as f64 + 0.5) * SIDE as f64 / count as f64 - 0.5
}

/// Gaussian weights that sum to 1.
fn gaussian(offsets: impl Iterator<Item = f64>, sigma: f64) -> Vec<f64> {
    let weights: Vec<_> = offsets.map(|offset| (-0.5 * (offset / sigma).powi(2)).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}
