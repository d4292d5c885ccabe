//! Convolution over all channels, in floats.

use pulp::{Arch, Simd, WithSimd};

use super::finish::vectors;
use super::image::LANES;
use super::{Finish, Image, Spares, Window, for_each_band};

/// The pixels that share one pass over the weights.
const BAND: usize = 96;
/// The pixels whose sums are kept in registers.
const TILE: usize = 6;

pub struct Convolution {
    window: Window,
    channels: usize,
    /// The output channels whose weights lie side by side: two vectors, or one if that is all.
    panel: usize,
    /// By panel, row and column of the window, input channel, and output channel in the panel.
    weights: Image,
}

impl Convolution {
    /// Takes weights in ONNX's order, for pixels of `pitch` values.
    pub fn new(kernels: &[f32], channels: usize, pitch: usize, window: Window) -> Self {
        let (taps, padded) = (window.side.pow(2), channels.next_multiple_of(LANES));
        let lanes = Arch::new().dispatch(Lanes);
        let panel = if padded.is_multiple_of(2 * lanes) { 2 * lanes } else { lanes };
        let mut weights = Spares::default().image(taps, pitch, padded, padded);
        let to = weights.values_mut();
        for (output, kernel) in kernels.chunks_exact(kernels.len() / channels).enumerate() {
            let to = &mut to[output / panel * panel * taps * pitch + output % panel..];
            for (input, kernel) in kernel.chunks_exact(taps).enumerate() {
                for (tap, &weight) in kernel.iter().enumerate() {
                    to[(tap * pitch + input) * panel] = weight;
                }
            }
        }
        Self { window, channels, panel, weights }
    }

    pub fn apply(&self, input: &Image, finish: &Finish, spares: &Spares) -> Option<Image> {
        let (width, height) = self.window.places(input)?;
        let padded = (self.window.pad > 0).then(|| input.padded(self.window.pad, spares));
        let (input, pitch) = (padded.as_ref().unwrap_or(input), self.weights.pitch);
        let mut output = spares.image(width, height, self.channels, pitch);
        let products = self.window.side.pow(2) * input.pitch;
        for_each_band(output.values_mut(), BAND * pitch, products, |band, out| {
            Arch::new().dispatch(Band {
                layer: self,
                input,
                finish,
                width,
                first: band * BAND,
                out,
            });
        });
        spares.keep(padded);
        Some(output)
    }
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

/// Consecutive pixels of the output, from `first`.
struct Band<'a> {
    layer: &'a Convolution,
    input: &'a Image,
    finish: &'a Finish,
    width: usize,
    first: usize,
    out: &'a mut [f32],
}

impl WithSimd for Band<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.layer.panel / S::F32_LANES {
            1 => self.fill::<S, 1>(simd),
            _ => self.fill::<S, 2>(simd),
        }
    }
}

impl Band<'_> {
    /// A panel is `N` vectors wide.
    #[inline(always)]
    fn fill<S: Simd, const N: usize>(self, simd: S) {
        let Self { layer, input, finish, width, first, out } = self;
        let Window { side, stride, .. } = layer.window;
        let (values, line, run) = (input.values(), input.width * input.pitch, side * input.pitch);
        let (pitch, count) = (layer.weights.pitch / S::F32_LANES, out.len() / layer.weights.pitch);
        // Where each pixel's window starts. A last tile is filled up with the image's first.
        let (mut starts, mut x, mut y) = ([0; BAND], first % width, first / width);
        for start in &mut starts[..count] {
            *start = (y * line + x * input.pitch) * stride;
            (x, y) = if x + 1 == width { (0, y + 1) } else { (x + 1, y) };
        }
        let out = S::as_mut_simd_f32s(out).0;
        let panels = vectors::<S>(layer.weights.values()).as_chunks::<N>().0;
        for (panel, weights) in panels.chunks_exact(side * run).enumerate() {
            let finishes =
                [finish.of_vector(simd, panel * N), finish.of_vector(simd, panel * N + N - 1)];
            for (starts, out) in
                starts.as_chunks::<TILE>().0.iter().zip(out.chunks_mut(TILE * pitch))
            {
                let mut sums = [[simd.splat_f32s(0.0); N]; TILE];
                for row in 0..side {
                    let weights = &weights[row * run..][..run];
                    let mut runs = [&values[..run]; TILE];
                    for i in 0..TILE {
                        runs[i] = &values[starts[i] + row * line..][..run];
                    }
                    for k in 0..run {
                        for i in 0..TILE {
                            let value = simd.splat_f32s(runs[i][k]);
                            for j in 0..N {
                                sums[i][j] = simd.mul_add_e_f32s(value, weights[k][j], sums[i][j]);
                            }
                        }
                    }
                }
                for (i, sums) in sums.into_iter().enumerate() {
                    for (j, sum) in sums.into_iter().enumerate() {
                        if let Some(out) = out.get_mut(i * pitch + panel * N + j) {
                            *out = finishes[j](sum);
                        }
                    }
                }
            }
        }
    }
}
