//! The homotopy as principal pivoting. The Gram matrix is swept (Goodnight 1979) on each lane's
//! support, so a join and a drop are the same rank-one update, and each lane can make its own.

use pulp::Simd;

use super::{FewAtoms, Lanes, multiply, row};
use crate::kernels::splat;
use crate::lasso::goal::Goal;
use crate::tolerances as tol;

/// Few paths take more steps than this for each atom, and ties can cycle.
const STEPS_AN_ATOM: usize = 4;
/// Stands in for a divisor of zero.
const TINY: f64 = 1e-150;

/// `start − λ·slope` is an atom's coefficient if it has a sign, and otherwise its correlation with
/// the residual.
#[derive(Clone, Copy)]
struct Line<S: Simd> {
    start: Lanes<S>,
    slope: Lanes<S>,
    /// 0 outside the support.
    sign: Lanes<S>,
}

pub(super) struct Tableau<'a, S: Simd> {
    simd: S,
    problem: &'a FewAtoms,
    /// A lower triangle. Its block on the support is the negated inverse of the support's Gram matrix.
    matrix: Vec<Lanes<S>>,
    lines: Vec<Line<S>>,
    /// A vector, and the matrix times it.
    factors: Vec<Lanes<S>>,
    column: Vec<Lanes<S>>,
    /// For each atom 1, unless it is the pivot.
    stays: Vec<Lanes<S>>,
    /// The squared residual of the support's least-squares fit.
    energy: Lanes<S>,
    /// The λ at which the first atom joins.
    first: Lanes<S>,
    /// The goal's λ or bound, for unit signals.
    pub level: Lanes<S>,
    pub steps: Lanes<S>,
    /// The largest diagonal entry that the inverse has had. Infinite if the path has not ended.
    pub gain: Lanes<S>,
}

