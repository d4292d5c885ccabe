//! The means and the Gram matrix of some samples' features and targets, from one pass and with no
//! copy of them. Those of two sets add up as in Chan, Golub and LeVeque's pairwise algorithm.

use bytemuck::cast_slice;
use faer::{ColRef, Mat, MatRef, Par};
use pulp::{Arch, Simd, WithSimd};

use crate::band::{Band, Place, SAMPLES};
use crate::samples::Subset;
use crate::{Cancel, Code, Error, Real, Result, parallel};

/// A thread takes this many samples for each column at a time. Its sums are then small beside them.
const SAMPLES_PER_COLUMN: usize = 16;

/// Dense features, followed by the targets as further columns.
#[derive(Clone, Copy)]
pub(crate) struct Columns<'a, T> {
    pub features: MatRef<'a, T>,
    pub targets: MatRef<'a, f64>,
    /// Whether moments are about the mean, or about zero.
    pub are_centred: bool,
}

impl<T: Real> Columns<'_, T> {
    pub fn width(&self) -> usize {
        self.features.ncols() + self.targets.ncols()
    }

    /// The moments of each subset.
    pub fn moments(&self, subsets: &[Subset], par: Par, cancel: Cancel) -> Result<Vec<Moments>> {
        let longest = SAMPLES_PER_COLUMN * self.width().max(SAMPLES);
        let mut pieces = Vec::new();
        for (owner, Subset { rows, weights }) in subsets.iter().enumerate() {
            let length = rows.len().div_ceil(rows.len().div_ceil(longest).max(1)).max(1);
            pieces.extend(rows.chunks(length).zip(weights.chunks(length)).map(|p| (owner, p)));
        }
        let parts = parallel::map(par, &pieces, |&(_, (rows, weights))| {
            Arch::new().dispatch(Piece { columns: *self, rows, weights, cancel })
        });
        let mut sums = vec![Moments::new(self.width()); subsets.len()];
        for ((owner, _), part) in pieces.into_iter().zip(parts) {
            sums[owner].add(&part?);
        }
        Ok(sums)
    }
}

/// Samples whose moments one thread works out.
struct Piece<'a, T> {
    columns: Columns<'a, T>,
    rows: &'a [usize],
    weights: &'a [f64],
    cancel: Cancel<'a>,
}

impl<T: Real> WithSimd for Piece<'_, T> {
    type Output = Result<Moments>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<Moments> {
        let (Columns { features, targets, .. }, width) = (self.columns, self.columns.width());
        let (mut moments, mut band) = (Moments::new(width), Band::new(simd, width));
        let mut centre = Centre::new(width);
        for (rows, weights) in self.rows.chunks(SAMPLES).zip(self.weights.chunks(SAMPLES)) {
            if (self.cancel)() {
                return Err(Error::Cancelled);
            }
            band.load(0, features, rows);
            band.load(features.ncols(), targets, rows);
            self.centre(&mut band, weights, &mut centre);
            for (j, between) in moments.centre.add(&centre).into_iter().enumerate() {
                band.set(rows.len(), j, between);
            }
            // Samples mostly come in runs.
            let next = features.split_at_row(rows[rows.len() - 1] + 1).1;
            band.add_products(rows.len() + 1, next.subrows(0, next.nrows().min(SAMPLES)));
        }
        for j in 0..width {
            moments.scatter.col_as_slice_mut(j)[j..].copy_from_slice(&band.sums(j)[j..width]);
        }
        Ok(moments)
    }
}

impl<T: Real> Piece<'_, T> {
    /// Centres and weights the samples in `band`, and says in `centre` where they lay.
    #[inline(always)]
    fn centre<S: Simd>(&self, band: &mut Band<S>, weights: &[f64], centre: &mut Centre) {
        centre.weight = weights.iter().sum();
        let (mut shares, mut roots) = ([0.0; SAMPLES], [0.0; SAMPLES]);
        for ((share, root), weight) in shares.iter_mut().zip(&mut roots).zip(weights) {
            *share = weight / centre.weight;
            *root = weight.sqrt();
        }
        let shares = self.columns.are_centred.then_some(&shares[..]);
        for (panel, first) in (0..self.columns.width()).step_by(Band::<S>::LANES).enumerate() {
            let Place { origin, offsets, spreads } =
                band.centre(panel, shares, &roots[..weights.len()]);
            for (to, from) in [
                (&mut centre.origin, origin),
                (&mut centre.offsets, offsets),
                (&mut centre.spreads, spreads),
            ] {
                to[first..].iter_mut().zip(cast_slice(&[from])).for_each(|(to, &from)| *to = from);
            }
        }
    }
}

/// Where some samples lie. A mean is a sample plus an offset, so that a large one costs no digits
/// and a constant column is exactly zero once it is centred.
#[derive(Clone)]
struct Centre {
    weight: f64,
    origin: Vec<f64>,
    offsets: Vec<f64>,
    /// Zero only for a column that is zero once centred. Its square may be zero by underflow.
    spreads: Vec<f64>,
}

impl Centre {
    fn new(width: usize) -> Self {
        let zeros = || vec![0.0; width];
        Self { weight: 0.0, origin: zeros(), offsets: zeros(), spreads: zeros() }
    }

    /// Takes in other samples. Returns the vector whose outer product is the scatter between the two.
    fn add(&mut self, other: &Self) -> Vec<f64> {
        if self.weight == 0.0 {
            self.origin.clone_from(&other.origin);
        }
        let share = other.weight / (self.weight + other.weight);
        let root = (self.weight * share).sqrt();
        self.weight += other.weight;
        let shift = |j: usize| {
            let step = (other.origin[j] - self.origin[j]) + (other.offsets[j] - self.offsets[j]);
            self.offsets[j] += share * step;
            self.spreads[j] += other.spreads[j] + step.abs();
            root * step
        };
        (0..other.origin.len()).map(shift).collect()
    }
}

