//! The TIFFs that the `image` crate refuses or clips: palettes, grey with alpha or under 8 bits,
//! and samples that are signed, wide or floats.

use std::io::Cursor;

use image::{DynamicImage, ImageBuffer, ImageFormat, metadata::Orientation};
use tiff::{
    decoder::{Decoder, DecodingResult, Limits},
    tags::{ByteOrder, PhotometricInterpretation as Colors, Tag},
};

use super::{Decoded, Header, Source};
use crate::limits::MAX_DECODED_BYTES;

fn decoder(file: &mut dyn Source) -> Decoded<Decoder<&mut dyn Source>> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_DECODED_BYTES;
    limits.intermediate_buffer_size = MAX_DECODED_BYTES;
    Ok(Decoder::new(file)?.with_limits(limits))
}

/// The first value of a tag, if the file has it.
fn tag(decoder: &mut Decoder<&mut dyn Source>, tag: Tag) -> Decoded<Option<u16>> {
    Ok(decoder.find_tag_unsigned_vec(tag)?.and_then(|values| values.first().copied()))
}

pub(super) fn header(file: &mut dyn Source) -> Decoded<Header> {
    let mut decoder = decoder(file)?;
    let (width, height) = decoder.dimensions()?;
    let turn = tag(&mut decoder, Tag::Orientation).ok().flatten();
    let orientation = turn.and_then(|turn| Orientation::from_exif(turn.try_into().ok()?));
    let orientation = orientation.unwrap_or(Orientation::NoTransforms);
    Ok(Header { width: width as usize, height: height as usize, orientation })
}

pub(super) fn decode(file: &mut dyn Source) -> Decoded<DynamicImage> {
    let mut tags = decoder(file)?;
    let colors = tag(&mut tags, Tag::PhotometricInterpretation)?.and_then(Colors::from_u16);
    let bits = tag(&mut tags, Tag::BitsPerSample)?.unwrap_or(1);
    let channels = tag(&mut tags, Tag::SamplesPerPixel)?.unwrap_or(1);
    let unsigned = tag(&mut tags, Tag::SampleFormat)?.unwrap_or(1) == 1;
    let usual_samples = unsigned && matches!(bits, 8 | 16);
    match colors {
        Some(Colors::RGBPalette) => {
            let palette: Vec<u16> = tags.get_tag(Tag::ColorMap)?.into_u16_vec()?;
            let mut grey = Cursor::new(relabelled_as_grey(tags)?);
            let indices = decoder(&mut grey)?;
            paint(&Samples::read(indices)?, &palette)
        }
        Some(Colors::BlackIsZero | Colors::WhiteIsZero) if !usual_samples || channels > 1 => {
            Samples::read(tags)?.image(1)
        }
        Some(Colors::RGB) if !usual_samples => Samples::read(tags)?.image(3),
        _ => {
            file.rewind()?;
            super::decode(file, ImageFormat::Tiff)
        }
    }
}

/// The file's bytes, with its palette indices declared to be grey levels: tiff 0.11 reads those.
fn relabelled_as_grey(mut tags: Decoder<&mut dyn Source>) -> Decoded<Vec<u8>> {
    let directory = tags.ifd_pointer().ok_or("no directory")?.0 as usize;
    let short = match tags.byte_order() {
        ByteOrder::LittleEndian => u16::to_le_bytes,
        ByteOrder::BigEndian => u16::to_be_bytes,
    };
    let mut bytes = Vec::new();
    tags.inner().rewind()?;
    tags.inner().read_to_end(&mut bytes)?;
    // An entry is a tag, a type, a count and a value. BigTIFF's fields are wider.
    let (first, word) = if bytes[2..4] == short(43) { (8, 8) } else { (2, 4) };
    let entries = bytes.get_mut(directory + first..).ok_or("no directory")?;
    let wanted = short(Tag::PhotometricInterpretation.to_u16());
    let entry = entries.chunks_exact_mut(4 + 2 * word).find(|entry| entry[..2] == wanted);
    entry.ok_or("no colour model")?[4 + word..][..2]
        .copy_from_slice(&short(Colors::BlackIsZero.to_u16()));
    Ok(bytes)
}

/// A palette lists all its reds, then its greens, then its blues, in 16 bits.
fn paint(indices: &Samples, palette: &[u16]) -> Decoded<DynamicImage> {
    let count = palette.len() / 3;
    let mut pixels = Vec::with_capacity(indices.pixels() * 4);
    for pixel in 0..indices.pixels() {
        let index = indices.get(pixel, 0) as usize;
        if index >= count {
            return Err("a colour is missing from the palette".into());
        }
        pixels.extend([0, 1, 2].map(|channel| (palette[channel * count + index] >> 8) as u8));
        pixels.push(indices.alpha(pixel, 1));
    }
    let image = ImageBuffer::from_raw(indices.width, indices.height, pixels);
    Ok(DynamicImage::ImageRgba8(image.ok_or("too few pixels")?))
}

