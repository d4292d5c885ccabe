//! 1×1 convolution in 8-bit integers, on rten's kernels.
//!
//! Each output channel's weights get one scale. So do the values of each pixel, as they come.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::{Finish, Image, Spares, for_each_band};
use crate::onnx::weights::Blocks;
use crate::simd::vectorised;

/// The pixels that are multiplied at a time.
const BAND: usize = 56;
/// Adding this to a small number leaves it, rounded, in the lowest bits of the sum.
const ROUNDER: f32 = (3 << 22) as f32;

thread_local! {
    static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub struct Pointwise {
    levels: PackedBMatrix<i8>,
    /// For each output channel, what a level is worth, and the sum of its weights.
    scales: Vec<f32>,
    sums: Vec<f32>,
}

impl Pointwise {
    /// With fewer input channels, rounding them takes longer than integers save.
    pub const LEAST_INPUTS: usize = 128;

    /// Takes a row of weights for each output channel. Neither side may need padding.
    pub fn new(blocks: &Blocks, channels: usize) -> Self {
        let (mut levels, mut row) = (vec![0; blocks.levels.len()], vec![0.0; blocks.row]);
        let (mut scales, mut sums) = (vec![0.0; channels], vec![0.0; channels]);
        vectorised(
            #[inline(always)]
            || {
                for (i, levels) in levels.chunks_exact_mut(blocks.row).enumerate() {
                    blocks.expand(i, &mut row);
                    let (least, most) = range(&row);
                    scales[i] = (most.max(-least) / 127.0).max(f32::MIN_POSITIVE);
                    round(&row, 0.0, scales[i], levels);
                    let sum: i32 = levels.iter().map(|&level| i32::from(level as i8)).sum();
                    sums[i] = sum as f32 * scales[i];
                }
            },
        );
        let rows = NdTensorView::from_data([channels, blocks.row], bytemuck::cast_slice(&levels));
        Self { levels: GEMM.with(|gemm| gemm.prepack_b(rows.transposed())), scales, sums }
    }

    pub fn apply(&self, input: &Image, finish: &Finish, spares: &Spares) -> Option<Image> {
        let (channels, depth, failed) = (self.scales.len(), input.pitch, AtomicBool::new(false));
        // Without VNNI, x86 adds pairs of products in 16 bits, which whole bytes would overflow.
        let top = if GEMM.with(GemmExecutor::may_saturate) { 128.0 } else { 255.0 };
        let mut output = spares.image(input.width, input.height, channels, channels);
        for_each_band(output.values_mut(), BAND * channels, depth / 4, |band, out| {
            let count = out.len() / channels;
            let pixels = input.values()[band * BAND * depth..].chunks_exact(depth);
            let (mut levels, mut steps) = (vec![0; count * depth], [(0.0, 0.0); BAND]);
            vectorised(
                #[inline(always)]
                || {
                    for ((levels, pixel), step) in
                        levels.chunks_exact_mut(depth).zip(pixels).zip(&mut steps)
                    {
                        let (least, most) = range(pixel);
                        *step = (least, ((most - least) / top).max(f32::MIN_POSITIVE));
                        round(pixel, step.0, step.1, levels);
                    }
                },
            );
            let left = GemmInputA::Unpacked(NdTensorView::from_data([count, depth], &levels[..]));
            let (right, sums) = (GemmInputB::Packed(&self.levels), bytemuck::cast_slice_mut(out));
            if GEMM.with(|gemm| gemm.gemm(sums, left, right, GemmOptions::default())).is_err() {
                failed.store(true, Relaxed);
            }
            vectorised(
                #[inline(always)]
                || {
                    for (pixel, (least, step)) in out.chunks_exact_mut(channels).zip(steps) {
                        for ((out, scale), sum) in
                            pixel.iter_mut().zip(&self.scales).zip(&self.sums)
                        {
                            *out = out.to_bits() as i32 as f32 * step * scale + least * sum;
                        }
                        finish.apply(pixel);
                    }
                },
            );
        });
        (!failed.into_inner()).then_some(output)
    }
}

/// The least and the greatest value.
#[inline(always)]
fn range(values: &[f32]) -> (f32, f32) {
    // This maps the bits of floats to integers in the same order, and back. Those vectorise.
    let flip = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let (mut least, mut most) = (i32::MAX, i32::MIN);
    for value in values {
        let rank = flip(value.to_bits() as i32);
        (least, most) = (least.min(rank), most.max(rank));
    }
    (f32::from_bits(flip(least) as u32), f32::from_bits(flip(most) as u32))
}

/// Writes how many steps each value is from `origin`, in two's complement.
#[inline(always)]
fn round(values: &[f32], origin: f32, step: f32, levels: &mut [u8]) {
    let gain = step.recip();
    for (level, value) in levels.iter_mut().zip(values) {
        *level = ((value - origin) * gain + ROUNDER).to_bits() as u8;
    }
}