impl<'a, S: Simd> Tableau<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, problem: &'a FewAtoms) -> Self {
        let (zero, len) = (splat(simd, 0.0), problem.atoms.len());
        Self {
            simd,
            problem,
            matrix: vec![zero; problem.gram.len()],
            lines: vec![Line { start: zero, slope: zero, sign: zero }; len],
            factors: vec![zero; len],
            column: vec![zero; len],
            stays: vec![zero; len],
            energy: zero,
            first: zero,
            level: zero,
            steps: zero,
            gain: zero,
        }
    }

    /// Starts from zero, for signals with these `correlations` and this squared norm.
    #[inline(always)]
    pub fn start(&mut self, gram: &[Lanes<S>], correlations: &[Lanes<S>], energy: Lanes<S>) {
        let (simd, zero) = (self.simd, splat(self.simd, 0.0));
        self.matrix.copy_from_slice(gram);
        self.first = zero;
        let atoms = self.lines.iter_mut().zip(&self.problem.atoms);
        for ((line, atom), &start) in atoms.zip(correlations) {
            *line = Line { start, slope: zero, sign: zero };
            let magnitude = start.max(start * splat(simd, self.problem.least_sign));
            self.first = self.first.max(magnitude / splat(simd, atom.weight.max(TINY)));
        }
        self.energy = energy;
        self.steps = zero;
        self.gain = zero;
    }

    /// Follows each path to its goal. Once a fit is close, a correlation under `negligible` is taken
    /// for an error in the data.
    #[inline(always)]
    pub fn follow(&mut self, negligible: f64) {
        let (simd, zero) = (self.simd, splat(self.simd, 0.0));
        let mut events = zero;
        for _ in 0..=STEPS_AN_ATOM * self.lines.len() {
            let rounding = splat(simd, f64::EPSILON);
            let close = splat(simd, tol::CLOSE_FIT * tol::CLOSE_FIT);
            let tolerance = self.energy.if_above(close, rounding, splat(simd, negligible));
            events = self.next_events(self.target(), tolerance);
            if events.largest() <= 0.0 {
                return;
            }
            self.pivot(events);
        }
        self.gain = events.if_above(zero, splat(simd, f64::INFINITY), self.gain);
    }

    /// The λ at which the goal is met, were the support to stay as it is.
    #[inline(always)]
    pub fn target(&self) -> Lanes<S> {
        let (zero, level) = (splat(self.simd, 0.0), self.level);
        let lambda = match self.problem.goal {
            Goal::Penalty(_) => level,
            Goal::Residual(_) => {
                ((level * level - self.energy).max(zero) / self.l1_norm().1).sqrt()
            }
            Goal::L1Norm(_) => {
                let (start, slope) = self.l1_norm();
                (start - level).max(zero) / slope
            }
        };
        lambda.min(self.first)
    }

    /// The start and the slope of the weighted ℓ1 norm. ‖r‖² rises by that slope times λ².
    #[inline(always)]
    fn l1_norm(&self) -> (Lanes<S>, Lanes<S>) {
        let (mut start, mut slope) = (splat(self.simd, 0.0), splat(self.simd, 0.0));
        for (line, atom) in self.lines.iter().zip(&self.problem.atoms) {
            let weight = line.sign * splat(self.simd, atom.weight);
            start = line.start.mul_add(weight, start);
            slope = line.slope.mul_add(weight, slope);
        }
        (start, slope.max(splat(self.simd, f64::MIN_POSITIVE)))
    }

    /// The atom, counted from 1, that is the first to join or leave above `target`, or 0 if none is.
    #[inline(always)]
    fn next_events(&mut self, target: Lanes<S>, tolerance: Lanes<S>) -> Lanes<S> {
        let simd = self.simd;
        let (zero, one, tiny) = (splat(simd, 0.0), splat(simd, 1.0), splat(simd, TINY));
        let least_sign = splat(simd, self.problem.least_sign);
        let (mut highest, mut events, mut position) = (zero, zero, zero);
        for (j, (line, atom)) in self.lines.iter().zip(&self.problem.atoms).enumerate() {
            position = position + one;
            let is_in = line.sign * line.sign;
            let gain = (zero - self.matrix[*row(j).end()]) * is_in;
            self.gain = self.gain.max(gain);
            // The atom is past its bound, or past zero, while `over` − λ·`rate` is positive.
            let leaning = line.start.if_above(zero, one, least_sign);
            let side = is_in.if_above(zero, zero - line.sign, leaning);
            let over = side * line.start;
            let rate = side * line.slope + (one - is_in) * splat(simd, atom.weight);
            // An atom leaves if its correlation would then be negligible, and joins only well above that.
            let slack = tolerance * is_in.if_above(zero, zero - gain, splat(simd, tol::JOIN));
            let lambda = (over / rate.max(tiny)).max(tiny);
            let lambda = (over - target * rate).if_above(slack, lambda, zero);
            events = lambda.if_above(highest, position, events);
            highest = highest.max(lambda);
        }
        self.gain.if_above(splat(simd, tol::LANE_GAIN), zero, events)
    }

    /// Moves each lane's atom of `events` into the support, or out of it.
    #[inline(always)]
    fn pivot(&mut self, events: Lanes<S>) {
        let (simd, len) = (self.simd, self.lines.len());
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let (mut chosen, mut weight) = (Line { start: zero, slope: zero, sign: zero }, zero);
        let (mut diagonal, mut position) = (zero, zero);
        for (j, (line, atom)) in self.lines.iter().zip(&self.problem.atoms).enumerate() {
            position = position + one;
            self.stays[j] = (events - position).abs().min(one);
            let is_pivot = one - self.stays[j];
            self.factors[j] = is_pivot;
            chosen.start = line.start.mul_add(is_pivot, chosen.start);
            chosen.slope = line.slope.mul_add(is_pivot, chosen.slope);
            chosen.sign = line.sign.mul_add(is_pivot, chosen.sign);
            weight = splat(simd, atom.weight).mul_add(is_pivot, weight);
            diagonal = self.matrix[*row(j).end()].mul_add(is_pivot, diagonal);
        }
        multiply(&mut self.column, &self.matrix, &self.factors);
        let (moves, leaves) = (events.min(one), chosen.sign * chosen.sign);
        let sign = (moves - leaves) * chosen.start.if_above(zero, one, zero - one);
        let direction = leaves.if_above(zero, one, zero - one);
        // An atom in the support's span gives a gain that ends its lane.
        let size = (zero - direction * diagonal).max(splat(simd, f64::EPSILON));
        let factor = moves * direction / size;
        let start = factor * chosen.start;
        let slope = factor * sign.mul_add(weight, chosen.slope);
        for ((line, entry), &stays) in self.lines.iter_mut().zip(&mut self.column).zip(&self.stays)
        {
            *entry = stays.if_above(zero, *entry, direction);
            let released = zero - chosen.sign * weight;
            line.start = entry.mul_add(start, stays * line.start);
            line.slope = entry.mul_add(slope, stays.if_above(zero, line.slope, released));
            line.sign = stays.if_above(zero, line.sign, sign);
        }
        for j in 0..len {
            let row = &mut self.matrix[row(j)];
            let (scale, row_stays) = (factor * self.column[j], self.stays[j]);
            for ((entry, &product), &stays) in row.iter_mut().zip(&self.column).zip(&self.stays) {
                *entry = product.mul_add(scale, *entry * (stays * row_stays));
            }
        }
        self.energy = chosen.start.mul_add(start, self.energy);
        self.steps = self.steps + moves;
    }

    #[inline(always)]
    pub fn sign(&self, atom: usize) -> Lanes<S> {
        self.lines[atom].sign
    }

    /// For an exact fit, the largest share of its bound that an atom outside the support has as λ
    /// nears 0. Up to 1, no other code with that fit has a smaller ℓ1 norm.
    #[inline(always)]
    pub fn dual_norm(&self) -> Lanes<S> {
        let (simd, zero) = (self.simd, splat(self.simd, 0.0));
        let mut largest = zero;
        for (line, atom) in self.lines.iter().zip(&self.problem.atoms) {
            let correlation = (line.sign * line.sign).if_above(zero, zero, zero - line.slope);
            let magnitude = correlation.max(correlation * splat(simd, self.problem.least_sign));
            largest = largest.max(magnitude * splat(simd, atom.weight.max(TINY).recip()));
        }
        largest
    }

    /// The code at `lambda`.
    #[inline(always)]
    pub fn values(&self, out: &mut [Lanes<S>], lambda: Lanes<S>) {
        for (value, line) in out.iter_mut().zip(&self.lines) {
            *value = (line.start - lambda * line.slope) * (line.sign * line.sign);
        }
    }

    /// Takes out the errors that the pivots have gathered, given the true `correlations` of the code
    /// at `lambda`.
    #[inline(always)]
    pub fn refine(&mut self, correlations: &[Lanes<S>], lambda: Lanes<S>) {
        for (j, (line, atom)) in self.lines.iter().zip(&self.problem.atoms).enumerate() {
            let bound = lambda * splat(self.simd, atom.weight);
            self.factors[j] = line.sign * (bound - line.sign * correlations[j]);
        }
        multiply(&mut self.column, &self.matrix, &self.factors);
        for (line, &change) in self.lines.iter_mut().zip(&self.column) {
            line.start = line.start + change;
        }
    }

    /// The same given the code's true squared residual.
    #[inline(always)]
    pub fn refine_energy(&mut self, square: Lanes<S>, lambda: Lanes<S>) {
        self.energy = (square - lambda * lambda * self.l1_norm().1).max(splat(self.simd, 0.0));
    }
}
