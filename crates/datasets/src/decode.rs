//! An image file to upright 8-bit grey.

use std::{io::Cursor, path::Path};

use image::{DynamicImage, ImageDecoder, ImageReader};
use sparsid_features::GrayImage;

use crate::{Error, Result, limits};

/// Reads an image of any supported format, known by its content, as upright grey.
pub fn read_image(path: impl AsRef<Path>) -> Result<GrayImage> {
    read_image_reduced(path, usize::MAX)
}

/// Like [`read_image`], but may shrink a large photo while both sides stay at least `min_side`.
pub fn read_image_reduced(path: impl AsRef<Path>, _min_side: usize) -> Result<GrayImage> {
    let path = path.as_ref();
    let bytes = std::fs::read(path).map_err(Error::io(path))?;
    let damaged = |error| Error::content(path, error);
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format();
    let mut decoder = reader
        .map_err(Error::io(path))?
        .into_decoder()
        .map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    limits::check(
        path,
        "pixels",
        width as usize * height as usize,
        limits::MAX_PIXELS,
    )?;
    let orientation = decoder.orientation().map_err(damaged)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    image.apply_orientation(orientation);
    let (width, height) = (image.width() as usize, image.height() as usize);
    GrayImage::new(image.into_luma8().into_raw(), width, height)
        .map_err(|e| Error::content(path, e))
}
