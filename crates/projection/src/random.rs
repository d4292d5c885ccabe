//! Seeded random matrices, any row of which can be made on its own.

use faer::{Mat, MatRef};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::error::{check_rows, check_samples};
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
    width: usize,
}

impl RandomRows {
    pub fn new(distribution: Distribution, seed: u64, width: usize) -> Self {
        Self {
            distribution,
            seed,
            width,
        }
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
    pub fn as_columns<T: Real>(&self, indices: impl ExactSizeIterator<Item = usize>) -> Mat<T> {
        let mut columns = Mat::zeros(self.width, indices.len());
        for (j, index) in indices.enumerate() {
            self.fill(index, columns.col_as_slice_mut(j));
        }
        columns
    }

    /// The given rows as a projection, scaled so that it keeps lengths on average.
    pub fn projection<T: Real>(
        &self,
        indices: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Projection<T>> {
        let dims = indices.len();
        check_rows("dims", dims, self.width)?;
        let mut columns = self.as_columns(indices);
        scale_columns(&mut columns, |_| (dims as f64).sqrt().recip());
        Projection::new(columns.transpose(), None)
    }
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
        Self {
            dims,
            distribution: Distribution::Gaussian,
            seed: 0,
        }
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
