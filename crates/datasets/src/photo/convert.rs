//! Any kind of pixel to 8-bit grey or colour, so that one picture reads alike in every format.

use image::{DynamicImage, GrayImage, ImageBuffer, Pixel, RgbImage};

/// The image as `ImageRgb8` if `color`, else as `ImageLuma8`, with transparent parts white.
pub(super) fn opaque_8_bit(mut image: DynamicImage, color: bool) -> DynamicImage {
    expand_12_bit(&mut image);
    let rgb = match image {
        DynamicImage::ImageLuma8(_) if !color => return image,
        _ if image.has_alpha() => on_white(image),
        _ => image.into_rgb8(),
    };
    if color {
        return rgb.into();
    }
    let gray: GrayImage = map(&rgb, |[red, green, blue]| [luma(red, green, blue)]);
    gray.into()
}

/// JPEG's weights (BT.601) and not the `image` crate's, since a JPEG's luma is taken as it is.
fn luma(red: u8, green: u8, blue: u8) -> u8 {
    let sum = 19_595 * u32::from(red) + 38_470 * u32::from(green) + 7_471 * u32::from(blue);
    ((sum + (1 << 15)) >> 16) as u8
}

/// Encoders put anything they like under transparent pixels.
fn on_white(image: DynamicImage) -> RgbImage {
    map(&image.into_rgba8(), |[red, green, blue, alpha]| {
        let fade = |darkness: u8| (u16::from(darkness) * u16::from(alpha) + 127) / 255;
        [red, green, blue].map(|value| 255 - fade(255 - value) as u8)
    })
}

/// Machine-vision cameras store 12 bits at the bottom of 16, which would round to near black.
fn expand_12_bit(image: &mut DynamicImage) {
    if let DynamicImage::ImageLuma16(image) = image
        && image.iter().all(|&value| value < 1 << 12)
    {
        image.iter_mut().for_each(|value| *value <<= 4);
    }
}

fn map<From: Pixel<Subpixel = u8>, To: Pixel<Subpixel = u8>, const M: usize, const N: usize>(
    image: &ImageBuffer<From, Vec<u8>>,
    convert: impl Fn([u8; M]) -> [u8; N],
) -> ImageBuffer<To, Vec<u8>> {
    let mut result = ImageBuffer::new(image.width(), image.height());
    for (to, from) in result.as_chunks_mut().0.iter_mut().zip(image.as_chunks().0) {
        *to = convert(*from);
    }
    result
}

/// The mean of each `factor × factor` block, which is what a JPEG decoder's scaling gives.
pub(super) fn shrink<P: Pixel<Subpixel = u8>>(
    image: &ImageBuffer<P, Vec<u8>>,
    factor: usize,
) -> ImageBuffer<P, Vec<u8>> {
    let channels = usize::from(P::CHANNEL_COUNT);
    let row_len = image.width() as usize * channels;
    let shrunk = |side: u32| side.div_ceil(factor as u32);
    let mut result = ImageBuffer::new(shrunk(image.width()), shrunk(image.height()));
    let mut outputs = result.iter_mut();
    for band in image.chunks(row_len * factor) {
        let mut sums = vec![0u16; row_len];
        for row in band.chunks(row_len) {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += u16::from(value));
        }
        for block in sums.chunks(channels * factor) {
            let count = (block.len() / channels * (band.len() / row_len)) as u16;
            for (channel, output) in (0..channels).zip(&mut outputs) {
                let sum: u16 = block[channel..].iter().step_by(channels).sum();
                *output = ((sum + count / 2) / count) as u8;
            }
        }
    }
    result
}
