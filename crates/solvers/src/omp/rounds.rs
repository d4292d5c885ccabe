//! OMP's steps: choose an atom, orthogonalise it, and take it out of the signal and of all atoms.

use super::candidates::Candidates;
use super::lookahead::{HORIZON, Lookahead};
use super::non_negative::NonNegative;
use super::screen::Screen;
use super::simultaneous::{self, Scratch};
use super::{Omp, Rule};
use crate::atoms::Operator;
use crate::driver::{Found, Iterate, Rounds, usual_support};
use crate::factor::Cholesky;
use crate::gram::Effort;
use crate::kernels::{Deflation, MOST_STEPS, Measure};
use crate::storage::{Columns, Vector};
use crate::tolerances as tol;
use crate::{Real, Result, Stop, Workspace};

/// The steps between two looks at whether the call is cancelled.
const POLL: usize = 16;
/// Up to this many atoms, a batch's signals are faster side by side.
const FEW_ATOMS: usize = 64;

/// What became of the best atom.
enum Verdict {
    Added,
    /// Only rounding errors made it look good.
    PassedOver,
    /// It would lower the residual, but not in this float type.
    Stall,
}

#[derive(Debug, Default)]
pub(crate) struct State<T: Real> {
    cholesky: Cholesky<T>,
    all: Candidates<T>,
    lookahead: Lookahead<T>,
    /// With `is_screened`, it stands in for `all` and `lookahead`.
    screen: Screen,
    is_screened: bool,
    /// The atom whose row is drafted in `cholesky`, and its measure.
    drafted: Option<(usize, Measure<T>)>,
    /// The signal's coefficients on the orthogonalised support.
    parts: Vec<T>,
    /// ‖r‖², by subtraction.
    energy: T,
    /// Σ parts²·gain, which is about ‖x‖² and sets the rounding error in the correlations.
    size: T,
    /// Σ gain/D, which is about the factor by which a fit magnifies rounding errors.
    condition: T,
    /// The atoms of the code to start from that are still to be taken, last first.
    first_choices: Vec<usize>,
    /// Whether an atom has been passed over for being too near the support's span.
    has_passed_over: bool,
    scratch: Vector<T>,
    non_negative: NonNegative<T>,
    complex: Scratch<T>,
}

impl Rounds for Omp {
    fn check<T: Real>(&self, operator: &Operator<T>) -> Result<()> {
        self.check_for(operator, false)
    }

    fn effort(&self) -> Effort {
        let k = self.max_atoms.min(self.residual.map_or(usize::MAX, |_| 32));
        Effort::greedy(k, k)
    }

    /// So that the code for k atoms extends the code for fewer, whichever type each needed.
    fn continues_in_f64(&self) -> bool {
        true
    }

    fn solve_easy<T: Real>(
        &self,
        operator: &Operator<T>,
        correlations: &Columns<T>,
        found: Found<T>,
    ) {
        let is_tiny = operator.len() <= FEW_ATOMS && (1..=MOST_STEPS).contains(&self.max_atoms);
        let is_plain = !(self.non_negative || operator.is_complex() || self.favours_long(operator));
        let is_easy = is_tiny && is_plain && self.residual.is_none();
        if let Some(gram) = operator.whole_gram().filter(|_| is_easy) {
            let by_free_norm = self.rule == Rule::OrderRecursive;
            operator.simd().omp_in_lanes((gram, correlations), self.max_atoms, by_free_norm, found);
        }
    }

