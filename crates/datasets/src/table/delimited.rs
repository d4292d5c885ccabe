//! CSV, TSV and their kin, as programs and spreadsheets save them.

use std::collections::HashSet;

use csv::StringRecord;

use super::{
    Table, TableOptions,
    columns::{Roles, is_known_header},
    labels::starts_with_stray,
    numbers::Numbers,
    sheet::{self, MAY_BE_HEADER, Sheet},
    text::{NOT_UTF8, Text},
};
use crate::{Error, Labels, Result, limits};

pub(super) fn read(text: &Text, options: &TableOptions) -> Result<Table> {
    let fail = |reason: String| Error::content(text.path, reason);
    limits::check_shape(text.path, 0, least_width(&text.opening))?;
    let sheet = Sheet::recognise(&text.opening, |cells| is_known_header(cells, options))
        .map_err(|reason| fail(reason.into()))?;
    let roles = Roles::assign(text.path, &sheet, options)?;
    let dim = roles.features.len();
    let mut numbers = Numbers::with_capacity(text.count_rows(dim)? * dim);
    let (mut labels, mut row_names) = (Labels::default(), HashSet::new());

    let mut reader = sheet::reader(text.reader()?, sheet.delimiter);
    for record in reader.byte_records().take(sheet.preamble) {
        record.map_err(|error| fail(error.to_string()))?;
    }
    let (mut record, mut rows) = (StringRecord::new(), 0);
    while reader.read_record(&mut record).map_err(|error| fail(explain(error, rows + 1)))? {
        let cells: Vec<_> = sheet::cells(&record, sheet.delimiter).collect();
        if sheet.is_header(&record) || cells.iter().all(|cell| cell.is_empty()) {
            continue;
        }
        rows += 1;
        limits::check_shape(text.path, rows, dim)?;
        let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        let place = |column: usize| {
            let name = sheet.header.as_ref().and_then(|names| names.get(column));
            match name.filter(|name| !name.is_empty()) {
                Some(name) => format!("row {rows}, column `{name}`"),
                None => format!("row {rows}, column {}", column + 1),
            }
        };

        let mut outside = roles.blank.iter().copied().chain(sheet.width..cells.len());
        if let Some(column) = outside.find(|&column| !cell(column).is_empty()) {
            return Err(fail(format!(
                "{}: `{}` is under no heading; is there a stray `{}` in the row?",
                place(column),
                cell(column),
                char::from(sheet.delimiter).escape_default(),
            )));
        }
        for &column in &roles.features {
            numbers.push(cell(column), || place(column)).map_err(fail)?;
        }
        for &column in &roles.row_names {
            let name = cell(column);
            if !name.is_empty() && !row_names.insert((column, name.to_owned())) {
                let is_number = name.parse::<f64>().is_ok();
                let advice = if is_number { "rename it" } else { "code it as numbers" };
                return Err(fail(format!(
                    "{}: `{name}` comes twice, so this column may be a feature; {advice} to use it, \
                     or leave it out with --ignore",
                    place(column)
                )));
            }
        }
        if let Some(column) = roles.label {
            labels.push(cell(column));
        }
    }

    if sheet.header.is_none() && starts_with_stray(&labels) {
        let label = labels.name_of(0);
        return Err(fail(format!("no other row is labelled `{label}`, so {MAY_BE_HEADER}")));
    }
    if let Some(label) = summary_label(&labels) {
        let advice = "looks like a summary of the rows above; delete it, or rename the class";
        return Err(fail(format!("row {rows}: `{label}` {advice}")));
    }

    // Spreadsheets turn to semicolons because the comma is their decimal mark.
    let values = numbers.finish(if sheet.delimiter == b';' { ',' } else { '.' }).map_err(fail)?;
    Ok(Table { columns: roles.columns, values, labels, warnings: roles.warnings })
}

/// The last row's label, if no other row has it and it reads like a spreadsheet's bottom line.
fn summary_label(labels: &Labels) -> Option<&str> {
    let (last, others) = labels.ids().split_last()?;
    let label = labels.names()[*last].as_str();
    let word = label.trim_end_matches(':').to_lowercase();
    let summaries = ["total", "totals", "grand total", "sum", "mean", "average"];
    (summaries.contains(&word.as_str()) && !others.contains(last)).then_some(label)
}

fn explain(error: csv::Error, row: usize) -> String {
    match error.kind() {
        csv::ErrorKind::Utf8 { err, .. } => {
            format!("row {row}, column {}: {NOT_UTF8}", err.field() + 1)
        }
        _ => error.to_string(),
    }
}

/// About the fewest features that the widest line could hold, whatever its delimiter. It is quick
/// to find, so a table far too wide is refused before it is split into cells.
fn least_width(opening: &str) -> usize {
    const OTHER_COLUMNS: usize = 100;
    let cells = |line: &str| {
        let delimited = sheet::DELIMITERS.iter().filter(|&&delimiter| delimiter != b' ');
        let counts =
            delimited.map(|&delimiter| memchr::memchr_iter(delimiter, line.as_bytes()).count());
        let is_number = |word: &&str| word.ends_with(|last: char| last.is_ascii_digit());
        let spaced = line.split_ascii_whitespace().filter(is_number).count();
        counts.max().unwrap_or(0).max(spaced)
    };
    let widest = opening.split(['\n', '\r']).map(cells).max().unwrap_or(0);
    widest.saturating_sub(OTHER_COLUMNS)
}
