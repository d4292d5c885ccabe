//! The Gram matrix AᵀA: how much of it to keep, and how to build it whole.

use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use super::products::gather;
use crate::storage::Columns;
use crate::{Real, parallel};

/// How much of the Gram matrix AᵀA a dictionary keeps. All policies give the same codes, to
/// rounding; they trade memory for time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gram {
    /// If the whole matrix fits the budget, single solves cache the columns that they use, and
    /// batches build the rest once it pays. If it does not fit, none is kept. The default, with
    /// [`DEFAULT_BUDGET`](Self::DEFAULT_BUDGET).
    Auto {
        /// The most memory to use, in bytes.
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
    /// 1 GiB: about 11,500 atoms in `f64` and 16,300 in `f32`.
    pub const DEFAULT_BUDGET: usize = 1 << 30;

    pub(super) fn allows_whole<T: Real>(self, atoms: usize) -> bool {
        matches!(self, Self::Auto { budget } if budget / Columns::<T>::column_bytes(atoms) >= atoms)
    }

    pub(super) fn cached_columns<T: Real>(self, atoms: usize) -> usize {
        match self {
            Self::Columns { budget } => atoms.min(budget / Columns::<T>::column_bytes(atoms)),
            _ if self.allows_whole::<T>(atoms) => atoms,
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

    /// The share of a whole matrix's cost that having it saves one signal.
    pub(super) fn saving(self, rows: usize, atoms: usize) -> f64 {
        // Times are in multiply-adds of a matrix product, measured on one machine. Near the
        // break-even point the choice hardly matters, so they need only be roughly right.
        const PASS_SET_UP: f64 = 2000.0;
        const LONE_PRODUCT: f64 = 3.0;
        const CACHED_READ: f64 = 2.0;
        const FIRST_WRITE: f64 = 56.0;
        let first_read = if atoms > 2000 { 20.0 } else { 4.0 };
        let (rows, atoms) = (rows as f64, atoms as f64);
        let without =
            self.passes * (rows * atoms + PASS_SET_UP) + LONE_PRODUCT * rows * self.overlaps;
        let with = atoms * self.columns * (first_read + CACHED_READ * self.passes / 2.0);
        (without - with).max(0.0) / (atoms * atoms * (rows / 2.0 + FIRST_WRITE))
    }
}

/// The Gram matrix of `atoms`, given that of the first few. `None` if the system has no room.
pub(super) fn extend<T: Real>(
    known: Option<&Columns<T>>,
    atoms: MatRef<T>,
    par: Par,
) -> Option<Columns<T>> {
    let mut whole = Columns::try_zeros(atoms.ncols(), atoms.ncols())?;
    let old = known.map_or(0, Columns::len);
    let (mut corner, mirror, block, fresh) = whole.as_mat_mut().split_at_mut(old, old);
    let (old_atoms, new_atoms) = atoms.split_at_col(old);
    let mut tiles = Vec::new();
    if let Some(known) = known {
        corner.copy_from(known.as_mat());
        Tile { rows: new_atoms, columns: old_atoms, block, mirror: Some(mirror) }.cut(&mut tiles);
    }
    Tile { rows: new_atoms, columns: new_atoms, block: fresh, mirror: None }.cut(&mut tiles);
    parallel::for_each(par, tiles.into_iter(), |(), tile| tile.fill());
    Some(whole)
}

/// The rows and columns `kept`.
pub(super) fn select<T: Real>(whole: &Columns<T>, kept: &[usize]) -> Columns<T> {
    let mut selected = Columns::default();
    selected.reset(kept.len());
    selected.reserve(kept.len(), kept.len());
    for &atom in kept {
        gather(selected.push(), whole.column(atom), kept);
    }
    selected
}

/// A block rowsᵀ·columns of the matrix. Unless it lies on the diagonal, it has a mirror image,
/// which is copied while the block is in cache.
struct Tile<'a, T> {
    rows: MatRef<'a, T>,
    columns: MatRef<'a, T>,
    block: MatMut<'a, T>,
    mirror: Option<MatMut<'a, T>>,
}

impl<T: Real> Tile<'_, T> {
    const SIDE: usize = 320;

    fn cut(self, tiles: &mut Vec<Self>) {
        let half = |len: usize| {
            if len > Self::SIDE { (len / 2).next_multiple_of(32) } else { len }
        };
        let (height, width) = self.block.shape();
        let (i, j) = (half(height), half(width));
        if height == 0 || width == 0 {
            return;
        }
        if (i, j) == (height, width) {
            return tiles.push(self);
        }
        let (top, bottom) = self.rows.split_at_col(i);
        let (left, right) = self.columns.split_at_col(j);
        let (top_left, top_right, bottom_left, bottom_right) = self.block.split_at_mut(i, j);
        let mut cut =
            |rows, columns, block, mirror| Self { rows, columns, block, mirror }.cut(tiles);
        if let Some(mirror) = self.mirror {
            let images = mirror.split_at_mut(j, i);
            cut(top, left, top_left, Some(images.0));
            cut(bottom, left, bottom_left, Some(images.1));
            cut(top, right, top_right, Some(images.2));
            cut(bottom, right, bottom_right, Some(images.3));
        } else {
            cut(top, left, top_left, None);
            cut(bottom, left, bottom_left, Some(top_right));
            cut(bottom, right, bottom_right, None);
        }
    }

    fn fill(self) {
        let Self { rows, columns, mut block, mirror } = self;
        matmul(block.rb_mut(), Accum::Replace, rows.transpose(), columns, T::ONE, Par::Seq);
        if let Some(mut mirror) = mirror {
            mirror.copy_from(block.rb().transpose());
        }
    }
}
