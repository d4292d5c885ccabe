//! Finding the delimiter, the header and the first row of numbers in a table's opening lines.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use super::numbers;

/// In order of preference: `1,5;2,5` has as many numbers between commas as between semicolons.
pub(super) const DELIMITERS: [u8; 5] = *b"\t;,| ";

/// The most records that are looked at.
const SAMPLE: usize = 100;
/// So many cells in a row, or rows in a table, do not fit a pattern by chance.
const BEYOND_CHANCE: usize = 6;

pub(super) const MAY_BE_HEADER: &str = "the first row may be a header or data; if it is a header, \
     give the columns names that are not numbers; if it is data, put such a header above it";

pub(super) struct Sheet {
    pub delimiter: u8,
    /// The columns' names, if a row gives them.
    pub header: Option<Vec<String>>,
    /// The header as the file has it, since files that were joined end to end repeat it.
    written_header: Option<StringRecord>,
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
#[derive(Clone, Copy, PartialEq)]
struct Census {
    filled: usize,
    numbers: usize,
}

impl Sheet {
    /// Works out the layout, or says why it cannot.
    pub fn recognise(
        opening: &str,
        is_known_header: impl Fn(&[&str]) -> bool,
    ) -> Result<Self, &'static str> {
        const EMPTY: &str = "no rows of numbers";
        let (delimiter, usual) = (DELIMITERS.into_iter().rev())
            .map(|delimiter| (delimiter, usual_numbers(opening, delimiter)))
            .max_by_key(|&(_, usual)| usual)
            .ok_or(EMPTY)?;
        let records: Vec<_> = sample(opening, delimiter).collect();
        let row = |index: usize| cells(&records[index], delimiter).collect::<Vec<_>>();
        let census: Vec<_> = records.iter().map(|record| take_census(record, delimiter)).collect();
        let filled_from = |start| (start..records.len()).filter(|&index| census[index].filled > 0);

        // A title is a few cells that start with text. Any other row is the header or data.
        let widest = census.iter().map(|row| row.filled).max().ok_or(EMPTY)?;
        let is_wide = |index: usize| 2 * census[index].filled > widest;
        let starts_with_number =
            |index| row(index).first().and_then(|c| numbers::parse(c)).is_some();
        let top = filled_from(0).find(|&i| is_wide(i) || starts_with_number(i)).ok_or(EMPTY)?;
        let first_full = census.iter().position(|row| row.numbers >= usual.max(1)).ok_or(EMPTY)?;
        // A title may hold a number, but nothing below a whole row of them is the header.
        let lowest = census.iter().position(|row| row.numbers >= usual.max(2));
        let may_head =
            |index: usize| is_wide(index) && (index <= first_full || census[index].numbers == 0);
        let above_data = top..=lowest.unwrap_or(records.len() - 1).min(first_full + 3);
        let known = above_data.filter(|&i| may_head(i) && is_known_header(&row(i)));
        // `# a b` is a comment if a header follows it.
        let mut header = known.min_by_key(|&index| records[index].as_slice().starts_with('#'));
        header = header.or((top..first_full).rfind(|&i| is_wide(i) && census[i].numbers == 0));
        if header.is_none() && numbers_columns(&row(top), filled_from(top + 1).map(row))? {
            header = Some(top);
        }

        let preamble = header.map_or(top, |header| header + 1);
        let written_header = header.map(|index| records[index].clone());
        let mut sheet =
            Self { delimiter, header: None, written_header, width: 0, rows: Vec::new(), preamble };
        let rows = filled_from(preamble).filter(|&index| !sheet.is_header(&records[index]));
        sheet.rows = rows.map(|index| records[index].clone()).collect();
        let reaches = sheet.rows.iter().map(|record| reach(cells(record, delimiter)));
        sheet.width = median(reaches);
        if let Some(header) = header {
            let quoted = opening.lines().any(|line| line.starts_with('"'));
            let names = sheet.names(row(header), quoted);
            sheet.width = reach(names.iter().map(String::as_str));
            sheet.header = Some(names);
        }
        if sheet.rows.is_empty() { Err(EMPTY) } else { Ok(sheet) }
    }

    /// The columns' names, lined up with the rows.
    fn names(&self, mut header: Vec<&str>, quoted: bool) -> Vec<String> {
        // NumPy writes its header as a comment.
        header[0] = header[0].trim_start_matches('#').trim_start();
        if self.delimiter == b' ' && header[0].is_empty() {
            header.remove(0);
        }
        // R writes no heading over its row names, which are quoted or count from 1.
        let mut seen = std::collections::HashSet::new();
        let is_row_name = |(cell, number): (_, usize)| {
            seen.insert(cell)
                && !numbers::is_fraction(cell)
                && (quoted || cell == number.to_string())
        };
        let one_more = |row| reach(cells(row, self.delimiter)) == header.len() + 1;
        if self.rows.iter().all(one_more) && self.column(0).zip(1..).all(is_row_name) {
            header.insert(0, "");
        }
        header.into_iter().map(str::to_owned).collect()
    }

    /// Whether a record is the header over again. One of numbers alone could be data.
    pub fn is_header(&self, record: &StringRecord) -> bool {
        let cells = |record| cells(record, self.delimiter);
        self.written_header.as_ref().is_some_and(|header| cells(header).eq(cells(record)))
            && cells(record).any(|cell| numbers::parse(cell).is_none())
    }

    /// The filled cells of one column, in the first rows of data.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &str> {
        let all = self.rows.iter().filter_map(move |row| match self.delimiter {
            b' ' => cells(row, b' ').nth(column),
            _ => row.get(column).map(str::trim),
        });
        all.filter(|cell| !cell.is_empty())
    }
}

fn sample(opening: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let records = reader(opening.as_bytes(), delimiter).into_records();
    records.map_while(Result::ok).take(SAMPLE)
}

/// The number of cells up to the last that is filled.
fn reach<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells.zip(1..).filter(|(cell, _)| !cell.is_empty()).last().map_or(0, |(_, count)| count)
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

/// Whether `top` is a header that numbers the columns from 0 or 1, as pandas writes. It is an
/// error if it counts so but could as well be data.
fn numbers_columns<'a>(
    top: &[&str],
    below: impl Iterator<Item = Vec<&'a str>>,
) -> Result<bool, &'static str> {
    let start_of_count = |cells: &[&str]| {
        let start: usize = cells.first()?.parse::<u32>().ok()? as usize;
        cells.iter().zip(start..).all(|(cell, number)| *cell == number.to_string()).then_some(start)
    };
    let names = &top[usize::from(top[0].is_empty())..reach(top.iter().copied())];
    if names.len() < 2 || !matches!(start_of_count(names), Some(0 | 1)) {
        return Ok(false);
    }
    let below: Vec<_> = below.collect();
    let has_fraction = |row: &Vec<&str>| row.iter().copied().any(numbers::is_fraction);
    let unlike_the_rest = below.len() >= BEYOND_CHANCE && below.iter().all(has_fraction);
    match below.iter().all(|row| start_of_count(row).is_some()) {
        _ if top[0].is_empty() || unlike_the_rest => Ok(true),
        false if names.len() >= BEYOND_CHANCE => Ok(true),
        false if names.len() > 2 => Err(MAY_BE_HEADER),
        _ => Ok(false),
    }
}
