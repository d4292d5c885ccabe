//! Building the whole Gram matrix, and keeping it up to date.

use std::ops::Range;

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::{matmul, triangular};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use crate::driver::parallel;
use crate::storage::{Columns, gather};
use crate::{Cancel, Real};

/// The Gram matrix of `atoms`, given that of the first few. `None` if the system has no room, or the
/// call was cancelled.
pub(crate) fn extend<T: Real>(
    known: Option<&Columns<T>>,
    atoms: MatRef<T>,
    par: Par,
    cancel: Cancel,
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
    parallel::for_each(par, tiles.into_iter(), |(), tile| tile.fill(cancel));
    (!cancel()).then_some(whole)
}

/// out ← rowsᵀ·columns, unless the call is cancelled.
pub(crate) fn multiply<T: Real>(
    out: MatMut<T>,
    rows: &Columns<T>,
    columns: &Columns<T>,
    par: Par,
    cancel: Cancel,
) {
    let (mut rest, mut bands) = ((out, columns.as_mat()), Vec::new());
    while rest.1.ncols() > 0 {
        let width = rest.1.ncols().min(Tile::<T>::SIDE);
        let (out, columns) = (rest.0.split_at_col_mut(width), rest.1.split_at_col(width));
        bands.push((out.0, columns.0));
        rest = (out.1, columns.1);
    }
    parallel::for_each(par, bands.into_iter(), |(), (out, columns)| {
        if !cancel() {
            matmul(out, Accum::Replace, rows.as_mat().transpose(), columns, T::ONE, Par::Seq);
        }
    });
}

/// Computes the rows and columns `changed` anew.
pub(super) fn refresh<T: Real>(whole: &mut Columns<T>, atoms: MatRef<T>, changed: Range<usize>) {
    let (first, count) = (changed.start, changed.len());
    let (before, rest) = whole.as_mat_mut().split_at_col_mut(first);
    let (mut block, after) = rest.split_at_col_mut(count);
    let new = atoms.subcols(first, count);
    matmul(block.rb_mut(), Accum::Replace, atoms.transpose(), new, T::ONE, Par::Seq);
    for (side, top) in [(before, 0), (after, changed.end)] {
        let image = block.rb().subrows(top, side.ncols()).transpose();
        side.subrows_mut(first, count).copy_from(image);
    }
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

    fn fill(self, cancel: Cancel) {
        if cancel() {
            return;
        }
        let Self { rows, columns, mut block, mirror } = self;
        let (out, rows) = (block.rb_mut(), rows.transpose());
        let shape = if mirror.is_some() { Rectangular } else { TriangularLower };
        triangular::matmul(
            out,
            shape,
            Accum::Replace,
            rows,
            Rectangular,
            columns,
            Rectangular,
            T::ONE,
            Par::Seq,
        );
        if let Some(mut mirror) = mirror {
            return mirror.copy_from(block.rb().transpose());
        }
        for j in 1..block.ncols() {
            let (done, rest) = block.rb_mut().split_at_col_mut(j);
            rest.col_mut(0).subrows_mut(0, j).copy_from(done.rb().row(j).transpose());
        }
    }
}
