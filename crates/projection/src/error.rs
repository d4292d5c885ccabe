//! What can go wrong, and the checks that every projector shares.

use faer::MatRef;

use crate::Real;

/// Why a projection could not be fitted or applied.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument has nothing in it.
    #[error("{0} is empty")]
    Empty(&'static str),
    /// An argument holds NaN or infinity, or numbers whose products overflow.
    #[error("{0} holds a value that is NaN, infinite or too large")]
    NotFinite(&'static str),
    /// An argument has the wrong length.
    #[error("{argument} has length {found}, but {expected} is needed")]
    Length {
        /// The argument's name.
        argument: &'static str,
        /// The length that fits the other arguments.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// A setting is out of range.
    #[error("{name} must be {requirement}")]
    Setting {
        /// The setting's name.
        name: &'static str,
        /// The values that it may take.
        requirement: String,
    },
    /// A fit would pass one of the [`limits`](crate::limits).
    #[error("{what} would take {size}; use fewer dims, features or samples")]
    TooLarge {
        /// The part of the fit.
        what: &'static str,
        /// Its size, and the limit.
        size: String,
    },
    /// There is no direction to learn.
    #[error("the samples do not differ, so no projection can be learned from them")]
    NoVariation,
    /// The eigenvalue iteration failed.
    #[error("the eigenvalues of the samples did not converge")]
    NoConvergence,
}

/// The result of fitting or applying a projection.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn check_samples<T: Real>(samples: MatRef<'_, T>) -> Result<()> {
    if samples.nrows() == 0 || samples.ncols() == 0 {
        return Err(Error::Empty("samples"));
    }
    check_finite("samples", samples)
}

pub(crate) fn check_finite<T: Real>(argument: &'static str, values: MatRef<'_, T>) -> Result<()> {
    (values.is_all_finite().then_some(())).ok_or(Error::NotFinite(argument))
}

pub(crate) fn check_length(argument: &'static str, expected: usize, found: usize) -> Result<()> {
    (found == expected).then_some(()).ok_or(Error::Length { argument, expected, found })
}

pub(crate) fn check_setting(name: &'static str, valid: bool, requirement: &str) -> Result<()> {
    valid.then_some(()).ok_or_else(|| Error::Setting { name, requirement: requirement.to_owned() })
}
