//! Pooled, contrast-normalised Gabor magnitudes.

mod bank;
mod filter;

use std::fmt;

use pulp::{Arch, Simd, WithSimd};

use self::bank::{Factors, Pool};
use crate::{Error, Extractor, Gray, Result, resize::resize};

/// The side of the resized image.
const SIDE: usize = 64;
/// The responses taken along each side.
const GRID: usize = 16;
/// The cells along each side.
pub(crate) const CELLS: usize = 10;
const SCALES: usize = 4;
/// The orientations within a right angle. Each has a mirror image.
const ANGLES: usize = 4;
const CHANNELS: usize = 2 * SCALES * ANGLES;
/// The share of the mean cell norm that is added to each cell's own. It keeps the noise of a
/// featureless cell from being raised to the level of a real edge.
const DAMPING: f32 = 1.0 / 3.0;

/// Local texture at four scales and eight orientations, little changed by lighting or by small
/// shifts: 3,200 values from 0 to 1. A blank image gives zeros.
///
/// 1. Resize to 64×64 and take the fourth root of each level plus one.
/// 2. On a 16×16 grid, take the magnitudes of Gabor filters with frequencies from π/2 down by
///    steps of √2, orientations of (j + ½)·π/8, and an envelope of σ = 1.3π radians that ends at
///    2.5σ or at the border. Each filter sums to zero and is weighted by its frequency.
/// 3. Pool them into 10×10 cells under Gaussian windows.
/// 4. Divide each cell's 32 values by their norm plus a third of the mean norm of all cells, and
///    take square roots.
///
/// Stored models depend on this definition, so it does not change.
#[derive(Clone)]
pub struct Gabor {
    down: Vec<Factors>,
    across: Vec<Factors>,
    pools: Vec<Pool>,
}

impl Gabor {
    /// The width and height that every image is resized to.
    pub const SIDE: usize = SIDE;
    /// The number of features.
    pub const DIM: usize = CELLS * CELLS * CHANNELS;
}

impl Default for Gabor {
    /// Computes the filters, which takes as long as some ten images: make one and share it.
    fn default() -> Self {
        Self {
            down: Factors::along(true),
            across: Factors::along(false),
            pools: (0..CELLS).map(Pool::new).collect(),
        }
    }
}

impl fmt::Debug for Gabor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gabor")
    }
}

impl Extractor for Gabor {
    fn dim(&self) -> usize {
        Self::DIM
    }

    fn extract(&self, image: Gray<'_>, out: &mut [f32]) -> Result<()> {
        Error::check_output(out, Self::DIM)?;
        Arch::new().dispatch(Extract { gabor: self, image, cells: out.as_chunks_mut().0 });
        Ok(())
    }
}

struct Extract<'a> {
    gabor: &'a Gabor,
    image: Gray<'a>,
    cells: &'a mut [[f32; CHANNELS]],
}

impl WithSimd for Extract<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut levels = [0.0; SIDE * SIDE];
        resize(self.image, SIDE, SIDE, &mut levels);
        for level in &mut levels {
            *level = (*level * 255.0 + 1.0).sqrt().sqrt();
        }
        filter::pooled_magnitudes(simd, self.gabor, levels.as_chunks().0, self.cells);
        normalise(simd, self.cells);
    }
}

#[inline(always)]
fn normalise<S: Simd>(simd: S, cells: &mut [[f32; CHANNELS]]) {
    let mut norms = [0.0; CELLS * CELLS];
    for (norm, cell) in norms.iter_mut().zip(&*cells) {
        let mut squares = simd.splat_f32s(0.0);
        for &values in S::as_simd_f32s(cell).0 {
            squares = simd.mul_add_e_f32s(values, values, squares);
        }
        *norm = simd.reduce_sum_f32s(squares).sqrt();
    }
    let floor = (DAMPING * norms.iter().sum::<f32>() / norms.len() as f32).max(f32::MIN_POSITIVE);
    for (cell, norm) in cells.iter_mut().zip(norms) {
        let scale = (norm + floor).recip();
        for value in cell {
            *value = (*value * scale).sqrt();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GrayImage;

    /// The lanes are split differently on each instruction set, so run all that this CPU has.
    #[test]
    fn every_vector_width_agrees() {
        let gabor = Gabor::default();
        let image = GrayImage::from_fn(70, 90, |x, y| (x * x + 3 * x * y) as u8).unwrap();
        let expected = gabor.features(image.view()).unwrap();
        #[cfg(target_arch = "x86_64")]
        let avx2 = pulp::x86::V3::try_new().map(Arch::V3);
        #[cfg(not(target_arch = "x86_64"))]
        let avx2 = None;
        for arch in [Some(Arch::Scalar), avx2].into_iter().flatten() {
            let mut out = vec![f32::NAN; Gabor::DIM];
            let cells = out.as_chunks_mut().0;
            arch.dispatch(Extract { gabor: &gabor, image: image.view(), cells });
            assert!(out.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-3), "{arch:?}");
        }
    }
}
