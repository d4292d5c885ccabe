//! Brightens dim pictures, which the networks saw too few of in training.

use sparsid_features::Gray;

/// The mean levels at which brightening begins, and at which it has its full strength.
const DUSK: f32 = 80.0;
const NIGHT: f32 = 50.0;
/// The pixels that are polled along each side.
const POLLED: usize = 32;
/// The polled pixels at either end that may be clipped, so that a few faulty ones decide nothing.
const CLIPPED: usize = 4;
/// Fewer levels than this are not stretched over the whole range: they are noise.
const LEAST_RANGE: f32 = 8.0;

/// A curve that stretches the levels, and lifts the shadows by a square root.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tone {
    black: f32,
    gain: f32,
    strength: f32,
}

impl Tone {
    /// The curve for this picture, or `None` if it is bright enough.
    pub fn of(image: Gray<'_>) -> Option<Self> {
        let place = |i: usize, len: usize| (2 * i + 1) * len / (2 * POLLED);
        let mut levels: [u8; POLLED * POLLED] = std::array::from_fn(|i| {
            image.get(place(i % POLLED, image.width()), place(i / POLLED, image.height()))
        });
        let mean =
            levels.iter().map(|&level| u32::from(level)).sum::<u32>() as f32 / levels.len() as f32;
        (mean < DUSK).then(|| {
            levels.sort_unstable();
            let [black, white] = [CLIPPED, levels.len() - 1 - CLIPPED].map(|i| levels[i].into());
            let strength = ((DUSK - mean) / (DUSK - NIGHT)).min(1.0);
            Self { black, gain: LEAST_RANGE.max(white - black).recip(), strength }
        })
    }

    /// Maps a level from 0 to 255.
    #[inline]
    pub fn apply(self, level: f32) -> f32 {
        let lifted = 255.0 * ((level - self.black) * self.gain).clamp(0.0, 1.0).sqrt();
        level + self.strength * (lifted - level)
    }
}
