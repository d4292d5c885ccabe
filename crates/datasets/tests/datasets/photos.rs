use std::{
    fs,
    io::Cursor,
    path::{Path, PathBuf},
};

use image::{
    DynamicImage, ImageBuffer, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage,
    codecs::jpeg::JpegEncoder, metadata::Orientation,
};
use sparsid_datasets::{GrayImage, Photo, list_photos, read_image, read_image_reduced};
use tempfile::NamedTempFile;

use crate::{file, real_data};

/// Smooth, coloured and without any symmetry.
fn picture() -> DynamicImage {
    RgbImage::from_fn(96, 64, |x, y| Rgb([2 * x as u8, 3 * y as u8, (x * y / 32) as u8])).into()
}

fn encode(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> NamedTempFile {
    file(encode(&image.into(), format))
}

/// The mean absolute difference in grey levels.
fn distance(a: &GrayImage, b: &GrayImage) -> f64 {
    assert_eq!((a.width(), a.height()), (b.width(), b.height()));
    let sum: u64 = a.pixels().iter().zip(b.pixels()).map(|(a, b)| u64::from(a.abs_diff(*b))).sum();
    sum as f64 / a.pixels().len() as f64
}

fn error(path: impl AsRef<Path>) -> String {
    let message = read_image(&path).unwrap_err().to_string();
    assert!(message.starts_with(path.as_ref().to_str().unwrap()), "{message}");
    message
}

#[test]
fn one_picture_reads_alike_in_every_format_and_size() {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
    let lossless = [Png, Pnm, Bmp, Tiff, WebP].map(|format| (saved(picture(), format), 0.0));
    let others = [
        (saved(picture().into_rgb16(), Png), 0.0),
        (saved(picture().into_rgba8(), Png), 0.0),
        (saved(picture().into_rgba16(), Tiff), 0.0),
        (saved(picture(), Jpeg), 1.0),
        (file(include_bytes!("chroma-440.jpg")), 1.0), // The same picture, at quality 90.
        (saved(picture(), Gif), 5.0),                  // Only 256 colours.
    ];
    for (min_side, width) in [(64, 96), (32, 48), (9, 24), (1, 12)] {
        let reference = read_image_reduced(&lossless[0].0, min_side).unwrap();
        assert_eq!(reference.width(), width);
        for (file, tolerance) in lossless.iter().chain(&others) {
            let image = read_image_reduced(file, min_side).unwrap();
            let gap = distance(&image, &reference);
            assert!(gap <= *tolerance, "{gap} > {tolerance} at width {width}");
        }
    }
}

#[test]
fn every_orientation_is_undone() {
    let upright = read_image(saved(picture(), ImageFormat::Png)).unwrap();
    for (tag, inverse) in (1..).zip([1, 2, 3, 4, 5, 8, 7, 6]) {
        let mut stored = picture();
        stored.apply_orientation(Orientation::from_exif(inverse).unwrap());
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 95);
        let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[tag], &[0; 7]];
        encoder.set_exif_metadata(exif.concat()).unwrap();
        stored.write_with_encoder(encoder).unwrap();
        let mut photo = Photo::open(file(bytes)).unwrap();
        assert_eq!(photo.size(), (96, 64));
        assert_eq!(photo.rgb(32).unwrap().dimensions(), (48, 32));
        assert!(distance(&photo.gray(64).unwrap(), &upright) < 1.0, "orientation {tag}");
    }
}

#[test]
fn what_is_transparent_is_white() {
    let image = RgbaImage::from_fn(3, 1, |x, _| Rgba([0, 0, 0, [0, 51, 255][x as usize]]));
    assert_eq!(read_image(saved(image, ImageFormat::Png)).unwrap().pixels(), [255, 204, 0]);
}

#[test]
fn twelve_bits_in_sixteen_keep_their_contrast() {
    let image = ImageBuffer::from_fn(2, 1, |x, _| Luma([4095 * x as u16]));
    assert_eq!(read_image(saved(image, ImageFormat::Png)).unwrap().pixels(), [0, 255]);
}

#[test]
fn a_file_cut_short_is_an_error_and_never_a_grey_picture() {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
    for format in [Jpeg, Png, Pnm, Bmp, Gif, Tiff, WebP] {
        let bytes = encode(&picture(), format);
        for percent in [10, 50, 70, 80, 90] {
            let cut = file(&bytes[..bytes.len() * percent / 100]);
            assert!(error(&cut).contains("damaged"), "{format:?}");
            assert!(read_image_reduced(&cut, 8).is_err());
        }
    }
    assert!(error(file("")).contains("empty"));
    assert!(error(".").contains("where a file is expected"));
    assert!(error(file("<html>")).contains("not a JPEG"));
}

