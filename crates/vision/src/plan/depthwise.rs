//! Convolution of each channel by itself.

use pulp::{Arch, Simd, WithSimd};

use super::finish::vectors;
use super::{Finish, Image, Spares, Window, for_each_band};

pub struct Depthwise {
    window: Window,
    /// A pixel for each place in the window.
    weights: Image,
}

impl Depthwise {
    /// Takes weights in ONNX's order, for pixels of `pitch` values.
    pub fn new(kernels: &[f32], pitch: usize, window: Window) -> Self {
        let mut weights = Spares::default().image(window.side, window.side, pitch, pitch);
        let to = weights.values_mut();
        for (channel, kernel) in kernels.chunks_exact(window.side.pow(2)).enumerate() {
            kernel.iter().enumerate().for_each(|(tap, &weight)| to[tap * pitch + channel] = weight);
        }
        Self { window, weights }
    }

    pub fn apply(&self, input: &Image, finish: &Finish, spares: &Spares) -> Option<Image> {
        let (width, height) = self.window.places(input)?;
        let mut output = spares.image(width, height, input.channels, input.pitch);
        // Each product needs two loads, and so counts for several.
        let products = 4 * self.window.side.pow(2);
        for_each_band(output.values_mut(), width * input.pitch, products, |y, out| {
            Arch::new().dispatch(Row { layer: self, input, finish, y, out });
        });
        Some(output)
    }
}

/// One row of the output.
struct Row<'a> {
    layer: &'a Depthwise,
    input: &'a Image,
    finish: &'a Finish,
    y: usize,
    out: &'a mut [f32],
}

impl WithSimd for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.layer.window {
            Window { side: 3, stride: 1, pad: 1 } => self.slide::<S, 1>(simd),
            Window { side: 3, stride: 2, pad: 1 } => self.slide::<S, 2>(simd),
            _ => self.sum(simd),
        }
    }
}

impl Row<'_> {
    /// A 3×3 window slides along the row for each vector of channels, with its weights in registers.
    #[inline(always)]
    fn slide<S: Simd, const STRIDE: usize>(self, simd: S) {
        let Self { layer, input, finish, y, out } = self;
        let (values, weights) =
            (vectors::<S>(input.values()), vectors::<S>(layer.weights.values()));
        let (out, zero) = (S::as_mut_simd_f32s(out).0, simd.splat_f32s(0.0));
        let pitch = input.pitch / S::F32_LANES;
        let line = input.width * pitch;
        // Beyond the image, the middle row stands in, with no weight.
        let shows = [y > 0, true, y * STRIDE + 1 < input.height];
        let middle = &values[y * STRIDE * line..][..line];
        let upper = &values[(y * STRIDE - usize::from(shows[0])) * line..][..line];
        let lower = &values[(y * STRIDE + usize::from(shows[2])) * line..][..line];
        for channel in 0..pitch {
            let (finish, mut kernel) = (finish.of_vector(simd, channel), [[zero; 3]; 3]);
            for tap in 0..9 {
                if shows[tap / 3] {
                    kernel[tap % 3][tap / 3] = weights[tap * pitch + channel];
                }
            }
            let column =
                |at: usize| if at < line { [upper[at], middle[at], lower[at]] } else { [zero; 3] };
            let (mut left, mut centre, mut at) = ([zero; 3], column(channel), channel);
            for pixel in out.chunks_exact_mut(pitch) {
                let (right, mut sum) = (column(at + pitch), zero);
                for (values, weights) in
                    [(left, kernel[0]), (centre, kernel[1]), (right, kernel[2])]
                {
                    for i in 0..3 {
                        sum = simd.mul_add_e_f32s(values[i], weights[i], sum);
                    }
                }
                pixel[channel] = finish(sum);
                at += STRIDE * pitch;
                (left, centre) = if STRIDE == 1 { (centre, right) } else { (right, column(at)) };
            }
        }
    }

    /// Any other window.
    #[inline(always)]
    fn sum<S: Simd>(self, simd: S) {
        let Self { layer, input, finish, y, out } = self;
        let Window { side, stride, pad } = layer.window;
        let (values, weights) =
            (vectors::<S>(input.values()), vectors::<S>(layer.weights.values()));
        let pitch = input.pitch / S::F32_LANES;
        // The places in the window that fall on the image.
        let inside = |at: usize, len: usize| {
            pad.saturating_sub(at * stride)..side.min(len + pad - at * stride)
        };
        out.fill(0.0);
        for (x, sums) in S::as_mut_simd_f32s(out).0.chunks_exact_mut(pitch).enumerate() {
            for row in inside(y, input.height) {
                for column in inside(x, input.width) {
                    let at = (y * stride + row - pad) * input.width + x * stride + column - pad;
                    let pairs =
                        values[at * pitch..].iter().zip(&weights[(row * side + column) * pitch..]);
                    for (sum, (&value, &weight)) in sums.iter_mut().zip(pairs) {
                        *sum = simd.mul_add_e_f32s(value, weight, *sum);
                    }
                }
            }
        }
        finish.apply(out);
    }
}
