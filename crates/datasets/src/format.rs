//! Telling photos from other files.

use std::{fs::File, io::Read, path::Path};

use image::{ImageFormat, ImageReader};

/// Extensions that promise a photo, including formats that we can only name in an error.
const PHOTO_EXTENSIONS: [&str; 21] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "pgm", "ppm", "pbm", "pnm", "bmp", "gif", "tif", "tiff",
    "webp", "heic", "heif", "hif", "avif", "jxl", "jp2", "dng",
];

/// How many of a file's first bytes tell its format.
pub(crate) const SIGNATURE_LEN: u64 = 32;

/// The name of the HEIF-family format that a file starts like, if any.
pub(crate) fn heif_kind(start: &[u8]) -> Option<&'static str> {
    match start.get(4..12)? {
        b"ftypavif" | b"ftypavis" => Some("AVIF"),
        b"ftypheic" | b"ftypheix" | b"ftyphevc" | b"ftypmif1" | b"ftypmsf1" => Some("HEIC"),
        _ => None,
    }
}

/// Whether a file's extension or content says that it is a photo.
pub fn is_photo(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    PHOTO_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        // A file that will not open might be a photo, and must not be dropped unnoticed.
        || has_photo_content(path).unwrap_or_else(|_| path.exists())
}

fn has_photo_content(path: &Path) -> std::io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?
        .take(SIGNATURE_LEN)
        .read_to_end(&mut start)?;
    Ok(match image::guess_format(&start) {
        // Ordinary text can begin with "BM" or "P1".
        Ok(ImageFormat::Bmp | ImageFormat::Pnm) => ImageReader::open(path)?
            .with_guessed_format()?
            .into_dimensions()
            .is_ok(),
        Ok(ImageFormat::Ico) => false,
        Ok(_) => true,
        Err(_) => heif_kind(&start).is_some(),
    })
}
