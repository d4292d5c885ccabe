//! The group lasso for one signal: block coordinate descent on a growing working set, as in Massias,
//! Gramfort and Salmon, "Celer: a Fast Solver for the Lasso with Dual Extrapolation", ICML 2018.
//! It ends when the duality gap over all groups is small.

use std::ops::Range;
use std::sync::OnceLock;

use faer::Mat;

use super::acceleration::{Anderson, Newton};
use super::block::{Curvature, dot};
use crate::atoms::Operator;
use crate::storage::Vector;
use crate::tolerances::GROUP_GAP_ROUNDING;
use crate::{Result, Stop};

/// The groups in the first working set. Later ones have twice as many as the code.
const FIRST_GROUPS: usize = 16;
/// A group enters the working set once its pull is this share of λ.
const NEAR: f64 = 0.9;
/// λ falls by at most this factor in a round. Descent crawls from a code with about as many atoms
/// as rows, which only a tall dictionary rules out.
const CONTINUATION: f64 = 0.2;
/// A round that is not the last brings the worst violation down to this share of what it was.
const ROUGH: f64 = 0.05;
/// The most sweeps in a round, and the rounds without a gain after which the solver has stalled.
const SWEEPS: usize = 500;
const PATIENCE: usize = 4;
/// A round gains if it halves the gap, or lowers the objective by this share of the allowed gap.
const GAIN: f64 = 1e-3;

/// The atoms in the order of their groups. All signals of a batch share it.
pub(super) struct Groups {
    pub atoms: Vec<usize>,
    /// Group g has the places `starts[g]..starts[g + 1]`.
    pub starts: Vec<usize>,
    pub weights: Vec<f64>,
    /// The largest norm of an atom, and each place's norm in that unit.
    pub unit: f64,
    pub norms: Vec<f64>,
    pub curvatures: Vec<OnceLock<Curvature>>,
}

impl Groups {
    pub fn places(&self, group: usize) -> Range<usize> {
        self.starts[group]..self.starts[group + 1]
    }

    /// The Gram matrix of the atoms at `places`.
    pub fn gram(&self, op: &Operator<f64>, places: &[usize]) -> Mat<f64> {
        let atoms: Vec<usize> = places.iter().map(|&place| self.atoms[place]).collect();
        let mut gram = Mat::zeros(atoms.len(), atoms.len());
        op.overlaps_many(gram.as_mut(), &atoms, &atoms, false);
        for (j, &column) in places.iter().enumerate() {
            for (entry, &row) in gram.col_as_slice_mut(j).iter_mut().zip(places) {
                *entry *= self.norms[row] * self.norms[column];
            }
        }
        gram
    }
}

/// A unit signal on its way to its code. Vectors of coefficients are by place.
pub(super) struct Descent<'a> {
    pub op: &'a Operator<'a, f64>,
    pub groups: &'a Groups,
    signal: &'a Vector<f64>,
    /// The λ of this round.
    pub level: f64,
    pub code: Vec<f64>,
    pub residual: Vector<f64>,
    pub sweeps: usize,
    /// The λ at which each group would join, or a bound on that, for the `checked` residual.
    pulls: Vec<f64>,
    checked: Vector<f64>,
    fit: Vector<f64>,
}

impl<'a> Descent<'a> {
    pub fn new(
        op: &'a Operator<'a, f64>,
        groups: &'a Groups,
        signal: &'a Vector<f64>,
        code: Vec<f64>,
    ) -> Self {
        let [residual, checked, fit] = [(); 3].map(|()| signal.clone());
        let pulls = vec![f64::INFINITY; groups.weights.len()];
        Self { op, groups, signal, level: 0.0, code, residual, sweeps: 0, pulls, checked, fit }
    }

