//! Deciding which column of a sheet holds the labels, and which hold features.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use super::{Columns, TableOptions, check_count, libsvm, numbers, sheet::Sheet};
use crate::{Error, Result, Warning, clean_name};

/// Columns that number the rows. As a feature, such a column would drown all the others.
const ROW_NUMBERS: [&str; 4] = ["id", "index", "row", "unnamed: 0"];

/// Whether a cell is a program's way to write a number that is not there.
fn is_missing(cell: &str) -> bool {
    ["na", "n/a", "nan", "null", "none", "inf"].contains(&folded(cell).as_str())
}

fn folded(name: &str) -> String {
    clean_name(name).to_lowercase()
}

/// Whether a row names the column of labels, or all the columns that are wanted.
pub(super) fn is_known_header(cells: &[&str], options: &TableOptions) -> bool {
    let names: HashSet<_> = cells.iter().map(|cell| folded(cell)).collect();
    let has = |name: &str| names.contains(&folded(name));
    let label = options.label_column.as_deref().filter(|name| numbers::parse(name).is_none());
    has(label.unwrap_or("label"))
        || wanted_names(options).is_some_and(|wanted| wanted.iter().all(|name| has(name)))
}

fn wanted_names(options: &TableOptions) -> Option<&[String]> {
    options.columns.as_ref()?.names().filter(|names| libsvm::first_index(names).is_none())
}

/// The role of each column, by its position in a record.
pub(super) struct Roles {
    pub label: Option<usize>,
    pub features: Vec<usize>,
    /// The positions that must stay empty, besides all from `width` on.
    pub blank: Vec<usize>,
    pub width: usize,
    pub columns: Columns,
    pub warnings: Vec<Warning>,
}

impl Roles {
    pub fn assign(path: &Path, sheet: &Sheet, options: &TableOptions) -> Result<Self> {
        let fail = |reason: String| Error::content(path, reason);
        let header = Header::new(sheet);
        let (names, width) = (header.names, header.width);

        let label = match &options.label_column {
            Some(name) => header.find_or_count(name).map_err(fail)?,
            None => header.find("label").map_err(fail)?,
        };
        let optional = options.labels_optional || options.label_file.is_some();
        if label.is_none() && (!optional || options.label_column.is_some()) {
            let name = options.label_column.as_deref().unwrap_or("label");
            let advice = "name the column of labels with --label, by name or number";
            return Err(fail(format!("{}; {advice}", header.lacks(name))));
        }
        let mut unused = Vec::from_iter(label);
        for name in &options.ignore {
            unused.extend(header.find_or_count(name).map_err(fail)?);
        }

        let mut roles = Self {
            label: label.filter(|_| options.label_file.is_none()),
            features: Vec::new(),
            blank: Vec::new(),
            width,
            columns: Columns::Counted(0),
            warnings: Vec::new(),
        };
        if let Some(wanted) = wanted_names(options).filter(|_| !names.is_empty()) {
            for name in wanted {
                let missing = || fail(format!("{}; the model needs it", header.lacks(name)));
                roles.features.push(header.find(name).map_err(fail)?.ok_or_else(missing)?);
            }
        } else {
            let numeric = sheet.numeric_columns();
            // Remarks and file names. Without a column of labels, words may well be the labels.
            let is_words = |column: usize| {
                label.is_some() && numeric.get(column) != Some(&true) && {
                    let cells = sheet.column(column);
                    let is_word =
                        |cell: &&str| cell.starts_with(char::is_alphabetic) && !is_missing(cell);
                    !cells.is_empty() && cells.iter().all(is_word)
                }
            };
            for column in (0..width).filter(|column| !unused.contains(column)) {
                let name = names.get(column).map(|name| folded(name));

                match name.as_deref() {
                    // pandas and R put row names under an empty heading.
                    Some(name) if ROW_NUMBERS.contains(&name) || column == 0 && name.is_empty() => {
                        let warning = Warning::RowNumbers(path.to_owned(), column + 1);
                        roles.warnings.extend(sheet.column(column).first().and(Some(warning)));
                    }
                    Some("") => roles.blank.push(column),
                    Some(_) if is_words(column) => {
                        roles.warnings.push(Warning::Words(path.to_owned(), names[column].clone()));
                    }
                    Some(_) => roles.features.extend(header.find(&names[column]).map_err(fail)?),
                    None => roles.features.push(column),
                }
            }
            check_count(path, roles.features.len(), options)?;
        }
        roles.columns = options.columns.clone().unwrap_or_else(|| match names {
            [] => Columns::Counted(roles.features.len()),
            _ => Columns::Named(roles.features.iter().map(|&at| clean_name(&names[at])).collect()),
        });
        Ok(roles)
    }
}

struct Header<'a> {
    /// Empty if the sheet has no header.
    names: &'a [String],
    width: usize,
    positions: HashMap<String, Vec<usize>>,
}

impl<'a> Header<'a> {
    fn new(sheet: &'a Sheet) -> Self {
        let names = sheet.header.as_deref().unwrap_or_default();

        let mut positions = HashMap::<_, Vec<_>>::new();
        for (column, name) in names.iter().enumerate() {
            positions.entry(folded(name)).or_default().push(column);
        }
        Self { names, width: sheet.width, positions }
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
        let number = name.parse().ok().filter(|number| (1..=self.width).contains(number));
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
