//! A bound on how far a code's objective is above the least.

use super::Homotopy;
use crate::driver::Rounds;
use crate::error::check_length;
use crate::storage::Vector;
use crate::{Code, Dictionary, Error, Real, Result};

impl Homotopy {
    /// The duality gap of `code` at `code.penalty`, under this solver's weights, ridge and sign
    /// constraint: its objective is at most this far above the least. It takes one pass over the atoms.
    pub fn duality_gap<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        signal: &[T],
        code: &Code<T>,
    ) -> Result<f64> {
        let operator = dictionary.operator(&|| false);
        self.check(&operator)?;
        check_length("signal", operator.rows(), signal.len())?;
        check_length("code.values", code.support.len(), code.values.len())?;
        if let Some(&atom) = code.support.iter().find(|&&atom| atom >= operator.len()) {
            let (argument, expected) = ("code.support", "the index of an atom");
            return Err(Error::Setting { argument, expected, found: atom as f64 });
        }
        let (norms, mut residual) = (operator.norms(), Vector::zeros(signal.len()));
        let negated: Vec<T> = code.iter().map(|(atom, value)| -value * norms[atom]).collect();
        operator.synthesise(residual.padded_mut(), &code.support, &negated);
        operator.simd().long_add(&mut residual, T::ONE, signal);
        let mut products = Vector::default();
        operator.correlate(&mut products, residual.padded());

        // Two dual points. One is the residual, shrunk until it is feasible for the lasso in which
        // the ridge is more rows. The other, which needs a ridge, is the residual itself.
        let (mut shrink, mut penalty, mut alignment, mut unshrunk) = (1.0_f64, 0.0, 0.0, 0.0);
        let mut error: f64 = residual.iter().map(|&entry| entry.into().powi(2)).sum();
        let size = |slope: f64| if self.non_negative { slope } else { slope.abs() };
        for (atom, value) in code.to_dense(operator.len()).into_iter().enumerate() {
            let (value, product): (f64, f64) =
                (value.into(), (products[atom] * norms[atom]).into());
            let bound = code.penalty.into() * self.weights.as_ref().map_or(1.0, |w| w[atom]);
            let slope = product - self.ridge * value;
            if size(slope) > bound {
                shrink = shrink.min(bound / size(slope));
            }
            error += self.ridge * value * value;
            penalty += bound * value.abs();
            alignment += slope * value;
            let conjugate = (size(product) - bound).max(0.0).powi(2) / (2.0 * self.ridge);
            unshrunk +=
                bound * value.abs() + (self.ridge / 2.0 * value - product) * value + conjugate;
        }
        let shrunk = error / 2.0 * (1.0 - shrink).powi(2) + penalty - shrink * alignment;
        Ok(if self.ridge > 0.0 { shrunk.min(unshrunk) } else { shrunk }.max(0.0))
    }
}
