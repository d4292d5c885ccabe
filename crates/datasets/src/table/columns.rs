//! Deciding which column of a sheet holds the labels, and which hold features.
//!
//! Every column but the labels is a feature, unless it cannot be one: its heading says that it
//! holds remarks, or it names the rows. That a column names the rows is checked to the last row.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use super::{
    Columns, TableOptions, check_count, labels::is_missing, libsvm, numbers, sheet::Sheet,
};
use crate::{Error, Result, Warning, clean_name};

/// The usual heading of the labels, and then those that stand in for it.
pub(super) const LABEL_NAMES: [&str; 4] = ["label", "class", "target", "y"];
/// Headings of row numbers. As a feature, such a column would drown all the others.
const ROW_NUMBERS: [&str; 3] = ["id", "index", "row"];
const REMARKS: [&str; 6] = ["note", "notes", "remark", "remarks", "comment", "comments"];

/// A name as it is compared. NumPy puts `#` before a header.
fn folded(name: &str) -> String {
    clean_name(name.trim_start_matches('#')).to_lowercase()
}

/// Whether a row names the column of labels, or all the columns that are wanted.
pub(super) fn is_known_header(cells: &[&str], options: &TableOptions) -> bool {
    let names: HashSet<_> = cells.iter().map(|cell| folded(cell)).collect();
    let has = |name: &str| names.contains(&folded(name));
    let names_labels = match options.label_column.as_deref() {
        Some(number) if number.parse::<f64>().is_ok() => has(LABEL_NAMES[0]),
        Some(name) => has(name),
        None => LABEL_NAMES.into_iter().any(has),
    };
    names_labels || wanted_names(options).is_some_and(|wanted| wanted.iter().all(|name| has(name)))
}

fn wanted_names(options: &TableOptions) -> Option<&[String]> {
    options.columns.as_ref()?.names().filter(|names| libsvm::first_index(names).is_none())
}

/// The role of each column, by its position in a record.
pub(super) struct Roles {
    pub label: Option<usize>,
    pub features: Vec<usize>,
    /// Columns that are left out because they name the rows, so no cell of theirs may come twice.
    pub row_names: Vec<usize>,
    /// The positions that must stay empty, besides all past the sheet's width.
    pub blank: Vec<usize>,
    pub columns: Columns,
    pub warnings: Vec<Warning>,
}

impl Roles {
    pub fn assign(path: &Path, sheet: &Sheet, options: &TableOptions) -> Result<Self> {
        let fail = |reason: String| Error::content(path, reason);
        let header = Header::new(sheet);
        let names = header.names;
        let mut unused = Vec::new();
        for name in &options.ignore {
            unused.extend(header.find_or_count(name).map_err(fail)?);
        }
        let label = header.label(options, &unused).map_err(fail)?;
        unused.extend(label);

        let (mut features, mut row_names, mut blank) = (Vec::new(), Vec::new(), Vec::new());
        let mut warnings = Vec::new();
        if let Some(wanted) = wanted_names(options).filter(|_| !names.is_empty()) {
            for name in wanted {
                let missing = || fail(format!("{}; the model needs it", header.lacks(name)));
                features.push(header.find(name).map_err(fail)?.ok_or_else(missing)?);
            }
        } else {
            // With no other labels, words may well be the labels.
            let labelled = label.is_some() || options.label_file.is_some();
            for column in (0..sheet.width).filter(|column| !unused.contains(column)) {
                let Some(name) = names.get(column) else {
                    features.push(column);
                    continue;
                };
                let cells = || sheet.column(column);
                let is_word = |cell: &str| {
                    cell.starts_with(char::is_alphabetic) && numbers::parse(cell).is_none()
                };
                let is_name = |cell| is_word(cell) && !is_missing(cell);
                let row_numbers = || Warning::RowNumbers(path.to_owned(), column + 1);
                let words = || Warning::Words(path.to_owned(), name.clone());
                match folded(name).as_str() {
                    // pandas and R put row names under an empty heading.
                    "" | "unnamed: 0" if column == 0 => {
                        warnings.extend(cells().next().map(|_| row_numbers()));
                    }
                    "" => blank.push(column),
                    name if REMARKS.contains(&name) && cells().all(is_word) => {
                        warnings.push(words());
                    }
                    name if ROW_NUMBERS.contains(&name) && !cells().any(numbers::is_fraction) => {
                        row_names.push(column);
                        warnings.push(row_numbers());
                    }
                    _ if labelled && cells().next().is_some() && cells().all(is_name) => {
                        row_names.push(column);
                        warnings.push(words());
                    }
                    _ => features.extend(header.find(name).map_err(fail)?),
                }
            }
            check_count(path, features.len(), options)?;
        }
        let columns = options.columns.clone().unwrap_or_else(|| match names {
            [] => Columns::Counted(features.len()),
            _ => Columns::Named(features.iter().map(|&at| clean_name(&names[at])).collect()),
        });
        let label = label.filter(|_| options.label_file.is_none());
        Ok(Self { label, features, row_names, blank, columns, warnings })
    }
}

