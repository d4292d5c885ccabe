//! The means and the Gram matrix of some samples' features and targets, from one pass and with no
//! copy of them. Those of two sets add up as in Chan, Golub and LeVeque's pairwise algorithm.

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::{Accum, ColRef, Mat, MatRef, Par, RowRef};

use crate::samples::Subset;
use crate::{Cancel, Code, Error, Real, Result, parallel};

/// The samples in one matrix product: enough for its full speed, and few enough to stay in cache.
const BAND: usize = 128;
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
        let longest = SAMPLES_PER_COLUMN * self.width().max(BAND);
        let mut pieces = Vec::new();
        for (owner, Subset { rows, weights }) in subsets.iter().enumerate() {
            let length = rows.len().div_ceil(rows.len().div_ceil(longest).max(1)).max(1);
            pieces.extend(rows.chunks(length).zip(weights.chunks(length)).map(|p| (owner, p)));
        }
        let parts = parallel::map(par, &pieces, |&(_, (rows, weights))| {
            self.moments_of_piece(rows, weights, cancel)
        });
        let mut sums = vec![Moments::new(self.width()); subsets.len()];
        for ((owner, _), part) in pieces.into_iter().zip(parts) {
            sums[owner].add(&part?);
        }
        Ok(sums)
    }

    fn moments_of_piece(&self, rows: &[usize], weights: &[f64], cancel: Cancel) -> Result<Moments> {
        let mut moments = Moments::new(self.width());
        let mut band = Mat::zeros(self.width(), BAND.min(rows.len()) + 1);
        for (rows, weights) in rows.chunks(BAND).zip(weights.chunks(BAND)) {
            if cancel() {
                return Err(Error::Cancelled);
            }
            let centre = self.load(&mut band, rows, weights);
            for (place, weight) in weights.iter().enumerate() {
                let root = weight.sqrt();
                for (entry, offset) in band.col_as_slice_mut(place).iter_mut().zip(&centre.offsets)
                {
                    *entry = (*entry - offset) * root;
                }
            }
            band.col_as_slice_mut(rows.len()).copy_from_slice(&moments.centre.add(&centre));
            moments.add_products(band.subcols(0, rows.len() + 1));
        }
        Ok(moments)
    }

    /// Makes each sample, less the origin of the centre that it returns, a column of `band`.
    fn load(&self, band: &mut Mat<f64>, rows: &[usize], weights: &[f64]) -> Centre {
        let mut centre = Centre::new(self.width());
        centre.weight = weights.iter().sum();
        if self.are_centred {
            self.read(&mut centre.origin, rows[0]);
        }
        for (place, (&row, weight)) in rows.iter().zip(weights).enumerate() {
            let entries = band.col_as_slice_mut(place);
            self.read(entries, row);
            let share = if self.are_centred { weight / centre.weight } else { 0.0 };
            let sums = centre.offsets.iter_mut().zip(&mut centre.spreads);
            for ((entry, origin), (offset, spread)) in
                entries.iter_mut().zip(&centre.origin).zip(sums)
            {
                *entry -= origin;
                *offset += share * *entry;
                *spread += entry.abs();
            }
        }
        centre
    }

    fn read(&self, entries: &mut [f64], row: usize) {
        let (features, targets) = entries.split_at_mut(self.features.ncols());
        widen(features, self.features.row(row));
        widen(targets, self.targets.row(row));
    }
}

fn widen<T: Real>(to: &mut [f64], from: RowRef<T>) {
    match from.try_as_row_major() {
        Some(from) => to.iter_mut().zip(from.as_slice()).for_each(|(to, &from)| *to = from.into()),
        None => to.iter_mut().zip(from.iter()).for_each(|(to, &from)| *to = from.into()),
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

    fn add_products(&mut self, band: MatRef<f64>) {
        let (sums, all) = (self.scatter.as_mut(), Rectangular);
        matmul(sums, TriangularLower, Accum::Add, band, all, band.transpose(), all, 1.0, Par::Seq);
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
