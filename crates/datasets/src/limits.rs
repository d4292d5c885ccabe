//! The largest inputs that the readers accept. Each is checked before memory is spent on it.

use std::path::Path;

use crate::{Error, Result};

/// Pixels in one image: 16,384², a third more than a 200-megapixel phone photo.
pub const MAX_PIXELS: usize = 1 << 28;
/// Photos in one folder, or rows in one table.
pub const MAX_SAMPLES: usize = 1_000_000;
/// Columns in one table.
pub const MAX_DIMENSIONS: usize = 250_000;
/// Rows times columns in one table, which then takes 4 GB.
pub const MAX_VALUES: usize = 1_000_000_000;
/// Bytes in one CSV, TSV or LIBSVM file.
pub const MAX_TEXT_BYTES: usize = 2_000_000_000;

/// Rows times columns in a LIBSVM file that gives under 1% of them. Its zeros are held too, so a
/// few kilobytes could otherwise ask for gigabytes.
pub const MAX_SPARSE_VALUES: usize = 100_000_000;
/// Room for the largest image at four 16-bit channels.
pub(crate) const MAX_DECODED_BYTES: usize = MAX_PIXELS.saturating_mul(8);

/// Refuses a file that holds more than `limit` of `what`.
pub(crate) fn check(path: &Path, what: &'static str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(Error::TooLarge { path: path.to_owned(), what, limit });
    }
    Ok(())
}

/// Refuses a table of too many rows, columns or both.
pub(crate) fn check_shape(path: &Path, rows: usize, columns: usize) -> Result<()> {
    check(path, "rows", rows, MAX_SAMPLES)?;
    check(path, "columns", columns, MAX_DIMENSIONS)?;
    check(path, "values (rows times columns)", rows.saturating_mul(columns), MAX_VALUES)
}

/// Refuses a large table of which only a few values are `filled`.
pub(crate) fn check_zeros(path: &Path, rows: usize, columns: usize, filled: usize) -> Result<()> {
    let values = rows.saturating_mul(columns);
    let what = "values (rows times columns) in a table that is over 99% zeros";
    if filled < values / 100 { check(path, what, values, MAX_SPARSE_VALUES) } else { Ok(()) }
}
