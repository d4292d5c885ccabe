//! LIBSVM text: `label index:value index:value …`, with zeros left out.
//!
//! LIBSVM counts from 1 and scikit-learn from 0, and a file need not show which. So each column
//! is named for its index, and two files agree whichever indices they happen to hold.

use std::io::BufRead;

use super::{
    Columns, Table, TableOptions,
    text::{NOT_UTF8, Text},
};
use crate::{Error, Labels, Result, limits};

/// The first index, if these are the names that this reader gives to columns.
pub(super) fn first_index(names: &[String]) -> Option<usize> {
    names.first()?.strip_prefix("libsvm:")?.parse().ok()
}

fn words(line: &str) -> impl Iterator<Item = &str> + Clone {
    let before_comment = line.split('#').next().unwrap_or_default();
    before_comment.split_ascii_whitespace().filter(|word| !word.starts_with("qid:"))
}

fn entry(word: &str) -> Option<(usize, f32)> {
    let (index, value) = word.split_once(':')?;
    Some((index.parse().ok()?, value.parse().ok().filter(|value: &f32| value.is_finite())?))
}

pub(super) fn is_libsvm(opening: &str) -> bool {
    let mut after_labels = opening.lines().take(2000).filter_map(|line| words(line).nth(1));
    after_labels.next().and_then(entry).is_some()
}

pub(super) fn read(text: &Text, options: &TableOptions) -> Result<Table> {
    let rows = text.count_rows(1)?;
    // A first pass finds the width, so that a table too large is refused before it is held.
    let (mut lowest, mut highest, mut filled) = (1, 0, 0);
    each_row(text, |_, entries| {
        filled += entries.len();
        for &(index, _) in entries {
            (lowest, highest) = (lowest.min(index), highest.max(index));
        }
        limits::check_shape(
            text.path,
            rows,
            options.columns.as_ref().map_or(highest, Columns::count),
        )
    })?;

    let columns = options.columns.clone().unwrap_or_else(|| {
        Columns::Named((lowest..=highest).map(|index| format!("libsvm:{index}")).collect())
    });
    let (named_first, dim) = (columns.names().and_then(first_index), columns.count());
    if named_first.is_none() && highest.saturating_sub(lowest) >= dim {
        let reason = format!("index {highest} is past the model's {dim} columns");
        return Err(Error::content(text.path, reason));
    }

    limits::check_zeros(text.path, rows, dim, filled)?;
    let first = named_first.unwrap_or(lowest);
    let (mut values, mut labels) = (Vec::with_capacity(rows * dim), Labels::default());
    each_row(text, |label, entries| {
        let start = values.len();
        values.resize(start + dim, 0.0);
        // An index that training never saw was zero there, and says nothing about the class.
        for &(index, value) in
            entries.iter().filter(|entry| (first..first + dim).contains(&entry.0))
        {
            values[start + index - first] = value;
        }
        // `+1`, `1` and `1.0` are one class.
        labels.push(&label.parse::<f64>().map_or(label.to_owned(), |number| number.to_string()));
        Ok(())
    })?;
    Ok(Table { columns, values, labels, warnings: Vec::new() })
}

fn each_row(text: &Text, mut visit: impl FnMut(&str, &[(usize, f32)]) -> Result<()>) -> Result<()> {
    let mut entries = Vec::new();
    for (line, number) in text.reader()?.lines().zip(1..) {
        let fail = |reason: &str| Error::content(text.path, format!("line {number}: {reason}"));
        let line = line.map_err(|_| fail(NOT_UTF8))?;
        let mut words = words(&line);
        let Some(label) = words.next() else { continue };
        if label.contains(':') {
            return Err(fail("the label is missing"));
        }
        entries.clear();
        for word in words {
            let malformed = || fail(&format!("`{word}` is not an index and a finite number"));
            entries.push(entry(word).ok_or_else(malformed)?);
        }
        entries.sort_unstable_by_key(|entry| entry.0);
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(fail(&format!("index {} appears twice", pair[0].0)));
        }
        visit(label, &entries)?;
    }
    Ok(())
}
