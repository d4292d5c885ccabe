//! NumPy's `.npy`: one vector for each index of the first axis.

use std::{
    io::{self, Read},
    path::Path,
};

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use super::{Columns, Table, TableOptions, check_count};
use crate::{Error, Labels, Result, limits};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) fn read(path: &Path, file: impl Read, options: &TableOptions) -> Result<Table> {
    let array = NpyFile::new(file).map_err(unreadable(path))?;
    let shape: Vec<_> = array.shape().iter().map(|&n| n.try_into().unwrap_or(usize::MAX)).collect();
    let (rows, dim) = match shape[..] {
        [dim] => (1, dim),
        [rows, ref rest @ ..] => (rows, rest.iter().fold(1usize, |all, &n| all.saturating_mul(n))),
        [] => (0, 0),
    };
    limits::check_shape(path, rows, dim)?;
    check_count(path, dim, options)?;

    let order = array.order();
    let mut values = numbers(array, |value| value as f32).map_err(unreadable(path))?;
    if order == Order::Fortran {
        values = (0..values.len()).map(|index| values[fortran_index(index, &shape)]).collect();
    }
    if let Some(index) = values.iter().position(|value| !value.is_finite()) {
        let (row, column) = (index / dim + 1, index % dim + 1);
        let reason =
            format!("row {row}, column {column}: {} is not a finite number", values[index]);
        return Err(Error::content(path, reason));
    }
    let columns = options.columns.clone().unwrap_or(Columns::Counted(dim));
    Ok(Table { columns, values, labels: Labels::default(), warnings: Vec::new() })
}

/// The labels in an array of strings or numbers.
pub(super) fn labels(path: &Path, file: impl Read) -> Result<Vec<String>> {
    let array = NpyFile::new(file).map_err(unreadable(path))?;
    limits::check(
        path,
        "labels",
        array.len().try_into().unwrap_or(usize::MAX),
        limits::MAX_SAMPLES,
    )?;
    let labels = match kind(&array) {
        Some((TypeChar::UnicodeStr | TypeChar::ByteStr, _)) => array.into_vec(),
        Some((TypeChar::Int, 8)) => convert(array, |label: i64| label.to_string()),
        _ => numbers(array, |label| label.to_string()),
    };
    labels.map_err(unreadable(path))
}

fn kind(array: &NpyFile<impl Read>) -> Option<(TypeChar, u64)> {
    match array.dtype() {
        DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
        _ => None,
    }
}

fn numbers<T>(array: NpyFile<impl Read>, map: impl Fn(f64) -> T) -> io::Result<Vec<T>> {
    match kind(&array) {
        Some((TypeChar::Float, 2)) => convert(array, |v: npyz::half::f16| map(v.into())),
        Some((TypeChar::Float, 4)) => convert(array, |v: f32| map(v.into())),
        Some((TypeChar::Float, 8)) => convert(array, map),
        Some((TypeChar::Int, 1)) => convert(array, |v: i8| map(v.into())),
        Some((TypeChar::Int, 2)) => convert(array, |v: i16| map(v.into())),
        Some((TypeChar::Int, 4)) => convert(array, |v: i32| map(v.into())),
        Some((TypeChar::Int, 8)) => convert(array, |v: i64| map(v as f64)),
        Some((TypeChar::Uint, 1)) => convert(array, |v: u8| map(v.into())),
        Some((TypeChar::Uint, 2)) => convert(array, |v: u16| map(v.into())),
        Some((TypeChar::Uint, 4)) => convert(array, |v: u32| map(v.into())),
        Some((TypeChar::Uint, 8)) => convert(array, |v: u64| map(v as f64)),
        Some((TypeChar::Bool, _)) => convert(array, |v: bool| map(v.into())),
        _ => Err(io::Error::other(format!(
            "cannot read the dtype {}; save it with .astype(float), or labels with .astype(str)",
            array.dtype().descr()
        ))),
    }
}

fn convert<S: Deserialize, T>(
    array: NpyFile<impl Read>,
    map: impl Fn(S) -> T,
) -> io::Result<Vec<T>> {
    array.data().map_err(io::Error::other)?.map(|value| value.map(&map)).collect()
}

/// Where a Fortran-ordered array keeps the element that C order puts at `index`.
fn fortran_index(mut index: usize, shape: &[usize]) -> usize {
    shape.iter().rev().fold(0, |position, &len| {
        let coordinate = index % len;
        index /= len;
        position * len + coordinate
    })
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::content(path, "the file is cut short"),
        _ => Error::content(path, error),
    }
}
