//! A guess at OMP's next atoms, so that they can share one pass over memory.
//!
//! OMP's time goes to reading: the whole panel at each step, and all atoms for each Gram column
//! that is not at hand. One pass can serve several steps for little more than the cost of one, if
//! their atoms are known. So the steps are simulated on the few most correlated atoms. The real
//! steps still choose among all, and a column has the same bits however it was made, so a wrong
//! guess costs only time.

use super::candidates::Candidates;
use crate::Real;
use crate::atoms::Operator;
use crate::factor::Cholesky;
use crate::kernels::{Deflation, MAX_TILES, TILE};
use crate::storage::{Columns, Vector};

/// The most steps that one pass serves.
pub(super) const HORIZON: usize = MAX_TILES * TILE;
/// The atoms to simulate on, for each step.
const CANDIDATES: usize = 8;
/// The size in bytes from which a pass over the panel waits for memory.
const SLOW: usize = 512 << 10;

#[derive(Debug, Default)]
pub(super) struct Lookahead<T: Real> {
    /// The atoms whose columns are drafted, and how many of them have been chosen.
    expected: Vec<usize>,
    met: usize,
    candidates: Vec<usize>,
    stage: Candidates<T>,
    overlaps: Vector<T>,
    grams: Columns<T>,
}

impl<T: Real> Lookahead<T> {
    pub fn reset<U: Real>(&mut self, operator: &Operator<U>, support: usize) {
        self.expected.clear();
        self.met = 0;
        let atoms = operator.len();
        if Columns::<T>::column_bytes(atoms) * support >= SLOW || operator.columns_are_dear() {
            let most = 2 * CANDIDATES * (HORIZON + 1);
            self.expected.reserve(HORIZON);
            self.candidates.clear();
            self.candidates.reserve(atoms);
            self.stage.reserve(most, support + HORIZON);
            self.overlaps.reserve(most);
            self.grams.reserve(atoms, HORIZON);
        }
    }

    /// Whether the column of `atom`, the newest, is drafted. If it is not, and a guess is likely
    /// to pay, this drafts it along with the next few, of which `most` at most can be needed.
    pub fn drafts<U: Real>(
        &mut self,
        operator: &Operator<U>,
        all: &mut Candidates<T>,
        cholesky: &mut Cholesky<T>,
        (atom, deflation): (usize, Deflation<T>),
        most: usize,
    ) -> bool {
        if self.expected.get(self.met) != Some(&atom) {
            let steps = self.horizon(most);
            self.expected.clear();
            if most < 2 || !(operator.column_is_dear(atom) || all.panel.bytes() >= SLOW) {
                return false;
            }
            let known = cholesky.len();
            self.simulate(operator, all, cholesky, (atom, deflation), steps);
            cholesky.truncate(known);
            if self.expected.is_empty() {
                return false;
            }
            let gram = operator.gram_columns_as(&self.expected, &mut self.grams);
            all.panel.draft_many(operator.simd(), self.expected.len(), gram, cholesky);
            self.met = 0;
        }
        self.met += 1;
        true
    }

    /// How many steps to guess, judging by the last guess.
    fn horizon(&self, most: usize) -> usize {
        let bolder = if self.met == self.expected.len() { TILE } else { 0 };
        (self.met + bolder).min(most).next_multiple_of(TILE).clamp(TILE, HORIZON)
    }

    /// Runs OMP on the candidates alone. It leaves the expected atoms' rows drafted in `cholesky`.
    fn simulate<U: Real>(
        &mut self,
        operator: &Operator<U>,
        all: &Candidates<T>,
        cholesky: &mut Cholesky<T>,
        (mut atom, mut deflation): (usize, Deflation<T>),
        steps: usize,
    ) {
        let Self { expected, candidates, stage, overlaps, .. } = self;
        let simd = operator.simd();
        candidates.clear();
        simd.shortlist(candidates, all.correlations.padded(), T::ZERO, CANDIDATES * (steps + 1));
        candidates.truncate(2 * CANDIDATES * (steps + 1));
        stage.select(all, candidates);
        overlaps.resize(candidates.len());
        expected.push(atom);
        while expected.len() < steps {
            operator.overlaps_as(overlaps, atom, candidates);
            stage.panel.draft(simd, overlaps.padded(), cholesky);
            let Some(place) = stage.advance(simd, deflation) else {
                break;
            };
            let pivot = T::ONE - cholesky.draft(stage.panel.row(place));
            if pivot <= T::epsilon() {
                break;
            }
            let inverse_pivot = pivot.recip();
            cholesky.accept(inverse_pivot);
            stage.free[place] = T::ZERO;
            let part = stage.correlations[place] * inverse_pivot;
            (atom, deflation) = (candidates[place], Deflation { part, inverse_pivot, ..deflation });
            expected.push(atom);
        }
        expected.truncate(expected.len() / TILE * TILE);
    }
}