    fn start<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>) {
        let Workspace { iterate, omp: state, .. } = workspace;
        state.first_choices.clear();
        state.first_choices.extend(iterate.support.drain(..).rev());
        iterate.values.clear();
        if self.non_negative {
            return state.non_negative.reset();
        } else if operator.is_complex() {
            return;
        }
        let steps = (self.effort().columns as usize).min(operator.rows());
        // Free norms start from the atoms' own, which matrix-free atoms do not tell.
        state.all.has_divisors = operator.is_matrix_free() || self.favours_long(operator);
        state.is_screened = state.first_choices.is_empty()
            && iterate.has_columns
            && !state.all.has_divisors
            && Screen::pays(operator, steps);
        self.begin(operator, iterate, state);
    }

    fn round<T: Real>(&self, operator: &Operator<T>, workspace: &mut Workspace<T>) -> Option<Stop> {
        let Workspace { iterate, omp: state, .. } = workspace;
        if self.non_negative {
            return state.non_negative.round(self, operator, iterate);
        } else if operator.is_complex() {
            return Some(simultaneous::solve_alone(self, operator, iterate, &mut state.complex));
        }
        let mut best = if iterate.support.is_empty() {
            if let Some(stop) = self.reached(operator, iterate, state) {
                return Some(stop);
            }
            match state.all.has_divisors {
                true => state.next_best(operator, iterate, self.rule),
                false => operator.simd().arg_largest(iterate.initial.padded()),
            }
        } else {
            let deflation = state.deflation(self.rule);
            state.all.deflate(operator.simd(), iterate.product.padded(), deflation)
        };
        while let Some(atom) = state.first_choices.pop().or(best) {
            let is_cancelled = || iterate.steps % POLL == POLL - 1 && operator.is_cancelled();
            match if is_cancelled() { Verdict::Stall } else { state.add(operator, iterate, atom) } {
                Verdict::Added => {}
                Verdict::PassedOver if state.is_screened => {
                    return self.go_on_unscreened(operator, workspace);
                }
                Verdict::PassedOver => {
                    best = state.next_best(operator, iterate, self.rule);
                    continue;
                }
                Verdict::Stall => {
                    state.fit(operator, iterate);
                    return Some(Stop::Stalled);
                }
            }
            if let Some(stop) = self.reached(operator, iterate, state) {
                return Some(stop);
            }
            if iterate.support.len() == operator.rows() {
                break;
            }
            if !iterate.has_columns {
                state.ask_for_column(iterate);
                return None;
            }
            if !state.is_screened {
                best = state.deflate_by_panel(operator, iterate, atom, self);
                continue;
            }
            best = state.choose_by_screen(operator, iterate, atom, self);
            if best.is_none() {
                return self.go_on_unscreened(operator, workspace);
            }
        }
        state.fit(operator, iterate);
        Some(self.exhausted(operator, iterate, state))
    }
}

impl Omp {
    /// Whether the rule is unnormalised, and the atoms' norms differ.
    fn favours_long<T: Real>(&self, operator: &Operator<T>) -> bool {
        let spread =
            || operator.largest_norm() * operator.simd().largest(operator.inverse_norms().padded());
        self.is_unnormalised && spread() > T::of(1.0 + T::ACCURACY)
    }

    fn begin<T: Real>(
        &self,
        operator: &Operator<T>,
        iterate: &mut Iterate<T>,
        state: &mut State<T>,
    ) {
        let support = usual_support(operator).min(self.max_atoms);
        iterate.values.clear();
        iterate.reserve(support);
        state.cholesky.reset(support + HORIZON);
        state.parts.clear();
        state.parts.reserve(support);
        state.scratch.reserve(support);
        state.energy = if iterate.scale > T::ZERO { T::ONE } else { T::ZERO };
        state.size = T::ZERO;
        state.condition = T::ZERO;
        iterate.steps = 0;
        state.has_passed_over = false;
        state.drafted = None;
        if state.is_screened {
            return state.screen.start(operator, &iterate.initial, support);
        } else if iterate.has_columns {
            state.all.panel.reset(operator.len(), support + HORIZON);
            state.lookahead.reset(operator, support);
        }
        state.all.correlations.assign(&iterate.initial);
        state.all.free.resize(operator.len());
        state.all.free.fill(T::ONE);
        if state.all.has_divisors {
            let longest = operator.largest_norm();
            for (divisor, &inverse) in state.all.free.iter_mut().zip(&operator.inverse_norms()[..])
            {
                *divisor = (longest * inverse).powi(2);
            }
        }
    }

    /// Takes the atoms so far again with a panel in full precision, and goes on from there.
    fn go_on_unscreened<T: Real>(
        &self,
        operator: &Operator<T>,
        workspace: &mut Workspace<T>,
    ) -> Option<Stop> {
        let Workspace { iterate, omp: state, .. } = workspace;
        state.first_choices.extend(iterate.support.drain(..).rev());
        state.is_screened = false;
        self.begin(operator, iterate, state);
        self.round(operator, workspace)
    }

    fn reached<T: Real>(
        &self,
        operator: &Operator<T>,
        iterate: &mut Iterate<T>,
        state: &mut State<T>,
    ) -> Option<Stop> {
        let full = iterate.support.len() >= self.max_atoms;
        // The running energy cancels, so it only says when the true residual is worth a look.
        let doubt = T::of(tol::EXACT) * T::epsilon() * (T::ONE + state.size + state.condition);
        let bound = iterate.bound(self.residual);
        if !full && !bound.is_some_and(|bound| state.energy <= bound * bound + doubt) {
            return None;
        }
        state.fit(operator, iterate);
        if bound.is_some_and(|bound| iterate.residual_norm <= bound) {
            return Some(Stop::Residual);
        }
        full.then(|| if state.is_spoilt(operator, iterate) { Stop::Stalled } else { Stop::Atoms })
    }

