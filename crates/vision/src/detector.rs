//! The search for faces at several sizes and angles.

use std::{f32::consts::PI, iter::once};

use rayon::prelude::*;

use crate::yunet::{View, YuNet};
use crate::{
    Face, Framing, Network, Photo, Result,
    face::{averaged, distinct},
};

/// The score that earns a sighting a closer look.
const CANDIDATE: f32 = 0.6;
/// The score that a face must reach, when it is sighted or at a closer look.
const CONFIRMED: f32 = 0.75;
/// The same for a face that is not upright, which is less likely and has three more chances.
const CONFIRMED_TURNED: f32 = 0.88;
/// YuNet takes many a face that is upside down for an upright one, but never with this score.
const SURE: f32 = 0.9;
/// The longer side of the first pass, and its margin. It finds faces that fill the photo, which
/// YuNet misses at a larger size or without space around them.
const GLANCE: usize = 128;
const MARGIN: usize = 16;
/// The side of the closer look.
const CLOSE_UP: usize = 128;
/// YuNet's landmarks lean towards upright: they show about this share of a face's tilt.
const TILT_SHOWN: f32 = 0.45;
/// The tilt of the landmarks, in radians, that is within their noise; and the most looks taken to
/// bring it there.
const LEVEL: f32 = 0.05;
const LOOKS: usize = 4;
/// The usual tilt of a face that YuNet only hints at, and how many hints are followed up.
const ASLANT: f32 = 0.6;
const HINTS: usize = 2;
/// YuNet sees faces from about 24 pixels. A pass in which a face is this large has seen its peers.
const PLAIN: f32 = 32.0;

/// Finds faces and their landmarks with the YuNet network.
///
/// Dim photos are brightened first. A photo with no sure upright face is also searched on its sides
/// and upside down.
#[derive(Debug)]
pub struct Detector(YuNet);

impl Detector {
    /// The longer side at which a photo is searched, unless its faces are small or none is found:
    /// then it is searched at twice this.
    pub const SIDE: usize = 640;

    /// Takes YuNet, in its 2023 form.
    pub fn new(network: Network) -> Result<Self> {
        YuNet::new(network).map(Self)
    }

    /// The network in use.
    pub fn network(&self) -> &Network {
        &self.0.network
    }

    /// Every face, most prominent first: down to a twenty-fifth of the photo's longer side, and to
    /// a fiftieth if none is found or one is near that limit.
    pub fn faces(&self, photo: &Photo<'_>) -> Result<Vec<Face>> {
        let enough = |faces: &[Face], zoom: f32, side| {
            side > GLANCE && faces.iter().all(|face| face.side() * zoom >= PLAIN)
        };
        self.search(photo, &[Self::SIDE, 2 * Self::SIDE], enough)
    }

    /// The most prominent face, followed by any that [rival](Face::rivals) it.
    ///
    /// Several times faster than [`faces`](Self::faces) on a portrait, because it stops at the
    /// smallest size that shows a face plainly.
    pub fn subjects(&self, photo: &Photo<'_>) -> Result<Vec<Face>> {
        let size = photo.size();
        let enough = |faces: &[Face], zoom: f32, _| faces[0].prominence(size) * zoom >= PLAIN;
        let mut faces =
            self.search(photo, &[Self::SIDE / 2, Self::SIDE, 2 * Self::SIDE], enough)?;
        if let Some(&first) = faces.first() {
            faces.retain(|face| face.rivals(&first, size));
        }
        Ok(faces)
    }

    /// What one run of the network sees, most confident first, when the photo's longer side is
    /// resized to `side`. This is what OpenCV's `FaceDetectorYN` computes.
    pub fn single_pass(&self, photo: &Photo<'_>, side: usize) -> Result<Vec<Face>> {
        let mut cells = self.0.cells(photo, View { side, ..View::default() })?;
        cells.retain(|face| face.score >= CANDIDATE);
        Ok(distinct(cells))
    }

