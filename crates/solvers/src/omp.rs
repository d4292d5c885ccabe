//! Orthogonal matching pursuit.

use crate::error::check_non_negative;
use crate::factor::Factor;
use crate::pursuit::{Pursuit, Rounds, usual_support};
use crate::storage::Vector;
use crate::{Dictionary, Real, Result, Stop, Workspace};

/// Orthogonal matching pursuit: add the best atom, fit the signal by least squares, and repeat.
///
/// ```
/// use sparsid_solvers::{Omp, Rule};
///
/// let eight_atoms = Omp::new(8);
/// let close_fit = Omp::residual(0.05).max_atoms(40).rule(Rule::OrderRecursive);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Omp {
    max_atoms: usize,
    residual: Option<f64>,
    rule: Rule,
}

/// Which atom OMP adds next. Neither rule depends on the atoms' norms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// The one most correlated with the residual: the textbook rule, and scikit-learn's.
    #[default]
    Correlation,
    /// The one that lowers the residual most once all are fitted again: SPAMS's rule, also called
    /// orthogonal least squares.
    OrderRecursive,
}

impl Omp {
    /// Stops at `k` atoms.
    pub fn new(k: usize) -> Self {
        Self {
            max_atoms: k,
            residual: None,
            rule: Rule::default(),
        }
    }

    /// Stops once ‖y − Ax‖₂ ≤ `bound`.
    pub fn residual(bound: f64) -> Self {
        Self {
            residual: Some(bound),
            ..Self::new(usize::MAX)
        }
    }

    /// Stops at `k` atoms at the latest.
    pub fn max_atoms(self, k: usize) -> Self {
        Self {
            max_atoms: k,
            ..self
        }
    }

    /// Chooses atoms by `rule`.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }
}

#[derive(Debug, Default)]
pub(crate) struct State<T: Real> {
    factor: Factor<T>,
    /// Aᵀr.
    correlations: Vector<T>,
    /// Each atom's squared distance from the span of the support.
    free: Vector<T>,
    overlaps: Vector<T>,
    correction: Vector<T>,
    /// The signal's part along the newest direction.
    along: T,
    /// ‖r‖², by subtraction.
    energy: T,
    /// The trace of G⁻¹, roughly: the factor by which the fit magnifies rounding errors.
    condition: T,
}

impl Rounds for Omp {
    fn check<T: Real>(&self, _: &Dictionary<T>) -> Result<()> {
        check_non_negative("residual", self.residual.unwrap_or(0.0))
    }

    fn products(&self) -> usize {
        if self.residual.is_some() {
            self.max_atoms.min(32)
        } else {
            self.max_atoms.min(1024)
        }
    }

    fn start<T: Real>(&self, dictionary: &Dictionary<T>, workspace: &mut Workspace<T>) {
        let Workspace {
            pursuit,
            omp: state,
            ..
        } = workspace;
        let atoms = usual_support(dictionary).min(self.max_atoms);
        pursuit.reserve(atoms);
        state.factor.reset(atoms);
        state.overlaps.reserve(atoms);
        state.correction.reserve(atoms);
        state.correlations.assign(&pursuit.initial);
        state.free.resize(dictionary.len());
        state.free.fill(T::ONE);
        (state.along, state.energy, state.condition) = (T::ZERO, pursuit.residual_norm, T::ZERO);
    }

    fn round<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        workspace: &mut Workspace<T>,
    ) -> Option<Stop> {
        let Workspace {
            pursuit,
            omp: state,
            ..
        } = workspace;
        if pursuit.support.is_empty()
            && let Some(stop) = self.reached(dictionary, pursuit, state)
        {
            return Some(stop);
        }
        if !state.add_best_atom(self.rule, dictionary, pursuit) {
            state.refine(dictionary, pursuit);
            return Some(self.exhausted(dictionary, pursuit, state));
        }
        self.reached(dictionary, pursuit, state)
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
        let doubt = T::of(8.0) * T::epsilon() * (T::ONE + state.condition);
        let bound = self.residual.map(|bound| pursuit.scaled(bound));
        if !full && !bound.is_some_and(|bound| state.energy <= bound * bound + doubt) {
            return None;
        }
        state.refine(dictionary, pursuit);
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
            .is_some_and(|b| pursuit.residual_norm <= pursuit.scaled(b) + rounding)
        {
            return Stop::Residual;
        }
        let allowed = (T::of(T::ACCURACY) * pursuit.peak).max(T::of(8.0) * T::epsilon());
        // A unit atom's correlation is at most the residual's norm.
        if pursuit.residual_norm > allowed {
            dictionary.correlate(&mut state.correlations, pursuit.residual.padded());
            if dictionary.simd().largest(state.correlations.padded()) > allowed {
                return Stop::Stalled;
            }
        }
        Stop::LeastSquares
    }
}

