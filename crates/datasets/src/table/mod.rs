//! Tables of vectors: CSV and TSV, NumPy's `.npy`, and LIBSVM text.

mod columns;
mod delimited;
mod labels;
mod libsvm;
mod npy;
mod numbers;
mod sheet;
mod text;

use std::{
    io::BufRead,
    path::{Path, PathBuf},
};

use crate::{Error, Labels, Result, Warning, is_photo};

/// The columns of a table. A model keeps those that it was trained on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Columns {
    /// Columns known by name, which another table may hold in any order.
    Named(Vec<String>),
    /// This many columns, known by position.
    Counted(usize),
}

impl Columns {
    /// The columns of a model: `names` if it has them, else `count` by position.
    pub fn new(count: usize, names: Option<&[String]>) -> Self {
        names.map_or(Self::Counted(count), |names| Self::Named(names.to_vec()))
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        match self {
            Self::Named(names) => names.len(),
            Self::Counted(count) => *count,
        }
    }

    /// Their names, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        match self {
            Self::Named(names) => Some(names),
            Self::Counted(_) => None,
        }
    }
}

/// How to read a table. The default reads every column, and labels from the column `label`
/// or, failing that, from a lone `class`, `target` or `y`.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// The column of labels: its name, or its number from 1.
    pub label_column: Option<String>,
    /// A file of labels, one for each row: text or `.npy`.
    pub label_file: Option<PathBuf>,
    /// Whether labels may be absent or blank, as those of probes are.
    pub labels_optional: bool,
    /// Columns that are not features: names, or numbers from 1.
    pub ignore: Vec<String>,
    /// The columns to read, in this order, as when a model is applied.
    pub columns: Option<Columns>,
}

/// Vectors of finite numbers, one for each row of a file.
#[derive(Clone, Debug)]
pub struct Table {
    columns: Columns,
    values: Vec<f32>,
    labels: Labels,
    warnings: Vec<Warning>,
}

impl Table {
    /// Reads a table in any of the formats, known by its content.
    pub fn open(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        let path = path.as_ref();
        let mut file = crate::file::open(path)?;
        let start = file.fill_buf().map_err(Error::io(path))?;
        let mut table = if start.starts_with(npy::MAGIC) {
            npy::read(path, file, options)?
        } else if let Some(reason) = other_format(path, start) {
            return Err(Error::content(path, reason));
        } else {
            let text = text::Text::open(path)?;
            match libsvm::is_libsvm(&text.opening) {
                true => libsvm::read(&text, options)?,
                false => delimited::read(&text, options)?,
            }
        };
        if table.values.is_empty() {
            return Err(Error::content(path, "no rows of numbers"));
        }
        if let Some(file) = &options.label_file {
            table.labels = labels::read(file, table.rows().len())?;
        } else if table.labels.ids().is_empty() && !options.labels_optional {
            return Err(Error::content(path, "holds no labels; give them with --labels FILE"));
        }
        let source = options.label_file.as_deref().unwrap_or(path);
        table.labels = labels::classes(source, &table.labels, options.labels_optional)?;
        table.warnings.extend(labels::first_alike(source, &table.labels));
        Ok(table)
    }

    /// The columns that were read.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// All the numbers, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The vectors, in the file's order.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns.count())
    }

    /// One vector, counted from 0.
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.columns.count()..][..self.columns.count()]
    }

    /// The class of each row. It is empty if labels were optional and there are none.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// What was left out, for the user to see.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// What to tell someone who brings a file that is not a table of ours.
fn other_format(path: &Path, start: &[u8]) -> Option<&'static str> {
    match start {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            Some("a workbook or an archive; save the sheet as CSV, or unpack the archive")
        }
        [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', b'1'..=b'9', ..] | [0xfd, b'7', b'z', ..] => {
            Some("a compressed file; unpack it first")
        }
        _ => is_photo(path).then_some("an image, where a table of vectors is expected"),
    }
}

/// Checks that a table whose columns are known by position has as many as are wanted.
fn check_count(path: &Path, found: usize, options: &TableOptions) -> Result<()> {
    match options.columns.as_ref().map(Columns::count) {
        Some(wanted) if wanted != found => {
            let reason = format!("{found} columns of features, but the model has {wanted}");
            Err(Error::content(path, reason))
        }
        _ => Ok(()),
    }
}
