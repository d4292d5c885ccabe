//! A table's labels: from a file of their own, and what holds wherever they come from.

use std::{collections::HashMap, io::BufRead, path::Path};

use unicode_normalization::UnicodeNormalization;

use super::{
    columns::LABEL_NAMES,
    npy,
    numbers::{self, Mark},
    sheet,
    text::{NOT_UTF8, Text},
};
use crate::{Error, Labels, Result, Warning, limits};

/// Whether a cell is a program's way to write a value that is not there. Case matters: `Na` is
/// sodium and `Nan` a name.
pub(super) fn is_missing(cell: &str) -> bool {
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?"].contains(&cell)
}

/// The labels with one spelling for each class. A missing one is an error or, if `optional`, empty.
pub(super) fn classes(path: &Path, labels: &Labels, optional: bool) -> Result<Labels> {
    let mut names = Vec::new();
    for (id, name) in labels.names().iter().enumerate() {
        let fault = match name {
            _ if is_missing(name) && optional => {
                names.push(String::new());
                continue;
            }
            _ if name.is_empty() => "the label is empty".into(),
            _ if is_missing(name) => {
                format!(
                    "the label `{name}` stands for a missing value; delete the row, or name its class"
                )
            }
            _ if name.contains(char::is_control) => {
                format!("the label {name:?} holds a control character")
            }
            _ => {
                names.push(as_number(name).unwrap_or_else(|| name.clone()));
                continue;
            }
        };
        let row = labels.ids().iter().position(|&other| other == id).unwrap_or_default() + 1;
        return Err(Error::content(path, format!("row {row}: {fault}")));
    }
    Ok(labels.ids().iter().map(|&id| &names[id]).collect())
}

/// `1` for `+1`, `1.0` and `1.000e+00`, which is how programs write that class. Codes such as
/// `007`, `1.10` and `2E3` are left as they are.
fn as_number(label: &str) -> Option<String> {
    let number: f64 = label.replace(',', ".").parse().ok()?;
    let reformatted = match numbers::parse(label)?.1 {
        Mark::None => label.starts_with('+'),
        Mark::Unclear(',') => false,
        _ => number.fract() == 0.0 || label.contains(['e', 'E']),
    };
    // Adding zero turns −0 into 0.
    reformatted.then(|| (number + 0.0).to_string())
}

/// The first two labels that differ only in case, in the width of letters or in a final full stop.
pub(super) fn first_alike(path: &Path, labels: &Labels) -> Option<Warning> {
    let mut seen = HashMap::new();
    labels.names().iter().find_map(|name| {
        let plain = String::from_iter(name.trim_end_matches('.').nfkc()).to_lowercase();
        let earlier = seen.insert(plain, name)?;
        Some(Warning::AlikeLabels(path.to_owned(), earlier.clone(), name.clone()))
    })
}

/// Whether the first label is the only one of its class while all other classes have several,
/// which is how a heading looks when it is read as a label.
pub(super) fn starts_with_stray(labels: &Labels) -> bool {
    let mut sizes = vec![0; labels.names().len()];
    labels.ids().iter().for_each(|&id| sizes[id] += 1);
    matches!(&sizes[..], [1, others @ ..] if others.len() > 1 && !others.contains(&1))
}

/// Reads one label for each of `rows`, from a `.npy` array or from text.
pub(super) fn read(path: &Path, rows: usize) -> Result<Labels> {
    let mut file = crate::file::open(path)?;
    let names = match file.fill_buf().map_err(Error::io(path))?.starts_with(npy::MAGIC) {
        true => npy::labels(path, file)?,
        false => lines(path, rows)?,
    };
    if names.len() != rows {
        let hint = if names.len() == rows + 1 { "; a heading must read `label`" } else { "" };
        return Err(Error::content(path, format!("{} labels for {rows} rows{hint}", names.len())));
    }
    Ok(names.iter().collect())
}

/// Each line is a label, or has one in the column that a header names for it.
fn lines(path: &Path, rows: usize) -> Result<Vec<String>> {
    let text = Text::open(path)?;
    let heading = text.opening.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let find = |name: &str, delimiter: u8| {
        let is_it = |cell: &str| cell.trim_matches(['"', '#', ' ']).eq_ignore_ascii_case(name);
        Some((delimiter, heading.split(char::from(delimiter)).position(is_it)?))
    };
    let named = LABEL_NAMES.iter().find_map(|name| b"\t;,".iter().find_map(|&by| find(name, by)));
    // Text holds no zero byte, so without a header each line is a single cell.
    let (delimiter, column) =
        named.filter(|(by, _)| heading.contains(char::from(*by))).unwrap_or((0, 0));

    let mut names = Vec::new();
    for record in sheet::reader(text.reader()?, delimiter).into_records() {
        let record = record.map_err(|_| Error::content(path, NOT_UTF8))?;
        if record.iter().any(|cell| !cell.trim().is_empty()) {
            names.push(record.get(column).unwrap_or_default().to_owned());
        }
        limits::check(path, "labels", names.len().saturating_sub(1), limits::MAX_SAMPLES)?;
    }
    // `y` and `target` can be classes too, but then they come again.
    let is_named = named.is_some() && names.iter().skip(1).all(|name| *name != names[0]);
    let is_spare =
        names.len() > rows && (named.is_some() || starts_with_stray(&names.iter().collect()));
    Ok(names.split_off(usize::from(is_named || is_spare).min(names.len())))
}
