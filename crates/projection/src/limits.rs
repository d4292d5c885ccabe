//! The largest fits. Each is refused from the shapes alone, before memory is taken.

use crate::error::check_setting;
use crate::{Error, Result};

/// Entries in any one matrix that a fit makes, such as Φ or a Gram matrix: 1 GB of `f32`.
pub const MAX_ENTRIES: usize = 1 << 28;
/// Multiply-adds in any one step of a fit, which is a minute or two on one core.
pub const MAX_WORK: u64 = 1 << 42;
/// Rows that greedy and tabu search pick. Their time grows with the square of this.
pub const MAX_PICKED: usize = 2048;

/// What a random draw costs, in multiply-adds of a matrix product.
const DRAW: usize = 256;
/// A whole decomposition of order n costs as much as this many times n³ multiply-adds.
pub(crate) const DECOMPOSITION: usize = 8;

/// Refuses a matrix of this shape if it has too many entries.
pub(crate) fn check_entries(what: &'static str, rows: usize, columns: usize) -> Result<()> {
    if rows.saturating_mul(columns) > MAX_ENTRIES {
        let size = format!("{rows} × {columns} entries, and the limit is {MAX_ENTRIES}");
        return Err(Error::TooLarge { what, size });
    }
    Ok(())
}

/// Refuses a step whose multiply-adds are the product of `factors`, if they are too many.
pub(crate) fn check_work(what: &'static str, factors: &[usize]) -> Result<()> {
    let work: f64 = factors.iter().map(|&factor| factor as f64).product();
    if work > MAX_WORK as f64 {
        let size = format!("{work:.1e} multiply-adds, and the limit is {:.1e}", MAX_WORK as f64);
        return Err(Error::TooLarge { what, size });
    }
    Ok(())
}

/// Refuses a projection with no rows, or with too many entries.
pub(crate) fn check_projection(dims: usize, features: usize) -> Result<()> {
    check_setting("dims", dims > 0, "at least 1")?;
    check_entries("the projection", dims, features)
}

/// Refuses a pool of `size` rows that is too large to draw and multiply with the samples.
pub(crate) fn check_pool(size: usize, features: usize, samples: usize) -> Result<()> {
    let most = MAX_ENTRIES / samples.max(1);
    let requirement = format!("from 1 to {most} for these samples");
    check_setting("pool", (1..=most).contains(&size), &requirement)?;
    check_work("the pool", &[size, features, samples + DRAW])
}

/// Refuses to pick no rows, more than the pool has, or too many.
pub(crate) fn check_picks(dims: usize, pool: usize, features: usize) -> Result<()> {
    let requirement = match pool <= MAX_PICKED {
        true => format!("from 1 to the pool's size, {pool}"),
        false => format!("from 1 to {MAX_PICKED} for greedy and tabu search"),
    };
    check_setting("dims", (1..=pool.min(MAX_PICKED)).contains(&dims), &requirement)?;
    check_projection(dims, features)
}
