//! One signal on its way to a code: the state that all solvers share.

use faer::ColRef;

use crate::atoms::{Operator, normalise};
use crate::error::check_length;
use crate::storage::Vector;
use crate::{Code, Error, Real, Result, SimdLevel, Stop};

/// The signal and the atoms have unit norm here, so that no scale
/// can overflow and tolerances are plain multiples of the type's epsilon.
#[derive(Debug, Default)]
pub(crate) struct Iterate<T: Real> {
    pub signal: Vector<T>,
    /// The norm of the signal as given.
    pub scale: T,
    /// Its own penalty or bound, which replaces the solver's.
    pub goal: Option<f64>,
    /// Aᵀy.
    pub initial: Vector<T>,
    /// ‖Aᵀy‖∞.
    pub peak: T,
    /// Whether Gram columns are at hand. If not, a query is the cheapest way to any product.
    pub has_columns: bool,
    pub support: Vec<usize>,
    pub values: Vector<T>,
    /// The λ at which a lasso's code is meant to be optimal.
    pub lambda: T,
    /// Whether a lasso's support is at its limit, and another atom is about to join.
    pub is_full: bool,
    pub query: Vector<T>,
    /// The atoms whose entries of the product are needed, if the others may stay as they are.
    pub needed: Vec<usize>,
    needed_products: Vec<T>,
    /// AᵀA·query.
    pub product: Vector<T>,
    pub residual: Vector<T>,
    pub residual_norm: T,
    /// Whether `residual` is the query's, as a product from the atoms leaves it.
    has_query_residual: bool,
    /// The last λ, in the caller's units.
    pub penalty: T,
    pub steps: usize,
    /// Whether this is a second try in `f64`, whose code will be rounded to `f32`.
    pub is_for_f32: bool,
    /// Whether the code came from such a try, so that the solver's own state does not match it.
    pub was_rescued: bool,
}

impl<T: Real> Iterate<T> {
    /// Starts on a signal whose `signal`, `scale` and `initial` are in place, with an empty support.
    pub fn begin(&mut self, operator: &Operator<T>, has_columns: bool) {
        self.has_columns = has_columns;
        self.peak = operator.simd().largest(self.initial.padded());
        self.support.clear();
        self.values.clear();
        self.query.clear();
        self.needed.clear();

        self.product.resize(operator.len());
        self.residual.resize(operator.rows());
        self.residual_norm = if self.scale > T::ZERO { T::ONE } else { T::ZERO };
        self.lambda = T::ZERO;
        self.penalty = T::ZERO;
        self.steps = 0;
        self.was_rescued = false;
        self.has_query_residual = false;
    }

    /// Takes the support and values of a checked code. Entries for the same atom add up.
    pub fn start_from(&mut self, operator: &Operator<T>, code: &Code<T>) {
        let sums = &mut self.product;
        sums.fill(T::ZERO);
        code.iter().for_each(|(atom, value)| sums[atom] += value);
        for &atom in &code.support {
            let value = std::mem::take(&mut sums[atom]) * operator.norms()[atom] / self.scale;
            if value != T::ZERO && value.is_finite() {
                self.support.push(atom);
                self.values.push(value);
            }
        }
    }

    /// Each atom of the support with its value.
    pub fn terms(&self) -> impl ExactSizeIterator<Item = (usize, T)> {
        self.support.iter().copied().zip(self.values.iter().copied())
    }

    pub fn l1_norm(&self) -> T {
        self.values.iter().map(|value| value.abs()).sum()
    }

    /// The ε of the type that the caller gets.
    pub fn output_epsilon(&self) -> T {
        if self.is_for_f32 { T::of(f32::EPSILON.into()) } else { T::epsilon() }
    }

    /// The [`Real::ACCURACY`] of that type.
    pub fn accuracy(&self) -> T {
        T::of(if self.is_for_f32 { f32::ACCURACY } else { T::ACCURACY })
    }

    /// How far rounding the values to that type moves the residual.
    pub fn rounding(&self, simd: SimdLevel) -> T {
        self.output_epsilon() * simd.dot(self.values.padded(), self.values.padded()).sqrt()
    }

    /// Makes room for a support of `atoms`.
    pub fn reserve(&mut self, atoms: usize) {
        self.support.reserve(atoms);
        self.values.reserve(atoms);
        self.query.reserve(atoms);
    }

    /// A length in the caller's units, in ours.
    pub fn scaled(&self, length: f64) -> T {
        if length == 0.0 { T::ZERO } else { T::of(length / self.scale.into()).min(T::max_value()) }
    }

    /// The signal's own bound, or else the solver's, in our units.
    pub fn bound(&self, solver_s: Option<f64>) -> Option<T> {
        self.goal.or(solver_s).map(|bound| self.scaled(bound))
    }

