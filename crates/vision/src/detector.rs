//! YuNet, and the search for faces at several sizes.

use std::{array, iter::once};

use rayon::prelude::*;
use rten::NodeId;

use crate::{Face, Framing, Network, Photo, Result, face::distinct};

/// The pixels for each cell of YuNet's three output grids.
const STRIDES: [usize; 3] = [8, 16, 32];
/// The outputs for each grid, with their values for each cell.
const OUTPUTS: [(&str, usize); 4] = [("cls", 1), ("obj", 1), ("bbox", 4), ("kps", 10)];
/// The score that earns a sighting a closer look, and the one that either look must reach.
const CANDIDATE: f32 = 0.6;
const CONFIRMED: f32 = 0.75;
/// The longer side of the first pass, and its margin. It finds faces that fill the photo, which
/// YuNet misses at a larger size or without space around them.
const GLANCE: usize = 128;
const MARGIN: usize = 16;
/// The side of the closer look.
const CLOSE_UP: usize = 128;
/// YuNet sees faces from about 24 pixels. A pass in which a face is this large has seen its peers.
const PLAIN: f32 = 32.0;

/// Finds faces and their landmarks with the YuNet network.
#[derive(Debug)]
pub struct Detector {
    network: Network,
    outputs: Vec<NodeId>,
}

impl Detector {
    /// The longer side at which a photo is searched, unless its faces are small or none is found:
    /// then it is searched at twice this.
    pub const SIDE: usize = 640;

    /// Takes YuNet, in its 2023 form.
    pub fn new(network: Network) -> Result<Self> {
        let names = STRIDES.map(|stride| OUTPUTS.map(|(name, _)| format!("{name}_{stride}")));
        let outputs: Option<_> = names.as_flattened().iter().map(|n| network.output(n)).collect();
        let outputs = outputs.ok_or_else(|| network.error("not the YuNet face detector"))?;
        Ok(Self { network, outputs })
    }

    /// The network in use.
    pub fn network(&self) -> &Network {
        &self.network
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
        self.pass(photo, side, 0)
    }

    /// Glances at the photo, then searches it at each of `sides` until it has no more detail or the
    /// ranked faces are `enough`, given the zoom and the side of the last pass.
    fn search(
        &self,
        photo: &Photo<'_>,
        sides: &[usize],
        enough: impl Fn(&[Face], f32, usize) -> bool,
    ) -> Result<Vec<Face>> {
        let (size, mut faces) = (photo.size(), Vec::new());
        let longer = size.0.max(size.1);
        let passes = sides.iter().map(|&side| (side.min(longer), 0));
        for (side, margin) in once((GLANCE, MARGIN)).chain(passes) {
            let mut sightings = self.pass(photo, side, margin)?;
            sightings.retain(|new| !faces.iter().any(|face| new.coincides(face)));
            faces.extend(self.confirm(photo, &sightings)?);
            faces = distinct(faces);
            faces.sort_by(|a, b| b.prominence(size).total_cmp(&a.prominence(size)));
            let zoom = side as f32 / longer as f32;
            if zoom >= 1.0 || (!faces.is_empty() && enough(&faces, zoom, side)) {
                break;
            }
        }
        Ok(faces)
    }

    /// Looks again at each sighting, upright and at one size. That drops false alarms, and gives
    /// landmarks that depend little on the photo's size or on the pass that found the face.
    fn confirm(&self, photo: &Photo<'_>, sightings: &[Face]) -> Result<Vec<Face>> {
        let framing = Framing::surroundings(CLOSE_UP);
        let look = |sighting: &Face| {
            let placement = framing.place(sighting);
            let seen = self.pass(&framing.cut(photo, sighting)?, CLOSE_UP, 0)?;
            let in_photo =
                |face: Face| face.moved([placement.pitch(); 2], |p| placement.in_photo(p));
            let mut seen = seen.into_iter().map(in_photo);
            let again = seen.find(|face| face.coincides(sighting));
            Ok(again.into_iter().chain([*sighting]).find(|face| face.score >= CONFIRMED))
        };
        let looks = || sightings.par_iter().map(look).filter_map(Result::transpose).collect();
        self.network.threads.run(looks)
    }

    fn pass(&self, photo: &Photo<'_>, side: usize, margin: usize) -> Result<Vec<Face>> {
        let (width, height) = photo.size();
        let scale = side as f64 / width.max(height) as f64;
        let size = [width, height].map(|len| ((len as f64 * scale).round() as usize).max(1));
        let canvas = size.map(|len| len.saturating_add(2 * margin).div_ceil(32).saturating_mul(32));
        let mut input = photo.to_input(size.into(), margin, canvas.into())?;
        // YuNet takes blue first.
        let (red, rest) = input.split_at_mut(canvas[0] * canvas[1]);
        red.swap_with_slice(&mut rest[canvas[0] * canvas[1]..]);

        let outputs = self.network.run(input, canvas.into(), &self.outputs)?;
        let mut sightings = Vec::new();
        for (grid, stride) in outputs.as_chunks::<4>().0.iter().zip(STRIDES) {
            let [columns, rows] = canvas.map(|len| len / stride);
            if grid.iter().zip(OUTPUTS).any(|(values, (_, n))| values.len() != n * columns * rows) {
                return Err(self.network.error("not the YuNet face detector"));
            }
            sightings.extend(decode(grid, columns, stride as f32));
        }
        let in_photo = |face: Face| {
            face.moved([1.0; 2], |point| point.map(|at| at - margin as f32))
                .rescaled(size.into(), photo.size())
        };
        Ok(distinct(sightings).into_iter().map(in_photo).collect())
    }
}

/// The faces that the cells of one output grid report.
fn decode(grid: &[Vec<f32>; 4], columns: usize, stride: f32) -> impl Iterator<Item = Face> {
    let [classes, objects, boxes, landmarks] = grid;
    let scores = classes.iter().zip(objects).map(|(class, object)| (class * object).sqrt());
    scores.enumerate().filter(|&(_, score)| score >= CANDIDATE).map(move |(cell, score)| {
        let (column, row) = ((cell % columns) as f32, (cell / columns) as f32);
        let point = |offset: &[f32]| [(column + offset[0]) * stride, (row + offset[1]) * stride];
        Face {
            centre: point(&boxes[4 * cell..]),
            size: [2, 3].map(|i| boxes[4 * cell + i].exp() * stride),
            landmarks: array::from_fn(|i| point(&landmarks[10 * cell + 2 * i..])),
            score,
        }
    })
}
