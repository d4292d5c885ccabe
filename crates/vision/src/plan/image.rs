//! The values between layers, and the layers that only move them about.

use std::sync::{Mutex, PoisonError};

/// The floats in the widest vector. Channels are padded to a multiple of it.
pub const LANES: usize = 16;

/// Pixels, row after row, each of `pitch` values of which the first `channels` mean something.
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub pitch: usize,
    memory: Vec<f32>,
}

impl Image {
    pub fn values(&self) -> &[f32] {
        &self.memory[self.span()]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        let span = self.span();
        &mut self.memory[span]
    }

    /// It starts on a cache line.
    fn span(&self) -> std::ops::Range<usize> {
        let start = self.memory.as_ptr().addr().wrapping_neg() / size_of::<f32>() % LANES;
        start..start + self.width * self.height * self.pitch
    }

    fn like(&self, width: usize, height: usize, spares: &Spares) -> Self {
        spares.image(width, height, self.channels, self.pitch)
    }

    fn rows(&self) -> impl Iterator<Item = &[f32]> + Clone {
        self.values().chunks_exact(self.width * self.pitch)
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let len = self.width * self.pitch;
        self.values_mut().chunks_exact_mut(len)
    }

    pub fn mapped(&self, spares: &Spares, change: impl Fn(f32) -> f32) -> Self {
        let mut out = self.like(self.width, self.height, spares);
        out.values_mut().iter_mut().zip(self.values()).for_each(|(out, &x)| *out = change(x));
        out
    }

    pub fn plus(&self, other: &Self, spares: &Spares) -> Option<Self> {
        let shape = |image: &Self| (image.width, image.height, image.pitch);
        (shape(self) == shape(other)).then(|| {
            let mut out = self.like(self.width, self.height, spares);
            let sums = self.values().iter().zip(other.values()).map(|(a, b)| a + b);
            out.values_mut().iter_mut().zip(sums).for_each(|(out, sum)| *out = sum);
            out
        })
    }

    /// With a border of zeros.
    pub fn padded(&self, pad: usize, spares: &Spares) -> Self {
        let mut out = self.like(self.width + 2 * pad, self.height + 2 * pad, spares);
        out.values_mut().fill(0.0);
        for (to, row) in out.rows_mut().skip(pad).zip(self.rows()) {
            to[pad * self.pitch..][..row.len()].copy_from_slice(row);
        }
        out
    }

    pub fn halved(&self, spares: &Spares) -> Option<Self> {
        let pitch = self.pitch;
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        (self.width.min(self.height) > 1).then(|| {
            let mut out = self.like(self.width / 2, self.height / 2, spares);
            let pairs = self.rows().step_by(2).zip(self.rows().skip(1).step_by(2));
            for (to, (upper, lower)) in out.rows_mut().zip(pairs) {
                let squares = upper.chunks_exact(2 * pitch).zip(lower.chunks_exact(2 * pitch));
                for (to, (upper, lower)) in to.chunks_exact_mut(pitch).zip(squares) {
                    let ((a, b), (c, d)) = (upper.split_at(pitch), lower.split_at(pitch));
                    for (to, ((&a, &b), (&c, &d))) in
                        to.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d)))
                    {
                        *to = larger(larger(a, b), larger(c, d));
                    }
                }
            }
            out
        })
    }

    pub fn doubled(&self, spares: &Spares) -> Self {
        let mut out = self.like(2 * self.width, 2 * self.height, spares);
        for (to, row) in out.rows_mut().zip(self.rows().flat_map(|row| [row; 2])) {
            let pixels = row.chunks_exact(self.pitch).flat_map(|pixel| [pixel; 2]);
            to.chunks_exact_mut(self.pitch).zip(pixels).for_each(|(to, p)| to.copy_from_slice(p));
        }
        out
    }

    /// One pixel with all the values, plane by plane or else pixel by pixel.
    pub fn flattened(&self, planar: bool, spares: &Spares) -> Self {
        let (area, channels) = (self.width * self.height, self.channels);
        let mut out = spares.image(1, 1, area * channels, area * channels);
        let (to, steps) = (out.values_mut(), if planar { [1, area] } else { [channels, 1] });
        for (i, pixel) in self.values().chunks_exact(self.pitch).enumerate() {
            for (channel, &value) in pixel[..channels].iter().enumerate() {
                to[i * steps[0] + channel * steps[1]] = value;
            }
        }
        out
    }
}

/// The memory of images that are no longer needed. Fresh pages cost more than most layers do.
#[derive(Default)]
pub struct Spares(Mutex<Vec<Vec<f32>>>);

impl Spares {
    /// The most floats in memory that is kept. Only rare passes over large photos need more.
    const LARGEST: usize = 1 << 21;

    /// An image of arbitrary values.
    pub fn image(&self, width: usize, height: usize, channels: usize, pitch: usize) -> Image {
        let len = width * height * pitch + LANES;
        let spare = (len <= Self::LARGEST).then(|| {
            let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            // The smallest that fits. If none does, the largest makes way, so that few are kept.
            let best =
                all.partition_point(|spare| spare.len() < len).min(all.len().checked_sub(1)?);
            Some(all.remove(best)).filter(|spare| spare.len() >= len)
        });
        let memory = spare.flatten().unwrap_or_else(|| vec![0.0; len]);
        Image { width, height, channels, pitch, memory }
    }

    pub fn keep(&self, image: Option<Image>) {
        if let Some(Image { memory, .. }) = image.filter(|i| i.memory.len() <= Self::LARGEST) {
            let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let place = all.partition_point(|spare| spare.len() < memory.len());
            all.insert(place, memory);
        }
    }
}