#[derive(Clone)]
pub(crate) struct Moments {
    centre: Centre,
    /// The lower triangle of the weighted sum of the centred samples' outer products.
    scatter: Mat<f64>,
}

impl Moments {
    fn new(width: usize) -> Self {
        Self { centre: Centre::new(width), scatter: Mat::zeros(width, width) }
    }

    /// Takes in other samples.
    pub fn add(&mut self, other: &Self) {
        let between = self.centre.add(&other.centre);
        for (j, step) in between.iter().enumerate() {
            let terms = other.scatter.col_as_slice(j)[j..].iter().zip(&between[j..]);
            for (sum, (within, other)) in
                self.scatter.col_as_slice_mut(j)[j..].iter_mut().zip(terms)
            {
                *sum += within + step * other;
            }
        }
    }

    pub fn means(&self) -> Vec<f64> {
        self.centre.origin.iter().zip(&self.centre.offsets).map(|(a, b)| a + b).collect()
    }

    /// Each column's root mean square, unless some square is not finite or is out of range.
    pub fn norms(&self) -> Option<Vec<f64>> {
        let norm = |(j, &spread): (usize, &f64)| {
            let square = self.scatter[(j, j)];
            let is_in_range = spread == 0.0 || (1e-200..1e200).contains(&square);
            is_in_range.then(|| square.sqrt() / self.centre.weight.sqrt())
        };
        self.centre.spreads.iter().enumerate().map(norm).collect()
    }

    /// The lower triangle of the cosines between columns.
    pub fn into_cosines(self) -> Mat<f64> {
        let mut cosines = self.scatter;
        let inverse = |&square: &f64| if square > 0.0 { square.sqrt().recip() } else { 0.0 };
        let inverses: Vec<f64> = cosines.diagonal().column_vector().iter().map(inverse).collect();
        for (j, inverse) in inverses.iter().enumerate() {
            for (entry, other) in cosines.col_as_slice_mut(j)[j..].iter_mut().zip(&inverses[j..]) {
                *entry *= inverse * other;
            }
        }
        cosines
    }

    /// The mean squared error with which each code and its intercept predict the last column, unless
    /// rounding could be more than the share `accuracy` of one.
    pub fn errors(
        &self,
        codes: &[Code<f64>],
        intercepts: &[f64],
        accuracy: f64,
    ) -> Option<Vec<f64>> {
        let (norms, means) = (self.norms()?, self.means());
        let error = |(code, intercept): (&Code<f64>, &f64)| {
            let mut weights = code.to_dense(norms.len());
            weights[norms.len() - 1] = -1.0;
            let (mut scatter, mut bias, mut size) = (0.0, *intercept, 0.0);
            for (j, weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
                let below = ColRef::from_slice(&self.scatter.col_as_slice(j)[j + 1..]);
                let others = below.transpose() * ColRef::from_slice(&weights[j + 1..]);
                scatter += weight * (weight * self.scatter[(j, j)] + 2.0 * others);
                bias += weight * means[j];
                size += weight.abs() * norms[j];
            }
            let error = scatter / self.centre.weight + bias * bias;
            (rounding(norms.len()) * size * size <= accuracy * error).then_some(error)
        };
        codes.iter().zip(intercepts).map(error).collect()
    }
}

/// The usual error of a cosine between two of `width` columns, once their Gram matrix is factored.
pub(crate) fn rounding(width: usize) -> f64 {
    f64::EPSILON * (width as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_and_memory_order_gives_the_weighted_covariances() {
        let entry = |i: usize, j: usize| 100.0 + ((i * i + 7 * i * j + j) % 23) as f32;
        let by_columns = Mat::from_fn(400, 37, entry);
        let by_rows = by_columns.transpose().to_owned();
        let targets = Mat::from_fn(400, 2, |i, j| f64::from(entry(i, 37 + j)));
        let rows = Vec::from_iter((0..400).filter(|row| row % 5 != 0));
        let weights = Vec::from_iter(rows.iter().map(|row| (1 + row % 3) as f64));
        let sum = |term: &dyn Fn(usize) -> f64| -> f64 {
            rows.iter().zip(&weights).map(|(&row, weight)| weight * term(row)).sum()
        };
        let means = Vec::from_iter((0..39).map(|j| sum(&|i| entry(i, j).into()) / sum(&|_| 1.0)));
        let centred = |i, j| f64::from(entry(i, j)) - means[j];

        let levels = [Arch::Scalar, Arch::new()].into_iter();
        #[cfg(target_arch = "x86_64")]
        let levels = levels.chain(pulp::x86::V3::try_new().map(Arch::V3));
        for (level, features) in
            levels.flat_map(|level| [(level, by_columns.as_ref()), (level, by_rows.transpose())])
        {
            let columns = Columns { features, targets: targets.as_ref(), are_centred: true };
            let piece = Piece { columns, rows: &rows, weights: &weights, cancel: &|| false };
            let moments = level.dispatch(piece).unwrap();
            for (j, mean) in moments.means().into_iter().enumerate() {
                assert!((mean - means[j]).abs() < 1e-11);
                for k in j..39 {
                    let expected = sum(&|i| centred(i, j) * centred(i, k));
                    assert!((moments.scatter[(k, j)] - expected).abs() < 1e-8, "{level:?} {k} {j}");
                }
            }
        }
    }
}
