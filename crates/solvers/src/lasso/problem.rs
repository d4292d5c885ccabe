//! What a solve minimises, and how closely, for unit atoms and a unit signal.
//!
//! The penalty is λ·Σ ‖w∘x‖₂ over blocks of atoms. The lasso's blocks are single atoms.

use std::iter::repeat_n;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use super::Homotopy;
use super::blocks::{Blocks, Curvature, norm};
use super::goal::Goal;
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Iterate;
use crate::storage::Vector;
use crate::tolerances as tol;

#[derive(Debug, Default)]
pub(super) struct Problem<T: Real> {
    pub goal: Goal,
    pub max_atoms: Option<usize>,
    /// The λ below which the solve never goes.
    pub least_lambda: T,
    /// The λ that the routes make for. It is higher while a search is under way.
    pub target: T,
    /// Whether that search has further to go, so that reaching the target ends nothing.
    pub is_provisional: bool,
    pub ridge: f64,
    /// The least sign that a coefficient may have: −1, or 0.
    pub least_sign: T,
    /// Each atom's weight in the penalty, which is 0 for a zero atom.
    pub weights: Vector<T>,
    pub largest_weight: T,
    /// The least that is above 0.
    pub smallest_weight: T,
    /// The atoms that are not penalised.
    pub free_atoms: Vec<usize>,
    /// `None` if each atom is a block.
    pub blocks: Option<Arc<Blocks>>,

    /// The error in a correlation that keeps every atom within [`Real::ACCURACY`].
    pub allowed_violation: T,
    /// The same for the type that the work is in, which is finer in a second try.
    resolution: T,
    /// The duality gap that is allowed, as a share of the objective.
    pub allowed_gap: T,
    /// A duality gap that the caller is content with, however small the objective is.
    pub tolerance: T,
    /// The same as a share of the objective, under a bound.
    pub relative_tolerance: T,
    /// Whether only the gap is promised, and not the violation.
    pub stops_at_gap: bool,
    /// Whether this is one of a grid of penalties, over likely atoms whose Gram matrix is known.
    pub is_on_grid: bool,
    scratch: Vector<T>,
}

impl<T: Real> Problem<T> {
    /// Takes up all of `solver` that stays the same from one λ to the next.
    pub fn weigh(&mut self, solver: &Homotopy, operator: &Operator<T>, iterate: &Iterate<T>) {
        self.least_sign = if solver.non_negative { T::ZERO } else { -T::ONE };
        self.weights.assign(operator.inverse_norms());
        self.smallest_weight = operator.largest_norm().recip();
        self.free_atoms.clear();
        if let Some(given) = &solver.weights {
            self.smallest_weight = T::infinity();
            let given = given.iter().flat_map(|weight| repeat_n(weight, operator.parts()));
            for (atom, (weight, &given)) in self.weights.iter_mut().zip(given).enumerate() {
                *weight *= T::of(given);
                if *weight > T::ZERO {
                    self.smallest_weight = self.smallest_weight.min(*weight);
                } else if operator.norms()[atom] > T::ZERO {
                    self.free_atoms.push(atom);
                }
            }
        }
        self.largest_weight = operator.simd().largest(self.weights.padded());
        let blocks = solver.blocks.as_ref().filter(|blocks| blocks.len() < operator.len());
        self.blocks = blocks.map(|blocks| blocks.for_solve(iterate.is_for_f32));
        if operator.is_complex() && self.blocks.is_none() {
            self.blocks = Some(Arc::new(Blocks::orthogonal(operator, operator.parts())));
        }
        let is_narrow = T::IS_NARROW || iterate.is_for_f32;
        self.allowed_gap = match solver.blocks {
            Some(_) => iterate.accuracy(),
            None => T::of(if is_narrow { tol::GAP_F32 } else { tol::GAP_F64 }),
        };
        self.ridge = solver.ridge;
    }

