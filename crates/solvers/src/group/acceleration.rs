//! Two ways to jump ahead of block coordinate descent. Each jump is kept only if it lowers the
//! objective.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::{ColMut, Mat, Par};

use super::block::dot;
use super::descent::Descent;
use crate::tolerances::GROUP_DAMPING;

/// The sweeps that one extrapolation combines.
const DEPTH: usize = 5;
/// The most atoms in a Newton step, whose two matrices then take 256 MiB.
const NEWTON_ATOMS: usize = 4096;
/// How many multiply-adds a matrix product does in the time of one of a sweep's.
const PRODUCT_SPEED: f64 = 6.0;
/// What an atom costs a sweep, or an entry the Hessian, beside its arithmetic.
const SET_UP: f64 = 64.0;
/// The lengths that a Newton step tries on each side of the first at which a group leaves.
const BACKTRACKS: i32 = 6;

/// Anderson extrapolation: Bertrand and Massias, "Anderson acceleration of coordinate descent",
/// AISTATS 2021.
#[derive(Default)]
pub(super) struct Anderson {
    /// The working set's coefficients after each sweep.
    iterates: Vec<Vec<f64>>,
}

impl Anderson {
    pub fn extrapolate_if_due(&mut self, descent: &mut Descent, working: &[usize]) {
        let places = working.iter().flat_map(|&group| descent.groups.places(group));
        self.iterates.push(places.map(|place| descent.code[place]).collect());
        if self.iterates.len() <= DEPTH {
            return;
        }
        let simd = descent.op.simd();
        let difference = |pair: &[Vec<f64>]| -> Vec<f64> {
            pair[1].iter().zip(&pair[0]).map(|(after, before)| after - before).collect()
        };
        let moves: Vec<_> = self.iterates.windows(2).map(difference).collect();
        let products = Mat::from_fn(DEPTH, DEPTH, |i, j| simd.long_dot(&moves[i], &moves[j]));
        let mut weights = [1.0; DEPTH];
        if solve_positive_definite(products, &mut weights) {
            // The weighted mean of the iterates, less the last of them.
            let (total, mut earlier) = (weights.iter().sum::<f64>(), 0.0);
            let mut step = vec![0.0; moves[0].len()];
            for (weight, later_move) in weights.iter().zip(&moves[1..]) {
                earlier += weight / total;
                simd.long_add(&mut step, -earlier, later_move);
            }
            descent.try_step(working, &step);
        }
        self.iterates.clear();
    }
}

/// Newton's method on the code's groups, where the objective is smooth. It needs few steps however
/// alike the atoms are, but each is dear, so it starts once sweeps have cost as much as one.
#[derive(Default)]
pub(super) struct Newton {
    /// The multiply-adds of the sweeps since the last step.
    credit: f64,
    /// Whether the last step was whole, so that the next is likely to gain much.
    is_converging: bool,
    /// The places of the last steps, ascending, and their Gram matrix.
    gram: Option<(Vec<usize>, Mat<f64>)>,
}

impl Newton {
    /// Hears of a sweep over this many atoms, and returns whether it moved the code.
    pub fn step_if_due(&mut self, descent: &mut Descent, working: &[usize], swept: usize) -> bool {
        let (op, groups) = (descent.op, descent.groups);
        let entries = op.atoms().stored() as f64 / op.len() as f64;
        self.credit += (2.0 * entries + SET_UP) * swept as f64;
        let mut active: Vec<_> =
            working.iter().copied().filter(|&g| descent.norm(g) > 0.0).collect();
        let places: Vec<_> = active.iter().flat_map(|&group| groups.places(group)).collect();
        let covers =
            |known: &[usize]| places.iter().all(|place| known.binary_search(place).is_ok());
        self.gram.take_if(|(known, _)| !covers(known));
        let size = places.len() as f64;
        let gram_cost = if self.gram.is_some() { 0.0 } else { entries };
        let cost = size * size * (gram_cost + size / 3.0 + SET_UP) / PRODUCT_SPEED;
        let is_due = self.is_converging && self.gram.is_some() || self.credit >= cost;
        if !is_due || !(1..=NEWTON_ATOMS).contains(&places.len()) {
            return false;
        }
        let (known, gram) =
            self.gram.get_or_insert_with(|| (places.clone(), groups.gram(op, &places)));
        (self.credit, self.is_converging) = (0.0, false);
        // Steps follow each other for as long as they drop groups, which a sweep might bring back.
        let mut has_moved = false;
        while let Some(length) = step(descent, &active, known, gram) {
            let before = active.len();
            active.retain(|&group| descent.norm(group) > 0.0);
            (has_moved, self.is_converging) = (true, length == 1.0);
            if active.len() == before || active.is_empty() || op.is_cancelled() {
                break;
            }
        }
        has_moved
    }
}

