//! The homotopy itself, on a working set of atoms.
//!
//! A code is optimal when every atom's correlation with the residual is within its bound λ·w, and
//! on it for the atoms of the support. A leg moves all bounds in a straight line from where the
//! code satisfies them to λ·w for a target λ, and keeps the code optimal on the way. From an optimal
//! code that is the lasso path; from any other it is a repair.

use super::goal::{Course, Shortfall};
use super::path::Knot;
use crate::atoms::Operator;
use crate::driver::Pursuit;
use crate::factor::{InverseRoot, Pivot};
use crate::kernels::{Bounds, Crossing};
use crate::storage::{Columns, Vector, gather};
use crate::tolerances as tol;
use crate::{Cancel, Real, SimdLevel};

/// The steps between two looks at whether the call is cancelled.
const POLL: usize = 32;

/// Where a leg goes, and what ends it early.
#[derive(Clone, Copy)]
pub(super) struct Leg<T> {
    pub target: T,
    /// How far the inactive atoms' bounds start above the path's.
    pub slack: T,
    /// They also start up to this fraction higher, each by its own amount, which breaks ties.
    pub jitter: T,
    pub shortfall: Option<Shortfall<T>>,
    pub max_joins: usize,
    pub max_atoms: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Target,
    /// The shortfall is zero.
    Bound,
    /// Another atom would join a full support.
    Full,
    /// The leg used up its joins or its steps, or the call was cancelled.
    Pause,
}

#[derive(Debug, Default)]
pub(super) struct Walk<T: Real> {
    /// The present λ.
    pub(super) level: T,
    /// −1, or 0 in non-negative mode.
    pub(super) mirror: T,
    pub(super) ridge: f64,
    /// Whether the working set is every atom, in order, which makes every point of the path exact.
    pub(super) is_whole: bool,
    /// Recorded only for a path.
    pub(super) knots: Option<Vec<Knot<T>>>,

    // One entry for each atom of the working set.
    pub(super) atoms: Vec<usize>,
    pub(super) correlations: Vector<T>,

    pub(super) weights: Vector<T>,
    /// As in [`Bounds`]; infinite for an atom of the support, so that it cannot join again.
    limits: Vector<T>,
    margins: Vector<T>,
    /// What the correlations lose over `direction`.
    slopes: Vector<T>,

    // One entry for each atom of the support.
    /// Its place in the working set.
    pub(super) places: Vec<usize>,
    pub(super) signs: Vector<T>,
    /// Its Gram column, on the working set.
    panel: Columns<T>,
    /// The last working set's panel, while the next is fetched.
    spare_panel: Columns<T>,
    kept: Vec<usize>,
    factor: InverseRoot<T>,
    /// The move to the leg's end, were the support to stay as it is.
    direction: Vector<T>,
    scratch: Vector<T>,
}

impl<T: Real> Walk<T> {
    /// Empties the walk, and makes room for a support and a working set of these sizes.
    pub(super) fn reset(&mut self, support: usize, working_set: usize) {
        self.atoms.clear();
        self.atoms.reserve(working_set);
        let Self { correlations, weights, limits, margins, slopes, .. } = self;
        for vector in [correlations, weights, limits, margins, slopes] {
            vector.clear();
            vector.reserve(working_set);
        }
        self.places.clear();
        self.places.reserve(support);
        for vector in [&mut self.signs, &mut self.direction, &mut self.scratch] {
            vector.clear();
            vector.reserve(support);
        }
        self.kept.clear();
        self.kept.reserve(support);
        self.panel.reset(0);
        self.panel.reserve(working_set, support);
        self.spare_panel.reset(0);
        self.spare_panel.reserve(working_set, if self.is_whole { 0 } else { support });
        self.factor.reset(support);
    }

    /// Fetches the support's Gram columns for a new working set, which begins with the support.
    /// Their products with each other are known from the last.
    pub(super) fn renew_panel(&mut self, operator: &Operator<T>, pursuit: &Pursuit<T>) {
        let size = pursuit.support.len();
        std::mem::swap(&mut self.panel, &mut self.spare_panel);
        self.panel.reset(self.atoms.len());
        for member in 0..size {
            gather(self.panel.push(), self.spare_panel.column(member), &self.places);
        }
        let (candidates, block) =
            (&self.atoms[size..], self.panel.as_mat_mut().split_at_row_mut(size).1);
        operator.overlaps_many(block, &pursuit.support, candidates, pursuit.has_columns);
        self.places.clear();
        self.places.extend(0..size);
    }

