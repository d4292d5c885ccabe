//! A stream may bring one class after another, and the atoms then drift away from the early ones.
//! So a sample of the past is kept. A few of it join each batch, and more once their codes cost
//! more than they did.

use faer::Mat;
use rand::RngExt;
use rand::seq::index;
use rand_chacha::ChaCha8Rng;
use sparsid_solvers::Real;

use crate::batch::Batch;
use crate::source::Drawn;

/// The signals that are kept for each atom. Twice as many held the past no better.
const SIGNALS_PER_ATOM: usize = 8;
/// The signals that are replayed for each new one: at least enough to notice a loss, and at most
/// enough for the past to outweigh the present twice.
const REPLAYED: (f64, f64) = (1.0 / 32.0, 1.0 / 2.0);
/// What a replayed signal weighs, so that few need to be coded.
const WEIGHT: f64 = 4.0;
/// The loss at which the most are replayed. Their costs have then risen by a tenth.
const GREAT_LOSS: f64 = 0.025;
/// The loss is a mean over about this many replayed signals.
const SMOOTHING: f64 = 16.0;

/// A sample of the signals that a run has seen, in which each has a chance in proportion to its size.
#[derive(Clone, Debug, PartialEq)]
pub struct Reservoir<T> {
    /// The signals, as columns: at most eight for each atom.
    pub signals: Mat<T>,
    /// For each, the square root of the least that its code has cost.
    pub root_costs: Vec<f64>,
    /// The sum of the sizes of all signals so far. It is the run's age, in which blank signals take
    /// no time.
    pub offered: f64,
    /// How much worse the signals are now coded than at their best, from −1 to 1.
    pub loss: f64,
}

impl<T: Real> Reservoir<T> {
    pub(crate) fn new(rows: usize) -> Self {
        Self { signals: Mat::zeros(rows, 0), root_costs: Vec::new(), offered: 0.0, loss: 0.0 }
    }

    /// The places of the signals to replay beside `fresh` new ones.
    pub(crate) fn choose(&self, fresh: usize, rng: &mut ChaCha8Rng) -> Vec<usize> {
        let (least, most) = REPLAYED;
        let share = (most * self.loss / GREAT_LOSS).clamp(least, most);
        let (count, kept) = ((share * fresh as f64).ceil() as usize, self.root_costs.len());
        index::sample(rng, kept, count.min(kept)).into_vec()
    }

    pub(crate) fn draw(&self, place: usize) -> Drawn<'_, T> {
        (self.signals.col(place), WEIGHT)
    }

    /// Notes how the signals at `places` were coded, as the last of `batch`.
    pub(crate) fn compare(&mut self, places: &[usize], batch: &Batch<T>, scale: f64) {
        for (&place, cost) in places.iter().zip(&batch.costs[batch.len() - places.len()..]) {
            let (now, least) = (cost.sqrt() * scale, &mut self.root_costs[place]);
            let loss = if now == *least { 0.0 } else { (now - *least) / (now + *least) };
            self.loss += (loss - self.loss) / SMOOTHING;
            *least = least.min(now);
        }
    }

    /// Offers the first `fresh` signals of `batch`. No more than `population` are kept.
    pub(crate) fn offer(
        &mut self,
        batch: &Batch<T>,
        fresh: usize,
        (atoms, population): (usize, u64),
        scale: f64,
        rng: &mut ChaCha8Rng,
    ) {
        let capacity = population.min((SIGNALS_PER_ATOM * atoms) as u64) as usize;
        for index in (0..fresh).filter(|&index| batch.energies[index] > 0.0) {
            let mut size = batch.weights[index] * batch.energies[index].sqrt() * scale;
            if self.offered > 0.0 {
                // One outlier must not shut out all that follow.
                size = size.min(self.offered);
            }
            self.offered += size;
            let kept = self.root_costs.len();
            if rng.random::<f64>() > capacity as f64 * (size / self.offered) {
                continue;
            }
            let place = if kept < capacity { kept } else { rng.random_range(0..kept) };
            if place == kept {
                self.signals.reserve(self.signals.nrows(), capacity);
                self.signals.resize_with(self.signals.nrows(), kept + 1, |_, _| T::ZERO);
                self.root_costs.push(0.0);
            }
            self.signals.col_mut(place).copy_from(batch.signals.col(index));
            self.root_costs[place] = batch.costs[index].sqrt() * scale;
        }
    }
}

/// Makes the replayed signals, which follow the `fresh` ones, no louder than those. Otherwise a blank
/// stretch of the stream would fit the atoms to the reservoir alone.
pub(crate) fn balance<T: Real>(batch: &mut Batch<T>, fresh: usize) {
    let sizes: Vec<f64> = batch.energies.iter().map(|energy| energy.sqrt()).collect();
    let ratio = batch.mean(&sizes, 0..fresh) / batch.mean(&sizes, fresh..batch.len());
    batch.weights[fresh..].iter_mut().for_each(|weight| *weight *= ratio.min(1.0));
}
