//! Whether two sightings of a face could be of one flat picture.
//!
//! Two views of a plane differ by a homography, and two views of a head do not.

use crate::{Face, Photo, Point, Result};

/// The pixels along a patch.
const SIDE: usize = 32;
/// A patch spans this many times the face's box, which leaves room for a homography to reach into.
const ROOM: f32 = 1.5;
/// Pixels up to this far from the middle are compared. They lie within the face.
const REACH: i8 = 8;
/// The steps of the search, each about the pixels that it moves a corner of what is compared.
const STEPS: [f32; 4] = [2.0, 1.0, 0.5, 0.25];
/// The most times that the search goes through the parameters at one step.
const MOST_PASSES: usize = 32;

/// The departures from the identity: three for x, three for y, and two for perspective.
type Homography = [f32; 8];

/// A small grey picture of a face and its surroundings.
#[derive(Clone, Debug)]
pub struct Patch {
    levels: Vec<u8>,
    /// Where the face's middle lies, and how much it is enlarged if the photo's edge cuts the patch.
    middle: Point,
    zoom: [f32; 2],
}

impl Patch {
    /// Cuts it from the photo that `face` was found in.
    pub fn new(photo: &Photo<'_>, face: &Face) -> Result<Self> {
        let around = Face { size: face.size.map(|side| ROOM * side), ..*face };
        let area = around.rect(photo.size());
        let grey = photo.crop(area)?.to_gray().view().resized(SIDE, SIDE)?;
        let within = around.within(area).rescaled((area.width, area.height), (SIDE, SIDE));
        let zoom = within.size.map(|side| side / SIDE as f32);
        Ok(Self { levels: grey.into_pixels(), middle: within.centre, zoom })
    }

    /// The correlation of the two faces under the best homography that a local search finds. It is
    /// near 1 for a picture that has been moved or tilted.
    pub fn planar_correlation(&self, other: &Self) -> f32 {
        let mut homography = Homography::default();
        let target = self.warped(&homography);
        let correlation = |homography: &Homography| -> f32 {
            other.warped(homography).iter().zip(&target).map(|(a, b)| a * b).sum()
        };
        let mut best = correlation(&homography);
        for step in STEPS {
            for _ in 0..MOST_PASSES {
                let before = best;
                for (parameter, change) in (0..8).flat_map(|i| [(i, step), (i, -step)]) {
                    let mut trial = homography;
                    trial[parameter] += change;
                    let found = correlation(&trial);
                    if found > best {
                        best = found;
                        homography = trial;
                    }
                }
                if best == before {
                    break;
                }
            }
        }
        best
    }

    /// The levels that are compared, with a mean of 0 and a norm of 1.
    fn warped(&self, h: &Homography) -> Vec<f32> {
        let reach = f32::from(REACH);
        let axis = || (-REACH..=REACH).map(|offset| f32::from(offset) / reach);
        let level = |x: f32, y: f32| {
            let depth = 1.0 + (h[6] * x + h[7] * y) / (2.0 * reach);
            let across = reach * x + h[0] + h[1] * x + h[2] * y;
            let down = reach * y + h[3] + h[4] * x + h[5] * y;
            self.level([across / depth, down / depth])
        };
        let mut levels = Vec::from_iter(axis().flat_map(|y| axis().map(move |x| level(x, y))));
        let mean = levels.iter().sum::<f32>() / levels.len() as f32;
        let norm = levels.iter().map(|level| (level - mean).powi(2)).sum::<f32>().sqrt().max(1.0);
        levels.iter_mut().for_each(|level| *level = (*level - mean) / norm);
        levels
    }

    /// Interpolates bilinearly, at an offset from the middle. Beyond an edge, the edge goes on.
    fn level(&self, offset: Point) -> f32 {
        let [(left, across), (top, down)] = [0, 1].map(|axis| {
            let place = self.middle[axis] + self.zoom[axis] * offset[axis];
            let place = place.clamp(0.0, (SIDE - 1) as f32);
            let first = (place as usize).min(SIDE - 2);
            (first, place - first as f32)
        });
        let row = |y: usize| {
            let [a, b] = [left, left + 1].map(|x| f32::from(self.levels[y * SIDE + x]));
            a + across * (b - a)
        };
        row(top) + down * (row(top + 1) - row(top))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A smooth pattern, seen through `moved`.
    fn patch(moved: impl Fn(f32, f32) -> (f32, f32)) -> Patch {
        let level = |i: usize| {
            let (x, y) = moved((i % SIDE) as f32 - 15.5, (i / SIDE) as f32 - 15.5);
            (128.0 + 60.0 * (0.5 * x).sin() + 60.0 * (0.4 * y + 0.2 * x).cos()) as u8
        };
        Patch { levels: (0..SIDE * SIDE).map(level).collect(), middle: [15.5; 2], zoom: [1.0; 2] }
    }

    #[test]
    fn a_tilt_is_undone_and_a_bulge_is_not() {
        let flat = patch(|x, y| (x, y));
        let tilted = patch(|x, y| ((1.2 * x + 1.0) / (1.0 + 0.01 * x), y / (1.0 + 0.01 * x)));
        let bulging = patch(|x, y| (x + 5.0 * (-(x * x + y * y) / 30.0).exp(), y));
        assert!(flat.planar_correlation(&tilted) > 0.99);
        assert!(flat.planar_correlation(&bulging) < 0.97);
    }
}