    /// Takes up a code that the walk did not reach itself, whose `places` are set. Atoms in the span
    /// of earlier ones leave the code; returns whether all stayed.
    pub(super) fn adopt(&mut self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) -> bool {
        let size = pursuit.support.len();
        self.panel.reset(self.atoms.len());
        self.panel.resize(size);
        if size == 0 {
            self.factor.reset(0);
            return true;
        }
        operator.overlaps_many(
            self.panel.as_mat_mut(),
            &pursuit.support,
            &self.atoms,
            pursuit.has_columns,
        );
        for (member, &atom) in pursuit.support.iter().enumerate() {
            let ridge = self.ridge_of(operator, atom);
            self.panel.column_mut(member)[self.places[member]] += ridge;
        }
        self.rebuild_factor(operator.simd(), true, &|| operator.is_cancelled());
        for (to, &from) in self.kept.iter().enumerate().filter(|(to, from)| to != *from) {
            self.panel.copy_column(from, to);
            (self.places[to], self.signs[to]) = (self.places[from], self.signs[from]);
            (pursuit.support[to], pursuit.values[to]) =
                (pursuit.support[from], pursuit.values[from]);
        }
        let kept = self.kept.len();
        self.panel.resize(kept);
        self.places.truncate(kept);
        self.signs.resize(kept);
        pursuit.support.truncate(kept);
        pursuit.values.resize(kept);
        kept == size
    }

    /// The most atoms that a support can need.
    pub(super) fn rank(&self, operator: &Operator<T>) -> usize {
        if self.ridge > 0.0 { operator.len() } else { operator.len().min(operator.rows()) }
    }

    /// An atom's ridge, once it is scaled to unit norm.
    pub(super) fn ridge_of(&self, operator: &Operator<T>, atom: usize) -> T {
        T::of(self.ridge * operator.inverse_norms()[atom].into().powi(2))
    }

    /// Builds the factor anew, which clears the errors that its updates have gathered.
    pub(super) fn refactor(&mut self, simd: SimdLevel) {
        self.rebuild_factor(simd, false, &|| false);
    }

    fn rebuild_factor(&mut self, simd: SimdLevel, drops: bool, cancel: Cancel) {
        let Self { factor, panel, places, kept, .. } = self;
        let (column, row) = (|member| panel.column(member), |member: usize| places[member]);
        factor.rebuild(simd, (places.len(), &column, &row), drops, kept, cancel);
    }

    pub(super) fn go(
        &mut self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        mut leg: Leg<T>,
    ) -> End {
        let simd = operator.simd();
        let descent = self.level - leg.target;
        self.set_bounds(simd, &leg);
        self.aim(simd, leg.target);
        let noise = pursuit.noise(operator);
        let mut remaining = T::ONE;
        let rank = self.atoms.len().min(self.rank(operator));
        // Ties can cycle, and a path can be very long. A pause lets the rounds judge the progress.
        for _ in 0..8 * (rank + 8) {
            let (join, drop) = self.next_events(simd, pursuit, remaining, noise);
            let ratio = join.ratio.min(drop.ratio);
            let mut left = (T::ONE + ratio).recip();
            let mut fraction = if ratio > T::ONE { T::ONE - left } else { ratio * left };
            let mut end = (left == T::ZERO).then_some(End::Target);
            if let Some(shortfall) = &mut leg.shortfall {
                let course = self.course(operator, pursuit, *shortfall);
                let root = course.root();
                if root <= fraction {
                    (fraction, left, end) = (root, T::ONE - root, Some(End::Bound));
                }
                let (Shortfall::Residual(value) | Shortfall::L1Norm(value)) = shortfall;
                *value = course.at(fraction);
            }
            if fraction.is_nan() || pursuit.steps % POLL == POLL - 1 && operator.is_cancelled() {
                break;
            }

            simd.add(pursuit.values.padded_mut(), fraction, self.direction.padded());
            simd.add(self.correlations.padded_mut(), -fraction, self.slopes.padded());
            remaining *= left;
            self.level = leg.target + remaining * descent;
            pursuit.steps += 1;

            if let Some(end) = end {
                return end;
            } else if drop.ratio <= join.ratio {
                self.drop(simd, pursuit, drop.index, leg.target);
                self.record_if(descent > T::ZERO, operator, pursuit);
            } else if self.places.len() >= leg.max_atoms {
                return End::Full;
            } else if leg.max_joins == 0 {
                break;
            } else {
                leg.max_joins -= 1;
                self.record_if(descent > T::ZERO, operator, pursuit);
                self.join(operator, pursuit, join.index, left, noise);
            }
        }
        End::Pause
    }