    /// The reason to give when no atom can be added.
    fn exhausted<T: Real>(
        &self,
        operator: &Operator<T>,
        iterate: &Iterate<T>,
        state: &mut State<T>,
    ) -> Stop {
        if state.is_spoilt(operator, iterate) {
            return Stop::Stalled;
        }
        let rounding = T::of(tol::EXACT) * iterate.noise(operator);
        if iterate
            .bound(self.residual)
            .is_some_and(|bound| iterate.residual_norm <= bound + rounding)
        {
            return Stop::Residual;
        }
        let allowed =
            (iterate.accuracy() * iterate.peak).max(T::of(tol::EXACT) * iterate.output_epsilon());
        // A unit atom's correlation is at most the residual's norm.
        if iterate.residual_norm > allowed {
            // An atom near the span can lower the residual far more than its correlation shows.
            if operator.has_second_try()
                && iterate.support.len() < operator.rows().min(operator.len())
            {
                return Stop::Stalled;
            }
            operator.correlate(&mut state.all.correlations, iterate.residual.padded());
            if operator.simd().largest(state.all.correlations.padded()) > allowed {
                return Stop::Stalled;
            }
        }
        Stop::LeastSquares
    }
}

impl<T: Real> State<T> {
    /// Whether OMP has passed over an atom, with a code so large that rounding is the likely cause.
    fn is_spoilt(&self, operator: &Operator<T>, iterate: &Iterate<T>) -> bool {
        self.has_passed_over && iterate.rounding(operator.simd()) > iterate.accuracy()
    }

    /// Measures an atom, and drafts its row of the Cholesky factor.
    fn measure(&mut self, operator: &Operator<T>, iterate: &Iterate<T>, atom: usize) -> Measure<T> {
        if iterate.has_columns && !self.is_screened {
            let free = T::ONE - self.cholesky.draft(self.all.panel.row(atom));
            return Measure { correlation: self.all.correlations[atom], free };
        } else if let Some((_, measure)) = self.drafted.filter(|drafted| drafted.0 == atom) {
            return measure;
        }
        let square = operator.overlaps_and_square(&mut self.scratch, atom, &iterate.support);
        self.cholesky.forward(operator.simd(), &mut self.scratch);
        let free = square - self.cholesky.draft(self.scratch.iter().copied());
        let terms = self.scratch.iter().zip(&self.parts);
        let correlation = match self.is_screened {
            true => {
                terms.fold(iterate.initial[atom], |sum, (&product, &part)| sum - product * part)
            }
            false => self.all.correlations[atom],
        };
        self.drafted = Some((atom, Measure { correlation, free }));
        Measure { correlation, free }
    }

    /// The best atom after `newest`, unless the screen cannot tell.
    fn choose_by_screen(
        &mut self,
        operator: &Operator<T>,
        iterate: &Iterate<T>,
        newest: usize,
        solver: &Omp,
    ) -> Option<usize> {
        let to_come = solver.max_atoms - iterate.support.len();
        let favourite = self.screen.advance(operator, newest, solver.rule, to_come)?;
        operator.prefetch(favourite);
        let measure = self.measure(operator, iterate, favourite);
        let score = |Measure { correlation, free }: Measure<T>| {
            let divisor = if solver.rule == Rule::OrderRecursive { free } else { T::ONE };
            (free > T::of(tol::EXACT) * T::epsilon()).then(|| correlation * correlation / divisor)
        };
        let mut best = (score(measure)?, favourite);
        for index in 0..self.screen.find_rivals(operator, favourite, measure, solver.rule)? {
            let rival = self.screen.rival(index);
            match score(self.measure(operator, iterate, rival)) {
                Some(score) if score > best.0 || score == best.0 && rival < best.1 => {
                    best = (score, rival)
                }
                Some(_) => {}
                None => self.screen.exclude(rival),
            }
        }
        Some(best.1)
    }

