//! The point that features are measured from, and their units.

use rayon::prelude::*;

use crate::Features;
use crate::anatomy::anonymous;
use crate::vector::{mean, quantile};

/// The rows that a column's range is taken from.
const RANGE_ROWS: usize = 2048;
/// How many ranges from the centre a value may count as, so that no outlier rules a fit.
const FARTHEST: f32 = 8.0;

/// The map from features to the vectors whose angles are compared.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub centre: Vec<f32>,
    /// For plain vectors, a factor for each column and then the lift. Otherwise empty.
    ///
    /// The lift is one more coordinate, the same for all. It makes angles tell distances, so that
    /// classes on one line through the centre stay apart.
    pub scale: Vec<f32>,
}

impl Origin {
    pub fn fit(features: &Features, rows: &[&[f32]], people: usize) -> Self {
        let mean = mean(features.dim(), rows.iter().copied());
        // The mean of a few people is mostly those people, and of one person it leaves nothing to
        // recognise. So it is drawn towards a face that is nobody's.
        let trust = (people - 1) as f32 / (people + 2) as f32;
        let blend = |nobody: &[f32]| {
            nobody.iter().zip(&mean).map(|(a, b)| a + trust * (b - a)).collect::<Vec<_>>()
        };
        match features {
            Features::Gabor => Self { centre: blend(&anonymous(&mean)), scale: Vec::new() },
            Features::Pixels { .. } => {
                let grey = mean.iter().sum::<f32>() / mean.len() as f32;
                Self { centre: blend(&vec![grey; mean.len()]), scale: Vec::new() }
            }
            Features::Embedding { dim, .. } => Self { centre: vec![0.0; *dim], scale: Vec::new() },
            Features::Vectors { .. } => Self::of_columns(rows, mean),
        }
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
        let mut origin = Self { centre, scale: ranges.iter().map(factor).chain([0.0]).collect() };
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
        let mut measured = vec![0.0; self.dim()];
        self.add_measured(&mut measured, 1.0, features);
        measured
    }

    /// Adds `factor` times the measured `features` to `sum`.
    pub fn add_measured(&self, sum: &mut [f32], factor: f32, features: &[f32]) {
        let offsets = features.iter().zip(&self.centre).map(|(x, centre)| x - centre);
        let Some((lift, scale)) = self.scale.split_last() else {
            return sum.iter_mut().zip(offsets).for_each(|(sum, x)| *sum += factor * x);
        };
        for ((sum, x), scale) in sum.iter_mut().zip(offsets).zip(scale) {
            *sum += factor * (x * scale).clamp(-FARTHEST, FARTHEST);
        }
        sum[scale.len()] += factor * lift;
    }
}
