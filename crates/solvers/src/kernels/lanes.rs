//! OMP for a few steps among a few atoms, with one signal in each lane of a register.
//!
//! Alone, such a signal spends its time waiting: each step ends with a search across a register,
//! which the next needs. Side by side, no operation crosses lanes.

use pulp::Simd;

use super::wide::{Wide, packs, packs_mut, splat};
use super::{LANES, Real, SimdLevel, dispatch};
use crate::driver::Found;
use crate::storage::{Columns, Vector};
use crate::tolerances::{EASY_CORRELATION, EASY_DETERMINANT, EXACT};

/// The most steps that signals take side by side.
pub(crate) const MOST_STEPS: usize = 6;

/// Each lane's atoms and values.
type Codes<T> = ([[usize; MOST_STEPS]; LANES], [[T; LANES]; MOST_STEPS]);

impl SimdLevel {
    /// Takes `steps` steps for each column of `correlations`. Calls `found` with its index, support
    /// and values, unless it is hard enough to need the safeguards of a full solve.
    pub(crate) fn omp_in_lanes<T: Real>(
        self,
        (gram, correlations): (&Columns<T>, &Columns<T>),
        steps: usize,
        by_free_norm: bool,
        found: Found<T>,
    ) {
        let mut scratch = Vector::zeros((steps + 2) * gram.len() * LANES);
        let mut first = 0;
        while first < correlations.len() {
            let signal =
                |lane: usize| correlations.column((first + lane).min(correlations.len() - 1));
            let (lanes, is_easy, (atoms, values)) = dispatch!(self, |simd| {
                pursue(simd, gram, signal, (steps, by_free_norm), scratch.padded_mut())
            });
            for lane in (0..lanes.min(correlations.len() - first)).filter(|&lane| is_easy[lane]) {
                found(first + lane, &atoms[lane][..steps], &values.map(|row| row[lane])[..steps]);
            }
            first += lanes;
        }
    }
}

/// Returns the number of lanes, which of them were easy, and their codes.
#[inline(always)]
fn pursue<'a, T: Real, S: Simd>(
    simd: S,
    gram: &Columns<T>,
    signal: impl Fn(usize) -> &'a [T],
    (steps, by_free_norm): (usize, bool),
    scratch: &mut [T],
) -> (usize, [bool; LANES], Codes<T>) {
    // Entry j·lanes + lane of each vector belongs to atom j.
    let lanes = Wide::<T, S>::LANES;
    let len = gram.len() * lanes;
    let (correlations, scratch) = scratch.split_at_mut(len);
    let (free, panel) = scratch.split_at_mut(len);
    free.fill(T::ONE);
    for lane in 0..lanes {
        interleave(correlations, lanes, lane, signal(lane));
    }
    let (mut atoms, mut parts): Codes<T> =
        ([[0; MOST_STEPS]; LANES], [[T::ZERO; LANES]; MOST_STEPS]);
    let (mut inverse_pivots, mut rows) = (parts, [parts; MOST_STEPS]);
    let (mut determinants, mut is_easy) = ([T::ONE; LANES], [true; LANES]);
    for step in 0..steps {
        let (earlier, column) = panel.split_at_mut(step * len);
        let (column, best) =
            (&mut column[..len], best_atoms(simd, correlations, free, by_free_norm));
        for lane in 0..lanes {
            let atom = best[lane].into() as usize;
            let at = atom * lanes + lane;
            let pivot = std::mem::take(&mut free[at]);
            (atoms[lane][step], inverse_pivots[step][lane]) = (atom, pivot.recip());
            parts[step][lane] = correlations[at] * inverse_pivots[step][lane];
            determinants[lane] *= pivot;
            is_easy[lane] &= determinants[lane] > T::of(EASY_DETERMINANT)
                && correlations[at].abs() > T::of(EASY_CORRELATION);
            for i in 0..step {
                rows[step][i][lane] = -earlier[i * len + at] * inverse_pivots[i][lane];
            }
            if step + 1 < steps {
                interleave(column, lanes, lane, gram.column(atom));
            }
        }
        if step + 1 == steps {
            break;
        }
        // Orthogonalise the new atoms, and take them out of the signals and of all atoms.
        for (weights, earlier) in rows[step].iter().zip(earlier.chunks_exact(len)) {
            for (product, &earlier) in packs_mut(simd, column).iter_mut().zip(packs(simd, earlier))
            {
                let sum = Wide::new(simd, *product);
                *product = Wide::new(simd, earlier).mul_add(load(simd, weights), sum).pack;
            }
        }
        let (part, inverse_pivot) = (load(simd, &parts[step]), load(simd, &inverse_pivots[step]));
        let entries = packs_mut(simd, correlations).iter_mut().zip(packs_mut(simd, free));
        for ((correlation, free), &product) in entries.zip(packs(simd, column)) {
            let product = Wide::new(simd, product);
            *correlation = (Wide::new(simd, *correlation) - product * part).pack;
            *free = (Wide::new(simd, *free) - product * product * inverse_pivot).pack;
        }
    }
    for step in (1..steps).rev() {
        for i in 0..step {
            let value =
                load(simd, &rows[step][i]).mul_add(load(simd, &parts[step]), load(simd, &parts[i]));
            packs_mut(simd, &mut parts[i])[0] = value.pack;
        }
    }
    (lanes, is_easy, (atoms, parts))
}

/// The position of each lane's first best atom.
#[inline(always)]
fn best_atoms<T: Real, S: Simd>(
    simd: S,
    correlations: &[T],
    free: &[T],
    by_free_norm: bool,
) -> [T; LANES] {
    let [zero, one, least] =
        [splat(simd, T::ZERO), splat(simd, T::ONE), splat(simd, T::of(EXACT) * T::epsilon())];
    let (mut best, mut best_position, mut position) = (zero, zero, zero);
    for (&correlation, &free) in packs(simd, correlations).iter().zip(packs(simd, free)) {
        let (correlation, free) = (Wide::new(simd, correlation), Wide::new(simd, free));
        let square = correlation * correlation;
        let score = free.if_above(least, if by_free_norm { square / free } else { square }, zero);
        best_position = score.if_above(best, position, best_position);
        (best, position) = (score.max(best), position + one);
    }
    let mut positions = [T::ZERO; LANES];
    packs_mut(simd, &mut positions)[0] = best_position.pack;
    positions
}

#[inline(always)]
fn interleave<T: Real>(out: &mut [T], lanes: usize, lane: usize, values: &[T]) {
    for (out, &value) in out.chunks_exact_mut(lanes).zip(values) {
        out[lane] = value;
    }
}

#[inline(always)]
fn load<T: Real, S: Simd>(simd: S, values: &[T; LANES]) -> Wide<T, S> {
    Wide::new(simd, packs(simd, values)[0])
}
