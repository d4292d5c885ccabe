//! Algorithm 1 of Shen et al., "Face Recognition on Smartphones via Optimised Sparse
//! Representation Classification" (IPSN 2014).

use faer::{MatRef, Par};

use crate::limits::check_picks;
use crate::matrix::{gram, product};
use crate::{Context, Distribution, Pool, Projection, Projector, Real, Result};

/// The first pair is sought among this many rows. The paper searches the whole pool, at a cost
/// quadratic in its size, but the best of these 130,000 pairs is already orthogonal to about 1e-5.
const FIRST_PAIR_ROWS: usize = 512;

/// Picks rows from a random pool one at a time, each the least coherent with those before it.
///
/// It starts from the least coherent pair among the pool's first 512 rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Greedy {
    /// The number of rows to pick.
    pub dims: usize,
    /// The number of rows to pick from.
    pub pool: usize,
    /// What the pool's entries are drawn from.
    pub distribution: Distribution,
    /// The same seed gives the same pool.
    pub seed: u64,
}

impl Greedy {
    /// `dims` rows from a Gaussian pool of the default size and seed 0.
    pub fn new(dims: usize) -> Self {
        Self { dims, pool: Pool::default_size(dims), distribution: Distribution::Gaussian, seed: 0 }
    }
}

impl<T: Real> Projector<T> for Greedy {
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        _labels: &[usize],
        context: Context<'_>,
    ) -> Result<Projection<T>> {
        check_picks(self.dims, self.pool, samples.nrows())?;
        let pool = Pool::new(samples, self.pool, self.distribution, self.seed, context)?;
        pool.projection(&pool.greedy(self.dims, context.par)?)
    }
}

impl Pool {
    /// The rows that [`Greedy`] picks, in order: the first k of them are its choice of k rows.
    pub fn greedy(&self, dims: usize, par: Par) -> Result<Vec<usize>> {
        self.check_picks(dims)?;
        // Each row's largest cosine with a chosen row, and infinity once it is chosen itself.
        let last_resort = |row| if self.is_blind(row) { f32::MAX } else { 0.0 };
        let mut worst: Vec<f32> = (0..self.size()).map(last_resort).collect();
        let mut chosen = vec![self.least_coherent_pair(par).0];
        while chosen.len() < dims {
            let newest = chosen[chosen.len() - 1];
            let response = self.responses.subcols(newest, 1);
            let cosines = product(self.responses.transpose(), response, par);
            for (worst, cosine) in worst.iter_mut().zip(cosines.col_as_slice(0)) {
                *worst = worst.max(cosine.abs());
            }
            worst[newest] = f32::INFINITY;
            chosen.extend((0..worst.len()).min_by(|&a, &b| worst[a].total_cmp(&worst[b])));
        }
        Ok(chosen)
    }

    fn least_coherent_pair(&self, par: Par) -> (usize, usize) {
        let count = self.size().min(FIRST_PAIR_ROWS);
        let cosines = gram(self.responses.subcols(0, count), par);
        (0..count)
            .flat_map(|j| (0..j).map(move |i| (i, j)))
            .filter(|&(i, j)| cosines[(i, i)] > 0.0 && cosines[(j, j)] > 0.0)
            .min_by(|&a, &b| cosines[a].abs().total_cmp(&cosines[b].abs()))
            .unwrap_or_default()
    }
}
