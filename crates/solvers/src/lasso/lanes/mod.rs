//! The lasso on a few atoms, with one signal in each lane of a register.
//!
//! Alone, such a signal spends its time on setting up a solve. Side by side, signals follow their
//! paths with no branch and no operation across lanes. The work is in `f64` whatever the caller's
//! type, and has no safeguards: a code that fails its `verdict` is left to the general solver.

mod signals;
mod tableau;
mod verdict;

use std::ops::RangeInclusive;

use faer::MatRef;
use pulp::{Simd, WithSimd};

use super::Homotopy;
use super::goal::Goal;
use crate::atoms::Operator;
use crate::driver::Rounds;
use crate::factor::InverseRoot;
use crate::kernels::Wide;
use crate::storage::Columns;
use crate::{Code, Real, SimdLevel};
use signals::Signals;

/// A step costs the square of the number of atoms, so past this many the general solver is as fast.
const MOST_ATOMS: usize = 24;
/// So it is on longer signals, which it correlates in a matrix product.
const MOST_ROWS: usize = 4096;
/// The rows that are taken together, so that each sum is loaded once for all of them.
const ROWS: usize = 4;
/// Weights and ridges between this and its inverse leave their products in range.
const RANGE: f64 = 1e100;

type Lanes<S> = Wide<f64, S>;

/// A problem on unit atoms, as the lanes read it.
pub(crate) struct FewAtoms {
    simd: SimdLevel,
    goal: Goal,
    /// The least sign that a coefficient may have: −1, or 0.
    least_sign: f64,
    rows: usize,
    /// The atoms, a few rows at a time.
    entries: Vec<[f64; ROWS]>,
    /// The lower triangle of their Gram matrix by rows, with the ridge.
    gram: Vec<f64>,
    atoms: Vec<Atom>,
    /// The least that is above 0.
    smallest_weight: f64,
    /// At least the norm of the inverse of `gram`. Infinite if rounding may hide that.
    inverse_norm: f64,
}

#[derive(Clone, Copy)]
struct Atom {
    weight: f64,
    ridge: f64,
    inverse_norm: f64,
    /// Its norm as given, as a share of the largest.
    share: f64,
}

impl FewAtoms {
    /// `None` unless the lanes can take this solver and these atoms, and are faster.
    pub(super) fn new<T: Real>(solver: &Homotopy, operator: &Operator<T>) -> Option<Self> {
        let (simd, rows, len) = (operator.simd(), operator.rows(), operator.len());
        let is_plain =
            solver.blocks.is_none() && solver.max_atoms.is_none() && !operator.is_complex();
        if len > MOST_ATOMS || rows > MOST_ROWS || !is_plain || !solver.shares_passes() {
            return None;
        }
        let mut entries = vec![[0.0; ROWS]; rows.div_ceil(ROWS) * len];
        let mut columns = Columns::<f64>::zeros(rows, len);
        let mut atoms = Vec::new();
        for j in 0..len {
            let (given, factor) = operator.atoms().dense_atom(j)?;
            for (row, &entry) in given[..rows].iter().enumerate() {
                let entry = entry.into() * factor.into();
                entries[row / ROWS * len + j][row % ROWS] = entry;
                columns.column_mut(j)[row] = entry;
            }
            atoms.push(Atom::new(solver, operator, j)?);
        }
        let mut gram = Columns::zeros(len, len);
        simd.dots_of_many(gram.as_mat_mut(), |i| columns.column(i), |j| columns.column(j));
        for (j, atom) in atoms.iter().enumerate() {
            gram.column_mut(j)[j] += atom.ridge;
        }
        let weights = atoms.iter().map(|atom| atom.weight).filter(|&weight| weight > 0.0);
        Some(Self {
            simd,
            goal: solver.goal,
            least_sign: if solver.non_negative { 0.0 } else { -1.0 },
            rows,
            entries,
            smallest_weight: weights.reduce(f64::min)?,
            inverse_norm: inverse_norm(simd, &gram),
            gram: (0..len).flat_map(|j| &gram.column(j)[..=j]).copied().collect(),
            atoms,
        })
    }

    /// Codes the signals that it can. The others' codes are marked as stalled.
    pub fn solve<T: Real>(&self, signals: MatRef<T>, codes: &mut [Code<T>]) {
        self.simd.run(Batch { problem: self, signals, codes });
    }
}

impl Atom {
    /// `None` if it is free, or its penalty is out of range.
    fn new<T: Real>(solver: &Homotopy, operator: &Operator<T>, index: usize) -> Option<Self> {
        let inverse_norm = operator.inverse_norms()[index].into();
        let weight = inverse_norm * solver.weights.as_ref().map_or(1.0, |given| given[index]);
        let ridge = solver.ridge * inverse_norm * inverse_norm;
        let share = operator.norms()[index].into() / operator.largest_norm().into();
        let is_in_range = (RANGE.recip()..RANGE).contains(&weight) && ridge < RANGE;
        (is_in_range || inverse_norm == 0.0).then_some(Self { weight, ridge, inverse_norm, share })
    }
}

/// The inverse's trace, unless an atom may lie in the span of the others.
fn inverse_norm(simd: SimdLevel, gram: &Columns<f64>) -> f64 {
    let (mut factor, mut kept) = (InverseRoot::default(), Vec::new());
    let column = |j| gram.column(j);
    factor.rebuild(simd, (gram.len(), &column, &|row| row), Some(0.0), &mut kept, &|| false);
    if kept.len() < gram.len() {
        return f64::INFINITY;
    }
    (0..gram.len()).map(|j| factor.inverse_diagonal(j)).sum()
}

/// Where row `j` lies in a lower triangle.
#[inline(always)]
fn row(j: usize) -> RangeInclusive<usize> {
    let first = j * (j + 1) / 2;
    first..=first + j
}

/// out ← M·vector, for the symmetric M of this lower `triangle`.
#[inline(always)]
fn multiply<S: Simd>(out: &mut [Lanes<S>], triangle: &[Lanes<S>], vector: &[Lanes<S>]) {
    for (j, &factor) in vector.iter().enumerate() {
        let row = &triangle[row(j)];
        let mut sum = row[j] * factor;
        for ((out, &entry), &other) in out[..j].iter_mut().zip(row).zip(vector) {
            sum = entry.mul_add(other, sum);
            *out = entry.mul_add(factor, *out);
        }
        out[j] = sum;
    }
}

struct Batch<'a, T> {
    problem: &'a FewAtoms,
    signals: MatRef<'a, T>,
    codes: &'a mut [Code<T>],
}

impl<T: Real> WithSimd for Batch<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut lanes = Signals::new::<T>(simd, self.problem);
        for (group, codes) in self.codes.chunks_mut(Lanes::<S>::LANES).enumerate() {
            lanes.load(self.signals.subcols(group * Lanes::<S>::LANES, codes.len()));
            let measures = lanes.solve();
            for (lane, code) in codes.iter_mut().enumerate() {
                code.stop = lanes.write(&measures.lane(lane), lane, code).unwrap_or_default();
            }
        }
    }
}
