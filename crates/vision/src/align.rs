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
        let within = |at: f32, len: usize| (-0.5..len as f32 - 0.5).contains(&at);
        let size = photo.size();

        part.map(|region| {
            // Interpolation alone would skip pixels of a large face, so shrink that first.
            let shrunk = |len: usize| (len as f32 * 1.5 / pitch).ceil() as usize;
            let region = match pitch > 1.5 {
                true => region.resized(shrunk(columns), shrunk(rows))?,
                false => region.to_image(),
            };
            let scale =
                [region.width() as f32 / columns as f32, region.height() as f32 / rows as f32];
            GrayImage::from_fn(width, height, |column, row| {
                let [u, v] = placement.in_photo([column as f32, row as f32]);
                if self.black_beyond && !(within(u, size.0) && within(v, size.1)) {
                    return 0;
                }
                let u = (u - x as f32 + 0.5) * scale[0] - 0.5;
                let level = bilinear(&region, u, (v - y as f32 + 0.5) * scale[1] - 0.5);
                (tone.map_or(level, |tone| tone.apply(level)) + 0.5) as u8
            })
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

fn bilinear(image: &GrayImage, x: f32, y: f32) -> f32 {
    let neighbours = |at: f32, len: usize| {
        let low = (at as u32 as usize).min(len - 1);
        (low, (low + 1).min(len - 1), (at - low as f32).clamp(0.0, 1.0))
    };
    let ((left, right, u), (top, bottom, v)) =
        (neighbours(x, image.width()), neighbours(y, image.height()));
    let pixel = |x: usize, y: usize| f32::from(image.pixels()[y * image.width() + x]);
    let row = |y| pixel(left, y) + u * (pixel(right, y) - pixel(left, y));
    row(top) + v * (row(bottom) - row(top))
}
