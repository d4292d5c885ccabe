//! Duarte-Carvajalino and Sapiro, "Learning to Sense Sparse Signals" (2009).

use faer::MatRef;

use crate::eigen::{Eigen, check_axes, principal_axes};
use crate::error::{check_samples, check_setting};
use crate::matrix::scale_columns;
use crate::{Context, Error, Projection, Projector, Real, Result};

/// Brings the Gram matrix of ΦD close to the identity.
///
/// With DDᵀ = VΛVᵀ and Γ = ΦV, the method minimises ‖Λ − ΛΓᵀΓΛ‖. Its authors approach the minimum
/// one row at a time. This is the minimum itself, by the Eckart–Young theorem: Φ = Λ^−½ Vᵀ on the
/// leading eigenvalues. The rows of ΦD are then orthonormal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Duarte {
    /// The most rows to make. There are fewer if the samples span fewer directions.
    pub dims: usize,
}

impl Duarte {
    /// At most `dims` rows.
    pub fn new(dims: usize) -> Self {
        Self { dims }
    }
}

impl<T: Real> Projector<T> for Duarte {
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        _labels: &[usize],
        context: Context<'_>,
    ) -> Result<Projection<T>> {
        check_setting("dims", self.dims > 0, "at least 1")?;
        check_axes(samples.shape(), self.dims)?;
        check_samples(samples)?;
        let Eigen { values, mut vectors } = principal_axes(samples, self.dims, context.par)?;
        if values.is_empty() {
            return Err(Error::NoVariation);
        }
        scale_columns(&mut vectors, |j| values[j].sqrt().recip());
        Projection::new(vectors.transpose(), None)
    }
}