/// One Newton step on the `active` groups, whose places are among the `known` ones of `gram`.
/// Returns the share of it that was taken.
fn step(descent: &mut Descent, active: &[usize], known: &[usize], gram: &Mat<f64>) -> Option<f64> {
    let groups = descent.groups;
    let places: Vec<_> = active.iter().flat_map(|&group| groups.places(group)).collect();
    let rows: Vec<_> = places.iter().map(|place| known.partition_point(|k| k < place)).collect();
    let mut hessian = Mat::from_fn(rows.len(), rows.len(), |i, j| gram[(rows[i], rows[j])]);
    let atoms: Vec<_> = places.iter().map(|&place| groups.atoms[place]).collect();
    let code: Vec<_> = places.iter().map(|&place| descent.code[place]).collect();
    let mut direction = vec![0.0; places.len()];
    descent.op.correlate_some(&mut direction, &atoms, descent.residual.padded());
    let mut spans: Vec<Range<usize>> = Vec::new();
    for &group in active {
        let first = spans.last().map_or(0, |span| span.end);
        let (span, norm) = (first..first + groups.places(group).len(), descent.norm(group));
        let slope = descent.level * groups.weights[group] / norm;
        for j in span.clone() {
            direction[j] = direction[j] * groups.norms[places[j]] - slope * code[j];
            for i in span.clone() {
                let identity = if i == j { 1.0 } else { 0.0 };
                hessian[(i, j)] += slope * (identity - code[i] / norm * (code[j] / norm));
            }
        }
        spans.push(span);
    }
    solve_positive_definite(hessian, &mut direction).then_some(())?;

    // A group that would pass through zero stops there.
    let crossing = |span: &Range<usize>| {
        let (code, direction) = (&code[span.clone()], &direction[span.clone()]);
        dot(code, code) / dot(code, direction).min(0.0).abs()
    };
    let crossings: Vec<f64> = spans.iter().map(crossing).collect();
    let first = crossings.iter().fold(1.0, |first: f64, &at| first.min(at));
    let shorter = |from: f64| (0..BACKTRACKS).map(move |count| from / 4_f64.powi(count));
    shorter(1.0).take_while(|&length| length > first).chain(shorter(first)).find(|&length| {
        let mut step: Vec<f64> = direction.iter().map(|entry| length * entry).collect();
        for (span, _) in spans.iter().zip(&crossings).filter(|(_, at)| **at <= length) {
            span.clone().for_each(|j| step[j] = -code[j]);
        }
        descent.try_step(active, &step)
    })
}

/// Overwrites `vector` with matrix⁻¹·vector, unless the matrix is singular even once damped.
fn solve_positive_definite(mut matrix: Mat<f64>, vector: &mut [f64]) -> bool {
    let (size, settings) = (matrix.nrows(), Default::default());
    (0..size).for_each(|i| matrix[(i, i)] *= 1.0 + GROUP_DAMPING);
    let mut scratch =
        MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, settings));
    let stack = MemStack::new(&mut scratch);
    let factored =
        factor::cholesky_in_place(matrix.as_mut(), Default::default(), Par::Seq, stack, settings);
    if factored.is_ok() {
        let vector = ColMut::from_slice_mut(vector).as_mat_mut();
        solve::solve_in_place(matrix.as_ref(), vector, Par::Seq, stack);
    }
    factored.is_ok()
}
