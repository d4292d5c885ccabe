//! The point that features are measured from, and their units.

use std::sync::LazyLock;

use rayon::prelude::*;
use sparsid_features::cells::{self, Whitening};

use crate::profile::Centring;
use crate::vector::{add_scaled, mean, quantile};

/// The rows that a column's range is taken from.
const RANGE_ROWS: usize = 2048;
/// How many ranges from the centre a value may count as, so that no outlier rules a fit.
const FARTHEST: f32 = 8.0;

/// Milder than full whitening, and least across the face, which is the way that a turn of the head
/// moves it. Stored models depend on it. `recognition accuracy`, in benches, measures the trade.
static WHITENING: LazyLock<Whitening> = LazyLock::new(|| Whitening::new(0.35, 0.1, 0.3));
/// The cells that are taken to be uncovered: this share, those nearest to the centre.
const UNCOVERED: f64 = 0.3;
/// A cell that is this many times as far from the centre as those counts half.
const COVERED: f32 = 1.5;

/// The map from features to the vectors that are projected.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Origin {
    pub centring: Centring,
    pub centre: Vec<f32>,
    /// For a table, a factor for each column and then the lift. Otherwise empty.
    ///
    /// The lift is one more coordinate, the same for all. It makes angles tell distances, so that
    /// classes on one line through the centre stay apart.
    pub scale: Vec<f32>,
}

impl Origin {
    pub fn fit(centring: Centring, rows: &[&[f32]], people: usize) -> Self {
        let dim = rows[0].len();
        let mean = mean(dim, rows.iter().copied());
        // The mean of a few people is mostly those people, and of one person it leaves nothing to
        // recognise. So it is drawn towards a face that is nobody's.
        let trust = (people - 1) as f32 / (people + 2) as f32;
        let blend = |nobody: Vec<f32>| {
            nobody.iter().zip(&mean).map(|(a, b)| a + trust * (b - a)).collect::<Vec<_>>()
        };
        let centre = match centring {
            Centring::Raw | Centring::Zero => vec![0.0; dim],
            Centring::Pixels => blend(vec![mean.iter().sum::<f32>() / dim as f32; dim]),
            Centring::Gabor => blend(cells::anonymous(&mean)),
            Centring::Cells => {
                let mut centre = blend(cells::anonymous(&mean));
                let level = |row: &&[f32]| cells::level(row).recip();
                let factor = rows.iter().map(level).sum::<f32>() / rows.len() as f32;
                centre.iter_mut().for_each(|x| *x *= factor);
                centre
            }
            Centring::Columns => return Self::of_columns(rows, mean),
        };
        Self { centring, centre, scale: Vec::new() }
    }

    /// Brings every column to the same range. Unlike the standard deviation, the range does not
    /// blow up a column that is nearly always the same.
    fn of_columns(rows: &[&[f32]], centre: Vec<f32>) -> Self {
        let some: Vec<_> = rows.iter().step_by(rows.len().div_ceil(RANGE_ROWS)).collect();
        let range = |column: usize| {
            let mut values: Vec<f32> = some.iter().map(|row| row[column]).collect();
            let mut at = |share| quantile(&mut values, share).unwrap_or(0.0);
            let (most, all) = (at(0.99) - at(0.01), at(1.0) - at(0.0));
            if most > 0.0 { most } else { all }
        };
        let ranges: Vec<f32> = (0..centre.len()).into_par_iter().map(range).collect();
        let usual = |values: &[f32]| {
            let sizes = values.iter().map(|x| x.abs()).filter(|x| x.is_normal());
            quantile(&mut sizes.collect::<Vec<_>>(), 0.5)
        };
        let usual = usual(&ranges).or(usual(&centre)).unwrap_or(1.0);
        let factor = |&range: &f32| if range.is_normal() { range } else { usual }.recip();
        let scale = ranges.iter().map(factor).chain([0.0]).collect();
        let mut origin = Self { centring: Centring::Columns, centre, scale };
        let square = |row: &&&[f32]| origin.measure(row).iter().map(|x| x * x).sum::<f32>();
        let spread = (some.iter().map(square).sum::<f32>() / some.len() as f32).sqrt();
        let lift = if spread > 1e-3 { spread } else { (ranges.len() as f32).sqrt() };
        origin.scale[ranges.len()] = lift;
        origin
    }

    /// The length of a measured vector.
    pub fn dim(&self) -> usize {
        self.centre.len().max(self.scale.len())
    }

    pub fn measure(&self, features: &[f32]) -> Vec<f32> {
        if self.centring == Centring::Cells {
            return self.whitened_cells(features);
        }
        let offsets = features.iter().zip(&self.centre).map(|(x, centre)| x - centre);
        let Some((&lift, scale)) = self.scale.split_last() else {
            return offsets.collect();
        };
        let scaled = offsets.zip(scale).map(|(x, scale)| (x * scale).clamp(-FARTHEST, FARTHEST));
        scaled.chain([lift]).collect()
    }

    /// A covered cell lies far from any face, and is weighted down before it can spread to others.
    fn whitened_cells(&self, features: &[f32]) -> Vec<f32> {
        let mut face = cells::levelled(features);
        add_scaled(&mut face, -1.0, &self.centre);
        let distances = cells::norms(&face);
        let usual = quantile(&mut distances.clone(), UNCOVERED).unwrap_or(0.0).max(f32::EPSILON);
        let weights =
            distances.map(|distance| 1.0 / (1.0 + (distance / (COVERED * usual)).powi(4)));
        cells::weigh(&mut face, &weights);
        WHITENING.apply(&mut face);
        cells::equalise(&mut face);
        cells::weigh(&mut face, &weights);
        face
    }
}
