//! Regression as sparse coding. Centring takes the intercept out of the problem, and scaling each
//! row by the root of its share takes the weights out. The features are then atoms.

use faer::{ColRef, Mat, MatRef};
use sparsid_solvers::Dictionary;

use crate::compress::compress;
use crate::samples::{Features, Subset, entries, gather, places};
use crate::{Code, Csc, Error, Real, Result, Samples};

pub(crate) struct Problem {
    pub dictionary: Dictionary<f64>,
    /// A column for each target.
    pub signals: Mat<f64>,
    /// The weighted mean of each feature and then of each target, or zeros if there is no intercept.
    means: Vec<f64>,
}

/// What the problem is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Codes whose optimality is checked against the samples themselves.
    Fit,
    /// Many codes that are only compared, for which a tall matrix is worth compressing.
    Path,
}

impl Problem {
    pub fn new<T: Real>(
        samples: &Samples<T>,
        targets: MatRef<f64>,
        subset: &Subset,
        intercept: bool,
        purpose: Purpose,
    ) -> Result<Self> {
        let (features, rows) = (samples.shape().1, &subset.rows);
        let roots: Vec<f64> = subset.shares.iter().map(|share| share.sqrt()).collect();
        let prepare = |matrix: &mut Mat<f64>, columns: usize| -> Vec<f64> {
            let prepare = |j| centre(matrix.col_as_slice_mut(j), subset, &roots, intercept);
            (0..columns).map(prepare).collect()
        };
        let mut signals = gather(targets, rows, &Vec::from_iter(0..targets.ncols()), 0);
        let target_means = prepare(&mut signals, targets.ncols());
        let (dictionary, mut means) = match samples.features {
            Features::Dense(matrix) => {
                let compresses = purpose == Purpose::Path && rows.len() >= 2 * features;
                let spare = if compresses { targets.ncols() } else { 0 };
                let mut atoms = gather(matrix, rows, &Vec::from_iter(0..features), spare);
                let means = prepare(&mut atoms, features);
                if compresses {
                    atoms.subcols_mut(features, spare).copy_from(&signals);
                    atoms = compress(atoms);
                    signals = atoms.subcols(features, spare).to_owned();
                    atoms.truncate(atoms.nrows(), features);
                }
                (Dictionary::shared(atoms), means)
            }
            Features::Sparse(matrix) => sparse_atoms(matrix, subset, &roots, intercept),
        };
        means.extend(target_means);
        let dictionary = dictionary.map_err(|error| match error {
            Error::NotFinite { index, .. } => Error::NotFinite { argument: "features", index },
            other => other,
        })?;
        Ok(Self { dictionary, signals, means })
    }

    pub fn intercept(&self, target: usize, code: &Code<f64>) -> f64 {
        let fit: f64 = code.iter().map(|(feature, value)| value * self.means[feature]).sum();
        self.means[self.dictionary.len() + target] - fit
    }
}

/// Centres and scales a column, and returns its mean. A constant one becomes exactly zero.
fn centre(column: &mut [f64], subset: &Subset, roots: &[f64], intercept: bool) -> f64 {
    let (mut first, mut rest) = (0.0, 0.0);
    if intercept {
        first = column[0];
        column.iter_mut().for_each(|entry| *entry -= first);
        rest = ColRef::from_slice(column).transpose() * ColRef::from_slice(&subset.shares);
    }
    column.iter_mut().zip(roots).for_each(|(entry, root)| *entry = (*entry - rest) * root);
    first + rest
}

fn sparse_atoms<T: Real>(
    matrix: Csc<T>,
    subset: &Subset,
    roots: &[f64],
    intercept: bool,
) -> (Result<Dictionary<f64>>, Vec<f64>) {
    let (places, rows) = (places(&subset.rows, matrix.rows), roots.len());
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
            means.push(centre(column, subset, roots, intercept));
        } else {
            for (entry, &place) in column.iter_mut().zip(places) {
                offset += if intercept { *entry * subset.shares[place] } else { 0.0 };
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
