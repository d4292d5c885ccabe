//! The ways in which a camera or a disguise spoils a portrait.

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, Rgb, RgbImage, imageops};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// Where a set's portraits have their face.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The point between the eyes, in shares of the width and the height.
    pub eyes: [f32; 2],
    /// The distance between the eyes, as a share of the width.
    pub span: f32,
}

impl Layout {
    /// LFW's news photos.
    pub const LFW: Self = Self { eyes: [0.5, 0.455], span: 0.17 };
    /// UTKFace's tight crops.
    pub const UTKFACE: Self = Self { eyes: [0.5, 0.29], span: 0.42 };
}

/// What is done to a portrait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    /// Nothing.
    Sharp,
    /// The lens is out of focus: a Gaussian of 5 px on LFW.
    Blur,
    /// The camera shakes: 21 px sideways on LFW.
    MotionBlur,
    /// 2.6 times the exposure.
    OverExposed,
    /// 0.15 of the exposure, with the sensor's noise.
    Night,
    /// JPEG of quality 10, with 21 px between the eyes.
    HeavyJpeg,
    /// Dark glasses are painted on.
    Glasses,
    /// A mask is painted over nose and mouth.
    Mask,
}

/// The distance between the eyes on LFW, for which the sizes below are given in pixels.
const LFW_SPAN: f32 = 42.5;

impl Condition {
    /// All but `Sharp`.
    pub const SPOILING: [Self; 7] = [
        Self::Blur,
        Self::MotionBlur,
        Self::OverExposed,
        Self::Night,
        Self::HeavyJpeg,
        Self::Glasses,
        Self::Mask,
    ];

    /// Its name in a table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sharp => "sharp",
            Self::Blur => "blur",
            Self::MotionBlur => "motion blur",
            Self::OverExposed => "over-exposed",
            Self::Night => "night noise",
            Self::HeavyJpeg => "heavy JPEG",
            Self::Glasses => "dark glasses",
            Self::Mask => "a mask",
        }
    }

    /// The spoilt portrait. A `strength` of 1 is the one that each variant describes.
    pub fn apply(self, mut image: RgbImage, layout: Layout, strength: f32, seed: u64) -> RgbImage {
        let span = layout.span * image.width() as f32;
        let pixel = strength * span / LFW_SPAN;
        match self {
            Self::Sharp => {}
            Self::Blur => image = imageops::blur(&image, 5.0 * pixel),
            Self::MotionBlur => image = smeared(&image, (10.0 * pixel).round() as i32),
            Self::OverExposed => {
                let gain = 2.6_f32.powf(strength);
                image.iter_mut().for_each(|level| *level = (gain * f32::from(*level)) as u8);
            }
            Self::Night => darken(&mut image, 0.15_f32.powf(strength), seed),
            Self::HeavyJpeg => image = compressed(&image, 0.5 / pixel),
            Self::Glasses => paint(&mut image, layout, 15, |x, y| {
                let is_lens = ((x.abs() - 0.5) / 0.44).hypot(y / 0.32) < 1.0;
                is_lens || (x.abs() < 1.1 && (y + 0.1).abs() < 0.04)
            }),
            Self::Mask => paint(&mut image, layout, 215, |x, y| {
                y > 0.3 + 0.2 * x.abs() && (x / 1.05).hypot((y - 0.7) / 1.1) < 1.0
            }),
        }
        image
    }
}

/// A tight crop at half its size, with its border drawn out around it, and where its face then is.
/// Blurred, that is nearer to a camera's frame than a face with black all around.
pub fn with_room(crop: &RgbImage, layout: Layout) -> (RgbImage, Layout) {
    let (width, height) = crop.dimensions();
    let small = imageops::resize(crop, width / 2, height / 2, imageops::Triangle);
    let nearest = |at: u32, side: u32| at.saturating_sub(side / 4).min(side / 2 - 1);
    let picture =
        RgbImage::from_fn(width, height, |x, y| small[(nearest(x, width), nearest(y, height))]);
    (picture, Layout { eyes: layout.eyes.map(|at| 0.25 + at / 2.0), span: layout.span / 2.0 })
}

/// The image as a camera without colour gives it.
pub fn grey(image: RgbImage) -> RgbImage {
    DynamicImage::from(image).grayscale().into_rgb8()
}

fn smeared(image: &RgbImage, reach: i32) -> RgbImage {
    let last = image.width() as i32 - 1;
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let columns = (-reach..=reach).map(|step| (x as i32 + step).clamp(0, last) as u32);
        let sum = |channel| columns.clone().map(|x| i32::from(image[(x, y)][channel])).sum::<i32>();
        Rgb([0, 1, 2].map(|channel| (sum(channel) / (2 * reach + 1)) as u8))
    })
}

fn darken(image: &mut RgbImage, gain: f32, seed: u64) {
    const NOISE: f32 = 4.0;
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    for Rgb(levels) in image.pixels_mut() {
        let noise = NOISE * rng.sample::<f32, _>(StandardNormal);
        *levels = levels.map(|level| (gain * f32::from(level) + noise).round() as u8);
    }
}

fn compressed(image: &RgbImage, scale: f32) -> RgbImage {
    let [width, height] = [image.width(), image.height()].map(|side| (scale * side as f32) as u32);
    let small = imageops::resize(image, width, height, imageops::Triangle);
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, 10).encode_image(&small).expect("it is in memory");
    image::load_from_memory(&jpeg).expect("it was just written").into_rgb8()
}

/// `covers` is asked about points right of and below the eyes, in units of their distance.
fn paint(image: &mut RgbImage, layout: Layout, level: u8, covers: impl Fn(f32, f32) -> bool) {
    let (width, height) = (image.width() as f32, image.height() as f32);
    for (x, y, pixel) in image.enumerate_pixels_mut() {
        let right = (x as f32 - layout.eyes[0] * width) / (layout.span * width);
        let down = (y as f32 - layout.eyes[1] * height) / (layout.span * width);
        if covers(right, down) {
            *pixel = Rgb([level; 3]);
        }
    }
}