    /// Takes up the goal and the ridge of `solver`, for the signal in `iterate`.
    pub fn aim(&mut self, solver: &Homotopy, operator: &Operator<T>, iterate: &Iterate<T>) {
        self.goal = solver.goal.with(iterate.goal);
        self.max_atoms = solver.max_atoms;
        self.ridge = solver.ridge;
        self.least_lambda = self.goal.least_lambda(iterate);
        if iterate.is_for_f32 && self.largest_weight > T::ZERO {
            let least = T::of(tol::LEAST_NARROW_PENALTY) * iterate.output_epsilon() * iterate.peak;
            self.least_lambda = self.least_lambda.max(least / self.largest_weight);
        }
        self.end_search();
        // The gap says little of unpenalised atoms.
        let has_tolerance = self.max_atoms.is_none() && self.free_atoms.is_empty();
        let tolerance = T::of(if has_tolerance { solver.tolerance } else { 0.0 });
        self.tolerance = if self.goal.is_bound() { T::ZERO } else { tolerance };
        self.relative_tolerance = tolerance - self.tolerance;
        self.stops_at_gap = self.has_tolerance() || solver.blocks.is_some();
        // With no path to take it to zero, a fit that is exact to the tolerance will do.
        if self.goal == Goal::Residual(0.0) && !self.has_cheap_path(operator) {
            self.goal = Goal::Residual(tol::FLOOR * (tolerance * iterate.scale).into());
        }

        let simd = operator.simd();
        self.scratch.assign(&iterate.initial);
        simd.multiply_each(&mut self.scratch, operator.norms());
        let peak = simd.largest(self.scratch.padded());
        self.allowed_violation = iterate.accuracy() * peak / operator.largest_norm();
        self.resolution = T::of(T::ACCURACY) * peak / operator.largest_norm();
    }

    pub fn has_tolerance(&self) -> bool {
        self.tolerance + self.relative_tolerance > T::ZERO
    }

    /// Whether the homotopy can finish a search, at about a pass over the atoms for each knot.
    pub fn has_cheap_path(&self, operator: &Operator<T>) -> bool {
        self.blocks.is_none() && !operator.is_matrix_free()
    }

    /// Makes the least λ the target.
    pub fn end_search(&mut self) {
        self.target = self.least_lambda;
        self.is_provisional = false;
    }

    /// Whether the iterate fits the signal, at a λ that stands in for zero.
    pub fn is_exact_fit_above_zero(&self, iterate: &Iterate<T>) -> bool {
        let stands_in = self.target > self.least_lambda && !self.is_provisional;
        stands_in && iterate.residual_norm <= iterate.accuracy()
    }

    /// Goes on to the true λ if stopping at the least that `f32` allows costs the objective too much.
    pub fn lowers_target(&mut self, operator: &Operator<T>, iterate: &Iterate<T>) -> bool {
        let lambda = self.goal.least_lambda(iterate);
        if lambda == self.least_lambda || iterate.lambda > self.least_lambda {
            return false;
        }
        let is_exact_fit = lambda == T::ZERO && iterate.residual_norm <= iterate.accuracy();
        let objective = self.objective(operator, iterate, lambda);
        let cost = self.objective(operator, iterate, self.least_lambda) - objective;
        let lowers = cost > self.allowed_gap * objective && !is_exact_fit;
        if lowers {
            self.least_lambda = lambda;
        }
        lowers
    }

    /// Whether the optimality conditions tell the answer, whatever route led to it. Near λ = 0 they
    /// cannot.
    pub fn has_one_optimum(&self) -> bool {
        let is_clear = self.least_lambda * self.largest_weight > self.resolution;
        !self.goal.is_bound() && self.max_atoms.is_none() && (is_clear || self.ridge > 0.0)
    }

    /// The most atoms that a support can need.
    pub fn rank(&self, operator: &Operator<T>) -> usize {
        if self.ridge > 0.0 { operator.len() } else { operator.len().min(operator.rows()) }
    }

    /// An atom's ridge, once it is scaled to unit norm.
    pub fn ridge_of(&self, operator: &Operator<T>, atom: usize) -> T {
        T::of(self.ridge * operator.inverse_norms()[atom].into().powi(2))
    }

