//! Newton's method on the blocks of the code, where the objective is smooth. It needs few steps
//! however alike the atoms are. Before each, a sweep in `f64` lets blocks join and leave.

use std::ops::Range;

use crate::Real;
use crate::driver::Iterate;
use crate::factor::InverseRoot;
use crate::lasso::blocks::{self, norm};
use crate::lasso::cost::LARGEST_MATRIX;
use crate::lasso::route::Outcome;
use crate::lasso::solve::Round;
use crate::lasso::working_set::WorkingSet;
use crate::storage::{Columns, Vector};
use crate::tolerances as tol;

/// A creeping objective counts as progress, so the rounds have a limit. Hard problems take dozens.
const MOST_ROUNDS: usize = 200;
/// The most sweeps in a round.
const MOST_SWEEPS: usize = 30;
/// While blocks are still being found, a round is solved to this share of the smallest bound.
const UNSETTLED_VIOLATION: f64 = 0.01;
/// The lengths that a step tries on each side of the first at which a block leaves,
const BACKTRACKS: i32 = 6;
/// each this share of the last.
const BACKTRACK: f64 = 0.25;

#[derive(Debug, Default)]
pub(in crate::lasso) struct Primal<T> {
    rounds: usize,
    lowest_objective: Option<T>,
}

impl<T: Real> Primal<T> {
    pub fn advance(&mut self, round: &Round<T>, iterate: &mut Iterate<T>) -> Outcome {
        let Round { operator, problem, certificate, .. } = *round;
        self.rounds += 1;
        if round.is_stuck() || self.rounds > MOST_ROUNDS {
            return Outcome::Stuck;
        }
        let mut set = WorkingSet::default();
        let is_unsettled = set.grow(round, iterate) || iterate.lambda > problem.target;
        let size = set.atoms.len();
        if size * size > LARGEST_MATRIX {
            return Outcome::Stuck;
        }
        let (mut overlaps, mut gram) = (Columns::zeros(size, size), Columns::zeros(size, size));
        operator.overlaps_many(overlaps.as_mat_mut(), &set.atoms, &set.atoms, false);
        (0..size).for_each(|j| operator.simd().convert(gram.column_mut(j), overlaps.column(j)));
        drop(overlaps);
        let (mut values, mut correlations) = (Vector::default(), Vector::default());
        values.collect(set.coordinates.iter().map(|at| at.start));
        correlations.collect(set.coordinates.iter().map(|at| at.correlation));
        let start = values.clone();
        let mut solve = Solve { round, set: &set, gram, values, correlations };

        let rough = UNSETTLED_VIOLATION * (iterate.lambda * problem.smallest_weight).into();
        let tolerance = certificate.noise.into().max(if is_unsettled { rough } else { 0.0 });
        for _ in (0..MOST_SWEEPS).take_while(|_| !operator.is_cancelled()) {
            iterate.steps += 1;
            if solve.sweep() <= tolerance {
                break;
            }
            // Steps follow each other for as long as they drop blocks, which a sweep might bring back.
            while solve.step_drops_a_block() {}
        }
        let mut objective_at = |values: &[f64]| {
            set.write(values, iterate);
            iterate.update_residual(operator);
            problem.objective(operator, iterate, iterate.lambda)
        };
        let before = objective_at(&start);
        let objective = objective_at(&solve.values);
        // The Gram matrix's errors are not convex, and under a tiny λ steps can follow them far.
        if objective.is_nan() || objective > before + before {
            set.write(&start, iterate);
            return Outcome::Stuck;
        }
        let bar = objective + problem.allowed_gap * objective;
        if self.lowest_objective.is_some_and(|lowest| lowest <= bar) {
            return Outcome::Moved;
        }
        self.lowest_objective = Some(objective);
        Outcome::Gained
    }
}

struct Solve<'a, T: Real> {
    round: &'a Round<'a, T>,
    set: &'a WorkingSet<T>,
    gram: Columns<f64>,
    values: Vector<f64>,
    correlations: Vector<f64>,
}

