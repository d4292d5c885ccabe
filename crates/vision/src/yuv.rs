//! A video's frame, as luminance and two planes of colour differences.

use sparsid_features::GrayImage;

use crate::{Error, Photo, Result, simd::vectorised};

/// BT.601's weights of the colour differences: V in red, U and V in green, and U in blue.
const WEIGHTS: [f32; 4] = [1.402, -0.344_136, -0.714_136, 1.772];
/// The bits after the point in the arithmetic.
const FRACTION: i32 = 12;

/// The planes of one frame, each row after row with no padding.
#[derive(Clone, Copy, Debug)]
pub struct Yuv<'a> {
    /// Y, U and V. The last two have the full size, half the width, or half of both sides, rounded
    /// up; or they are empty if there is no colour.
    pub planes: [&'a [u8]; 3],
    /// The width and height.
    pub size: (usize, usize),
    /// Whether luminance runs from 0 to 255, and not from 16 to 235.
    pub full_range: bool,
}

impl Yuv<'_> {
    /// The frame in colour, or in grey if it has none.
    pub fn to_photo(&self) -> Result<Photo<'static>> {
        let ([luma, us, vs], (width, height)) = (self.planes, self.size);
        let wrong = |plane: &[u8]| Error::PlaneLength { width, height, len: plane.len() };
        if luma.is_empty() || width.checked_mul(height) != Some(luma.len()) {
            return Err(wrong(luma));
        }
        let (black, gain, saturation) =
            if self.full_range { (0, 1.0, 1.0) } else { (16, 255.0 / 219.0, 255.0 / 224.0) };
        let fixed = |factor: f32| (factor * (1 << FRACTION) as f32).round() as i32;
        let (gain, weights) = (fixed(gain), WEIGHTS.map(|weight| fixed(weight * saturation)));
        let level = move |luma: u8, colour: i32| {
            let sum = gain.wrapping_mul(i32::from(luma).wrapping_sub(black)).wrapping_add(colour);
            (sum.wrapping_add(1 << (FRACTION - 1)) >> FRACTION).clamp(0, 255) as u8
        };
        if us.is_empty() && vs.is_empty() {
            let levels = luma.iter().map(|&luma| level(luma, 0)).collect();
            return Ok(GrayImage::new(levels, width, height)?.into());
        }

        let fits = |&(across, down): &(usize, usize)| {
            [us, vs]
                .iter()
                .all(|plane| plane.len() == width.div_ceil(across) * height.div_ceil(down))
        };
        let (across, down) = [(1, 1), (2, 1), (2, 2)].into_iter().find(fits).ok_or(wrong(us))?;
        let columns = width.div_ceil(across);
        let channel = |[of_u, of_v]: [i32; 2]| {
            let (mut levels, mut colours) = (vec![0; luma.len()], vec![0; across * columns]);
            vectorised(
                #[inline(always)]
                || {
                    let bands = levels.chunks_mut(down * width).zip(luma.chunks(down * width));
                    for ((levels, luma), (us, vs)) in
                        bands.zip(us.chunks(columns).zip(vs.chunks(columns)))
                    {
                        let row = us.iter().zip(vs).map(|(&u, &v)| {
                            of_u * (i32::from(u) - 128) + of_v * (i32::from(v) - 128)
                        });
                        match across {
                            1 => {
                                colours.iter_mut().zip(row).for_each(|(out, colour)| *out = colour)
                            }
                            _ => colours
                                .as_chunks_mut()
                                .0
                                .iter_mut()
                                .zip(row)
                                .for_each(|(out, colour)| *out = [colour; 2]),
                        }
                        for (levels, luma) in levels.chunks_mut(width).zip(luma.chunks(width)) {
                            for ((out, &luma), &colour) in levels.iter_mut().zip(luma).zip(&colours)
                            {
                                *out = level(luma, colour);
                            }
                        }
                    }
                },
            );
            GrayImage::new(levels, width, height)
        };
        let [red_v, green_u, green_v, blue_u] = weights;
        Ok(Photo::of_planes([
            channel([0, red_v])?,
            channel([green_u, green_v])?,
            channel([blue_u, 0])?,
        ]))
    }
}