    /// The part of a correlation that counts against its bound.
    pub fn magnitude(&self, correlation: T) -> T {
        correlation.max(correlation * self.least_sign)
    }

    /// The allowed sign that is nearest to that of `value`.
    pub fn sign(&self, value: T) -> T {
        if self.least_sign < T::ZERO { value.signum() } else { T::ONE }
    }

    /// The curvature of the block that holds `atom`.
    pub fn curvature(&self, operator: &Operator<T>, atom: usize) -> &Curvature {
        self.blocks.as_ref().expect("only routes for blocks ask").curvature(operator, atom)
    }

    pub fn block_of(&self, atom: usize) -> usize {
        self.blocks.as_ref().map_or(atom, |blocks| blocks.block_of(atom))
    }

    pub fn atoms_of<'a>(&'a self, block: &'a usize) -> &'a [usize] {
        self.blocks.as_ref().map_or(slice::from_ref(block), |blocks| blocks.atoms_of(*block))
    }

    /// Where each block lies in `atoms`, which hold whole blocks, one after another.
    pub fn spans<'a>(&'a self, atoms: &'a [usize]) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut end = 0;
        std::iter::from_fn(move || {
            let first = end;
            end += self.atoms_of(&self.block_of(*atoms.get(first)?)).len();
            Some(first..end)
        })
    }

    /// The penalty on one block.
    pub fn penalty(&self, atoms: &[usize], values: &[T], lambda: T) -> T {
        let term = |(&atom, &value): (&usize, &T)| lambda * self.weights[atom] * value;
        match (atoms, values) {
            ([atom], [value]) => term((atom, value)).abs(),
            _ => T::of(norm(atoms.iter().zip(values).map(|entry| term(entry).into()))),
        }
    }

    /// ½‖r‖² + ½·ridge·‖x‖², given the residual's norm.
    pub fn loss(&self, operator: &Operator<T>, iterate: &Iterate<T>) -> T {
        let mut squares = iterate.residual_norm.powi(2);
        if self.ridge > 0.0 {
            for (atom, value) in iterate.terms() {
                squares += self.ridge_of(operator, atom) * value * value;
            }
        }
        T::of(0.5) * squares
    }

    /// The penalty at λ = 1.
    pub fn weighted_norm(&self, iterate: &Iterate<T>) -> T {
        let (support, values) = (&iterate.support[..], &iterate.values[..]);
        if self.blocks.is_none() {
            let weights = &self.weights[..];
            return iterate.terms().map(|(atom, value)| weights[atom] * value.abs()).sum();
        }
        // In this unit the squares stay in range.
        let unit = self.largest_weight;
        let penalty =
            |span: Range<usize>| self.penalty(&support[span.clone()], &values[span], unit.recip());
        unit * self.spans(support).map(penalty).sum::<T>()
    }

    pub fn objective(&self, operator: &Operator<T>, iterate: &Iterate<T>, lambda: T) -> T {
        self.loss(operator, iterate) + lambda * self.weighted_norm(iterate)
    }

    /// Whether the iterate is better than no code at all.
    pub fn beats_zero(&self, operator: &Operator<T>, iterate: &Iterate<T>) -> bool {
        self.objective(operator, iterate, self.target) < T::of(0.5)
    }

    /// Makes any code an iterate: of whole blocks, and with no forbidden sign.
    pub fn admit(&mut self, iterate: &mut Iterate<T>) {
        self.scratch.clear();
        self.scratch.resize(self.weights.len());
        let mut blocks = Vec::new();
        for (atom, value) in iterate.terms() {
            if self.magnitude(value) > T::ZERO {
                self.scratch[atom] = value;
                blocks.push(self.block_of(atom));
            }
        }
        if self.blocks.is_some() {
            blocks.sort_unstable();
            blocks.dedup();
        }
        iterate.support.clear();
        iterate.support.extend(blocks.iter().flat_map(|block| self.atoms_of(block)));
        iterate.values.gather(&self.scratch, &iterate.support);
    }
}