    /// Lowers the duality gap to `accuracy` of the objective.
    pub fn solve(&mut self, lambda: f64, accuracy: f64) -> Result<Stop> {
        let mut newton = Newton::default();
        let (mut least_gap, mut least_objective, mut idle) = (f64::INFINITY, f64::INFINITY, 0);
        loop {
            let alignment = self.renew_pulls(lambda);
            let peak = self.pulls.iter().fold(lambda, |peak, &pull| peak.max(pull));
            let weights = self.groups.weights.iter().enumerate();
            let penalty: f64 = weights.map(|(g, weight)| weight * self.norm(g) * lambda).sum();
            // The residual times `shrink` is feasible for the dual problem.
            let (shrink, error) = (lambda / peak, self.squared_error());
            let gap = error / 2.0 * (1.0 - shrink).powi(2) + penalty - shrink * alignment;
            let objective = error / 2.0 + penalty;
            let allowed = accuracy * objective + GROUP_GAP_ROUNDING * f64::EPSILON;
            if gap <= allowed {
                return Ok(Stop::Penalty);
            }
            let gains = gap < least_gap / 2.0 || objective < least_objective - GAIN * allowed;
            idle = if gains { 0 } else { idle + 1 };
            if idle == PATIENCE {
                return Ok(Stop::Stalled);
            }
            (least_gap, least_objective) = (least_gap.min(gap), least_objective.min(objective));

            let is_tall = self.op.rows() >= 2 * self.op.len();
            self.level = if is_tall { lambda } else { lambda.max(CONTINUATION * peak) };
            let (working, worst_outside) = self.working_set();
            // The gap is about the violation times the penalty, and a sweep measures before it moves.
            let fine = allowed / penalty.max(allowed) / f64::from(1 << (2 * idle));
            let tolerance = fine.max(ROUGH * (worst_outside / self.level - 1.0));
            let tolerance = if self.level > lambda { tolerance.max(ROUGH) } else { tolerance };
            self.descend(&working, tolerance, &mut newton)?;
        }
    }

    /// The code's groups, and those others that pull hardest. Also the hardest pull of another.
    fn working_set(&self) -> (Vec<usize>, f64) {
        let pulls = &self.pulls;
        let (mut working, mut others): (Vec<_>, Vec<_>) =
            (0..pulls.len()).partition(|&group| self.norm(group) > 0.0);
        let room = working.len().max(FIRST_GROUPS).min(others.len());
        if room < others.len() {
            others.select_nth_unstable_by(room, |&a, &b| pulls[b].total_cmp(&pulls[a]));
        }
        let worst = others[..room].iter().fold(0.0, |worst, &group| pulls[group].max(worst));
        working.extend(others[..room].iter().filter(|&&group| pulls[group] > NEAR * self.level));
        working.sort_unstable();
        (working, worst)
    }

    /// Sweeps the working set until no group violates its optimality condition by more than
    /// `tolerance` of its penalty.
    fn descend(&mut self, working: &[usize], tolerance: f64, newton: &mut Newton) -> Result<()> {
        let mut anderson = Anderson::default();
        let places: usize = working.iter().map(|&group| self.groups.places(group).len()).sum();
        for _ in 0..SWEEPS {
            self.op.check_cancelled()?;
            // Below this, a violation is lost in the rounding of the correlations.
            if self.sweep(working) <= tolerance.max(f64::EPSILON / self.level) {
                break;
            }
            if newton.step_if_due(self, working, places) {
                anderson = Anderson::default();
            } else {
                anderson.extrapolate_if_due(self, working);
            }
        }
        Ok(())
    }

    /// Minimises over each group in turn. Returns the worst violation that it met.
    fn sweep(&mut self, working: &[usize]) -> f64 {
        let (op, groups, mut worst) = (self.op, self.groups, 0.0_f64);
        let (mut correlations, mut step, mut rotated) = (Vec::new(), Vec::new(), Vec::new());
        for &group in working {
            let (places, penalty) = (groups.places(group), self.level * groups.weights[group]);
            let (atoms, norms) = (&groups.atoms[places.clone()], &groups.norms[places.clone()]);
            correlations.resize(atoms.len(), 0.0);
            op.correlate_some(&mut correlations, atoms, self.residual.padded());
            correlations.iter_mut().zip(norms).for_each(|(product, norm)| *product *= norm);

            let norm = self.norm(group);
            let code = &mut self.code[places.clone()];
            let violation = if norm == 0.0 {
                dot(&correlations, &correlations).sqrt() - penalty
            } else {
                let pairs = correlations.iter().zip(&*code);
                let slope = penalty / norm;
                pairs.map(|(product, value)| (product - slope * value).powi(2)).sum::<f64>().sqrt()
            };
            worst = worst.max(violation / penalty);
            if violation <= 0.0 {
                continue;
            }
            let curvature = groups.curvatures[group]
                .get_or_init(|| Curvature::new(&groups.gram(op, &Vec::from_iter(places))));
            step.resize(atoms.len(), 0.0);
            curvature.minimise(op.simd(), &mut step, (code, &correlations), penalty, &mut rotated);
            for ((value, step), norm) in code.iter_mut().zip(&mut step).zip(norms) {
                *value += *step;
                *step *= norm;
            }
            self.subtract(atoms, &step);
        }
        self.sweeps += 1;
        worst
    }

