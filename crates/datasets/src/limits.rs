//! The largest inputs that the readers accept.

use std::path::Path;

use crate::{Error, Result};

/// Pixels in one image: 16,384², a third more than a 200-megapixel phone photo.
pub const MAX_PIXELS: usize = 1 << 28;
/// Photos in one folder, or rows in one table.
pub const MAX_SAMPLES: usize = 1_000_000;

/// Refuses a file that holds more than `limit` of `what`.
pub(crate) fn check(path: &Path, what: &'static str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(Error::TooLarge {
            path: path.to_owned(),
            what,
            limit,
        });
    }
    Ok(())
}
