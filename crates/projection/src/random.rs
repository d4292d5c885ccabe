//! Seeded random matrices, any row of which can be made on its own.

use faer::utils::thread::join_raw;
use faer::{Mat, MatMut, MatRef, Par};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::error::check_samples;
use crate::limits::check_projection;
use crate::matrix::scale_columns;
use crate::{Context, Projection, Projector, Real, Result};

/// What the entries of a random row are drawn from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Distribution {
    /// The standard normal distribution.
    #[default]
    Gaussian,
    /// +1 or −1, with equal chances.
    Bernoulli,
}

/// An endless list of random rows. Row i is stream i of one ChaCha key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RandomRows {
    distribution: Distribution,
    seed: u64,
    pub width: usize,
}

impl RandomRows {
    pub fn new(distribution: Distribution, seed: u64, width: usize) -> Self {
        Self { distribution, seed, width }
    }

    fn fill<T: Real>(&self, index: usize, row: &mut [T]) {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(index as u64);
        match self.distribution {
            Distribution::Gaussian => row.fill_with(|| T::of(rng.sample(StandardNormal))),
            Distribution::Bernoulli => {
                for entries in row.chunks_mut(32) {
                    let bits = rng.next_u32();
                    for (i, entry) in entries.iter_mut().enumerate() {
                        *entry = T::of(f64::from(bits >> i & 1) * 2.0 - 1.0);
                    }
                }
            }
        }
    }

    /// The given rows, one to a column.
    pub fn as_columns<T: Real>(&self, indices: &[usize], par: Par) -> Mat<T> {
        let mut columns = Mat::zeros(self.width, indices.len());
        self.fill_columns(indices, columns.as_mut(), par);
        columns
    }

    fn fill_columns<T: Real>(&self, indices: &[usize], columns: MatMut<'_, T>, par: Par) {
        if par.degree() == 1 || indices.len() < 2 {
            for (&index, column) in indices.iter().zip(columns.col_iter_mut()) {
                let column = column.try_as_col_major_mut().expect("a view of a Mat");
                self.fill(index, column.as_slice_mut());
            }
            return;
        }
        let (first, second) = indices.split_at(indices.len() / 2);
        let (left, right) = columns.split_at_col_mut(first.len());
        join_raw(
            |par| self.fill_columns(first, left, par),
            |par| self.fill_columns(second, right, par),
            par,
        );
    }

    /// The given rows as a projection, scaled so that it keeps lengths on average.
    pub fn projection<T: Real>(
        &self,
        indices: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Projection<T>> {
        let dims = indices.len();
        check_projection(dims, self.width)?;
        let mut columns = self.as_columns(&Vec::from_iter(indices), Par::Seq);
        scale_columns(&mut columns, |_| (dims as f64).sqrt().recip());
        Projection::new(columns.transpose(), None)
    }
}

/// A random `count` of the samples, or all if there are no more, and what they were divided by to
/// bring them within ±1.
pub(crate) fn at_most<T: Real, U: Real>(
    count: usize,
    samples: MatRef<'_, T>,
    seed: u64,
) -> (Mat<U>, f64) {
    let mut rng = ChaCha8Rng::seed_from_u64(!seed);
    let total = samples.ncols();
    let mut kept = rand::seq::index::sample(&mut rng, total, count.min(total)).into_vec();
    kept.sort_unstable();
    let scale = samples.norm_max().widen().max(f64::MIN_POSITIVE);
    let factor = scale.recip();
    let entry = |i, j: usize| U::of(samples[(i, kept[j])].widen() * factor);
    (Mat::from_fn(samples.nrows(), kept.len(), entry), scale)
}

/// A random matrix, scaled so that it keeps lengths on average. It learns nothing from the samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Random {
    /// The length of a projected vector.
    pub dims: usize,
    /// What the entries are drawn from.
    pub distribution: Distribution,
    /// The same seed gives the same matrix.
    pub seed: u64,
}

impl Random {
    /// `dims` Gaussian rows from seed 0.
    pub fn new(dims: usize) -> Self {
        Self { dims, distribution: Distribution::Gaussian, seed: 0 }
    }

    /// The projection for vectors of `features` values.
    pub fn generate<T: Real>(&self, features: usize) -> Result<Projection<T>> {
        RandomRows::new(self.distribution, self.seed, features).projection(0..self.dims)
    }
}

impl<T: Real> Projector<T> for Random {
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        _labels: &[usize],
        _context: Context<'_>,
    ) -> Result<Projection<T>> {
        check_samples(samples)?;
        self.generate(samples.nrows())
    }
}