impl<T: Real> Solve<'_, T> {
    /// Minimises over each block in turn. Returns the largest violation that it met.
    fn sweep(&mut self) -> f64 {
        let Round { operator, problem, .. } = *self.round;
        let (simd, mut worst, mut scratch) = (operator.simd(), 0.0_f64, Vec::new());
        for span in &self.set.spans {
            let (at, values) = (&self.set.coordinates[span.clone()], &self.values[span.clone()]);
            let mut step = self.correlations[span.clone()].to_vec();
            let violation =
                blocks::violation((0..span.len()).map(|j| (at[j].bound, values[j], step[j])));
            if violation > 0.0 {
                let curvature = problem.curvature(operator, self.set.atoms[span.start]);
                curvature.minimise(simd, &mut step, (at, values), &mut scratch);
                for (place, step) in span.clone().zip(step) {
                    self.values[place] += step;
                    simd.add(self.correlations.padded_mut(), -step, self.gram.column(place));
                }
            }
            worst = worst.max(violation);
        }
        worst
    }

    /// Takes a step if one lowers the objective. A block that would pass through zero stops there.
    fn step_drops_a_block(&mut self) -> bool {
        let active = Vec::from_iter(self.set.active(&self.values));
        let Some(direction) = self.direction(&active) else {
            return false;
        };
        let crossing = |span: &Range<usize>| {
            let along = |other: &[f64]| -> f64 {
                span.clone()
                    .map(|j| self.set.coordinates[j].bound.powi(2) * self.values[j] * other[j])
                    .sum()
            };
            along(&self.values) / along(&direction).min(0.0).abs()
        };
        let crossings = Vec::from_iter(active.iter().map(crossing));
        let first = crossings.iter().copied().fold(1.0, f64::min);
        let shorter = |from: f64| (0..BACKTRACKS).map(move |count| from * BACKTRACK.powi(count));
        let mut lengths = shorter(1.0).take_while(|&length| length > first).chain(shorter(first));
        let taken = lengths.find(|&length| {
            let mut step = direction.clone();
            step.iter_mut().for_each(|entry| *entry *= length);
            for (span, _) in active.iter().zip(&crossings).filter(|(_, at)| **at <= length) {
                span.clone().for_each(|j| step[j] = -self.values[j]);
            }
            self.try_step(&step)
        });
        taken.is_some_and(|length| crossings.iter().any(|&at| at <= length))
    }

    /// Newton's direction on the `active` blocks, unless the call is cancelled.
    fn direction(&self, active: &[Range<usize>]) -> Option<Vector<f64>> {
        let (operator, at) = (self.round.operator, &self.set.coordinates);
        let places = Vec::from_iter(active.iter().cloned().flatten());
        let mut hessian = Columns::zeros(places.len(), places.len());
        let mut downhill = Vector::zeros(places.len());
        let mut first = 0;
        for span in active {
            let penalty = norm(span.clone().map(|j| at[j].bound * self.values[j]));
            let gradient = |j: usize| at[j].bound * (at[j].bound * self.values[j] / penalty);
            for (member, j) in (first..).zip(span.clone()) {
                downhill[member] = self.correlations[j] - gradient(j);
                let column = hessian.column_mut(member);
                crate::storage::gather(column, self.gram.column(j), &places);
                // A zero atom gets a 1, which keeps the matrix regular.
                column[member] += f64::from(column[member] == 0.0) + at[j].bound.powi(2) / penalty;
                for (row, i) in (first..).zip(span.clone()) {
                    column[row] -= gradient(i) * gradient(j) / penalty;
                }
                column[member] *= 1.0 + tol::NEWTON_DAMPING;
            }
            first += span.len();
        }
        let mut factor = InverseRoot::of(operator.simd(), &hessian, &|| operator.is_cancelled());
        (!operator.is_cancelled()).then_some(())?;
        let (mut solution, mut direction) = (Vector::default(), Vector::zeros(self.values.len()));
        factor.solve(operator.simd(), &mut solution, &downhill);
        places.iter().zip(solution.iter()).for_each(|(&place, &entry)| direction[place] = entry);
        Some(direction)
    }

    fn try_step(&mut self, step: &Vector<f64>) -> bool {
        let (simd, mut lost) = (self.round.operator.simd(), Vector::zeros(step.len()));
        simd.combine(lost.padded_mut(), &self.gram, |j| j, step);
        let of_block = |span: Range<usize>| {
            blocks::growth(
                &self.set.coordinates[span.clone()],
                &self.values[span.clone()],
                &step[span],
            )
        };
        let growth = simd.long_dot(step, &lost) / 2.0 - simd.long_dot(step, &self.correlations)
            + self.set.spans.iter().cloned().map(of_block).sum::<f64>();
        if growth < 0.0 {
            simd.add(self.values.padded_mut(), 1.0, step.padded());
            simd.add(self.correlations.padded_mut(), -1.0, lost.padded());
        }
        growth < 0.0
    }
}
