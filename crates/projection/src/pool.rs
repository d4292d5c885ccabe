//! The finite pool of random rows from which opti-SRC picks a projection.

use faer::{Mat, MatRef};

use crate::error::check_samples;
use crate::limits::{check_picks, check_pool};
use crate::matrix::{normalise_columns, product};
use crate::random::{RandomRows, at_most};
use crate::{Context, Distribution, Projection, Real, Result};

/// Cosines over this many samples are within about 0.02 of those over any greater number.
const MAX_SAMPLES: usize = 4096;
/// How many rows exist at once.
const BLOCK: usize = 512;

/// The pool Ω as the samples D see it: the rows of ΩD, at unit length.
///
/// [`Greedy`](crate::Greedy) and [`Tabu`](crate::Tabu) each build one. Build your own to run
/// several searches for the price of one product. Ω itself is never held: its rows are made
/// again from the seed. Of more than 4,096 samples, a random 4,096 stand for all.
#[derive(Clone, Debug)]
pub struct Pool {
    rows: RandomRows,
    /// Column i is row i of ΩD. Single precision is plenty for ranking cosines.
    pub(crate) responses: Mat<f32>,
    pub(crate) seed: u64,
}

impl Pool {
    /// The size used when none is given. A larger pool lowers coherence, but recognises no better.
    pub fn default_size(dims: usize) -> usize {
        dims.saturating_mul(4).max(10_000)
    }

    /// Draws `size` rows and multiplies them with the columns of `samples`.
    pub fn new<T: Real>(
        samples: MatRef<'_, T>,
        size: usize,
        distribution: Distribution,
        seed: u64,
        context: Context<'_>,
    ) -> Result<Self> {
        check_pool(size, samples.nrows(), samples.ncols().min(MAX_SAMPLES))?;
        check_samples(samples)?;
        let samples: Mat<f32> = at_most(MAX_SAMPLES, samples, seed).0;
        let rows = RandomRows::new(distribution, seed, samples.nrows());
        let mut responses = Mat::zeros(samples.ncols(), size);
        for start in (0..size).step_by(BLOCK) {
            let indices: Vec<usize> = (start..size.min(start + BLOCK)).collect();
            let block = rows.as_columns(&indices, context.par);
            let response = product(samples.transpose(), block.as_ref(), context.par);
            (responses.subcols_mut(start, indices.len())).copy_from(response);
            (context.progress)((start + indices.len()) as f64 / size as f64);
        }
        normalise_columns(&mut responses);
        Ok(Self { rows, responses, seed })
    }

    /// The number of rows to pick from.
    pub fn size(&self) -> usize {
        self.responses.ncols()
    }

    /// The projection made of the given rows. `0..m` gives that of [`Random`](crate::Random).
    pub fn projection<T: Real>(&self, rows: &[usize]) -> Result<Projection<T>> {
        self.rows.projection(rows.iter().copied())
    }

    pub(crate) fn check_picks(&self, dims: usize) -> Result<()> {
        check_picks(dims, self.size(), self.features())
    }

    pub(crate) fn features(&self) -> usize {
        self.rows.width
    }

    /// Whether a row maps every sample to zero, as a Bernoulli row can. Such a row is coherent with
    /// no other, and useless.
    pub(crate) fn is_blind(&self, row: usize) -> bool {
        self.responses.col_as_slice(row).iter().all(|&x| x == 0.0)
    }

    /// The responses of the given rows, side by side.
    pub(crate) fn gather(&self, rows: &[usize]) -> Mat<f32> {
        let all = &self.responses;
        Mat::from_fn(all.nrows(), rows.len(), |i, j| all[(i, rows[j])])
    }
}
