//! A person's Gabor features, and the non-negative fit of a probe to them.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use sparsid_features::Gabor;
use sparsid_features::cells::{self, SIDE, Shift};

use super::whitened;
use crate::kinds::{Probe, Template};
use crate::vector::{add_scaled, dot, mean};

/// The most photos in one fit. A person with more has several, and the best one counts.
const PHOTOS: usize = 64;
/// Each photo also stands moved by a cell in each direction, as no two crops are framed alike.
const SHIFTS: [Shift; 5] = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)];
/// The fit ends when no atom can take this much off the square of the unit probe's residual.
const LEAST_GAIN: f32 = 1e-5;
/// The whole face may match at most this many times as well as its worse half, and as the rest of it
/// beside one photo's band. Otherwise a stranger could pass by the member's scarf or sunglasses.
const EVENNESS: f32 = 2.0;
/// The rows of cells in such a band: those that dark glasses touch.
const BAND: usize = 4;

/// A person's photos, in as many cones as they need.
pub(super) struct Cones(Vec<Cone>);

impl Cones {
    pub fn new(photos: &[&[f32]]) -> Self {
        Self(photos.chunks(PHOTOS).map(Cone::new).collect())
    }

    /// The best of each cone's fit, as `cosine` takes it.
    fn best(&self, probe: &[f32], out: &Range<usize>, cosine: fn(Cosines) -> f32) -> Option<f32> {
        let photos: usize = self.0.iter().map(|cone| cone.photos.len()).sum();
        let fit = |(cone, first): (&Cone, usize)| {
            cosine(cone.fit(probe, &|photo| !out.contains(&(first + photo))))
        };
        let cones = self.0.iter().zip((0..).step_by(PHOTOS));
        cones.map(fit).reduce(f32::max).filter(|_| out.len() < photos)
    }
}

impl Template for Cones {
    fn fit(&self, probe: &Probe, out: Range<usize>) -> Option<f32> {
        self.best(&probe.detail, &out, |cosines| cosines.even)
    }

    fn loose_fit(&self, probe: &Probe, out: Range<usize>) -> Option<f32> {
        let whole = |face: &[f32]| self.best(face, &out, |cosines| cosines.whole);
        Some(whole(&probe.detail)?.max(whole(&cells::mirrored(&probe.detail))?))
    }
}

/// All sums of a person's photos with non-negative weights.
///
/// They are measured from the person's own anonymous face. That takes out what the camera and the
/// framing give to everybody, with no need to know the camera or anyone else before it.
struct Cone {
    centre: Vec<f32>,
    photos: Vec<Vec<f32>>,
    /// The inner products of the atoms, which are each photo under each shift.
    gram: Mat<f32>,
}

/// How near a fit comes to a probe.
struct Cosines {
    whole: f32,
    /// The same, but no higher than a match that is spread over the face allows.
    even: f32,
}

impl Cone {
    fn new(photos: &[&[f32]]) -> Self {
        let mut photos: Vec<_> = photos.iter().map(|photo| cells::levelled(photo)).collect();
        let mean = mean(&Vec::from_iter(photos.iter().map(Vec::as_slice)));
        let centre = whitened(cells::anonymous(&mean));
        for photo in &mut photos {
            *photo = detail(whitened(std::mem::take(photo)), &centre);
        }
        let count = photos.len() * SHIFTS.len();
        let mut atoms = vec![0.0; count * Gabor::DIM];
        for (i, atom) in atoms.chunks_mut(Gabor::DIM).enumerate() {
            cells::shift_onto(atom, &photos[i / SHIFTS.len()], SHIFTS[i % SHIFTS.len()]);
        }
        let atoms = MatRef::from_column_major_slice(&atoms, Gabor::DIM, count);
        let mut gram = Mat::zeros(count, count);
        matmul(&mut gram, Accum::Replace, atoms.transpose(), atoms, 1.0, Par::Seq);
        Self { centre, photos, gram }
    }

    /// Fits whitened cells to the photos that are `usable`.
    fn fit(&self, probe: &[f32], usable: &dyn Fn(usize) -> bool) -> Cosines {
        let probe = detail(probe.to_vec(), &self.centre);
        let products = |photo| SHIFTS.map(|shift| cells::row_products(&probe, photo, shift));
        let by_row: Vec<_> = self.photos.iter().flat_map(|photo| products(photo)).collect();
        let correlation = |(atom, rows): (usize, &[f32; SIDE])| match usable(atom / SHIFTS.len()) {
            true => rows.iter().sum(),
            false => f32::NEG_INFINITY,
        };
        let weights = self.least_squares(by_row.iter().enumerate().map(correlation).collect());

        // What each photo gives to the inner product of the probe and its fit, row by row.
        let mut shares = vec![[0.0; SIDE]; self.photos.len()];
        let mut square = 0.0;
        for (atom, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
            add_scaled(&mut shares[atom / SHIFTS.len()], weight, &by_row[atom]);
            square += weight * dot(self.gram.col_as_slice(atom), &weights);
        }
        let mut rows = [0.0; SIDE];
        shares.iter().for_each(|share| add_scaled(&mut rows, 1.0, share));
        rows.sort_by(f32::total_cmp);
        let whole = rows.iter().sum::<f32>();
        let worse_half = 2.0 * rows[..SIDE / 2].iter().sum::<f32>();
        let bands = shares.iter().flat_map(|share| share.windows(BAND));
        let beside_band = whole - bands.map(|band| band.iter().sum()).fold(0.0, f32::max);
        let even = whole.min(EVENNESS * worse_half.min(beside_band));
        let length = square.sqrt().max(f32::EPSILON);
        Cosines { whole: whole / length, even: even / length }
    }

    /// Non-negative least squares, by greedy coordinate descent on the atoms' correlations.
    fn least_squares(&self, mut correlations: Vec<f32>) -> Vec<f32> {
        let count = correlations.len();
        let squares: Vec<_> = (0..count).map(|j| self.gram[(j, j)].max(f32::EPSILON)).collect();
        let mut weights = vec![0.0; count];
        for _ in 0..4 * count {
            let (mut best, mut gain) = (None, LEAST_GAIN);
            for j in 0..count {
                let step = (correlations[j] / squares[j]).max(-weights[j]);
                if step * step * squares[j] > gain {
                    (best, gain) = (Some((j, step)), step * step * squares[j]);
                }
            }
            let Some((j, step)) = best else { break };
            weights[j] += step;
            add_scaled(&mut correlations, -step, self.gram.col_as_slice(j));
        }
        weights
    }
}

/// What sets whitened cells apart from the centre, as a unit vector in which all cells count alike.
fn detail(mut face: Vec<f32>, centre: &[f32]) -> Vec<f32> {
    add_scaled(&mut face, -1.0, centre);
    cells::equalise(&mut face);
    face
}
