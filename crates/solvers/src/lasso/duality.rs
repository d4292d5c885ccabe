//! The duality gap where λ is as small as the rounding errors of the residual.
//!
//! Those errors grow with the code, but any vector can serve as the dual point, and the errors of
//! its correlations grow only with its own length. So the point is moved until the support's
//! correlations are on their bounds, and the other atoms are then measured against it.

use super::Homotopy;
use super::certificate::Certificate;
use super::cost::LARGEST_MATRIX;
use super::problem::Problem;
use crate::atoms::Operator;
use crate::driver::{Iterate, Rounds};
use crate::factor::InverseRoot;
use crate::storage::{Columns, Vector};
use crate::tolerances as tol;
use crate::{Code, Dictionary, Real, Result};

impl Homotopy {
    /// The duality gap of `code` at `code.penalty`, under this solver's weights, ridge and sign
    /// constraint: its objective is at most this far above the least. It is NaN if rounding errors
    /// hide it. It takes one pass over the atoms, unless λ is tiny.
    pub fn duality_gap<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        signal: &[T],
        code: &Code<T>,
    ) -> Result<f64> {
        self.gap_on(&dictionary.operator(&|| false), signal, code)
    }

    pub(super) fn gap_on<T: Real>(
        &self,
        operator: &Operator<T>,
        signal: &[T],
        code: &Code<T>,
    ) -> Result<f64> {
        self.check(operator)?;
        code.check("code", operator.len())?;
        let mut iterate = Iterate::default();
        iterate.take_signal(operator, signal)?;
        iterate.begin(operator, false);
        iterate.start_from(operator, code);
        iterate.lambda = iterate.scaled(code.penalty.into());
        iterate.update_residual(operator);
        let mut problem = Problem::default();
        problem.weigh(self, operator, &iterate);
        if problem.blocks.is_some() {
            problem.admit(&mut iterate);
        }

        let mut certificate = Certificate::default();
        operator.correlate(&mut certificate.correlations, iterate.residual.padded());
        certificate.subtract_ridge(operator, &problem, iterate.terms());
        certificate.noise = T::epsilon() * iterate.residual_norm;
        certificate.compare(operator.simd(), &problem, &iterate);
        let objective = problem.objective(operator, &iterate, iterate.lambda);
        let mut gap = certificate.gap(operator, &problem, &iterate, T::ZERO).min(objective);
        let noise = T::epsilon() + iterate.noise(operator);
        let is_blurred = noise > problem.allowed_gap * iterate.lambda * problem.smallest_weight;
        // Refining takes a factor of the support, which can cost more than the solve did.
        if is_blurred && gap > problem.allowed_gap.sqrt() * objective {
            let rounding = T::of(tol::EXACT) * noise * iterate.residual_norm;
            gap = gap.min(refined_gap(operator, &problem, &iterate) + rounding);
        }
        let is_hidden = is_blurred && gap + gap > objective && objective > T::epsilon();
        Ok(if is_hidden { f64::NAN } else { gap.into() * iterate.scale.into().powi(2) })
    }
}

/// The gap at a dual point that is moved as this module says, or infinity if there is none. The
/// iterate's residual norm is up to date.
pub(super) fn refined_gap<T: Real>(
    operator: &Operator<T>,
    problem: &Problem<T>,
    iterate: &Iterate<T>,
) -> T {
    let (atoms, values): (Vec<_>, Vec<_>) =
        iterate.terms().filter(|term| term.1 != T::ZERO).unzip();
    let (simd, size) = (operator.simd(), atoms.len());
    if problem.blocks.is_some() || size * size > LARGEST_MATRIX {
        return T::infinity();
    }
    let ridges = Vec::from_iter(atoms.iter().map(|&atom| problem.ridge_of(operator, atom)));
    let mut gram = Columns::zeros(size, size);
    operator.overlaps_many(gram.as_mat_mut(), &atoms, &atoms, false);
    (0..size).for_each(|i| gram.column_mut(i)[i] += ridges[i]);
    let mut factor = InverseRoot::of(simd, &gram, &|| operator.is_cancelled());
    if operator.is_cancelled() {
        return T::infinity();
    }
    let mut residual = Vector::zeros(operator.rows());
    operator.synthesise(residual.padded_mut(), &atoms, &values);
    simd.mix(residual.padded_mut(), -T::ONE, T::ONE, iterate.signal.padded());

    // A ridge is more rows, whose part of the point is a code. The point starts at the residual, or
    // at zero, which is better if the residual is mostly rounding.
    let gap_from = |share: T| {
        let (mut point, mut code) = (residual.clone(), Vector::from_slice(&values));
        simd.scale(&mut point, share);
        simd.scale(&mut code, share);
        let (mut defect, mut step) = (Vector::zeros(size), Vector::zeros(size));
        let mut fit = Vector::zeros(operator.rows());
        let mut last = T::infinity();
        loop {
            operator.correlate_some(&mut defect, &atoms, point.padded());
            for i in 0..size {
                let bound = iterate.lambda * problem.weights[atoms[i]];
                defect[i] -= ridges[i] * code[i] + bound.copysign(values[i]);
            }
            let largest = simd.largest(defect.padded());
            if largest.is_nan() || largest >= T::of(tol::REFINE_CONTRACTION) * last {
                break;
            }
            last = largest;
            factor.solve(simd, &mut step, &defect);
            operator.synthesise(fit.padded_mut(), &atoms, &step);
            simd.add(point.padded_mut(), -T::ONE, fit.padded());
            simd.add(code.padded_mut(), T::ONE, step.padded());
        }
        let mut certificate = Certificate::default();
        operator.correlate(&mut certificate.correlations, point.padded());
        certificate.subtract_ridge(
            operator,
            problem,
            atoms.iter().copied().zip(code.iter().copied()),
        );
        // Atoms that differ from these by rounding would have correlations that much smaller.
        let rounding =
            T::of(tol::ATOM_ROUNDING) * T::epsilon() * simd.long_dot(&point, &point).sqrt();
        for correlation in certificate.correlations.iter_mut() {
            *correlation = (correlation.abs() - rounding).max(T::ZERO).copysign(*correlation);
        }
        let is_over = |&atom: &usize| problem.magnitude(certificate.correlations[atom]) > T::ZERO;
        if problem.ridge == 0.0 && problem.free_atoms.iter().any(is_over) {
            return T::infinity();
        }
        certificate.compare(simd, problem, iterate);
        simd.add(point.padded_mut(), -T::ONE, residual.padded());
        let ridge_part: T = (0..size).map(|i| ridges[i] * (code[i] - values[i]).powi(2)).sum();
        let distance = (simd.long_dot(&point, &point) + ridge_part).sqrt();
        certificate.gap(operator, problem, iterate, distance)
    };
    [T::ONE, T::ZERO].map(gap_from).into_iter().fold(T::infinity(), T::min)
}
