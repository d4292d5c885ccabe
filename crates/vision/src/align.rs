//! Cuts a face out of a photo, upright and at a standard size.

use num_complex::Complex32;
use sparsid_features::{GrayImage, Rect};

use crate::{Error, Face, Photo, Point, Result};

/// Where SFace and the ArcFace family expect the five landmarks in a 112×112 crop.
const TEMPLATE: [Point; 5] = [
    [38.2946, 51.6963],
    [73.5318, 51.5014],
    [56.0252, 71.7366],
    [41.5493, 92.3655],
    [70.7299, 92.2041],
];
const TEMPLATE_SIDE: f32 = 112.0;

/// How a face is framed when it is cut out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Framing {
    size: (usize, usize),
    /// How much of the template's width and height the crop shows.
    field: [f32; 2],
    /// The weight of the nose in the fit.
    nose: f32,
    /// Whether a dim face is brightened.
    brightens: bool,
    /// Whether what lies beyond the photo is black, and not its border repeated.
    black_beyond: bool,
}

impl Framing {
    /// The whole head, as embedding networks are trained on it: black beyond the photo, and
    /// brightened if it is dim.
    pub const fn head(width: usize, height: usize) -> Self {
        let size = (width, height);
        Self { size, field: [1.0, 1.0], nose: 1.0, brightens: true, black_beyond: true }
    }

    /// Brow to chin without hair or background, for pixel and Gabor features. The nose is left out
    /// of the fit: it swings when the head turns, and would drag the eyes out of their cells.
    pub const fn inner_face(width: usize, height: usize) -> Self {
        let size = (width, height);
        Self { size, field: [0.7, 0.85], nose: 0.0, brightens: false, black_beyond: false }
    }

    /// The head with room around it, as the detector likes it.
    pub(crate) const fn surroundings(side: usize) -> Self {
        Self { field: [1.6, 1.6], black_beyond: false, ..Self::head(side, side) }
    }

