//! An `f32` shadow of an `f64` solve, which finds each step's few contenders at half the cost.
//!
//! OMP's time goes to reading its panel, and a narrow one is read twice as fast. The shadow takes
//! the same atoms as the solve. It only says which atoms could be the best, given its errors; those
//! are then measured in `f64`, so the choices and the code are those of an `f64` panel.

use super::Rule;
use super::candidates::Candidates;
use super::lookahead::{HORIZON, Lookahead};
use crate::Real;
use crate::atoms::Operator;
use crate::factor::Cholesky;
use crate::kernels::{Deflation, Measure};
use crate::storage::Vector;
use crate::tolerances::{SCREEN_MARGIN, SCREEN_ROUNDING};

/// The bytes of `f64` panel from which the shadow repays measuring each atom twice.
const LARGE_PANEL: usize = 128 << 10;
/// The steps from which it does.
const MANY_STEPS: usize = 16;
/// With more rivals than this in one step, `f32` no longer tells atoms apart.
const MOST_RIVALS: usize = 12;

#[derive(Debug, Default)]
pub(super) struct Screen {
    cholesky: Cholesky<f32>,
    all: Candidates<f32>,
    lookahead: Lookahead<f32>,
    column: Vector<f32>,
    rivals: Vec<usize>,
    /// The largest errors that have been seen.
    errors: Measure<f32>,
    /// Σ parts²·gain.
    size: f32,
}

impl Screen {
    pub fn pays<T: Real>(operator: &Operator<T>, steps: usize) -> bool {
        let is_large =
            steps >= MANY_STEPS && steps * operator.len() * size_of::<T>() >= LARGE_PANEL;
        !T::IS_NARROW && is_large && operator.whole_gram().is_some()
    }

    pub fn start<T: Real>(&mut self, operator: &Operator<T>, correlations: &[T], support: usize) {
        self.cholesky.reset(support + HORIZON);
        self.all.panel.reset(operator.len(), support + HORIZON);
        self.lookahead.reset(operator, support);
        self.all.correlations.resize(operator.len());
        operator.simd().convert(&mut self.all.correlations, correlations);
        self.all.free.resize(operator.len());
        self.all.free.fill(1.0);
        self.rivals.reserve(MOST_RIVALS + 1);
        (self.errors, self.size) = (Measure::default(), 1.0);
    }

    /// Takes in the atom that the solve took, and returns the best of the rest. `None` if `f32`
    /// cannot follow.
    pub fn advance<T: Real>(
        &mut self,
        operator: &Operator<T>,
        atom: usize,
        rule: Rule,
        to_come: usize,
    ) -> Option<usize> {
        let Self { cholesky, all, lookahead, column, .. } = self;
        let inverse_pivot = (1.0 - cholesky.draft(all.panel.row(atom))).recip();
        let part = all.correlations[atom] * inverse_pivot;
        self.size += part * part * cholesky.estimated_gain();
        cholesky.accept(inverse_pivot);
        all.free[atom] = f32::NEG_INFINITY;
        let deflation =
            Deflation { part, inverse_pivot, by_free_norm: rule == Rule::OrderRecursive };
        if !lookahead.drafts(operator, all, cholesky, (atom, deflation), to_come) {
            let gram = operator.whole_gram()?.column(atom);
            column.resize(operator.len());
            operator.simd().convert(column, gram);
            all.panel.draft(operator.simd(), column.padded(), cholesky);
        }
        all.advance(operator.simd(), deflation).filter(|_| inverse_pivot > 0.0)
    }

    /// Counts the atoms besides `best` that may score as high as its `exact` measure does. `None` if
    /// there are too many.
    pub fn find_rivals<T: Real>(
        &mut self,
        operator: &Operator<T>,
        best: usize,
        exact: Measure<T>,
        rule: Rule,
    ) -> Option<usize> {
        let (correlation, free) = (exact.correlation.into() as f32, exact.free.into() as f32);
        let Self { all, errors, rivals, .. } = self;
        errors.correlation = errors.correlation.max((all.correlations[best] - correlation).abs());
        errors.free = errors.free.max((all.free[best] - free).abs());
        let (rounding, margin) = (SCREEN_ROUNDING as f32 * f32::EPSILON, SCREEN_MARGIN as f32);
        let doubt = Measure {
            correlation: rounding * self.size.sqrt() + margin * errors.correlation,
            free: rounding + margin * errors.free,
        };
        let (exact, by_free_norm) = (Measure { correlation, free }, rule == Rule::OrderRecursive);
        let hidden = std::mem::replace(&mut all.free[best], f32::NEG_INFINITY);
        let atoms = (&all.correlations[..], &all.free[..]);
        operator.simd().rivals(rivals, atoms, (exact, doubt), by_free_norm, MOST_RIVALS + 1);
        all.free[best] = hidden;
        (rivals.len() <= MOST_RIVALS).then_some(rivals.len())
    }

    pub fn rival(&self, index: usize) -> usize {
        self.rivals[index]
    }

    /// Never offers `atom` again.
    pub fn exclude(&mut self, atom: usize) {
        self.all.free[atom] = f32::NEG_INFINITY;
    }
}
