//! What can go wrong, and the checks that every projector shares.

use faer::MatRef;

use crate::Real;

/// The most entries that a projection matrix or a pool's product may have: 4 GB of `f32`.
const MAX_ENTRIES: usize = 1 << 30;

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

/// Refuses no rows at all, and more rows of `width` entries than is sane to allocate.
pub(crate) fn check_rows(name: &'static str, rows: usize, width: usize) -> Result<()> {
    let most = MAX_ENTRIES / width.max(1);
    let valid = (1..=most).contains(&rows);
    check_setting(name, valid, &format!("from 1 to {most} for these samples"))
}