impl<T: Real> State<T> {
    /// Returns false if no atom can lower the residual.
    fn add_best_atom(
        &mut self,
        rule: Rule,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
    ) -> bool {
        let simd = dictionary.simd();
        let noise = T::of(2.0) * pursuit.noise(dictionary);
        while pursuit.support.len() < dictionary.rows() {
            let (atom, score) = self.deflate(rule, dictionary, pursuit);
            if score.is_nan() || score <= noise * noise {
                break;
            }
            self.free[atom] = T::ZERO;
            self.overlaps.resize(pursuit.support.len());
            dictionary.overlaps(&mut self.overlaps, atom, &pursuit.support);
            let mut pivot = self.factor.offer(simd, &self.overlaps, T::ONE);
            if pivot.square < pivot.gain * T::epsilon().sqrt() {
                pivot.square =
                    self.factor
                        .sharpen(dictionary, &pursuit.support, atom, &mut pursuit.residual);
            }
            let is_rounding = self.correlations[atom].powi(2) <= noise * noise * pivot.gain;
            if is_rounding || pivot.square <= pivot.noise() {
                // Only rounding made this atom look good. Choose again, with nothing to deflate.
                pursuit.product.fill(T::ZERO);
                continue;
            }
            self.along = self.correlations[atom] * self.factor.accept(simd, pivot.square);
            self.energy -= self.along * self.along;
            self.condition += pivot.gain / pivot.square;
            pursuit.support.push(atom);
            pursuit.values.push(T::ZERO);
            simd.add(
                pursuit.values.padded_mut(),
                self.along,
                self.factor.newest(),
            );
            pursuit.query.resize(pursuit.support.len());
            pursuit
                .query
                .padded_mut()
                .copy_from_slice(self.factor.newest());
            pursuit.steps += 1;
            return true;
        }
        false
    }

    /// Takes the newest direction out of every atom, and returns the best atom and its score.
    fn deflate(
        &mut self,
        rule: Rule,
        dictionary: &Dictionary<T>,
        pursuit: &Pursuit<T>,
    ) -> (usize, T) {
        let deflate = match rule {
            Rule::Correlation => crate::SimdLevel::deflate::<T, false>,
            Rule::OrderRecursive => crate::SimdLevel::deflate::<T, true>,
        };
        let (correlations, free) = (self.correlations.padded_mut(), self.free.padded_mut());
        let least_free = T::of(8.0) * T::epsilon();
        deflate(
            dictionary.simd(),
            correlations,
            free,
            pursuit.product.padded(),
            self.along,
            least_free,
        )
    }

    /// Brings the residual up to date. If the support is ill-conditioned, corrects the fit against
    /// the atoms themselves, which wins back the digits that a Gram matrix loses.
    fn refine(&mut self, dictionary: &Dictionary<T>, pursuit: &mut Pursuit<T>) {
        let (simd, atoms) = (dictionary.simd(), dictionary.columns());
        pursuit.update_residual(dictionary);
        let mut error = self.condition * T::epsilon();
        let mut last_size = T::infinity();
        while error > T::of(1e3) * T::epsilon() {
            let Pursuit {
                support,
                residual,
                values,
                ..
            } = pursuit;
            self.overlaps.resize(support.len());
            simd.dots(
                [&mut self.overlaps[..]],
                atoms,
                |i| support[i],
                [residual.padded()],
            );
            self.factor
                .solve(simd, &mut self.correction, &self.overlaps);
            let size = simd.largest(self.correction.padded()) / simd.largest(values.padded());
            if size.is_nan() || size >= T::of(0.5) * last_size {
                break;
            }
            simd.add(values.padded_mut(), T::ONE, self.correction.padded());
            pursuit.update_residual(dictionary);
            (error, last_size) = (size * (self.condition * T::epsilon()).min(T::ONE), size);
        }
    }
}
