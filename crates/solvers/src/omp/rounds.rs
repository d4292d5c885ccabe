//! OMP's steps: choose an atom, orthogonalise it, and take it out of the signal and of all atoms.

use super::cholesky::Cholesky;
use super::forecast::{Forecast, HORIZON};
use super::front::Front;
use super::{Omp, Rule};
use crate::dictionary::Effort;
use crate::error::check_non_negative;
use crate::pursuit::{Pursuit, Rounds, usual_support};
use crate::simd::Deflation;
use crate::storage::Vector;
use crate::{Dictionary, Real, Result, Stop, Workspace};

#[derive(Debug, Default)]
pub(crate) struct State<T: Real> {
    cholesky: Cholesky<T>,
    front: Front<T>,
    forecast: Forecast<T>,
    /// The signal's coefficients on the orthogonalised support.
    parts: Vec<T>,
    /// ‖r‖², by subtraction.
    energy: T,
    /// Σ parts², which is about ‖x‖² and sets the rounding error in the correlations.
    size: T,
    /// Σ 1/D, which is about the factor by which a fit magnifies rounding errors.
    condition: T,
    scratch: Vector<T>,
}

impl Rounds for Omp {
    fn check<T: Real>(&self, _: &Dictionary<T>) -> Result<()> {
        check_non_negative("residual", self.residual.unwrap_or(0.0))
    }

    fn effort(&self) -> Effort {
        let k = self.max_atoms.min(self.residual.map_or(usize::MAX, |_| 32));
        Effort::greedy(k, k)
    }

    fn start<T: Real>(&self, dictionary: &Dictionary<T>, workspace: &mut Workspace<T>) {
        let Workspace { pursuit, omp: state, .. } = workspace;
        let support = usual_support(dictionary).min(self.max_atoms);
        pursuit.reserve(support);
        state.cholesky.reset(support + HORIZON);
        if pursuit.has_columns {
            state.front.panel.reset(dictionary.len(), support + HORIZON);
            state.forecast.reset(dictionary, support);
        }
        state.parts.clear();
        state.parts.reserve(support);
        state.scratch.reserve(support);
        state.front.correlations.assign(&pursuit.initial);
        state.front.free.resize(dictionary.len());
        state.front.free.fill(T::ONE);
        (state.energy, state.size, state.condition) = (pursuit.residual_norm, T::ZERO, T::ZERO);
    }

    fn round<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        workspace: &mut Workspace<T>,
    ) -> Option<Stop> {
        let Workspace { pursuit, omp: state, .. } = workspace;
        let mut best = if pursuit.support.is_empty() {
            if let Some(stop) = self.reached(dictionary, pursuit, state) {
                return Some(stop);
            }
            dictionary.simd().arg_largest(state.front.correlations.padded())
        } else {
            let deflation = state.deflation(self.rule);
            state.front.deflate(dictionary.simd(), pursuit.product.padded(), deflation)
        };
        while let Some(atom) = best {
            if !state.add(dictionary, pursuit, atom) {
                best = state.next_best(dictionary, pursuit, self.rule);
                continue;
            }
            if let Some(stop) = self.reached(dictionary, pursuit, state) {
                return Some(stop);
            }
            if pursuit.support.len() == dictionary.rows() {
                break;
            }
            if !pursuit.has_columns {
                state.ask_for_column(pursuit);
                return None;
            }
            best = state.deflate_by_panel(dictionary, pursuit, atom, self);
        }
        state.fit(dictionary, pursuit);
        Some(self.exhausted(dictionary, pursuit, state))
    }
}

impl Omp {
    fn reached<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
        state: &mut State<T>,
    ) -> Option<Stop> {
        let full = pursuit.support.len() >= self.max_atoms;
        // The running energy cancels, so it only says when the true residual is worth a look.
        let doubt = T::of(8.0) * T::epsilon() * (T::ONE + state.size + state.condition);
        let bound = self.residual.map(|bound| pursuit.scaled(bound));
        if !full && !bound.is_some_and(|bound| state.energy <= bound * bound + doubt) {
            return None;
        }
        state.fit(dictionary, pursuit);
        if bound.is_some_and(|bound| pursuit.residual_norm <= bound) {
            return Some(Stop::Residual);
        }
        full.then_some(Stop::Atoms)
    }

    /// The reason to give when no atom can be added.
    fn exhausted<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        pursuit: &Pursuit<T>,
        state: &mut State<T>,
    ) -> Stop {
        let rounding = T::of(8.0) * pursuit.noise(dictionary);
        if self
            .residual
            .is_some_and(|bound| pursuit.residual_norm <= pursuit.scaled(bound) + rounding)
        {
            return Stop::Residual;
        }
        let allowed = (T::of(T::ACCURACY) * pursuit.peak).max(T::of(8.0) * T::epsilon());
        // A unit atom's correlation is at most the residual's norm.
        if pursuit.residual_norm > allowed {
            dictionary.correlate(&mut state.front.correlations, pursuit.residual.padded());
            if dictionary.simd().largest(state.front.correlations.padded()) > allowed {
                return Stop::Stalled;
            }
        }
        Stop::LeastSquares
    }
}

