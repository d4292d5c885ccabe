//! The tabu search of Shen et al. (IPSN 2014), following their prose: as printed, their
//! Algorithm 2 never applies a swap.
//!
//! Row coherence is a maximum, so most swaps leave it unchanged and give a search no direction.
//! This search counts *clashes* instead: pairs of chosen rows at or above the best coherence so
//! far. A choice with no clash is a new best.

use faer::{Mat, MatRef, Par};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::limits::check_picks;
use crate::matrix::{gram, product};
use crate::{Context, Distribution, Error, Pool, Projection, Projector, Real, Result};

/// The neighbourhood is this many of the most promising rows, whose cosines are all worked out
/// beforehand so that a swap costs microseconds.
const CANDIDATES: usize = 2048;
/// How many pool rows each row is compared with to see how promising it is.
const REFERENCE_ROWS: usize = 256;
/// The least number of swaps for which a row that left may not return.
const MAY_NOT_RETURN: usize = 10;
/// The most swaps for which a row that joined may not leave.
const MAY_NOT_LEAVE: usize = 3;
/// The number of swaps in a round.
const ROUND: usize = 10;
/// The search diversifies after this many swaps without a gain.
const DIVERSIFY_EVERY: usize = 100;
/// The relative error of a response or a cosine.
const ROUNDING: f32 = 1e-5;

/// Improves on [`Greedy`](crate::Greedy)'s rows by swapping them for others from the pool.
///
/// It works among the 2,048 rows (or twice `dims`) that are least coherent with the pool at large.
/// It counts the pairs of chosen rows at or above the best coherence so far, and makes the swap
/// that leaves the fewest. A row that left may not return for 10 to 19 swaps, and one that joined
/// may not leave for 1 to 3, unless the swap beats the best. After every 100 swaps without a gain,
/// one of the least visited rows replaces a random one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tabu {
    /// The number of rows to pick.
    pub dims: usize,
    /// The number of rows to pick from.
    pub pool: usize,
    /// What the pool's entries are drawn from.
    pub distribution: Distribution,
    /// The same seed gives the same pool and the same search.
    pub seed: u64,
    /// The search stops after this many rounds, of ten swaps each, without a gain.
    pub stability_limit: usize,
}

impl Tabu {
    /// The paper's stability limit.
    pub const STABILITY_LIMIT: usize = 500;

    /// `dims` rows from a Gaussian pool of the default size and seed 0.
    pub fn new(dims: usize) -> Self {
        Self {
            dims,
            pool: Pool::default_size(dims),
            distribution: Distribution::Gaussian,
            seed: 0,
            stability_limit: Self::STABILITY_LIMIT,
        }
    }
}

impl<T: Real> Projector<T> for Tabu {
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        _labels: &[usize],
        context: Context<'_>,
    ) -> Result<Projection<T>> {
        check_picks(self.dims, self.pool, samples.nrows())?;
        let pool = Pool::new(samples, self.pool, self.distribution, self.seed, context)?;
        pool.projection(&pool.tabu(self.dims, self.stability_limit, context.par)?)
    }
}

impl Pool {
    /// The rows that [`Tabu`] picks. They are never more coherent than [`greedy`](Self::greedy)'s.
    pub fn tabu(&self, dims: usize, stability_limit: usize, par: Par) -> Result<Vec<usize>> {
        self.check_picks(dims)?;
        let count = CANDIDATES.max(2 * dims).min(self.size());
        let candidates = self.candidates(self.greedy(dims, par)?, count, par);
        let cosines = gram(self.gather(&candidates).as_ref(), par);
        // Along one line every row is as coherent as any other, and every swap would tie.
        // A single feature leaves nothing to learn, whether or not the samples differ.
        if cosines.col_as_slice(0).iter().all(|cosine| cosine.abs() >= 1.0 - ROUNDING) {
            return match self.features() > 1 && self.sees_one_point(candidates[0]) {
                true => Err(Error::NoVariation),
                false => Ok(candidates[..dims].to_vec()),
            };
        }
        let best = Search::new(cosines, dims, self.seed).run(stability_limit);
        Ok(best.into_iter().map(|row| candidates[row]).collect())
    }

    /// Whether there are several samples, and `row` maps them all to one number.
    fn sees_one_point(&self, row: usize) -> bool {
        let responses = self.responses.col_as_slice(row);
        let is_like_first = |x: &f32| (x - responses[0]).abs() <= ROUNDING * x.abs();
        responses.len() > 1 && responses.iter().all(is_like_first)
    }

    /// `start`, then the rows least coherent with the pool at large, to make `count` in all.
    fn candidates(&self, start: Vec<usize>, count: usize, par: Par) -> Vec<usize> {
        let references = self.responses.subcols(0, self.size().min(REFERENCE_ROWS));
        let cosines = product(references.transpose(), self.responses.as_ref(), par);
        let overlap: Vec<f32> = cosines.col_iter().map(|c| c.squared_norm_l2()).collect();
        let eligible = |row: &usize| !start.contains(row) && !self.is_blind(*row);
        let mut others: Vec<usize> = (0..self.size()).filter(eligible).collect();
        others.sort_by(|&a, &b| overlap[a].total_cmp(&overlap[b]));
        start.into_iter().chain(others).take(count).collect()
    }
}

