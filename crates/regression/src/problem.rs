//! Regression as sparse coding. Centring takes the intercept out of the problem, and scaling each
//! row by the root of its share takes the weights out. The features are then atoms.

use faer::{ColRef, Mat, MatRef};
use sparsid_solvers::{Dictionary, Matrix};

use crate::compress::{Factor, compress};
use crate::moments::{Moments, rounding};
use crate::samples::{Features, Gathered, Subset, entries, gather, places};
use crate::{Code, Csc, Error, Real, Result, Samples, Stop};

pub(crate) struct Problem {
    pub dictionary: Dictionary<f64>,
    /// A column for each target.
    pub signals: Mat<f64>,
    /// The weighted mean of each feature and then of each target, or zeros if there is no intercept.
    means: Vec<f64>,
    /// That of the Gram matrix's factor, if the dictionary is one.
    least_pivot: Option<f64>,
}

impl Problem {
    pub fn new<T: Real>(
        samples: &Samples<T>,
        targets: MatRef<f64>,
        subset: &Subset,
        intercept: bool,
    ) -> Result<Self> {
        let (rows, shares) = (&subset.rows, subset.shares());
        let roots: Vec<f64> = shares.iter().map(|share| share.sqrt()).collect();
        let prepare = |matrix: &mut Gathered| -> Vec<f64> {
            matrix.columns_mut().map(|column| centre(column, &shares, &roots, intercept)).collect()
        };
        let mut signals = gather(targets, rows, &Vec::from_iter(0..targets.ncols()));
        let target_means = prepare(&mut signals);
        let (dictionary, mut means) = match samples.features {
            Features::Dense(matrix) => {
                let mut atoms = gather(matrix, rows, &Vec::from_iter(0..matrix.ncols()));
                let means = prepare(&mut atoms);
                (Dictionary::shared(atoms), means)
            }
            Features::Sparse(matrix) => sparse_atoms(matrix, rows, &shares, &roots, intercept),
        };
        means.extend(target_means);
        let dictionary = dictionary.map_err(|error| match error {
            Error::NotFinite { index, .. } => Error::NotFinite { argument: "features", index },
            other => other,
        })?;
        Ok(Self { dictionary, signals: signals.view().to_owned(), means, least_pivot: None })
    }

    /// The same problem in few rows, if the `moments` of its features and targets are in range.
    pub fn compressed(moments: Moments, features: usize) -> Option<Result<Self>> {
        let means = moments.means();
        let Factor { mut matrix, least_pivot } = compress(moments)?;
        let signals = matrix.get(.., features..).to_owned();
        matrix.truncate(matrix.nrows(), features);
        let problem =
            |dictionary| Self { dictionary, signals, means, least_pivot: Some(least_pivot) };
        Some(Dictionary::shared(matrix).map(problem))
    }

    /// Whether `code` is, to the share `accuracy`, what the samples themselves would give. Rounding
    /// in a Gram matrix moves it little if that is small beside either λ or the curvature.
    pub fn resolves(&self, target: usize, code: &Code<f64>, ridge: f64, accuracy: f64) -> bool {
        self.least_pivot.is_none_or(|least_pivot| {
            let curvature = least_pivot + ridge / self.largest_norm().powi(2);
            let firmness = curvature.max(code.penalty / self.correlation_scale(target, code));
            code.stop != Stop::Stalled && rounding(self.means.len()) <= accuracy * firmness
        })
    }

    /// The size of the terms in a feature's correlation with the residual, to which its rounding
    /// is in proportion.
    fn correlation_scale(&self, target: usize, code: &Code<f64>) -> f64 {
        let norms = self.dictionary.norms();
        let fit: f64 = code.iter().map(|(feature, value)| value.abs() * norms[feature]).sum();
        self.largest_norm() * (self.signals.col(target).norm_l2() + fit)
    }

    fn largest_norm(&self) -> f64 {
        ColRef::from_slice(self.dictionary.norms()).norm_max()
    }

    pub fn intercept(&self, target: usize, code: &Code<f64>) -> f64 {
        let fit: f64 = code.iter().map(|(feature, value)| value * self.means[feature]).sum();
        self.means[self.dictionary.len() + target] - fit
    }
}

/// Centres and scales a column, and returns its mean. A constant one becomes exactly zero.
fn centre(column: &mut [f64], shares: &[f64], roots: &[f64], intercept: bool) -> f64 {
    let (mut first, mut rest) = (0.0, 0.0);
    if intercept {
        first = column[0];
        column.iter_mut().for_each(|entry| *entry -= first);
        rest = ColRef::from_slice(column).transpose() * ColRef::from_slice(shares);
    }
    column.iter_mut().zip(roots).for_each(|(entry, root)| *entry = (*entry - rest) * root);
    first + rest
}

fn sparse_atoms<T: Real>(
    matrix: Csc<T>,
    rows: &[usize],
    shares: &[f64],
    roots: &[f64],
    intercept: bool,
) -> (Result<Dictionary<f64>>, Vec<f64>) {
    let (places, rows) = (places(rows, matrix.rows), roots.len());
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    // What is still to be taken from each column, and what was to begin with.
    let (mut offsets, mut means) = (Vec::new(), Vec::new());
    for feature in 0..matrix.starts.len() - 1 {
        let first = values.len();
        for (place, value) in entries(matrix, feature, &places) {
            indices.push(place);
            values.push(value);
        }
        starts.push(values.len());
        let (places, column) = (&indices[first..], &mut values[first..]);
        let mut offset = 0.0;
        if column.len() == rows {
            means.push(centre(column, shares, roots, intercept));
        } else {
            for (entry, &place) in column.iter_mut().zip(places) {
                offset += if intercept { *entry * shares[place] } else { 0.0 };
                *entry *= roots[place];
            }
            means.push(offset);
        }
        offsets.push(offset);
    }
    let atoms = Csc { rows, starts: &starts, indices: &indices, values: &values };
    let dictionary = match intercept {
        true => Dictionary::centred(atoms, &offsets, roots),
        false => Dictionary::sparse(atoms),
    };
    (dictionary, means)
}
