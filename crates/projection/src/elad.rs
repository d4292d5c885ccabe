//! Elad, "Optimized Projections for Compressed Sensing" (2007).

use faer::{Mat, MatRef, Par};

use crate::eigen::{check_axes, principal_axes, refine};
use crate::error::{check_samples, check_setting};
use crate::limits::{DECOMPOSITION, check_work};
use crate::matrix::{cast, gram, normalise_columns, product, scale_columns};
use crate::random::{RandomRows, at_most};
use crate::{Context, Distribution, Error, Projection, Projector, Real, Result};

/// Every round forms the samples' Gram matrix, so a random choice of this many stands for more.
const MAX_SAMPLES: usize = 2048;
/// D's pseudo-inverse leaves out singular values below this share of the largest.
const SMALLEST_SINGULAR_VALUE: f64 = 1e-5;
/// The threshold is read from about this many cosines.
const THRESHOLD_SAMPLE: usize = 50_000;

/// Lowers the large cosines between the columns of ΦD, by shrinking them and refitting Φ in turn.
///
/// Of more than 2,048 samples, a seeded random 2,048 stand for all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Elad {
    /// The most rows to make. There are fewer if the samples span fewer directions.
    pub dims: usize,
    /// The share of the cosines that count as large: the paper's t, in its relative form.
    pub share: f64,
    /// The factor that shrinks large cosines: the paper's γ.
    pub shrink: f64,
    /// The number of rounds.
    pub rounds: usize,
    /// The seed of the Gaussian matrix that the first round starts from.
    pub seed: u64,
}

impl Elad {
    /// At most `dims` rows, after 50 rounds that shrink the largest fifth of the cosines by 0.6.
    pub fn new(dims: usize) -> Self {
        Self { dims, share: 0.2, shrink: 0.6, rounds: 50, seed: 0 }
    }

    /// Φᵀ for the dictionary `d`.
    fn optimise(&self, d: MatRef<'_, f64>, context: Context<'_>) -> Result<Mat<f64>> {
        let par = context.par;
        // D = UΣVᵀ. A round needs only V, the span that the rows of ΦD are confined to.
        let axes = principal_axes(d, usize::MAX, par)?;
        let axes = axes.truncated(usize::MAX, SMALLEST_SINGULAR_VALUE.powi(2));
        let dims = self.dims.min(axes.values.len());
        if dims == 0 {
            return Err(Error::NoVariation);
        }
        let mut u_over_sigma = axes.vectors;
        scale_columns(&mut u_over_sigma, |j| axes.values[j].sqrt().recip());
        let v = product(d.transpose(), u_over_sigma.as_ref(), par);

        let rows = RandomRows::new(Distribution::Gaussian, self.seed, d.nrows());
        let start = rows.as_columns(&Vec::from_iter(0..dims), par);
        let mut sensing = product(start.transpose(), d, par);
        for round in 1..=self.rounds {
            normalise_columns(&mut sensing);
            let mut cosines = gram(sensing.as_ref(), par);
            self.shrink_large(&mut cosines);
            let root = low_rank_root(cosines.as_ref(), sensing.transpose(), par)?;
            // The least-squares Φ turns D into the part of the root that lies in V's span.
            let coordinates = product(root.transpose(), v.as_ref(), par);
            sensing = product(coordinates.as_ref(), v.transpose(), par);
            (context.progress)(round as f64 / self.rounds as f64);
        }
        let coordinates = product(v.transpose(), sensing.transpose(), par);
        Ok(product(u_over_sigma.as_ref(), coordinates.as_ref(), par))
    }

    /// Shrinks the cosines above the threshold, and flattens those just below to keep their order.
    fn shrink_large(&self, cosines: &mut Mat<f64>) {
        let n = cosines.nrows();
        let below_diagonal = |j| cosines.col_as_slice(j)[j + 1..].iter().map(|c| c.abs());
        let stride = (n * n / 2).div_ceil(THRESHOLD_SAMPLE).max(1);
        let mut sizes: Vec<f64> = (0..n).step_by(stride).flat_map(below_diagonal).collect();
        if sizes.is_empty() {
            return;
        }
        let rank = ((1.0 - self.share) * (sizes.len() - 1) as f64) as usize;
        let threshold = *sizes.select_nth_unstable_by(rank, f64::total_cmp).1;
        for j in 0..n {
            let own = cosines[(j, j)];
            for cosine in cosines.col_as_slice_mut(j) {
                let size = cosine.abs();
                *cosine = (self.shrink * size.max(threshold)).min(size).copysign(*cosine);
            }
            cosines[(j, j)] = own;
        }
    }
}

/// A matrix R of the shape of `guess`, with RRᵀ near `symmetric`.
///
/// A round moves the Gram matrix little, so one step of subspace iteration from the last round's
/// root does the work of a whole decomposition.
fn low_rank_root(symmetric: MatRef<'_, f64>, guess: MatRef<'_, f64>, par: Par) -> Result<Mat<f64>> {
    let mut pairs = refine(symmetric, &mut product(symmetric, guess, par), par)?;
    scale_columns(&mut pairs.vectors, |j| pairs.values[j].max(0.0).sqrt());
    Ok(pairs.vectors)
}

impl<T: Real> Projector<T> for Elad {
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        _labels: &[usize],
        context: Context<'_>,
    ) -> Result<Projection<T>> {
        let (features, count) = (samples.nrows(), samples.ncols().min(MAX_SAMPLES));
        check_setting("dims", self.dims > 0, "at least 1")?;
        check_axes((features, count), usize::MAX)?;
        let dims = self.dims.min(count).min(features);
        check_work("Elad's rounds", &[self.rounds, DECOMPOSITION, count, count, dims])?;
        check_samples(samples)?;
        for (name, value) in [("share", self.share), ("shrink", self.shrink)] {
            check_setting(name, value > 0.0 && value <= 1.0, "above 0 and at most 1")?;
        }
        let (d, scale) = at_most(MAX_SAMPLES, samples, self.seed);
        let mut phi = self.optimise(d.as_ref(), context)?;
        scale_columns(&mut phi, |_| scale.recip());
        Projection::new(cast(phi.as_ref()).transpose(), None)
    }
}
