//! Covering and corrupting probes, as in Wright et al., "Robust Face Recognition via Sparse
//! Representation" (2009).

use std::{fmt, str::FromStr};

use rand::{Rng, RngExt, SeedableRng, seq::index};
use rand_chacha::ChaCha8Rng;
use sparsid_features::GrayImage;

use crate::{Error, Result};

/// The block's picture has detail at these scales, in cells to its side.
const OCTAVES: [usize; 5] = [2, 4, 8, 16, 32];
/// The standard deviation of the picture's grey levels, about that of a well-exposed photo.
const CONTRAST: f64 = 55.0;

/// A way to spoil a probe. Shares are from 0 to 1.
///
/// ```
/// use sparsid_datasets::{Faces, Occlusion};
///
/// let face = Faces::new(1, 1, 0).render(0, 0);
/// let covered = "rows:0.6-1".parse::<Occlusion>()?.apply(&face, 0, 0);
/// assert_eq!(covered.pixels().last(), Some(&0));
/// # Ok::<(), sparsid_datasets::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Occlusion {
    /// `block:0.3`: an unrelated picture over this share of the area, at a random place. It is
    /// square where a square fits, and is made anew for each probe.
    Block(f64),
    /// `pixels:0.5`: this share of the pixels, chosen at random, get random grey levels.
    Pixels(f64),
    /// `rows:0.6-1`: black between these shares of the height, from the top.
    Rows(f64, f64),
}

impl Occlusion {
    /// A spoilt copy of `image`. The same seed and sample number give the same result on any CPU.
    pub fn apply(self, image: &GrayImage, seed: u64, sample: usize) -> GrayImage {
        let (width, height) = (image.width(), image.height());
        let mut pixels = image.pixels().to_vec();
        // Another key than that of a random split or projection with this seed.
        let mut rng = ChaCha8Rng::seed_from_u64(!seed);
        rng.set_stream(sample as u64);
        let part = |share: f64, whole: usize| ((share * whole as f64).round() as usize).min(whole);
        match self {
            Self::Block(share) => {
                let area = part(share, pixels.len()) as f64;
                let side = area.sqrt().max(area / height as f64).round() as usize;
                let columns = side.clamp(1, width);
                let rows = ((area / columns as f64).round() as usize).min(height);
                let left = rng.random_range(0..=width - columns);
                let top = rng.random_range(0..=height - rows);
                let picture = picture(columns, rows, &mut rng);
                for (row, cover) in pixels.chunks_mut(width).skip(top).zip(picture.chunks(columns))
                {
                    row[left..][..columns].copy_from_slice(cover);
                }
            }
            Self::Pixels(share) => {
                let count = part(share, pixels.len());
                for pixel in index::sample(&mut rng, pixels.len(), count) {
                    pixels[pixel] = rng.random();
                }
            }
            Self::Rows(from, to) => {
                let rows = pixels.chunks_mut(width).take(part(to, height));
                rows.skip(part(from, height)).for_each(|row| row.fill(0));
            }
        }
        GrayImage::new(pixels, width, height).expect("the size is that of an image")
    }
}

/// Smooth noise with equal power in each octave, as natural pictures have.
fn picture(width: usize, height: usize, rng: &mut impl Rng) -> Vec<u8> {
    let mut levels = vec![0.0; width * height];
    for cells in OCTAVES {
        let knots: Vec<f64> = (0..(cells + 1).pow(2)).map(|_| rng.random()).collect();
        let locate = |pixel: usize| {
            let position = (pixel * cells) as f64 / width.max(height) as f64;
            (position as usize, position.fract())
        };
        for (pixel, level) in levels.iter_mut().enumerate() {
            let ((column, across), (row, down)) = (locate(pixel % width), locate(pixel / width));
            let along = |row: usize| {
                let pair = &knots[row * (cells + 1) + column..];
                pair[0] + (pair[1] - pair[0]) * across
            };
            *level += along(row) + (along(row + 1) - along(row)) * down;
        }
    }
    let count = levels.len() as f64;
    let mean = levels.iter().sum::<f64>() / count;
    let variance = levels.iter().map(|level| (level - mean) * (level - mean)).sum::<f64>() / count;
    let gain = CONTRAST / variance.sqrt().max(f64::EPSILON);
    levels.iter().map(|level| (128.0 + gain * (level - mean)) as u8).collect()
}

impl FromStr for Occlusion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let share = |text: &str| text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
        let parse = || match text.split_once(':')? {
            ("block", size) => share(size).map(Self::Block),
            ("pixels", size) => share(size).map(Self::Pixels),
            ("rows", range) => {
                let (from, to) = range.split_once('-')?;
                let (from, to) = (share(from)?, share(to)?);
                (from < to).then_some(Self::Rows(from, to))
            }
            _ => None,
        };
        parse().ok_or_else(|| Error::BadOcclusion(text.to_owned()))
    }
}

impl fmt::Display for Occlusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block(share) => write!(f, "block:{share}"),
            Self::Pixels(share) => write!(f, "pixels:{share}"),
            Self::Rows(from, to) => write!(f, "rows:{from}-{to}"),
        }
    }
}
