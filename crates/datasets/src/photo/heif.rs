//! HEIC and AVIF, through libheif, which also turns the picture upright.

use std::io::{Seek, SeekFrom};

use image::{DynamicImage, RgbaImage, metadata::Orientation};
use libheif_rs::{ColorSpace, DecodingOptions, HeifContext, LibHeif, RgbChroma, StreamReader};

use super::{Decoded, Header, Source};

fn context(file: &mut Box<dyn Source>) -> Decoded<HeifContext<'_>> {
    let size = file.seek(SeekFrom::End(0))?;
    file.rewind()?;
    Ok(HeifContext::read_from_reader(Box::new(StreamReader::new(file, size)))?)
}

pub(super) fn header(file: &mut Box<dyn Source>) -> Decoded<Header> {
    let context = context(file)?;
    let handle = context.primary_image_handle()?;
    let (width, height) = (handle.width() as usize, handle.height() as usize);
    Ok(Header { width, height, orientation: Orientation::NoTransforms })
}

pub(super) fn decode(file: &mut Box<dyn Source>) -> Decoded<DynamicImage> {
    let library = LibHeif::new_checked()?;
    let context = context(file)?;
    let handle = context.primary_image_handle()?;
    // By default libheif leaves the tiles that a damaged file lacks blank.
    let mut options = DecodingOptions::new().ok_or("out of memory")?;
    options.set_strict_decoding(true);
    let image = library.decode(&handle, ColorSpace::Rgb(RgbChroma::Rgba), Some(options))?;
    let plane = image.planes().interleaved.ok_or("no pixels")?;
    let rows = plane.data.chunks(plane.stride).map(|row| &row[..4 * plane.width as usize]);
    let image = RgbaImage::from_raw(plane.width, plane.height, rows.collect::<Vec<_>>().concat());
    Ok(image.ok_or("too few pixels")?.into())
}
