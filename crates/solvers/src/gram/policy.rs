//! How much of the Gram matrix to keep.

use crate::Real;
use crate::atoms::Operator;
use crate::storage::Columns;

/// How much of the Gram matrix AᵀA a dictionary keeps. All policies give the same codes, to
/// rounding; they trade memory for time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gram {
    /// If the whole matrix fits the budget, single solves cache the columns that they use, and
    /// batches build the rest once it pays. If it does not fit, or the atoms are sparse, none is
    /// kept. The default, with
    /// [`DEFAULT_BUDGET`](Self::DEFAULT_BUDGET).
    Auto {
        /// The most memory for its entries, in bytes. Aligning them takes up to 128 more for each atom.
        budget: usize,
    },
    /// Build the whole matrix at once, whatever its size.
    Whole,
    /// Single solves cache the columns that they use, until the budget is full.
    Columns {
        /// The most memory to use, in bytes.
        budget: usize,
    },
    /// Keep none, and multiply by the atoms themselves.
    None,
}

impl Default for Gram {
    fn default() -> Self {
        Self::Auto { budget: Self::DEFAULT_BUDGET }
    }
}

impl Gram {
    /// 1 GiB: 11,585 atoms in `f64` and 16,384 in `f32`.
    pub const DEFAULT_BUDGET: usize = 1 << 30;

    pub(crate) fn allows_whole<T: Real>(self, atoms: usize) -> bool {
        matches!(self, Self::Auto { budget } if budget / size_of::<T>() / atoms >= atoms)
    }

    /// The policy for an `f64` copy of the atoms, which gets what they leave of the budget.
    pub(crate) fn for_wide<T: Real>(self, atoms: usize) -> Self {
        match self {
            Self::Auto { budget } if self.allows_whole::<T>(atoms) => {
                Self::Auto { budget: budget - atoms * atoms * size_of::<T>() }
            }
            Self::Whole => Self::default(),
            _ => Self::None,
        }
    }

    pub(crate) fn cached_columns<T: Real>(self, operator: &Operator<T>) -> usize {
        let atoms = operator.len();
        match self {
            _ if operator.is_matrix_free() => 0,
            Self::Columns { budget } => atoms.min(budget / Columns::<T>::column_bytes(atoms)),
            _ if self.allows_whole::<T>(atoms) && operator.is_dense() => atoms,
            _ => 0,
        }
    }
}

/// Roughly what one signal takes, from which a batch judges whether a whole Gram matrix pays.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// Products with Aᵀ.
    pub passes: f64,
    /// Gram columns that stand in for them.
    pub columns: f64,
    /// Products of two atoms.
    pub overlaps: f64,
}

impl Effort {
    pub fn greedy(passes: usize, support: usize) -> Self {
        let (passes, columns) = (passes.min(1024) as f64, support.min(1024) as f64);
        Self { passes, columns, overlaps: columns * columns / 2.0 }
    }

    /// Whether it needs the Gram column of each atom that it takes.
    pub fn uses_each_column(self) -> bool {
        self.columns <= self.passes
    }

    /// The share of a whole matrix's cost that having it saves a batch.
    pub(super) fn saving(self, rows: usize, atoms: usize, signals: usize) -> f64 {
        // Times are in multiply-adds of a matrix product, measured on one machine. Near the
        // break-even point the choice hardly matters, so they need only be roughly right.
        const PASS_SET_UP: f64 = 2000.0;
        const LONE_PRODUCT: f64 = 3.0;
        const CACHED_READ: f64 = 2.0;
        const FIRST_WRITE: f64 = 56.0;
        // A pass for fewer signals than this waits on memory, and takes as long.
        const NARROWEST: f64 = 16.0;
        let first_read = if atoms > 2000 { 20.0 } else { 4.0 };
        let (rows, atoms, signals) = (rows as f64, atoms as f64, signals as f64);
        let pass = rows * atoms * (NARROWEST / signals).max(1.0) + PASS_SET_UP;
        let without = self.passes * pass + LONE_PRODUCT * rows * self.overlaps;
        let with = atoms * self.columns * (first_read + CACHED_READ * self.passes / 2.0);
        signals * (without - with).max(0.0) / (atoms * atoms * (rows / 2.0 + FIRST_WRITE))
    }
}
