//! A person's Gabor features, and the non-negative fit of a probe to them.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use sparsid_features::Gabor;
use sparsid_features::cells::{self, SIDE, Shift};

use super::whitened;
use crate::vector::{add_scaled, mean};

/// The most photos in one fit. A person with more has several, and the best one counts.
pub(super) const PHOTOS: usize = 64;
/// Each photo also stands moved by a cell in each direction, as no two crops are framed alike.
const SHIFTS: [Shift; 5] = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)];
/// The fit ends when no atom can take this much off the square of the unit probe's residual.
const LEAST_GAIN: f32 = 1e-5;
/// The whole face may match at most this many times as well as its worse half. Otherwise a
/// stranger could pass by the member's scarf or sunglasses.
const EVENNESS: f32 = 2.0;

/// All sums of a person's photos with non-negative weights.
///
/// They are measured from the person's own anonymous face. That takes out what the camera and the
/// framing give to everybody, with no need to know the camera or anyone else before it.
pub(super) struct Cone {
    centre: Vec<f32>,
    photos: Vec<Vec<f32>>,
    /// The inner products of the atoms, which are each photo under each shift.
    gram: Mat<f32>,
}

/// How near a fit comes to a probe.
pub(super) struct Cosines {
    pub whole: f32,
    /// The same, but no higher than the worse half of the face's rows allows.
    pub even: f32,
}

impl Cone {
    pub fn new(photos: &[&[f32]]) -> Self {
        let mut photos: Vec<_> = photos.iter().map(|photo| cells::levelled(photo)).collect();
        let centre =
            whitened(cells::anonymous(&mean(Gabor::DIM, photos.iter().map(Vec::as_slice))));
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
    pub fn fit(&self, probe: &[f32], usable: &dyn Fn(usize) -> bool) -> Cosines {
        let probe = detail(probe.to_vec(), &self.centre);
        let products = |photo| SHIFTS.map(|shift| cells::row_products(&probe, photo, shift));
        let by_row: Vec<_> = self.photos.iter().flat_map(|photo| products(photo)).collect();
        let correlation = |(atom, rows): (usize, &[f32; SIDE])| match usable(atom / SHIFTS.len()) {
            true => rows.iter().sum(),
            false => f32::NEG_INFINITY,
        };
        let weights = self.least_squares(by_row.iter().enumerate().map(correlation).collect());

        let (mut rows, mut square) = ([0.0; SIDE], 0.0);
        for (atom, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
            add_scaled(&mut rows, weight, &by_row[atom]);
            square += weight * crate::vector::dot(self.gram.col_as_slice(atom), &weights);
        }
        rows.sort_by(f32::total_cmp);
        let worse_half = 2.0 * rows[..SIDE / 2].iter().sum::<f32>();
        let (whole, length) = (rows.iter().sum::<f32>(), square.sqrt().max(f32::EPSILON));
        Cosines { whole: whole / length, even: whole.min(EVENNESS * worse_half) / length }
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
