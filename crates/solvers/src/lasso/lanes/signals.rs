//! One register of signals, from the caller's numbers to their codes.

use faer::MatRef;
use pulp::Simd;

use super::tableau::Tableau;
use super::verdict::{Measures, margin};
use super::{FewAtoms, Lanes, ROWS, multiply};
use crate::kernels::splat;
use crate::lasso::goal::Goal;
use crate::tolerances as tol;
use crate::{Code, Real, Stop};

pub(super) struct Signals<'a, S: Simd> {
    simd: S,
    problem: &'a FewAtoms,
    /// The ε of the caller's type.
    epsilon: f64,
    tableau: Tableau<'a, S>,
    /// As they were given. All else is for unit signals.
    entries: Vec<[Lanes<S>; ROWS]>,
    gram: Vec<Lanes<S>>,
    /// Aᵀy.
    initial: Vec<Lanes<S>>,
    values: Vec<Lanes<S>>,
    correlations: Vec<Lanes<S>>,
}

impl<'a, S: Simd> Signals<'a, S> {
    #[inline(always)]
    pub fn new<T: Real>(simd: S, problem: &'a FewAtoms) -> Self {
        let zeros = vec![splat(simd, 0.0); problem.atoms.len()];
        Self {
            simd,
            problem,
            epsilon: T::epsilon().into(),
            tableau: Tableau::new(simd, problem),
            entries: vec![[zeros[0]; ROWS]; problem.rows.div_ceil(ROWS)],
            gram: problem.gram.iter().map(|&product| splat(simd, product)).collect(),
            initial: zeros.clone(),
            values: zeros.clone(),
            correlations: zeros,
        }
    }

    /// Any lanes past the last signal repeat it.
    #[inline(always)]
    pub fn load<T: Real>(&mut self, signals: MatRef<T>) {
        let last = signals.ncols() - 1;
        // Memory delivers signals faster side by side than in turn.
        for (entries, row) in self.entries.as_flattened_mut().iter_mut().zip(signals.row_iter()) {
            for (lane, entry) in entries.lanes_mut().iter_mut().enumerate() {
                *entry = row[lane.min(last)].into();
            }
        }
    }

    #[inline(always)]
    pub fn solve(&mut self) -> Measures<Lanes<S>> {
        let (simd, goal) = (self.simd, self.problem.goal);
        let (scale, energy) = self.correlate_signals();
        let (Goal::Penalty(level) | Goal::Residual(level) | Goal::L1Norm(level)) = goal;
        let level = splat(simd, level) / scale;
        self.tableau.level = level;
        self.tableau.start(&self.gram, &self.initial, energy);
        self.tableau.follow((tol::LEAST_NARROW_PENALTY * self.epsilon).max(tol::LANE_ROUNDING));

        let lambda = self.land();
        self.tableau.refine(&self.correlations, lambda);
        // Aim inside a bound, so that the code meets it once it is rounded.
        if let Goal::L1Norm(_) = goal {
            let share = 1.0 - tol::BOUND_MARGIN * tol::L1_ROUNDING * self.epsilon;
            self.tableau.level = level * splat(simd, share);
        } else if let Goal::Residual(_) = goal {
            self.tableau.values(&mut self.values, lambda);
            self.tableau.refine_energy(self.squared_residual(scale), lambda);
            let margin = splat(simd, margin(self.epsilon)) * (energy + self.mass());
            self.tableau.level = (level - margin).max(splat(simd, 0.0));
        }
        let lambda = self.land();
        self.measure(lambda, scale, energy, level)
    }

    /// Returns the signals' norms and 1, or else 1 and 0 for a signal of zeros.
    #[inline(always)]
    fn correlate_signals(&mut self) -> (Lanes<S>, Lanes<S>) {
        let (simd, zero, one) = (self.simd, splat(self.simd, 0.0), splat(self.simd, 1.0));
        let (mut squares, mut largest) = (zero, zero);
        self.initial.fill(zero);
        let rows = self.problem.entries.chunks_exact(self.initial.len());
        for (atoms, &entries) in rows.zip(&self.entries) {
            squares = squares + squared_norm(entries);
            for entry in entries {
                largest = largest.max(entry.abs());
            }
            for (sum, atom) in self.initial.iter_mut().zip(atoms) {
                let mut part = splat(simd, atom[0]) * entries[0];
                for row in 1..ROWS {
                    part = splat(simd, atom[row]).mul_add(entries[row], part);
                }
                *sum = *sum + part;
            }
        }
        let energy = largest.if_above(zero, one, zero);
        let scale = (squares + (one - energy)).sqrt();
        let inverse = one / scale;
        for correlation in &mut self.initial {
            *correlation = *correlation * inverse;
        }
        (scale, energy)
    }

