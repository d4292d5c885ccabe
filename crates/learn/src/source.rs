//! Drawing signals from those that a call is given.

use faer::{ColRef, MatRef};
use rand::RngExt;
use rand::seq::index;
use rand_chacha::ChaCha8Rng;
use sparsid_solvers::Real;

use crate::Result;
use crate::survey::Survey;

/// A signal, and how many it stands for.
pub(crate) type Drawn<'a, T> = (ColRef<'a, T>, f64);

/// The signals in a shuffled order that repeats, and takes no memory.
///
/// It steps through them by the golden section of their number, so any stretch of it is spread
/// evenly over signals that are sorted by class, or by their place in a picture.
pub(crate) struct Source<'a, T> {
    pub survey: Survey,
    signals: MatRef<'a, T>,
    first: usize,
    stride: usize,
}

impl<'a, T: Real> Source<'a, T> {
    pub fn new(signals: MatRef<'a, T>, are_incomplete: bool, rng: &mut ChaCha8Rng) -> Result<Self> {
        let survey = Survey::new("signals", signals, are_incomplete)?;
        let count = signals.ncols();
        let mut stride = (count as f64 * (5_f64.sqrt() - 1.0) / 2.0) as usize;
        while greatest_common_divisor(stride, count) != 1 {
            stride += 1;
        }
        let first = rng.random_range(0..count as u64) as usize;
        Ok(Self { survey, signals, first, stride })
    }

    pub fn len(&self) -> usize {
        self.signals.ncols()
    }

    /// The `span` signals from place `from` on, of whose faint ones it takes one in `thinning`.
    pub fn stretch(&self, from: u64, span: usize, thinning: usize) -> Vec<Drawn<'a, T>> {
        let len = self.len();
        let first = (self.first as u128 + u128::from(from) * self.stride as u128) % len as u128;
        let indices =
            std::iter::successors(Some(first as usize), |i| Some((i + self.stride) % len));
        // Each pass takes other faint signals.
        let turn = from / len as u64 % thinning as u64;
        self.thin(indices.take(span), thinning, turn as usize)
    }

    /// About `count` signals that are not faint and a like share of the rest, chosen at random.
    pub fn sample(&self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Drawn<'a, T>> {
        let span = (count * self.survey.dilution).min(self.len());
        self.thin(index::sample(rng, self.len(), span).into_iter(), span.div_ceil(count), 0)
    }

    fn thin(
        &self,
        indices: impl Iterator<Item = usize>,
        thinning: usize,
        turn: usize,
    ) -> Vec<Drawn<'a, T>> {
        let draw = |(place, index): (usize, usize)| {
            let signal = self.signals.col(index);
            match thinning > 1 && self.survey.is_faint(signal) {
                true => (place % thinning == turn).then_some((signal, thinning as f64)),
                false => Some((signal, 1.0)),
            }
        };
        indices.enumerate().filter_map(draw).collect()
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