    /// Moves the code by `step`, which holds the entries of `moved` in turn, if that lowers the
    /// objective. The change is summed directly, since near the end it is far below rounding.
    pub fn try_step(&mut self, moved: &[usize], step: &[f64]) -> bool {
        let (groups, simd) = (self.groups, self.op.simd());
        let places = || moved.iter().flat_map(|&group| groups.places(group));
        self.synthesise(places().zip(step.iter().copied()));
        let (fit, residual) = (self.fit.padded(), self.residual.padded());
        let mut change = simd.long_dot(fit, fit) / 2.0 - simd.long_dot(fit, residual);
        let mut rest = step;
        for &group in moved {
            let code = &self.code[groups.places(group)];
            let (step, later) = rest.split_at(code.len());
            let (before, growth) = (dot(code, code), 2.0 * dot(code, step) + dot(step, step));
            if growth != 0.0 {
                let norms = before.sqrt() + (before + growth).max(0.0).sqrt();
                change += self.level * groups.weights[group] * growth / norms;
            }
            rest = later;
        }
        if change < 0.0 {
            places().zip(step).for_each(|(place, step)| self.code[place] += step);
            simd.add(self.residual.padded_mut(), -1.0, self.fit.padded());
        }
        change < 0.0
    }

    pub fn norm(&self, group: usize) -> f64 {
        let code = &self.code[self.groups.places(group)];
        dot(code, code).sqrt()
    }

    pub fn squared_error(&self) -> f64 {
        self.op.simd().long_dot(&self.residual, &self.residual)
    }

    /// Takes a combination of unit atoms out of the residual.
    fn subtract(&mut self, atoms: &[usize], weights: &[f64]) {
        let sparse = |atom| self.op.atoms().sparse_atom(atom).filter(|a| a.shared.is_empty());
        if atoms.iter().all(|&atom| sparse(atom).is_some()) {
            for (atom, weight) in atoms.iter().filter_map(|&atom| sparse(atom)).zip(weights) {
                atom.add_to(&mut self.residual, -weight);
            }
        } else {
            self.op.synthesise(self.fit.padded_mut(), atoms, weights);
            self.op.simd().add(self.residual.padded_mut(), -1.0, self.fit.padded());
        }
    }

    /// Computes the residual afresh, then the pulls. Returns the residual's product with the fit.
    ///
    /// A group's correlations move no faster than its Frobenius norm times the residual does. One
    /// that cannot have come near to `lambda` is given that bound, which spares reading its atoms.
    fn renew_pulls(&mut self, lambda: f64) -> f64 {
        let (groups, simd, code) = (self.groups, self.op.simd(), std::mem::take(&mut self.code));
        self.synthesise(code.iter().copied().enumerate());
        self.code = code;
        self.residual.assign(self.signal);
        simd.add(self.residual.padded_mut(), -1.0, self.fit.padded());
        simd.add(self.checked.padded_mut(), -1.0, self.residual.padded());
        let moved = simd.long_dot(&self.checked, &self.checked).sqrt();
        self.checked.assign(&self.residual);

        let (mut needed, mut atoms) = (Vec::new(), Vec::new());
        for group in 0..self.pulls.len() {
            let norms = &groups.norms[groups.places(group)];
            self.pulls[group] += moved * dot(norms, norms).sqrt() / groups.weights[group];
            if self.pulls[group] > NEAR * lambda || self.norm(group) > 0.0 {
                needed.push(group);
                atoms.extend(&groups.atoms[groups.places(group)]);
            }
        }
        let mut products = vec![0.0; atoms.len()];
        self.op.correlate_some(&mut products, &atoms, self.residual.padded());
        let (mut products, mut alignment) = (products.into_iter(), 0.0);
        for group in needed {
            let mut squares = 0.0;
            for (place, product) in groups.places(group).zip(&mut products) {
                let correlation = product * groups.norms[place];
                squares += correlation * correlation;
                alignment += correlation * self.code[place];
            }
            self.pulls[group] = squares.sqrt() / groups.weights[group];
        }
        alignment
    }

    /// fit ← Σ value · the atom at its place.
    fn synthesise(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        let Groups { atoms, norms, .. } = self.groups;
        let entries = entries.filter(|&(_, value)| value != 0.0);
        let (atoms, weights): (Vec<_>, Vec<_>) =
            entries.map(|(place, value)| (atoms[place], value * norms[place])).unzip();
        self.op.synthesise(self.fit.padded_mut(), &atoms, &weights);
    }
}
