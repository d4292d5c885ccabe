//! Principal component analysis.

use faer::MatRef;

use crate::eigen::{check_axes, principal_axes};
use crate::error::{check_samples, check_setting};
use crate::matrix::centre;
use crate::{Context, Error, Projection, Projector, Real, Result};

/// Subtracts the samples' mean and keeps the orthonormal directions in which they vary most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pca {
    /// The most directions to keep. There are fewer if the samples span fewer.
    pub dims: usize,
}

impl Pca {
    /// At most `dims` principal components.
    pub fn new(dims: usize) -> Self {
        Self { dims }
    }
}

impl<T: Real> Projector<T> for Pca {
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        _labels: &[usize],
        context: Context<'_>,
    ) -> Result<Projection<T>> {
        check_setting("dims", self.dims > 0, "at least 1")?;
        check_axes(samples.shape(), self.dims)?;
        check_samples(samples)?;
        let (mean, centred) = centre(samples);
        let axes = principal_axes(centred.as_ref(), self.dims, context.par)?;
        if axes.values.is_empty() {
            return Err(Error::NoVariation);
        }
        Projection::new(axes.vectors.transpose(), Some(&mean))
    }
}
