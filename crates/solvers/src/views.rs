//! Plain slices as the matrices that atoms, signals and masks are given in.

use faer::MatRef;

use crate::{Error, Result};

/// Views `entries` as `columns` columns of length `rows`, one after another. That is nalgebra's order.
///
/// ```
/// use sparsid_solvers::{Dictionary, column_major};
///
/// let atoms = nalgebra::DMatrix::from_row_slice(2, 3, &[1.0, 0.0, 3.0, 0.0, 2.0, 4.0]);
/// let dictionary = Dictionary::new(column_major(atoms.as_slice(), atoms.nrows(), atoms.ncols())?)?;
/// assert_eq!(dictionary.norms(), [1.0, 2.0, 5.0]);
/// # Ok::<(), sparsid_solvers::Error>(())
/// ```
pub fn column_major<T>(entries: &[T], rows: usize, columns: usize) -> Result<MatRef<'_, T>> {
    if rows.checked_mul(columns) != Some(entries.len()) {
        let (expected, found) = ("of length rows × columns", entries.len() as f64);
        return Err(Error::Setting { argument: "entries", expected, found });
    }
    Ok(MatRef::from_column_major_slice(entries, rows, columns))
}

/// Views `entries` as `rows` rows of length `columns`, one after another. That is ndarray's order.
///
/// ```
/// use sparsid_solvers::{Dictionary, row_major};
///
/// let atoms = ndarray::array![[1.0, 0.0, 3.0], [0.0, 2.0, 4.0]];
/// let entries = atoms.as_slice().expect("the array is in standard order");
/// let dictionary = Dictionary::new(row_major(entries, atoms.nrows(), atoms.ncols())?)?;
/// assert_eq!(dictionary.norms(), [1.0, 2.0, 5.0]);
/// # Ok::<(), sparsid_solvers::Error>(())
/// ```
pub fn row_major<T>(entries: &[T], rows: usize, columns: usize) -> Result<MatRef<'_, T>> {
    column_major(entries, columns, rows).map(MatRef::transpose)
}