/// Decoded samples of any type, as the file lays them out.
struct Samples {
    values: DecodingResult,
    width: u32,
    height: u32,
    channels: usize,
    bits: usize,
    planar: bool,
    has_alpha: bool,
}

impl Samples {
    fn read(mut decoder: Decoder<&mut dyn Source>) -> Decoded<Self> {
        let (width, height) = decoder.dimensions()?;
        let color = decoder.colortype()?;
        let (channels, bits) = (usize::from(color.num_samples()), usize::from(color.bit_depth()));
        if !bits.is_power_of_two() || bits < 8 && channels > 1 {
            return Err(format!("{channels} sample(s) of {bits} bits to a pixel").into());
        }
        let has_alpha = matches!(tag(&mut decoder, Tag::ExtraSamples)?, Some(1 | 2));
        let mut values = DecodingResult::U8(Vec::new());
        let layout = decoder.read_image_to_buffer(&mut values)?;
        if values.as_buffer(0).as_bytes().len() < layout.complete_len {
            return Err("too large to decode".into());
        }
        Ok(Self { values, width, height, channels, bits, planar: layout.planes > 1, has_alpha })
    }

    fn pixels(&self) -> usize {
        self.width as usize * self.height as usize
    }

    fn get(&self, pixel: usize, channel: usize) -> f64 {
        let at = match self.planar {
            true => channel * self.pixels() + pixel,
            false => pixel * self.channels + channel,
        };
        match &self.values {
            // Packed from the highest bit, with each row starting on a byte.
            DecodingResult::U8(bytes) if self.bits < 8 => {
                let width = self.width as usize;
                let bit =
                    at / width * (width * self.bits).next_multiple_of(8) + at % width * self.bits;
                (bytes[bit / 8] << (bit % 8) >> (8 - self.bits)).into()
            }
            DecodingResult::U8(values) => values[at].into(),
            DecodingResult::U16(values) => values[at].into(),
            DecodingResult::U32(values) => values[at].into(),
            DecodingResult::U64(values) => values[at] as f64,
            DecodingResult::I8(values) => values[at].into(),
            DecodingResult::I16(values) => values[at].into(),
            DecodingResult::I32(values) => values[at].into(),
            DecodingResult::I64(values) => values[at] as f64,
            DecodingResult::F16(values) => values[at].into(),
            DecodingResult::F32(values) => values[at].into(),
            DecodingResult::F64(values) => values[at],
        }
    }

    /// The greatest value of a sample, if its type settles that.
    fn full_scale(&self) -> Option<f64> {
        let fixed = matches!(self.values, DecodingResult::U8(_) | DecodingResult::U16(_));
        fixed.then(|| f64::from((1 << self.bits) - 1))
    }

    /// The opacity that follows the `colors` channels of colour.
    fn alpha(&self, pixel: usize, colors: usize) -> u8 {
        if !self.has_alpha || self.channels <= colors {
            return u8::MAX;
        }
        (255.0 * self.get(pixel, colors) / self.full_scale().unwrap_or(1.0)).round() as u8
    }

    /// Floats and wide integers have no agreed white (1, 255 and 65,535 are all usual), so the
    /// brightest sample is white. Black is zero, or the darkest sample if that is negative.
    fn image(&self, colors: usize) -> Decoded<DynamicImage> {
        let colors_of = |pixel| (0..colors).map(move |channel| self.get(pixel, channel));
        let (black, white) = self.full_scale().map(|white| (0.0, white)).unwrap_or_else(|| {
            let finite = (0..self.pixels()).flat_map(colors_of).filter(|value| value.is_finite());
            finite.fold((0.0_f64, 0.0_f64), |(low, high), value| (low.min(value), high.max(value)))
        });
        let level = |value: f64| (255.0 * (value - black) / (white - black)).round() as u8;
        let pixel = |pixel| colors_of(pixel).map(level).chain([self.alpha(pixel, colors)]);
        let pixels = (0..self.pixels()).flat_map(pixel).collect();
        let (width, height) = (self.width, self.height);
        let image = match colors {
            1 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageLumaA8),
            _ => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgba8),
        };
        Ok(image.ok_or("too few pixels")?)
    }
}