impl<T: Real> State<T> {
    /// Adds `atom` to the support, unless only rounding errors made it look good.
    fn add(&mut self, dictionary: &Dictionary<T>, pursuit: &mut Pursuit<T>, atom: usize) -> bool {
        let (simd, len) = (dictionary.simd(), pursuit.support.len());
        let within = if pursuit.has_columns {
            self.cholesky.draft(self.front.panel.row(atom))
        } else {
            self.scratch.resize(len);
            dictionary.overlaps(&mut self.scratch, atom, &pursuit.support);
            self.cholesky.forward(simd, &mut self.scratch);
            self.cholesky.draft(self.scratch.iter().copied())
        };
        let (pivot, correlation) = (T::ONE - within, self.front.correlations[atom]);
        self.front.free[atom] = T::ZERO;

        // Both errors grow with the atom's fit by the support, which is rarely worth computing.
        let squared_noise =
            (T::of(2.0) * T::epsilon()).powi(2) * (pursuit.peak.powi(2) + self.size);
        let is_sound = |gain: T| {
            pivot > T::of(4.0) * T::epsilon() * gain && correlation.powi(2) > squared_noise * gain
        };
        if !is_sound(T::of(256.0) * (T::ONE + self.condition)) {
            self.scratch.assign(self.cholesky.row(len));
            self.cholesky.backward(&mut self.scratch);
            if !is_sound(T::ONE + simd.dot(self.scratch.padded(), self.scratch.padded())) {
                // If the best correlation is rounding at any gain, so are the others.
                if correlation.powi(2) <= squared_noise {
                    self.front.free.fill(T::ZERO);
                }
                return false;
            }
        }

        let inverse_pivot = pivot.recip();
        let part = correlation * inverse_pivot;
        self.cholesky.accept(inverse_pivot);
        self.parts.push(part);
        self.energy -= part * correlation;
        self.size += part * part;
        self.condition += inverse_pivot;
        pursuit.support.push(atom);
        pursuit.steps += 1;
        true
    }

    /// How to take the newest orthogonalised atom out of the others.
    fn deflation(&self, rule: Rule) -> Deflation<T> {
        let newest = |values: &[T]| values.last().copied().unwrap_or_default();
        Deflation {
            part: newest(&self.parts),
            inverse_pivot: newest(self.cholesky.inverse_pivots()),
            by_free_norm: rule == Rule::OrderRecursive,
        }
    }

    /// Chooses again after an atom was turned down.
    fn next_best(
        &mut self,
        dictionary: &Dictionary<T>,
        pursuit: &Pursuit<T>,
        rule: Rule,
    ) -> Option<usize> {
        let nothing = Deflation { part: T::ZERO, inverse_pivot: T::ZERO, ..self.deflation(rule) };
        let any_column = pursuit.initial.padded();
        self.front.deflate(dictionary.simd(), any_column, nothing)
    }

    fn deflate_by_panel(
        &mut self,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
        atom: usize,
        solver: &Omp,
    ) -> Option<usize> {
        let (simd, deflation) = (dictionary.simd(), self.deflation(solver.rule));
        let Self { forecast, front, cholesky, .. } = self;
        let to_come = solver.max_atoms - pursuit.support.len();
        if !forecast.drafts(dictionary, front, cholesky, (atom, deflation), to_come) {
            front.panel.draft(simd, dictionary.gram_column(atom, &mut pursuit.product), cholesky);
        }
        front.advance(simd, deflation)
    }

    /// Leaves the newest orthogonalised atom as the query.
    fn ask_for_column(&self, pursuit: &mut Pursuit<T>) {
        pursuit.query.clear();
        pursuit.query.resize(self.parts.len() - 1);
        pursuit.query.push(T::ONE);
        self.cholesky.backward(&mut pursuit.query);
    }

    /// Brings the values and the residual up to date. If the support is ill-conditioned, corrects
    /// the fit against the atoms themselves, which wins back the digits that a Gram matrix loses.
    fn fit(&mut self, dictionary: &Dictionary<T>, pursuit: &mut Pursuit<T>) {
        let (simd, atoms) = (dictionary.simd(), dictionary.columns());
        pursuit.values.assign(&self.parts);
        self.cholesky.backward(&mut pursuit.values);
        pursuit.update_residual(dictionary);
        let values = pursuit.values.padded();
        let mut error = self.condition.max(simd.dot(values, values)) * T::epsilon();
        let mut last_change = T::infinity();
        while error > T::of(1e3) * T::epsilon() {
            let Pursuit { support, residual, values, .. } = pursuit;
            self.scratch.resize(support.len());
            simd.dots([&mut self.scratch[..]], atoms, |i| support[i], [residual.padded()]);
            self.cholesky.solve(simd, &mut self.scratch);
            let change = simd.largest(self.scratch.padded()) / simd.largest(values.padded());
            if change.is_nan() || change >= T::of(0.5) * last_change {
                break;
            }
            simd.add(values.padded_mut(), T::ONE, self.scratch.padded());
            pursuit.update_residual(dictionary);
            (error, last_change) = (change, change);
        }
    }
}