    /// Zeroes the coefficients that are rounding errors, and so may have either sign.
    pub(super) fn zero_rounding_errors(&self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) {
        // A large ridge makes a tiny coefficient matter.
        let noise = if self.ridge > 0.0 { T::ZERO } else { pursuit.noise(operator) };
        for (value, &sign) in pursuit.values.iter_mut().zip(self.signs.iter()) {
            *value = if *value * sign > noise { *value } else { T::ZERO };
        }
    }

    /// Adds a knot, if a path is wanted and the code is on it.
    pub(super) fn record_if(
        &mut self,
        on_path: bool,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
    ) {
        if on_path && let Some(mut knots) = self.knots.take() {
            self.zero_rounding_errors(operator, pursuit);
            let (support, values) = pursuit.coefficients(operator).unzip();
            Knot { penalty: self.level * pursuit.scale, support, values }.extend(&mut knots);
            self.knots = Some(knots);
        }
    }

    fn set_bounds(&mut self, simd: SimdLevel, leg: &Leg<T>) {
        self.limits.assign(&self.weights);
        simd.scale(self.limits.padded_mut(), leg.target);
        self.margins.resize(self.atoms.len());
        self.margins.fill(leg.slack);
        simd.add(self.margins.padded_mut(), self.level - leg.target, self.weights.padded());
        if leg.jitter > T::ZERO {
            for (place, (margin, &weight)) in
                self.margins.iter_mut().zip(self.weights.iter()).enumerate()
            {
                let share = T::of((place as f64 + 2.0).sqrt().sin().abs());
                *margin += leg.jitter * share * (self.level.max(leg.target) * weight + leg.slack);
            }
        }
        self.slopes.resize(self.atoms.len());
        for (&place, &sign) in self.places.iter().zip(self.signs.iter()) {
            self.margins[place] = sign * self.correlations[place] - self.limits[place];
            self.limits[place] = T::infinity();
        }
    }

    /// Solves for the move that puts the support's correlations on their bounds at `target`.
    fn aim(&mut self, simd: SimdLevel, target: T) {
        let (correlations, weights) = (&self.correlations[..], &self.weights[..]);
        let members = self.places.iter().zip(self.signs.iter());
        self.scratch
            .collect(members.map(|(&at, &sign)| correlations[at] - sign * target * weights[at]));
        self.factor.solve(simd, &mut self.direction, &self.scratch);
    }

    /// The next atom to join, and the next to leave.
    fn next_events(
        &mut self,
        simd: SimdLevel,
        pursuit: &Pursuit<T>,
        remaining: T,
        noise: T,
    ) -> (Crossing<T>, Crossing<T>) {
        let direction = self.direction.padded();
        simd.combine(self.slopes.padded_mut(), &self.panel, |i| i, &self.direction);
        let tolerance =
            T::of(tol::JOIN) * (noise + T::epsilon() * simd.dot(direction, direction).sqrt());
        let (limits, margins) = (self.limits.padded(), self.margins.padded());
        let bounds = Bounds { limits, margins, remaining, mirror: self.mirror };
        (
            simd.first_join(self.correlations.padded(), self.slopes.padded(), bounds, tolerance),
            simd.first_drop(pursuit.values.padded(), direction, self.signs.padded()),
        )
    }