#[test]
fn a_progressive_jpeg_cut_anywhere_is_an_error() {
    let bytes = include_bytes!("progressive.jpg"); // The same picture, at quality 90.
    let reference = read_image(saved(picture(), ImageFormat::Png)).unwrap();
    assert!(distance(&read_image(file(bytes)).unwrap(), &reference) < 1.0);
    for length in 0..bytes.len() - 2 {
        let cut = file(&bytes[..length]);
        assert!(read_image(&cut).is_err() && read_image_reduced(&cut, 8).is_err(), "{length}");
    }
}

#[test]
fn harmless_flaws_of_real_jpegs_are_accepted() {
    let bytes = encode(&picture(), ImageFormat::Jpeg);
    let clean = read_image(file(&bytes)).unwrap();
    let (body, end) = bytes.split_at(bytes.len() - 2);
    let flawed = [
        [&bytes[..], b"a motion photo's video"].concat(),
        [&bytes[..20], &[0; 7], &bytes[20..]].concat(),
        [body, &[0; 40], end].concat(),
        body.to_vec(),
    ];
    for (case, bytes) in flawed.iter().enumerate() {
        let image = read_image(file(bytes)).unwrap_or_else(|error| panic!("{case}: {error}"));
        assert_eq!(image, clean);
    }
}

#[test]
fn too_many_pixels_are_refused_from_the_header() {
    assert!(error(file("P5 20000 20000 255 ")).contains("limit"));
    assert_eq!(Photo::open(file("P5 16320 12240 255 ")).unwrap().size(), (16320, 12240));
    let mut jpeg = encode(&picture(), ImageFormat::Jpeg);
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..frame + 9].fill(0xf0);
    assert!(error(file(jpeg)).contains("limit"));
}

#[cfg(not(feature = "heif"))]
#[test]
fn heic_and_avif_come_with_advice_for_any_front() {
    for (brand, name) in [("heic", "HEIC"), ("avif", "AVIF")] {
        let message = error(file(format!("\0\0\0\x14ftypmif1\0\0\0\0{brand}")));
        assert!(
            message.contains(name) && message.contains("convert the photo to JPEG"),
            "{message}"
        );
    }
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn real_files_of_every_kind_decode() {
    let is_heif = |path: &PathBuf| path.extension().is_some_and(|e| e == "heic" || e == "avif");
    let photos = list_photos(real_data("images")).unwrap().photos;
    assert_eq!(photos.len(), 41);
    for path in photos.iter().filter(|path| cfg!(feature = "heif") || !is_heif(path)) {
        let mut photo = Photo::open(path).unwrap();
        let full = photo.gray(usize::MAX).unwrap();
        assert_eq!((full.width(), full.height()), photo.size(), "{path:?}");
        let (gray, rgb) = (photo.gray(16).unwrap(), photo.rgb(16).unwrap());
        assert_eq!(rgb.dimensions(), (gray.width() as u32, gray.height() as u32), "{path:?}");
        let resized = full.view().resized(gray.width(), gray.height()).unwrap();
        assert!(distance(&gray, &resized) < 12.0, "{path:?}");
        let bytes = fs::read(path).unwrap();
        assert!(read_image(file(&bytes[..bytes.len() / 2])).is_err(), "half of {path:?}");
    }
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn real_copies_of_one_picture_agree() {
    let read = |name: &str| read_image_reduced(real_data("images").join(name), 128).unwrap();
    let copies = fs::read_dir(real_data("images/pillow")).unwrap().map(|e| e.unwrap().file_name());
    for name in copies.map(|name| name.into_string().unwrap()) {
        if name.starts_with("hopper") && (cfg!(feature = "heif") || !name.ends_with("avif")) {
            let gap = distance(&read(&format!("pillow/{name}")), &read("pillow/hopper.png"));
            assert!(gap < 6.0, "{name}: {gap}");
        }
    }
    for (shape, tag) in ["Portrait", "Landscape"].iter().flat_map(|s| (2..=8).map(move |t| (s, t)))
    {
        let [a, b] = [1, tag].map(|tag| read(&format!("exif/{shape}_{tag}.jpg")));
        assert!(distance(&a, &b) < 2.0, "{shape} {tag}");
    }
}