    /// Glances at the photo, then searches it at each of `sides` until it has no more detail or the
    /// ranked faces are `enough`, given the zoom and the side of the last pass.
    fn search(
        &self,
        photo: &Photo<'_>,
        sides: &[usize],
        enough: impl Fn(&[Face], f32, usize) -> bool,
    ) -> Result<Vec<Face>> {
        let (size, tone) = (photo.size(), photo.tone());
        let longer = size.0.max(size.1);
        let add = |faces: &mut Vec<Face>, new: Vec<Face>| {
            *faces = distinct([faces.clone(), new].concat());
            faces.sort_by(|a, b| b.prominence(size).total_cmp(&a.prominence(size)));
        };
        let is_sure = |faces: &[Face]| faces.iter().any(|face| face.score >= SURE);
        let mut faces: Vec<Face> = Vec::new();
        for turns in [0, 1, 3, 2] {
            let upright = turns == 0;
            let (sides, bar) =
                if upright { (sides, CONFIRMED) } else { (&sides[..1], CONFIRMED_TURNED) };
            let passes = sides.iter().map(|&side| (side.min(longer), 0));
            let mut hints = Vec::new();
            for (side, margin) in once((GLANCE, MARGIN)).chain(passes) {
                let mut sightings =
                    averaged(self.0.cells(photo, View { side, margin, turns, tone })?);
                hints.extend(&sightings);
                let is_known = |new: &Face| upright && faces.iter().any(|face| new.coincides(face));
                sightings.retain(|new| new.score >= CANDIDATE && !is_known(new));
                add(&mut faces, self.confirm(photo, &sightings, bar)?);
                let zoom = side as f32 / longer as f32;
                if zoom >= 1.0 || (!faces.is_empty() && enough(&faces, zoom, side)) {
                    break;
                }
            }
            // A subject who leans must not lose to a bystander who does not.
            let matters = |hint: &&Face| {
                let mut sure = faces.iter().filter(|face| face.score >= SURE);
                sure.all(|face| hint.rivals(face, size) && !hint.coincides(face))
            };
            let hints: Vec<_> =
                distinct(hints).iter().filter(matters).take(HINTS).copied().collect();
            let guesses = hints.iter().flat_map(|hint| [(hint, ASLANT), (hint, -ASLANT)]);
            let aslant =
                guesses.filter_map(|(hint, by)| self.try_turned(photo, hint, by).transpose());
            add(&mut faces, aslant.collect::<Result<_>>()?);
            if is_sure(&faces) {
                break;
            }
        }
        Ok(faces)
    }

    /// Looks again at each sighting, upright and at one size. That drops false alarms, and gives
    /// landmarks that depend little on the photo's size or on the pass that found the face.
    fn confirm(&self, photo: &Photo<'_>, sightings: &[Face], bar: f32) -> Result<Vec<Face>> {
        let confirm = |sighting: &Face| {
            let tilt = (sighting.roll() + PI / 4.0).rem_euclid(PI / 2.0) - PI / 4.0;
            let mut face = *sighting;
            if let Some(again) = self.settle(photo, sighting, tilt)? {
                face = Face { score: again.score.max(sighting.score), ..again };
            }
            if face.score < SURE {
                let flipped = self.try_turned(photo, &face, PI)?;
                face = flipped.filter(|flipped| flipped.score > face.score).unwrap_or(face);
            }
            Ok((face.score >= bar).then_some(face))
        };
        let looks = || sightings.par_iter().map(confirm).filter_map(Result::transpose).collect();
        self.network().threads.run(looks)
    }

    /// The face that shows if the sighting's landmarks are wrong by this angle.
    fn try_turned(&self, photo: &Photo<'_>, sighting: &Face, angle: f32) -> Result<Option<Face>> {
        let face = self.settle(photo, &sighting.turned(angle), 0.0)?;
        Ok(face.filter(|face| face.score >= CONFIRMED_TURNED))
    }

    /// Turns the closer look until the face is level in it. `tilt` is what the last look showed.
    fn settle(&self, photo: &Photo<'_>, sighting: &Face, mut tilt: f32) -> Result<Option<Face>> {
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
        let framing = Framing::surroundings(CLOSE_UP);
        let guess = guess.turned(angle - framing.place(guess).angle());
        let (placement, view) = (framing.place(&guess), View { side: CLOSE_UP, ..View::default() });
        let seen = averaged(self.0.cells(&framing.cut(photo, &guess)?, view)?);
        let mut seen = seen.iter().map(|face| placement.face_in_photo(face));
        Ok(seen.find(|face| face.coincides(&guess)))
    }
}
