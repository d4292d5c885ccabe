//! Bad input, named by its argument.

/// The result of a call that checks its input.
pub type Result<T> = std::result::Result<T, Error>;

/// Input that cannot be classified or learned from.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A length does not fit the gallery.
    #[error("`{argument}` has length {found} where {expected} is needed")]
    Length {
        /// The argument's name.
        argument: &'static str,
        /// The length that fits.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// The solver or its dictionary refused a vector or a setting.
    #[error(transparent)]
    Solver(#[from] sparsid_solvers::Error),
}

pub(crate) fn check_length(argument: &'static str, expected: usize, found: usize) -> Result<()> {
    (found == expected).then_some(()).ok_or(Error::Length { argument, expected, found })
}
