//! Finding the delimiter, the header and the first row of numbers in a table's opening lines.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use super::numbers;

/// In order of preference: `1,5;2,5` has as many numbers between commas as between semicolons.
pub(super) const DELIMITERS: [u8; 5] = *b"\t;,| ";

/// The most records that are looked at.
const SAMPLE: usize = 100;

pub(super) struct Sheet {
    pub delimiter: u8,
    /// The columns' names, if a row gives them.
    pub header: Option<Vec<String>>,
    /// How many columns the header or, without one, a usual row reaches.
    pub width: usize,
    /// The first rows of data.
    rows: Vec<StringRecord>,
    /// How many records come before the data: titles, comments and the header.
    pub preamble: usize,
}

pub(super) fn reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// A record's trimmed cells. A run of spaces is one delimiter.
pub(super) fn cells(record: &StringRecord, delimiter: u8) -> impl Iterator<Item = &str> {
    record.iter().map(str::trim).filter(move |cell| delimiter != b' ' || !cell.is_empty())
}

/// How many of a record's cells are filled, and how many of those are numbers.
#[derive(Clone, Copy)]
struct Census {
    filled: usize,
    numbers: usize,
}

impl Sheet {
    /// Works out the layout, or gives `None` if no row has numbers.
    pub fn recognise(opening: &str, is_known_header: impl Fn(&[&str]) -> bool) -> Option<Self> {
        let (delimiter, usual) = (DELIMITERS.into_iter().rev())
            .map(|delimiter| (delimiter, usual_numbers(opening, delimiter)))
            .max_by_key(|&(_, usual)| usual)?;
        let mut records: Vec<_> = sample(opening, delimiter).collect();
        let row = |index: usize| cells(&records[index], delimiter).collect::<Vec<_>>();
        let census: Vec<_> = records.iter().map(|record| take_census(record, delimiter)).collect();

        // A title is a few cells that start with text. Any other row is the header or data.
        let widest = census.iter().map(|row| row.filled).max()?;
        let is_wide = |index: usize| 2 * census[index].filled > widest;
        let starts_with_number =
            |index| row(index).first().and_then(|c| numbers::parse(c)).is_some();
        let top = (0..records.len()).find(|&index| is_wide(index) || starts_with_number(index))?;
        let first_full = census.iter().position(|row| row.numbers >= usual.max(1))?;
        // A title may hold numbers, and so may a header, but numbers below numbers are data.
        let may_head =
            |index: usize| index <= first_full || census[index].numbers < census[index].filled;
        let known = (0..records.len().min(first_full + 4))
            .find(|&index| is_wide(index) && may_head(index) && is_known_header(&row(index)));
        let header = known.or_else(|| {
            let texts =
                (top..first_full).rfind(|&index| is_wide(index) && census[index].numbers == 0);
            texts.or(counts_up(&row(top)).then_some(top))
        });

        let preamble = header.map_or(top, |header| header + 1);
        let first_row = (preamble..records.len()).find(|&index| census[index].filled > 0)?;
        let reach =
            |index| row(index).iter().rposition(|cell| !cell.is_empty()).map(|last| last + 1);
        let width = header
            .and_then(reach)
            .unwrap_or_else(|| median((first_row..records.len()).filter_map(reach)));
        let header = header.map(|index| row(index).into_iter().map(str::to_owned).collect());
        Some(Self { delimiter, header, width, rows: records.split_off(first_row), preamble })
    }

    /// The filled cells of one column, in the first rows of data.
    pub fn column(&self, column: usize) -> Vec<&str> {
        let all = self.rows.iter().filter_map(|row| cells(row, self.delimiter).nth(column));
        all.filter(|cell| !cell.is_empty()).collect()
    }

    /// Whether the first row of data has a number in each column.
    pub fn numeric_columns(&self) -> Vec<bool> {
        cells(&self.rows[0], self.delimiter).map(|cell| numbers::parse(cell).is_some()).collect()
    }
}

fn sample(opening: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    reader(opening.as_bytes(), delimiter).into_records().map_while(Result::ok).take(SAMPLE)
}

fn take_census(record: &StringRecord, delimiter: u8) -> Census {
    let filled = || cells(record, delimiter).filter(|cell| !cell.is_empty());
    Census { filled: filled().count(), numbers: filled().filter_map(numbers::parse).count() }
}

/// The median count of numbers in a row, from the first row that has any.
fn usual_numbers(opening: &str, delimiter: u8) -> usize {
    let rows = sample(opening, delimiter).map(|record| take_census(&record, delimiter));
    let counts = rows.filter(|row| row.filled > 0).map(|row| row.numbers);
    median(counts.skip_while(|&count| count == 0))
}

fn median(counts: impl Iterator<Item = usize>) -> usize {
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts.get(counts.len() / 2).copied().unwrap_or(0)
}

/// Whether a row reads 0, 1, 2 and so on, which is pandas' header for unnamed columns.
fn counts_up(cells: &[&str]) -> bool {
    let names = cells.strip_prefix(&[""]).unwrap_or(cells);
    names.len() > 2 && names.iter().enumerate().all(|(index, name)| *name == index.to_string())
}
