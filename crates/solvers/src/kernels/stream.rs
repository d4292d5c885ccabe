//! The products of many atoms with a few dozen vectors, one vector in each lane of a register.
//!
//! A general matrix product first copies the atoms into its own layout, which takes hundreds of
//! vectors to repay. Here they are read once, where they lie, while the vectors stay in cache.

use std::ops::Range;

use pulp::Simd;

use super::wide::{Wide, splat};
use super::{Real, SimdLevel, dispatch, prefetch};
use crate::storage::Columns;

/// The most lanes of any register. A multiple of this many vectors leaves none idle.
pub(crate) const LANES: usize = 16;
/// The bytes of the vectors that are in use at a time, which a core's own cache holds.
const BAND: usize = 256 << 10;
/// The rows between two requests for the next atoms: at most a cache line.
const AHEAD: usize = 8;

impl SimdLevel {
    /// Entry (i, j) of `out` ← atom i · vector j. `atom` gives its entries, and a factor for them.
    pub(crate) fn stream<'a, T: Real>(
        self,
        out: &mut Columns<T>,
        atom: &dyn Fn(usize) -> (&'a [T], T),
        vectors: &Columns<T>,
    ) {
        let most = (BAND / size_of::<T>() / vectors.len().next_multiple_of(LANES)).max(AHEAD);
        let height = vectors.rows().div_ceil(vectors.rows().div_ceil(most));
        for top in (0..vectors.rows()).step_by(height) {
            let rows = top..vectors.rows().min(top + height);
            dispatch!(self, |simd| match registers(simd) {
                ..=16 => band::<T, _, 6>(simd, out, atom, vectors, rows),
                _ => band::<T, _, 8>(simd, out, atom, vectors, rows),
            })
        }
    }
}

#[inline(always)]
fn registers<S: Simd>(_: S) -> usize {
    S::REGISTER_COUNT
}

/// Adds the part of the products that lies in `rows`, for `WIDTH` atoms at a time.
#[inline(always)]
fn band<'a, T: Real, S: Simd, const WIDTH: usize>(
    simd: S,
    out: &mut Columns<T>,
    atom: &dyn Fn(usize) -> (&'a [T], T),
    vectors: &Columns<T>,
    rows: Range<usize>,
) {
    let (lanes, height, len) = (Wide::<T, S>::LANES, rows.len(), out.rows());
    let mut panels = vec![splat(simd, T::ZERO); vectors.len().div_ceil(lanes) * height];
    for j in 0..vectors.len() {
        for (to, &entry) in
            panels[j / lanes * height..].iter_mut().zip(&vectors.column(j)[rows.clone()])
        {
            to.lanes_mut()[j % lanes] = entry;
        }
    }
    let group = |first: usize| {
        let atoms: [_; WIDTH] = std::array::from_fn(|i| atom((first + i).min(len - 1)));
        (atoms.map(|atom| &atom.0[rows.clone()]), atoms.map(|atom| atom.1))
    };
    let mut next = group(0);
    for first in (0..len).step_by(WIDTH) {
        let (atoms, factors) = std::mem::replace(&mut next, group(first + WIDTH));
        let place = Place { atoms: first..len.min(first + WIDTH), factors, adds: rows.start > 0 };
        for (index, pair) in panels.chunks(2 * height).enumerate() {
            let (left, right) = pair.split_at(height);
            match right.is_empty() {
                true => place.write(out, 2 * index, &tile(simd, atoms, next.0, [left])),
                false => place.write(out, 2 * index, &tile(simd, atoms, next.0, [left, right])),
            }
        }
    }
}

/// The products of `atoms` with each of the `panels`. Meanwhile the `next` atoms are fetched.
#[inline(always)]
fn tile<T: Real, S: Simd, const WIDTH: usize, const PANELS: usize>(
    simd: S,
    mut atoms: [&[T]; WIDTH],
    next: [&[T]; WIDTH],
    mut panels: [&[Wide<T, S>]; PANELS],
) -> [[Wide<T, S>; WIDTH]; PANELS] {
    // Slices of one known length need no bounds checks.
    let height = panels[0].len();
    for atom in &mut atoms {
        *atom = &atom[..height];
    }
    for panel in &mut panels {
        *panel = &panel[..height];
    }
    let mut sums = [[splat(simd, T::ZERO); WIDTH]; PANELS];
    for row in 0..height {
        if let Some(entry) = next.get(row % AHEAD).and_then(|atom| atom.get(row..=row)) {
            prefetch(entry);
        }
        for (i, atom) in atoms.iter().enumerate() {
            let entry = splat(simd, atom[row]);
            for (sums, panel) in sums.iter_mut().zip(panels) {
                sums[i] = panel[row].mul_add(entry, sums[i]);
            }
        }
    }
    sums
}

/// Where a tile's products go.
struct Place<T, const WIDTH: usize> {
    atoms: Range<usize>,
    factors: [T; WIDTH],
    /// Whether earlier rows have left their part there.
    adds: bool,
}

impl<T: Real, const WIDTH: usize> Place<T, WIDTH> {
    #[inline(always)]
    fn write<S: Simd>(
        &self,
        out: &mut Columns<T>,
        first_panel: usize,
        sums: &[[Wide<T, S>; WIDTH]],
    ) {
        let lanes = Wide::<T, S>::LANES;
        for (panel, sums) in (first_panel..).zip(sums) {
            for j in panel * lanes..out.len().min((panel + 1) * lanes) {
                let terms = sums.iter().zip(self.factors);
                for (out, (sum, factor)) in
                    out.column_mut(j)[self.atoms.clone()].iter_mut().zip(terms)
                {
                    *out = factor * sum.lanes()[j % lanes] + if self.adds { *out } else { T::ZERO };
                }
            }
        }
    }
}
