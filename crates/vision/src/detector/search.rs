//! Passes over a photo at growing sizes, and then turned, until its faces show plainly.

use rayon::prelude::*;
use sparsid_features::Rect;

use super::{CANDIDATE, CONFIRMED, CONFIRMED_TURNED, Detector, SURE, View, YuNet};
use crate::face::{averaged, distinct};
use crate::{Face, Photo, Result, tone::Tone};

/// The longer side of the first pass, and its margin. It finds faces that fill the photo, which
/// YuNet misses at a larger size or without space around them.
const GLANCE: usize = 128;
const MARGIN: usize = 16;
/// The longer sides of the later passes. Only the first is tried on a turned photo.
const SIDES: [usize; 3] = [Detector::SIDE / 2, Detector::SIDE, 2 * Detector::SIDE];
/// YuNet sees faces from about 24 pixels. A pass in which a face is this large has seen its peers.
const PLAIN: f32 = 32.0;
/// It still sights most faces of this size, and a camera gives it many chances.
const FAINT: f32 = 16.0;
/// The usual tilt, in radians, of a face that YuNet only hints at.
const ASLANT: f32 = 0.6;
/// The hints that are followed up in each orientation.
const HINTS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    All,
    /// The subject, and whoever shows by the time that it does.
    Foreground,
    /// Upright faces whose side is at least this, in two passes whatever the photo shows.
    Near(f32),
}

pub struct Search<'a> {
    yunet: &'a YuNet,
    photo: &'a Photo<'a>,
    area: Rect,
    /// The part of the photo in `area`.
    part: Photo<'a>,
    tone: Option<Tone>,
    wanted: Wanted,
    /// Those found so far, most prominent first.
    faces: Vec<Face>,
}

impl<'a> Search<'a> {
    pub fn new(yunet: &'a YuNet, photo: &'a Photo<'a>, area: Rect, wanted: Wanted) -> Result<Self> {
        let part = photo.crop(area)?;
        Ok(Self { yunet, photo, area, tone: part.tone(), part, wanted, faces: Vec::new() })
    }

    pub fn run(mut self) -> Result<Vec<Face>> {
        for turns in [0, 1, 3, 2] {
            let sightings = self.scan(turns)?;
            if matches!(self.wanted, Wanted::Near(_)) {
                break;
            }
            self.follow_hints(sightings)?;
            if self.sure_faces().next().is_some() {
                break;
            }
        }
        let is_near = |face: &Face| !self.faces.iter().any(|other| other.dwarfs(face));
        if let (Wanted::Foreground, Some(subject)) =
            (self.wanted, self.faces.iter().position(is_near))
        {
            self.faces[..=subject].rotate_right(1);
        }
        Ok(self.faces)
    }

    /// Searches in one orientation, and gives all that it sighted.
    fn scan(&mut self, turns: i32) -> Result<Vec<Face>> {
        let (bar, largest) =
            if turns == 0 { (CONFIRMED, SIDES[2]) } else { (CONFIRMED_TURNED, SIDES[0]) };
        let (mut view, mut all) =
            (View { side: GLANCE, margin: MARGIN, turns, tone: self.tone }, Vec::new());
        loop {
            let sightings = averaged(self.yunet.cells(&self.part, view)?);
            let sightings: Vec<_> = sightings.iter().map(|face| self.in_photo(face)).collect();
            let is_known = |new: &Face| turns == 0 && self.faces.iter().any(|f| new.coincides(f));
            let new = sightings.par_iter().filter(|new| new.score >= CANDIDATE && !is_known(new));
            let mut faces: Vec<_> =
                new.map(|new| self.yunet.refined(self.photo, new)).collect::<Result<_>>()?;
            faces.retain(|face| face.score >= bar);
            self.add(faces);
            all.extend(sightings);
            match self.next_side(view.side, largest) {
                Some(side) => view = View { side, margin: 0, ..view },
                None => return Ok(all),
            }
        }
    }

    /// The size of the pass after one at `side`, if there may be more to see.
    fn next_side(&self, side: usize, largest: usize) -> Option<usize> {
        let longer = self.area.width.max(self.area.height);
        let showing = |face_side: f32| (PLAIN * longer as f32 / face_side) as usize;
        let step = |sides: &[usize]| sides.iter().copied().find(|&next| next > side);
        let next = match (self.wanted, self.faces.first()) {
            (Wanted::Near(least), _) => showing(least * PLAIN / FAINT),
            (Wanted::Foreground, None) => step(&SIDES)?,
            (Wanted::Foreground, Some(first)) => step(&SIDES)?.min(showing(self.prominence(first))),
            (Wanted::All, Some(_))
                if side > GLANCE && self.faces.iter().all(|f| showing(f.side()) <= side) =>
            {
                return None;
            }
            (Wanted::All, _) => step(&SIDES[1..])?,
        };
        Some(next.min(largest).min(longer)).filter(|&next| next > side)
    }

    /// Looks aslant at the best sightings that gave no sure face. A subject who leans must not lose
    /// to a bystander who does not.
    fn follow_hints(&mut self, sightings: Vec<Face>) -> Result<()> {
        let matters = |hint: &&Face| {
            let could_win = |face| self.rivals(hint, face) || hint.dwarfs(face);
            self.sure_faces().all(|face| could_win(face) && !hint.coincides(face))
        };
        let mut faces = Vec::new();
        for hint in distinct(sightings).iter().filter(matters).take(HINTS) {
            for angle in [ASLANT, -ASLANT] {
                faces.extend(self.yunet.turned(self.photo, hint, angle)?);
            }
        }
        self.add(faces);
        Ok(())
    }

    fn add(&mut self, mut new: Vec<Face>) {
        new.append(&mut self.faces);
        let mut faces = distinct(new);
        faces.sort_by(|a, b| self.prominence(b).total_cmp(&self.prominence(a)));
        self.faces = faces;
    }

    fn sure_faces(&self) -> impl Iterator<Item = &Face> {
        self.faces.iter().filter(|face| face.score >= SURE)
    }

    fn prominence(&self, face: &Face) -> f32 {
        face.within(self.area).prominence(self.part.size())
    }

    fn rivals(&self, face: &Face, first: &Face) -> bool {
        face.within(self.area).rivals(&first.within(self.area), self.part.size())
    }

    fn in_photo(&self, face: &Face) -> Face {
        face.moved([1.0; 2], |[x, y]| [x + self.area.x as f32, y + self.area.y as f32])
    }
}