    /// Takes the code at the goal, computes its correlations afresh, and returns its λ.
    #[inline(always)]
    fn land(&mut self) -> Lanes<S> {
        let lambda = self.tableau.target();
        self.tableau.values(&mut self.values, lambda);
        multiply(&mut self.correlations, &self.gram, &self.values);
        for (correlation, &initial) in self.correlations.iter_mut().zip(&self.initial) {
            *correlation = initial - *correlation;
        }
        lambda
    }

    /// From the atoms, which is precise however small it is.
    #[inline(always)]
    fn squared_residual(&self, scale: Lanes<S>) -> Lanes<S> {
        let (factor, mut sum) = (splat(self.simd, -1.0) / scale, splat(self.simd, 0.0));
        let rows = self.problem.entries.chunks_exact(self.values.len());
        for (atoms, &(mut errors)) in rows.zip(&self.entries) {
            for error in &mut errors {
                *error = *error * factor;
            }
            for (atom, &value) in atoms.iter().zip(&self.values) {
                for (error, &entry) in errors.iter_mut().zip(atom) {
                    *error = splat(self.simd, entry).mul_add(value, *error);
                }
            }
            sum = sum + squared_norm(errors);
        }
        sum
    }

    #[inline(always)]
    fn mass(&self) -> Lanes<S> {
        let mut sum = splat(self.simd, 0.0);
        for value in &self.values {
            sum = sum + value.abs();
        }
        sum
    }

    #[inline(always)]
    fn measure(
        &self,
        lambda: Lanes<S>,
        scale: Lanes<S>,
        energy: Lanes<S>,
        level: Lanes<S>,
    ) -> Measures<Lanes<S>> {
        let (simd, zero) = (self.simd, splat(self.simd, 0.0));
        let (never, least_sign) =
            (splat(simd, f64::INFINITY), splat(simd, self.problem.least_sign));
        let (mut violation, mut peak, mut l1_norm, mut ridge) = (zero - never, zero, zero, zero);
        for (j, atom) in self.problem.atoms.iter().enumerate().filter(|(_, a)| a.weight > 0.0) {
            let (sign, value, correlation) =
                (self.tableau.sign(j), self.values[j], self.correlations[j]);
            let (weight, size) = (splat(simd, atom.weight), sign * value);
            let drift = size.if_above(zero, (sign * correlation - lambda * weight).abs(), never);
            let excess = correlation.max(correlation * least_sign) - lambda * weight;
            violation = violation.max((sign * sign).if_above(zero, drift, excess));
            peak = peak.max(self.initial[j].abs() * splat(simd, atom.share));
            l1_norm = weight.mul_add(size, l1_norm);
            ridge = (value * value).mul_add(splat(simd, atom.ridge), ridge);
        }
        let square = self.squared_residual(scale);
        Measures {
            scale,
            level,
            lambda,
            violation: self.tableau.gain.if_above(splat(simd, tol::LANE_GAIN), never, violation),
            peak,
            size: energy + self.mass(),
            l1_norm,
            dual_norm: self.tableau.dual_norm(),
            residual: square.sqrt(),
            objective: lambda.mul_add(l1_norm, splat(simd, 0.5) * (square + ridge)),
        }
    }

    /// Writes a lane's code in the caller's units, if it is optimal and they can hold it.
    #[inline(always)]
    pub fn write<T: Real>(
        &self,
        measures: &Measures<f64>,
        lane: usize,
        code: &mut Code<T>,
    ) -> Option<Stop> {
        let stop = measures.verdict::<T>(self.problem)?;
        code.support.resize(self.values.len(), 0);
        code.values.resize(self.values.len(), T::ZERO);
        // With no branch on the support, which is hard to predict.
        let (mut count, mut is_held) = (0, true);
        for (j, (values, atom)) in self.values.iter().zip(&self.problem.atoms).enumerate() {
            let value = values.lanes()[lane];
            code.support[count] = j;
            code.values[count] = T::of(value * measures.scale * atom.inverse_norm);
            let size = code.values[count].abs();
            is_held &=
                (value == 0.0) | (size >= T::min_positive_value()) & (size <= T::max_value());
            count += usize::from(value != 0.0);
        }
        code.support.truncate(if is_held { count } else { 0 });
        code.values.truncate(code.support.len());
        code.residual_norm = T::of(measures.residual * measures.scale);
        code.penalty = T::of(match self.problem.goal {
            Goal::Penalty(lambda) => lambda,
            _ => measures.lambda * measures.scale,
        });
        code.steps = self.tableau.steps.lanes()[lane] as u32 as usize + usize::from(count > 0);
        is_held.then_some(stop)
    }
}

#[inline(always)]
fn squared_norm<S: Simd>(entries: [Lanes<S>; ROWS]) -> Lanes<S> {
    let mut sum = entries[0] * entries[0];
    for &entry in &entries[1..] {
        sum = entry.mul_add(entry, sum);
    }
    sum
}