    /// Turns the product into Aᵀ(y − A·query).
    pub fn product_to_correlations(&mut self, simd: SimdLevel) {
        if self.support.is_empty() {
            self.product.assign(&self.initial);
        } else {
            simd.mix(self.product.padded_mut(), -T::ONE, T::ONE, self.initial.padded());
        }
    }

    /// The rounding error in a correlation, at the present values.
    pub fn noise(&self, operator: &Operator<T>) -> T {
        let values = self.values.padded();
        T::epsilon() * (self.peak + operator.simd().dot(values, values).sqrt())
    }

    /// Computes y − Ax from the atoms, which is precise however small it is, and returns its norm.
    pub fn update_residual(&mut self, operator: &Operator<T>) -> T {
        self.has_query_residual &= self.query[..] == self.values[..];
        if !self.has_query_residual {
            operator.synthesise(self.residual.padded_mut(), &self.support, &self.values);
            self.subtract_from_signal(operator.simd());
        }
        let residual = self.residual.padded();
        self.residual_norm = operator.simd().dot(residual, residual).sqrt();
        self.residual_norm
    }

    /// Turns a fit into its residual.
    fn subtract_from_signal(&mut self, simd: SimdLevel) {
        simd.mix(self.residual.padded_mut(), -T::ONE, T::ONE, self.signal.padded());
    }

    /// Multiplies the code, and its product and residual with it.
    pub fn multiply_code(&mut self, simd: SimdLevel, factor: T) {
        for vector in [&mut self.values, &mut self.query, &mut self.product] {
            simd.scale(vector.padded_mut(), factor);
        }
        simd.mix(self.residual.padded_mut(), factor, T::ONE - factor, self.signal.padded());
    }

    /// Each non-zero coefficient, in the caller's units.
    pub fn coefficients(&self, operator: &Operator<T>) -> impl Iterator<Item = (usize, T)> {
        let inverse_norms = &operator.inverse_norms()[..];
        self.terms()
            .map(move |(atom, value)| (atom, value * self.scale * inverse_norms[atom]))
            .filter(|&(_, value)| value != T::ZERO)
    }

    pub fn write(&self, operator: &Operator<T>, stop: Stop, code: &mut Code<T>) {
        code.support.clear();
        code.values.clear();
        code.support.reserve(self.support.len());
        code.values.reserve(self.support.len());
        let mut finite = self.residual_norm.is_finite();
        for (atom, value) in self.coefficients(operator) {
            code.support.push(atom);
            code.values.push(value);
            finite &= value.is_finite();
        }
        code.residual_norm = self.residual_norm * self.scale;
        code.penalty = self.penalty;
        code.steps = self.steps;
        code.stop = if finite { stop } else { Stop::Stalled };
    }

    /// Answers the query without help from other signals.
    pub fn multiply(&mut self, operator: &Operator<T>) {
        let product = self.product.padded_mut();
        self.has_query_residual =
            !(self.has_columns && operator.combine_gram(product, &self.support, &self.query));
        if !self.has_query_residual {
            return;
        }
        operator.synthesise(self.residual.padded_mut(), &self.support, &self.query);
        let fit = self.residual.padded();
        if self.needed.is_empty() {
            operator.correlate(&mut self.product, fit);
        } else {
            self.needed_products.resize(self.needed.len(), T::ZERO);
            operator.correlate_some(&mut self.needed_products, &self.needed, fit);
            for (atom, &product) in self.needed.drain(..).zip(&self.needed_products) {
                self.product[atom] = product;
            }
        }
        self.subtract_from_signal(operator.simd());
    }

    /// Checks a lone signal, and takes it in.
    pub fn take_signal(&mut self, operator: &Operator<T>, signal: &[T]) -> Result<()> {
        check_length("signal", operator.rows(), signal.len())?;
        self.signal.resize(operator.rows());
        let scale =
            normalise(operator.simd(), self.signal.padded_mut(), ColRef::from_slice(signal));
        self.scale = scale.ok_or(Error::NotFinite { argument: "signal", index: 0 })?;
        Ok(())
    }

    /// Does so, and correlates it.
    pub fn load(&mut self, operator: &Operator<T>, signal: &[T]) -> Result<()> {
        self.take_signal(operator, signal)?;
        operator.correlate(&mut self.initial, self.signal.padded());
        Ok(())
    }
}

/// The support size to make room for, so that the next signal allocates nothing: the rank, up to a
/// size where growing on demand costs nothing beside the solve.
pub(crate) fn usual_support<T: Real>(operator: &Operator<T>) -> usize {
    operator.len().min(operator.rows() + 1).min(1024)
}
