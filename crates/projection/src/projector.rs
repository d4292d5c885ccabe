//! The trait behind every method.

use faer::{MatRef, Par};

use crate::{Projection, Real, Result};

/// The threads that a fit may use, and where its progress goes.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The threads for matrix products and factorisations.
    pub par: Par,
    /// Told now and then how much of the work is done, from 0 to 1.
    pub progress: &'a dyn Fn(f64),
}

impl Context<'_> {
    /// The given threads, with no progress reports.
    pub fn new(par: Par) -> Self {
        Self { par, progress: &|_| {} }
    }
}

/// A way to make a [`Projection`] from samples.
pub trait Projector<T: Real> {
    /// Fits the columns of `samples`. `labels` has one class for each; only supervised methods
    /// read it, and for the others it may be empty.
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        labels: &[usize],
        context: Context<'_>,
    ) -> Result<Projection<T>>;

    /// [`fit_with`](Self::fit_with) on one thread, with no progress reports.
    fn fit(&self, samples: MatRef<'_, T>, labels: &[usize]) -> Result<Projection<T>> {
        self.fit_with(samples, labels, Context::new(Par::Seq))
    }
}
