//! The closer look at a sighting, upright and at one size. It drops false alarms, and gives
//! landmarks that depend little on the photo's size or on the pass that found the face.

use std::f32::consts::PI;

use super::{CONFIRMED, CONFIRMED_TURNED, SURE, View, YuNet};
use crate::{Face, Framing, Photo, Result, face::averaged};

/// The side of the closer look.
const SIDE: usize = 128;
/// YuNet's landmarks lean towards upright: they show about this share of a face's tilt.
const TILT_SHOWN: f32 = 0.45;
/// The tilt of the landmarks, in radians, that is within their noise.
const LEVEL: f32 = 0.05;
/// The most looks that are taken to bring it there.
const LOOKS: usize = 4;

impl YuNet {
    /// The sighting at its best, which may be the other way up.
    pub fn refined(&self, photo: &Photo<'_>, sighting: &Face) -> Result<Face> {
        // The pass that sighted it was turned by whole right angles.
        let tilt = (sighting.roll() + PI / 4.0).rem_euclid(PI / 2.0) - PI / 4.0;
        let face = match self.levelled(photo, sighting, tilt)? {
            Some(again) => Face { score: again.score.max(sighting.score), ..again },
            None => *sighting,
        };
        let flipped = if face.score < SURE { self.turned(photo, &face, PI)? } else { None };
        Ok(flipped.filter(|flipped| flipped.score > face.score).unwrap_or(face))
    }

    /// The face that shows clearly if the sighting's landmarks are wrong by this angle.
    pub fn turned(&self, photo: &Photo<'_>, sighting: &Face, angle: f32) -> Result<Option<Face>> {
        let face = self.levelled(photo, &sighting.turned(angle), 0.0)?;
        Ok(face.filter(|face| face.score >= CONFIRMED_TURNED))
    }

    /// The face that is now where this one was.
    pub fn again(&self, photo: &Photo<'_>, face: &Face) -> Result<Option<Face>> {
        self.levelled(photo, face, 0.0)
    }

    /// Turns the look until the face is level in it. `tilt` is what the last look showed.
    fn levelled(&self, photo: &Photo<'_>, sighting: &Face, mut tilt: f32) -> Result<Option<Face>> {
        let (mut face, mut confirmed) = (*sighting, None);
        let mut angle = sighting.roll() - tilt;
        for _ in 0..LOOKS {
            angle += tilt / TILT_SHOWN;
            let Some(seen) = self.look(photo, &face, angle)? else {
                break;
            };
            face = seen;
            confirmed = Some(seen).filter(|seen| seen.score >= CONFIRMED).or(confirmed);
            tilt = (seen.roll() - angle + PI).rem_euclid(2.0 * PI) - PI;
            if tilt.abs() <= LEVEL {
                break;
            }
        }
        Ok(confirmed)
    }

    /// The face where `guess` is, seen as if it were turned by `angle`.
    fn look(&self, photo: &Photo<'_>, guess: &Face, angle: f32) -> Result<Option<Face>> {
        let framing = Framing::surroundings(SIDE);
        let guess = guess.turned(angle - framing.place(guess).angle());
        let (placement, view) = (framing.place(&guess), View { side: SIDE, ..View::default() });
        let seen = averaged(self.cells(&framing.cut(photo, &guess)?, view)?);
        let mut seen = seen.iter().map(|face| placement.face_in_photo(face));
        Ok(seen.find(|face| face.coincides(&guess)))
    }
}
