use sparsid_features::{Extractor, Gray, GrayImage, Pixels};

use crate::{Error, Result};

/// An upright photo, in grey or in colour.
#[derive(Clone, Debug)]
pub struct Photo<'a>(Planes<'a>);

#[derive(Clone, Debug)]
enum Planes<'a> {
    Borrowed(Gray<'a>),
    /// Grey alone, or red, green and blue.
    Owned(Vec<GrayImage>),
}

impl Photo<'_> {
    /// Copies exactly `width × height` triples of red, green and blue, row after row.
    pub fn from_rgb(data: &[u8], width: usize, height: usize) -> Result<Self> {
        if data.len() != width.saturating_mul(height).saturating_mul(3) {
            return Err(Error::BufferLength { width, height, len: data.len() });
        }
        let pixels = data.as_chunks::<3>().0;
        let plane = |c: usize| GrayImage::new(pixels.iter().map(|p| p[c]).collect(), width, height);
        Ok(Self(Planes::Owned(vec![plane(0)?, plane(1)?, plane(2)?])))
    }

    /// The width and height.
    pub fn size(&self) -> (usize, usize) {
        let plane = self.planes()[0];
        (plane.width(), plane.height())
    }

    /// The photo in grey, with JPEG's weights for the colours.
    pub fn to_gray(&self) -> GrayImage {
        let [red, green, blue] = match &self.0 {
            Planes::Owned(planes) if planes.len() == 3 => [0, 1, 2].map(|c| planes[c].pixels()),
            _ => return self.planes()[0].to_image(),
        };
        let luma = |((&r, &g), &b)| {
            ((77 * u16::from(r) + 150 * u16::from(g) + 29 * u16::from(b) + 128) >> 8) as u8
        };
        let (width, height) = self.size();
        GrayImage::new(red.iter().zip(green).zip(blue).map(luma).collect(), width, height)
            .expect("the planes have one size")
    }

    pub(crate) fn planes(&self) -> Vec<Gray<'_>> {
        match &self.0 {
            Planes::Borrowed(plane) => vec![*plane],
            Planes::Owned(planes) => planes.iter().map(GrayImage::view).collect(),
        }
    }

    /// A new photo made of `change` applied to each plane.
    pub(crate) fn map(
        &self,
        change: impl Fn(Gray<'_>) -> sparsid_features::Result<GrayImage>,
    ) -> Result<Photo<'static>> {
        let planes: Result<_, _> = self.planes().into_iter().map(change).collect();
        Ok(Photo(Planes::Owned(planes?)))
    }

    /// Red, green and blue planes of levels from 0 to 255, as a network takes them: the photo
    /// shrunk or enlarged to `size`, `margin` pixels from the corner of a black `canvas`.
    pub(crate) fn to_input(
        &self,
        size: (usize, usize),
        margin: usize,
        canvas: (usize, usize),
    ) -> Result<Vec<f32>> {
        let (pixels, area) = (Pixels::new(size.0, size.1)?, canvas.0 * canvas.1);
        let mut input = vec![0.0; 3 * area];
        let planes = self.planes();
        for (plane, out) in planes.iter().zip(input.chunks_exact_mut(area)) {
            let rows = out.chunks_exact_mut(canvas.0).skip(margin);
            for (row, levels) in rows.zip(pixels.features(*plane)?.chunks_exact(size.0)) {
                row[margin..].iter_mut().zip(levels).for_each(|(out, level)| *out = level * 255.0);
            }
        }
        for missing in planes.len()..3 {
            input.copy_within(..area, missing * area);
        }
        Ok(input)
    }
}

impl<'a> From<Gray<'a>> for Photo<'a> {
    fn from(image: Gray<'a>) -> Self {
        Self(Planes::Borrowed(image))
    }
}

impl From<GrayImage> for Photo<'_> {
    fn from(image: GrayImage) -> Self {
        Self(Planes::Owned(vec![image]))
    }
}
