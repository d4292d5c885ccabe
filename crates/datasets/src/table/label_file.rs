//! Labels in a file of their own: a `.npy` array, or text with one on each line.

use std::{io::BufRead, path::Path};

use super::{
    npy, sheet,
    text::{NOT_UTF8, Text},
};
use crate::{Error, Labels, Result, limits};

pub(super) fn read(path: &Path, rows: usize) -> Result<Labels> {
    let mut file = crate::file::open(path)?;
    let names = match file.fill_buf().map_err(Error::io(path))?.starts_with(npy::MAGIC) {
        true => npy::labels(path, file)?,
        false => lines(path)?,
    };
    if names.len() != rows {
        return Err(Error::content(path, format!("{} labels for {rows} rows", names.len())));
    }
    if let Some(row) = names.iter().position(|name| name.trim().is_empty()) {
        return Err(Error::content(path, format!("label {} is empty", row + 1)));
    }
    Ok(names.iter().collect())
}

/// Each line is a label, unless the first is a header that has a column `label`.
fn lines(path: &Path) -> Result<Vec<String>> {
    let text = Text::open(path)?;
    let heading = text.opening.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let is_label = |name: &str| name.trim().trim_matches('"').eq_ignore_ascii_case("label");
    let header = b"\t;,".iter().find_map(|&delimiter| {
        Some((delimiter, heading.split(char::from(delimiter)).position(is_label)?))
    });
    // Text holds no zero byte, so without a header each line is a single cell.
    let (delimiter, column) = header.unwrap_or((0, 0));

    let mut names = Vec::new();
    for record in sheet::reader(text.reader()?, delimiter).into_records() {
        let record = record.map_err(|_| Error::content(path, NOT_UTF8))?;
        if record.iter().any(|cell| !cell.trim().is_empty()) {
            names.push(record.get(column).unwrap_or_default().to_owned());
        }
        limits::check(path, "labels", names.len().saturating_sub(1), limits::MAX_SAMPLES)?;
    }
    Ok(names.split_off(usize::from(header.is_some())))
}
