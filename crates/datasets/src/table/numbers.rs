//! Numbers as spreadsheets write them: `0.5`, `0,5`, `1,234.5`, `1 234,5`.

/// Marks that group thousands and can mean nothing else.
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// What a number shows about the table's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mark {
    /// Nothing: it is a whole number.
    None,
    /// This must be the decimal mark.
    Decimal(char),
    /// This mark, read here as decimal, might group thousands instead, as in `1,234`.
    Unclear(char),
}

/// The finite number in a trimmed cell. True and yes are 1, and false and no are 0.
pub(super) fn parse(cell: &str) -> Option<(f32, Mark)> {
    let (value, mark) = parse_plain(cell).or_else(|| parse_truth(cell)).or_else(|| {
        let cell = cell.replace('\u{2212}', "-");
        parse_plain(&cell).or_else(|| parse_grouped(&cell))
    })?;
    value.is_finite().then_some((value, mark))
}

/// Whether a cell holds a number that is not whole.
pub(super) fn is_fraction(cell: &str) -> bool {
    parse(cell).is_some_and(|(value, _)| value.fract() != 0.0)
}

fn parse_truth(cell: &str) -> Option<(f32, Mark)> {
    let words = [("false", 0.0), ("true", 1.0), ("no", 0.0), ("yes", 1.0)];
    let (_, value) = words.into_iter().find(|(word, _)| cell.eq_ignore_ascii_case(word))?;
    Some((value, Mark::None))
}

/// A number with one mark at most.
fn parse_plain(cell: &str) -> Option<(f32, Mark)> {
    match cell.parse() {
        Ok(value) => Some((value, lone_mark(cell, '.'))),
        Err(_) => Some((cell.replace(',', ".").parse().ok()?, lone_mark(cell, ','))),
    }
}

/// A number with separators between its thousands.
fn parse_grouped(cell: &str) -> Option<(f32, Mark)> {
    [('.', ','), (',', '.')].into_iter().find_map(|(decimal, other)| {
        let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, "0"));
        let is_group_mark = |c| c == other || GROUP_MARKS.contains(&c);
        let value = format!("{}.{fraction}", whole.replace(is_group_mark, "")).parse().ok()?;
        let shown = cell.contains([decimal, other]);
        let mark = if shown { Mark::Decimal(decimal) } else { Mark::None };
        is_grouped(whole.split(is_group_mark)).then_some((value, mark))
    })
}

/// What a number with at most one `mark` in it shows.
fn lone_mark(cell: &str, mark: char) -> Mark {
    match cell.bytes().position(|byte| byte == mark as u8) {
        None => Mark::None,
        Some(at) if cell.len() == at + 4 && is_grouped(cell.split(mark)) => Mark::Unclear(mark),
        Some(_) => Mark::Decimal(mark),
    }
}

/// Whether these pieces are thousands, like those of `-12,345,678`.
fn is_grouped<'a>(mut groups: impl Iterator<Item = &'a str>) -> bool {
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let head = groups.next().unwrap_or_default().trim_start_matches(['-', '+']);
    (1..=3).contains(&head.len())
        && digits(head)
        && !head.starts_with('0')
        && groups.all(|group| group.len() == 3 && digits(group))
}

/// The numbers of a table, all of which must share one decimal mark.
#[derive(Default)]
pub(super) struct Numbers {
    values: Vec<f32>,
    /// The decimal mark, and the first cell that showed it.
    decimal: Option<(char, String)>,
    /// The values that read two ways, met before any cell showed the decimal mark.
    unclear: Vec<(usize, char)>,
    first_unclear: Option<String>,
}

impl Numbers {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { values: Vec::with_capacity(capacity), ..Self::default() }
    }

    /// Adds the number in `cell`. `place` names its row and column for messages.
    pub fn push(&mut self, cell: &str, place: impl Fn() -> String) -> Result<(), String> {
        let described = || format!("{}: `{}`", place(), cell.chars().take(40).collect::<String>());
        let (mut value, mark) = parse(cell).ok_or_else(|| match cell {
            "" => format!("{}: the cell is empty", place()),
            _ => format!("{} is not a finite number", described()),
        })?;
        match (mark, &self.decimal) {
            (Mark::Decimal(mark), None) => self.decimal = Some((mark, described())),
            (Mark::Decimal(mark), Some((decimal, first))) if mark != *decimal => {
                return Err(format!("{} and {first} use different decimal marks", described()));
            }
            (Mark::Unclear(mark), None) => {
                self.unclear.push((self.values.len(), mark));
                self.first_unclear.get_or_insert_with(described);
            }
            (Mark::Unclear(mark), Some((decimal, _))) if mark != *decimal => {
                value = thousands(value)
            }
            _ => {}
        }
        self.values.push(value);
        Ok(())
    }

    /// The values. Where no cell showed the decimal mark, only the `usual` one may be taken for it.
    pub fn finish(mut self, usual: char) -> Result<Vec<f32>, String> {
        for (index, mark) in self.unclear {
            match self.decimal {
                Some((decimal, _)) if mark != decimal => {
                    self.values[index] = thousands(self.values[index]);
                }
                None if mark != usual => {
                    return Err(format!(
                        "{} is ambiguous: `{mark}` may mark decimals or thousands; save the table \
                         without thousands separators, or with four decimals",
                        self.first_unclear.unwrap_or_default()
                    ));
                }
                _ => {}
            }
        }
        Ok(self.values)
    }
}

fn thousands(value: f32) -> f32 {
    (value * 1000.0).round()
}