    /// Adds `atom` to the support, if that is sure to lower the residual.
    fn add(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>, atom: usize) -> Verdict {
        let (simd, len) = (operator.simd(), iterate.support.len());
        let Measure { correlation, free: pivot } = self.measure(operator, iterate, atom);
        self.drafted = None;
        if !self.is_screened {
            self.all.free[atom] = T::ZERO;
        }

        // The atoms themselves are known only to the caller's ε, whatever type the work is in.
        let (epsilon, output) = (T::epsilon(), iterate.output_epsilon());
        let least_pivot =
            T::of(tol::DEPENDENT * tol::PIVOT_ROUNDING) * epsilon.max(output * output);
        let margin = T::of(tol::CORRELATION_ROUNDING).powi(2);
        let noise = margin * ((output * iterate.peak).powi(2) + epsilon * epsilon * self.size);
        let square = correlation * correlation;
        let is_sound = |gain: T| pivot > least_pivot * gain && square > noise * gain;
        // Both errors grow with the gain, which is rarely worth computing.
        let mut gain = self.cholesky.estimated_gain();
        if !is_sound(T::of(tol::GAIN_MARGIN) * (gain + self.condition)) {
            self.scratch.assign(self.cholesky.row(len));
            self.cholesky.backward(&mut self.scratch);
            gain = T::ONE + simd.dot(self.scratch.padded(), self.scratch.padded());
            if !is_sound(gain) {
                self.has_passed_over = true;
                // If the best correlation is rounding at any gain, so are the others.
                if square <= noise && self.first_choices.is_empty() && !self.is_screened {
                    self.all.free.fill(T::ZERO);
                }
                let is_real = square > noise * gain;
                return if operator.has_second_try() && is_real {
                    Verdict::Stall
                } else {
                    Verdict::PassedOver
                };
            }
        }
        let inverse_pivot = pivot.recip();
        let part = correlation * inverse_pivot;
        let size = self.size + part * part * gain;
        // The step must win more than rounding the larger code will lose.
        if part * correlation <= margin * output * output * size {
            self.has_passed_over = true;
            return Verdict::PassedOver;
        }
        self.cholesky.accept(inverse_pivot);
        self.parts.push(part);
        self.energy -= part * correlation;
        self.size = size;
        self.condition += gain * inverse_pivot;
        iterate.support.push(atom);
        iterate.steps += 1;
        Verdict::Added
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
        operator: &Operator<T>,
        iterate: &Iterate<T>,
        rule: Rule,
    ) -> Option<usize> {
        let nothing = Deflation { part: T::ZERO, inverse_pivot: T::ZERO, ..self.deflation(rule) };
        let any_column = iterate.initial.padded();
        self.all.deflate(operator.simd(), any_column, nothing)
    }

    fn deflate_by_panel(
        &mut self,
        operator: &Operator<T>,
        iterate: &mut Iterate<T>,
        atom: usize,
        solver: &Omp,
    ) -> Option<usize> {
        let (simd, deflation) = (operator.simd(), self.deflation(solver.rule));
        let Self { lookahead, all, cholesky, .. } = self;
        let to_come = solver.max_atoms - iterate.support.len();
        if !lookahead.drafts(operator, all, cholesky, (atom, deflation), to_come) {
            all.panel.draft(simd, operator.gram_column(atom, &mut iterate.product), cholesky);
        }
        all.advance(simd, deflation)
    }

    /// Leaves the newest orthogonalised atom as the query.
    fn ask_for_column(&self, iterate: &mut Iterate<T>) {
        iterate.query.clear();
        iterate.query.resize(self.parts.len() - 1);
        iterate.query.push(T::ONE);
        self.cholesky.backward(&mut iterate.query);
    }

    /// Brings the values and the residual up to date. If the support is ill-conditioned, corrects
    /// the fit against the atoms themselves, which wins back the digits that a Gram matrix loses.
    fn fit(&mut self, operator: &Operator<T>, iterate: &mut Iterate<T>) {
        let simd = operator.simd();
        iterate.values.assign(&self.parts);
        self.cholesky.backward(&mut iterate.values);
        iterate.update_residual(operator);
        let values = iterate.values.padded();
        let mut error = self.condition.max(simd.dot(values, values)) * T::epsilon();
        let mut last_change = T::infinity();
        while error > T::of(tol::REFINE) * T::epsilon() {
            let Iterate { support, residual, values, .. } = iterate;
            self.scratch.resize(support.len());
            operator.correlate_some(&mut self.scratch, support, residual.padded());
            self.cholesky.solve(simd, &mut self.scratch);
            let change = simd.largest(self.scratch.padded()) / simd.largest(values.padded());
            if change.is_nan() || change >= T::of(tol::REFINE_CONTRACTION) * last_change {
                break;
            }
            simd.add(values.padded_mut(), T::ONE, self.scratch.padded());
            iterate.update_residual(operator);
            error = change;
            last_change = change;
        }
    }
}