struct Header<'a> {
    sheet: &'a Sheet,
    /// Empty if the sheet has no header.
    names: &'a [String],
    positions: HashMap<String, Vec<usize>>,
}

impl<'a> Header<'a> {
    fn new(sheet: &'a Sheet) -> Self {
        let names = sheet.header.as_deref().unwrap_or_default();
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (column, name) in names.iter().enumerate() {
            positions.entry(folded(name)).or_default().push(column);
        }
        Self { sheet, names, positions }
    }

    /// The column of labels, which only a table that needs none may lack.
    fn label(&self, options: &TableOptions, ignored: &[usize]) -> Result<Option<usize>, String> {
        const ADVICE: &str = "name the column of labels with --label, by name or number";
        let lacks = |name| format!("{}; {ADVICE}", self.lacks(name));
        if let Some(name) = &options.label_column {
            return self.find_or_count(name)?.map(Some).ok_or_else(|| lacks(name));
        }
        let [usual, stand_ins @ ..] = LABEL_NAMES;
        let label = self.find(usual)?;
        if label.is_some() || options.label_file.is_some() {
            return Ok(label);
        }
        let wanted = wanted_names(options).unwrap_or_default();
        let mut candidates = Vec::new();
        for name in stand_ins {
            let is_feature = wanted.iter().any(|wanted| folded(wanted) == name)
                || name == "y" && self.positions.contains_key("x");
            // Fractions are measurements. A heading that comes again below was itself a label.
            let holds_classes = |column: &usize| {
                let is_odd = |cell| numbers::is_fraction(cell) || cell == self.names[*column];
                !ignored.contains(column) && !self.sheet.column(*column).any(is_odd)
            };
            if !is_feature {
                candidates.extend(self.find(name)?.filter(holds_classes));
            }
        }
        match candidates[..] {
            [] if options.labels_optional => Ok(None),
            [] => Err(lacks(usual)),
            [only] => Ok(Some(only)),
            [a, b, ..] => {
                let (a, b) = (&self.names[a], &self.names[b]);
                Err(format!("either `{a}` or `{b}` may hold the labels; {ADVICE}"))
            }
        }
    }

    /// The column of this name. Case matters only where two names differ in nothing else.
    fn find(&self, name: &str) -> Result<Option<usize>, String> {
        let Some(alike) = self.positions.get(&folded(name)) else {
            return Ok(None);
        };
        let mut exact = alike.iter().filter(|&&column| self.names[column] == name);
        match (&alike[..], exact.next(), exact.next()) {
            ([only], ..) | (_, Some(only), None) => Ok(Some(*only)),
            _ => Err(format!(
                "columns {} and {} are both named `{name}`",
                alike[0] + 1,
                alike[1] + 1
            )),
        }
    }

    /// The column of this name or, failing that, of this number.
    fn find_or_count(&self, name: &str) -> Result<Option<usize>, String> {
        let number = name.parse().ok().filter(|number| (1..=self.sheet.width).contains(number));
        Ok(self.find(name)?.or(number.map(|number| number - 1)))
    }

    fn lacks(&self, name: &str) -> String {
        match self.names {
            [] => format!("no header row, and so no column `{name}`"),
            [first, second, _, .., last] => {
                format!("no column `{name}` among `{first}`, `{second}` … `{last}`")
            }
            few => format!("no column `{name}` among `{}`", few.join("`, `")),
        }
    }
}
