//! Telling crops from whole photos.
//!
//! The size decides, because the content cannot: without a detector, a wall looks as much like a
//! face as a face does. A whole photo taken for a crop is recognised by its background, so whatever
//! is not plainly a crop counts as whole.

/// The longest side of a crop.
const LARGEST_CROP: usize = 200;
/// The widest crop, over its height. Cameras' frames are wider.
const WIDEST_CROP: f64 = 1.1;
/// The frames of small cameras held upright, QQVGA and QCIF, which would pass for crops.
const UPRIGHT_FRAMES: [(usize, usize); 2] = [(120, 160), (144, 176)];
/// The photos whose sizes are looked at to tell which kind a set is.
const POLLED: usize = 64;

/// Whether a photo of this width and height is taken for a whole one.
pub(crate) fn looks_whole((width, height): (usize, usize)) -> bool {
    width.max(height) > LARGEST_CROP
        || width as f64 > WIDEST_CROP * height as f64
        || UPRIGHT_FRAMES.contains(&(width, height))
}

/// Photos are crops only if most of them are.
pub(crate) fn mostly_whole(whole: impl Iterator<Item = bool>) -> bool {
    let (whole, crops): (Vec<_>, Vec<_>) = whole.partition(|&whole| whole);
    !whole.is_empty() && whole.len() >= crops.len()
}

/// Whether `count` photos are whole ones, given the width and height of each if they are known.
///
/// They are crops only if most are at most 200 px on the longer side, no wider than 1.1 times their
/// height, and not a small camera's upright frame.
pub fn sizes_look_uncropped(count: usize, size: impl Fn(usize) -> Option<(usize, usize)>) -> bool {
    let polled = count.min(POLLED);
    mostly_whole((0..polled).filter_map(|i| size(i * count / polled)).map(looks_whole))
}