    /// The face as this framing shows it.
    pub fn cut(&self, photo: &Photo<'_>, face: &Face) -> Result<Photo<'static>> {
        let placement = self.place(face);
        let (width, height) = self.size;
        let (right, bottom) = (width as f32, height as f32);
        let corners = [[-1.0, -1.0], [right, -1.0], [-1.0, bottom], [right, bottom]];
        let corners = corners.map(|corner| placement.in_photo(corner));
        let pitch = placement.pitch();
        if !(pitch > 0.0 && corners.as_flattened().iter().all(|value| value.is_finite())) {
            return Err(Error::Landmarks);
        }
        let span = |axis: usize, len: usize| {
            let values = corners.iter().map(|corner| corner[axis]);
            let start = (values.clone().fold(f32::MAX, f32::min) as usize).min(len - 1);
            let last = (values.fold(0.0, f32::max).ceil() as usize).min(len - 1);
            (start, last + 1 - start)
        };
        let ((x, columns), (y, rows)) = (span(0, photo.size().0), span(1, photo.size().1));

        let part = photo.crop(Rect { x, y, width: columns, height: rows })?;
        let tone = self.brightens.then(|| part.tone()).flatten();
        // Interpolation alone would skip pixels of a large face, so shrink that first.
        let shrinks = pitch > 1.5;
        let shrunk =
            |len: usize| if shrinks { (len as f32 * 1.5 / pitch).ceil() as usize } else { len };
        let source = [shrunk(columns), shrunk(rows)];
        let (corner, size) = ([x as f32, y as f32], <[usize; 2]>::from(photo.size()));
        let scale = [source[0] as f32 / columns as f32, source[1] as f32 / rows as f32];

        let mut taps = Vec::with_capacity(width * height);
        for row in 0..height {
            taps.extend((0..width).map(|column| {
                let point = placement.in_photo([column as f32, row as f32]);
                let within = |i: usize| (-0.5..size[i] as f32 - 0.5).contains(&point[i]);
                let at = |i: usize| (point[i] - corner[i] + 0.5) * scale[i] - 0.5;
                let shows = !self.black_beyond || (within(0) && within(1));
                shows.then(|| Tap::new([at(0), at(1)], source))
            }));
        }
        part.map(|region| {
            let region =
                if shrinks { region.resized(source[0], source[1])? } else { region.to_image() };
            let mut pixels = region.into_pixels();
            // A tap at the last column or row gives no weight to what lies beyond it.
            pixels.resize(pixels.len() + source[0] + 1, 0);
            let level = |tap: &Tap| {
                let level = tap.level(&pixels, source[0]);
                (tone.map_or(level, |tone| tone.apply(level)) + 0.5) as u8
            };
            GrayImage::new(
                taps.iter().map(|tap| tap.as_ref().map_or(0, level)).collect(),
                width,
                height,
            )
        })
    }

    /// The photo's pixels for each pixel of the crop. Below 1, the crop is enlarged.
    pub fn pitch(&self, face: &Face) -> f32 {
        self.place(face).pitch()
    }

    /// The turn, scale and shift that bring the template closest to the face's landmarks.
    pub(crate) fn place(&self, face: &Face) -> Placement {
        let weights = [1.0, 1.0, self.nose, 1.0, 1.0];
        let centred = |points: [Point; 5]| {
            let points = points.map(|[x, y]| Complex32::new(x, y));
            let sum: Complex32 = points.iter().zip(weights).map(|(p, w)| p * w).sum();
            let mean = sum / weights.iter().sum::<f32>();
            (points.map(|point| point - mean), mean)
        };
        let ((template, template_mean), (found, found_mean)) =
            (centred(TEMPLATE), centred(face.landmarks));
        // As complex numbers, a turn and a scale are one factor, and least squares is a division.
        let dot = |points: [Complex32; 5]| -> Complex32 {
            (0..5).map(|i| found[i].conj() * points[i] * weights[i]).sum()
        };
        let turn = dot(found) / dot(template);
        let step = |axis: usize, len: usize| TEMPLATE_SIDE * self.field[axis] / len as f32;
        let (across, down) =
            (turn * step(0, self.size.0), turn * Complex32::I * step(1, self.size.1));
        let middle = Complex32::new(1.0, 1.0) * (TEMPLATE_SIDE - 1.0) / 2.0;
        let half = |len: usize| (len as f32 - 1.0) / 2.0;
        let origin = found_mean + turn * (middle - template_mean)
            - across * half(self.size.0)
            - down * half(self.size.1);
        Placement { origin, across, down }
    }
}

/// Where a crop's pixels lie in the photo.
pub(crate) struct Placement {
    origin: Complex32,
    across: Complex32,
    down: Complex32,
}

impl Placement {
    #[inline]
    pub fn in_photo(&self, [x, y]: Point) -> Point {
        let point = self.origin + self.across * x + self.down * y;
        [point.re, point.im]
    }

    /// A face of the crop, as it lies in the photo.
    pub fn face_in_photo(&self, face: &Face) -> Face {
        let mut face = face.moved([self.pitch(); 2], |point| self.in_photo(point));
        if self.across.im.abs() > self.across.re.abs() {
            face.size.reverse();
        }
        face
    }

    pub fn angle(&self) -> f32 {
        self.across.arg()
    }

    pub fn pitch(&self) -> f32 {
        (self.across.norm() * self.down.norm()).sqrt()
    }
}

/// A place between four pixels, for bilinear interpolation.
struct Tap {
    /// The index of the upper left one.
    first: usize,
    /// The way from there to the next column and row, in 256ths.
    shares: [i32; 2],
}

impl Tap {
    #[inline]
    fn new([x, y]: Point, [width, height]: [usize; 2]) -> Self {
        let fixed =
            |at: f32, len: usize| ((at * 256.0 + 0.5) as i32).clamp(0, 256 * (len as i32 - 1));
        let (x, y) = (fixed(x, width), fixed(y, height));
        Self { first: (y >> 8) as usize * width + (x >> 8) as usize, shares: [x & 255, y & 255] }
    }

    #[inline]
    fn level(&self, pixels: &[u8], width: usize) -> f32 {
        let blend = |a: i32, b: i32, share: i32| (a << 8) + (b - a) * share;
        let row = |at: usize| blend(pixels[at].into(), pixels[at + 1].into(), self.shares[0]);
        blend(row(self.first), row(self.first + width), self.shares[1]) as f32 / 65536.0
    }
}