    /// `left` is the part of the last step that was not taken.
    fn join(
        &mut self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        place: usize,
        left: T,
        noise: T,
    ) {
        let (simd, member) = (operator.simd(), self.places.len());
        let at_end = self.correlations[place] - left * self.slopes[place];
        let sign = at_end.signum();
        let over = at_end - sign * self.limits[place];
        self.limits[place] = T::infinity();
        self.push_column(operator, place);
        let pivot = self.offer(simd, member, place);
        if pivot.is_dependent() && over * over <= T::of(tol::DEPENDENT) * noise * noise * pivot.gain
        {
            // It only echoes the support's rounding errors, and sits out the rest of the leg.
            self.panel.resize(member);
            return simd.scale(self.direction.padded_mut(), left);
        }
        let along = over * self.accept(simd, pivot);
        if !self.is_whole {
            operator.prefetch(self.atoms[place]);
        }
        self.places.push(place);
        self.signs.push(sign);
        pursuit.support.push(self.atoms[place]);
        pursuit.values.push(T::ZERO);
        self.direction.push(T::ZERO);
        simd.mix(self.direction.padded_mut(), left, along, self.factor.newest());
    }

    fn drop(&mut self, simd: SimdLevel, pursuit: &mut Pursuit<T>, member: usize, target: T) {
        let place = self.places.swap_remove(member);
        self.limits[place] = target * self.weights[place];
        self.signs.swap_remove(member);
        self.panel.swap_remove(member);
        pursuit.support.swap_remove(member);
        pursuit.values.swap_remove(member);
        if self.factor.swap_remove(simd, member) * T::epsilon() > T::of(tol::REFACTOR_REMOVAL) {
            self.refactor(simd);
        }
        self.aim(simd, target);
    }

    fn push_column(&mut self, operator: &Operator<T>, place: usize) {
        let atom = self.atoms[place];
        let ridge = self.ridge_of(operator, atom);
        let column = self.panel.push();
        // The slopes are spent whenever an atom joins, so they can lend their room.
        if self.is_whole {
            column.copy_from_slice(&operator.gram_column(atom, &mut self.slopes)[..column.len()]);
        } else {
            operator.overlaps(column, atom, &self.atoms);
        }
        column[place] += ridge;
    }

    /// Measures the atom at `place`, whose panel column is `member`, against the members before it.
    fn offer(&mut self, simd: SimdLevel, member: usize, place: usize) -> Pivot<T> {
        let column = self.panel.column(member);
        self.scratch.gather(column, &self.places[..member]);
        self.factor.offer(simd, &self.scratch, column[place])
    }

    /// An atom in the support's span is taken to be just outside it. The direction then trades the
    /// atoms that it stands for against it, at no change in the fit, until one of them leaves.
    fn accept(&mut self, simd: SimdLevel, pivot: Pivot<T>) -> T {
        self.factor.accept(simd, pivot.square.max(pivot.noise()))
    }

    fn course(
        &self,
        operator: &Operator<T>,
        pursuit: &Pursuit<T>,
        shortfall: Shortfall<T>,
    ) -> Course<T> {
        let (mut linear, mut quadratic) = (T::ZERO, T::ZERO);
        let moves = self.places.iter().zip(self.direction.iter());
        let now = match shortfall {
            Shortfall::L1Norm(now) => {
                for ((&place, &change), &sign) in moves.zip(self.signs.iter()) {
                    linear += self.weights[place] * sign * change;
                }
                now
            }
            Shortfall::Residual(now) => {
                let (correlations, slopes) = (&self.correlations[..], &self.slopes[..]);
                for (&place, &change) in moves {
                    linear += change * correlations[place];
                    quadratic += change * slopes[place];
                }
                if self.ridge > 0.0 {
                    // The correlations and slopes hold a ridge term, which the residual does not.
                    for (member, &atom) in pursuit.support.iter().enumerate() {
                        let pull = self.ridge_of(operator, atom) * self.direction[member];
                        linear += pull * pursuit.values[member];
                        quadratic -= pull * self.direction[member];
                    }
                }
                linear += linear;
                now
            }
        };
        Course { now, linear, quadratic }
    }
}