/// Puts candidate `joins` in the place of the row in `slot`.
#[derive(Clone, Copy)]
struct Swap {
    slot: usize,
    joins: usize,
}

/// Rows are numbered as candidates here, and the search starts from the first few.
struct Search {
    /// With a zero diagonal, so that no row clashes with itself.
    cosines: Mat<f32>,
    chosen: Vec<usize>,
    is_chosen: Vec<bool>,
    /// The best coherence so far.
    limit: f32,
    /// For each row, the number of chosen rows that it clashes with.
    clashes: Vec<i32>,
    /// Both tabu lists: the swap before which a chosen row may not leave, or another not return.
    tabu_until: Vec<usize>,
    /// How often each row has joined: the long-term memory that diversification reads.
    visits: Vec<u32>,
    swaps: usize,
    rng: ChaCha8Rng,
}

impl Search {
    fn new(mut cosines: Mat<f32>, dims: usize, seed: u64) -> Self {
        let count = cosines.nrows();
        cosines.diagonal_mut().fill(0.0);
        Self {
            cosines,
            chosen: (0..dims).collect(),
            is_chosen: (0..count).map(|row| row < dims).collect(),
            limit: f32::INFINITY,
            clashes: vec![0; count],
            tabu_until: vec![0; count],
            visits: vec![0; count],
            swaps: 0,
            rng: ChaCha8Rng::seed_from_u64(!seed),
        }
    }

    fn run(mut self, stability_limit: usize) -> Vec<usize> {
        let mut best = self.chosen.clone();
        let mut stable = 0;
        while stable / ROUND < stability_limit {
            if self.clashing_pairs() == 0 {
                best.clone_from(&self.chosen);
                stable = 0;
                self.tighten();
                if self.limit == 0.0 {
                    break;
                }
            }
            self.swaps += 1;
            stable += 1;
            let swap = match stable % DIVERSIFY_EVERY {
                0 => self.diversifying_swap(),
                _ => self.best_swap(),
            };
            if let Some(swap) = swap {
                self.apply(swap);
            }
        }
        if self.clashing_pairs() == 0 { self.chosen } else { best }
    }

    fn clashing_pairs(&self) -> i32 {
        let ends: i32 = self.chosen.iter().map(|&row| self.clashes[row]).sum();
        ends / 2
    }

    /// Makes the present choice the one to beat.
    fn tighten(&mut self) {
        let cosines_of = |&a: &usize| self.chosen.iter().map(move |&b| (b, a));
        let pairs = self.chosen.iter().flat_map(cosines_of);
        self.limit = pairs.map(|at| self.cosines[at].abs()).fold(0.0, f32::max);
        self.clashes.fill(0);
        for slot in 0..self.chosen.len() {
            self.count_clashes(self.chosen[slot], 1);
        }
    }

    fn count_clashes(&mut self, row: usize, change: i32) {
        for (clashes, cosine) in self.clashes.iter_mut().zip(self.cosines.col_as_slice(row)) {
            *clashes += change * i32::from(cosine.abs() >= self.limit);
        }
    }

    /// Intensification: the allowed swap of a clashing row that leaves the fewest clashes.
    fn best_swap(&mut self) -> Option<Swap> {
        let clashing_pairs = self.clashing_pairs();
        let (mut best, mut fewest, mut ties) = (None, i32::MAX, 0);
        for (slot, &leaves) in self.chosen.iter().enumerate() {
            if self.clashes[leaves] == 0 {
                continue;
            }
            let without = clashing_pairs - self.clashes[leaves];
            for (joins, cosine) in self.cosines.col_as_slice(leaves).iter().enumerate() {
                let left = without + self.clashes[joins] - i32::from(cosine.abs() >= self.limit);
                if left > fewest || self.is_chosen[joins] {
                    continue;
                }
                // Aspiration: a tabu swap is allowed if it beats the best.
                if left > 0 && self.swaps < self.tabu_until[leaves].max(self.tabu_until[joins]) {
                    continue;
                }
                ties = if left < fewest { 1 } else { ties + 1 };
                fewest = left;
                if self.rng.random_ratio(1, ties) {
                    best = Some(Swap { slot, joins });
                }
            }
        }
        best
    }

    /// Diversification: the best of the least visited rows replaces a random one.
    fn diversifying_swap(&mut self) -> Option<Swap> {
        let outside = (0..self.visits.len()).filter(|&row| !self.is_chosen[row]);
        let joins = outside.min_by_key(|&row| (self.visits[row], self.clashes[row]))?;
        let slot = self.rng.random_range(0..self.chosen.len());
        Some(Swap { slot, joins })
    }

    fn apply(&mut self, Swap { slot, joins }: Swap) {
        let leaves = std::mem::replace(&mut self.chosen[slot], joins);
        (self.is_chosen[leaves], self.is_chosen[joins]) = (false, true);
        self.count_clashes(leaves, -1);
        self.count_clashes(joins, 1);
        self.visits[joins] += 1;
        // Tenures vary, so that no cycle can settle at their length.
        let next = self.swaps + 1;
        self.tabu_until[leaves] = next + self.rng.random_range(MAY_NOT_RETURN..2 * MAY_NOT_RETURN);
        self.tabu_until[joins] = next + self.rng.random_range(1..=MAY_NOT_LEAVE);
    }
}
