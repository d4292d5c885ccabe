//! Drawing batches from the signals.

use faer::{Mat, MatRef};
use rand::RngExt;
use rand::seq::index;
use rand_chacha::ChaCha8Rng;
use sparsid_solvers::{Code, Real};

use crate::{Error, Result};

/// Signals and their codes.
pub(crate) struct Batch<T> {
    pub signals: Mat<T>,
    pub codes: Vec<Code<T>>,
}

/// The signals in a shuffled order that repeats, and takes no memory.
///
/// It steps through them by the golden section of their number, so any stretch of it is spread
/// evenly over signals that are sorted by class, or by their place in a picture.
pub(crate) struct Cycle<'a, T> {
    signals: MatRef<'a, T>,
    first: usize,
    stride: usize,
}

impl<'a, T: Real> Cycle<'a, T> {
    pub fn new(signals: MatRef<'a, T>, rng: &mut ChaCha8Rng) -> Self {
        let count = signals.ncols();
        let mut stride = (count as f64 * (5_f64.sqrt() - 1.0) / 2.0) as usize;
        while greatest_common_divisor(stride, count) != 1 {
            stride += 1;
        }
        let first = rng.random_range(0..count as u64) as usize;
        Self { signals, first, stride }
    }

    pub fn len(&self) -> usize {
        self.signals.ncols()
    }

    /// A copy of `count` signals, from place `from` on.
    pub fn draw(&self, from: u64, count: usize) -> Mat<T> {
        let mut drawn = Mat::zeros(self.signals.nrows(), count);
        for (place, mut column) in (u128::from(from)..).zip(drawn.col_iter_mut()) {
            let index = (self.first as u128 + place * self.stride as u128) % self.len() as u128;
            column.copy_from(self.signals.col(index as usize));
        }
        drawn
    }
}

/// A copy of at most `count` signals, chosen at random.
pub(crate) fn sample<T: Real>(signals: MatRef<T>, count: usize, rng: &mut ChaCha8Rng) -> Mat<T> {
    let chosen = index::sample(rng, signals.ncols(), count.min(signals.ncols())).into_vec();
    Mat::from_fn(signals.nrows(), chosen.len(), |i, j| signals[(i, chosen[j])])
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

pub(crate) fn check_vectors<T: Real>(argument: &'static str, vectors: MatRef<T>) -> Result<()> {
    if vectors.nrows() == 0 || vectors.ncols() == 0 {
        let expected = "at least 1 vector of at least 1 entry";
        return Err(Error::Setting { argument, expected, found: 0.0 });
    }
    match vectors.col_iter().position(|vector| !vector.norm_l2().is_finite()) {
        Some(index) => Err(Error::NotFinite { argument, index }),
        None => Ok(()),
    }
}

/// y ← y + scale·x.
pub(crate) fn add<T: Real>(y: &mut [T], scale: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y += scale * x);
}
