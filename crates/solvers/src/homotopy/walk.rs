//! The homotopy itself, on a working set of atoms.
//!
//! A code is optimal when every atom's correlation with the residual is within its bound λ·w, and
//! on it for the atoms of the support. A leg moves all bounds in a straight line from where the
//! code satisfies them to λ·w for a target λ, and keeps the code optimal on the way. From an optimal
//! code that is the lasso path; from any other it is a repair.

use super::factor::{Factor, Pivot};
use super::goal::{Course, Shortfall};
use super::path::Knot;
use crate::pursuit::Pursuit;
use crate::simd::{Bounds, Crossing};
use crate::storage::{Columns, Vector};
use crate::{Dictionary, Real, SimdLevel};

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
    /// The leg used up its joins or its steps.
    Pause,
}

#[derive(Debug, Default)]
pub(crate) struct Walk<T: Real> {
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
    leads: Vector<T>,
    /// What the correlations lose over `direction`.
    slopes: Vector<T>,

    // One entry for each atom of the support.
    /// Its place in the working set.
    pub(super) places: Vec<usize>,
    pub(super) signs: Vector<T>,
    /// Its Gram column, on the working set.
    panel: Columns<T>,
    factor: Factor<T>,
    /// The move to the leg's end, were the support to stay as it is.
    direction: Vector<T>,
    scratch: Vector<T>,
}

impl<T: Real> Walk<T> {
    /// Empties the walk, and makes room for a support and a working set of these sizes.
    pub(super) fn reset(&mut self, support: usize, working_set: usize) {
        self.atoms.clear();
        self.atoms.reserve(working_set);
        let Self { correlations, weights, limits, leads, slopes, .. } = self;
        for vector in [correlations, weights, limits, leads, slopes] {
            vector.clear();
            vector.reserve(working_set);
        }
        self.places.clear();
        self.places.reserve(support);
        for vector in [&mut self.signs, &mut self.direction, &mut self.scratch] {
            vector.clear();
            vector.reserve(support);
        }
        self.panel.reset(0);
        self.panel.reserve(working_set, support);
        self.factor.reset(support);
    }

    /// Fetches the support's Gram columns for a new working set.
    pub(super) fn fetch_panel(&mut self, dictionary: &Dictionary<T>, pursuit: &Pursuit<T>) {
        self.panel.reset(self.atoms.len());
        if pursuit.has_columns {
            for &atom in &pursuit.support {
                dictionary.overlaps(self.panel.push(), atom, &self.atoms);
            }
        } else {
            dictionary.push_overlaps(&mut self.panel, &pursuit.support, |place| self.atoms[place]);
        }
        for (member, &atom) in pursuit.support.iter().enumerate() {
            let ridge = self.ridge_of(dictionary, atom);
            self.panel.column_mut(member)[self.places[member]] += ridge;
        }
    }

    /// The most atoms that a support can need.
    pub(super) fn rank(&self, dictionary: &Dictionary<T>) -> usize {
        if self.ridge > 0.0 { dictionary.len() } else { dictionary.len().min(dictionary.rows()) }
    }

    /// An atom's ridge, once it is scaled to unit norm.
    pub(super) fn ridge_of(&self, dictionary: &Dictionary<T>, atom: usize) -> T {
        T::of(self.ridge * dictionary.inverse_norms()[atom].into().powi(2))
    }

    /// Builds the factor anew, which clears the errors that its updates have gathered.
    pub(super) fn refactor(&mut self, simd: SimdLevel) {
        self.factor.reset(0);
        for member in 0..self.places.len() {
            let pivot = self.offer(simd, member, self.places[member]);
            self.accept(simd, pivot);
        }
    }

    pub(super) fn go(
        &mut self,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
        mut leg: Leg<T>,
    ) -> End {
        let simd = dictionary.simd();
        let descent = self.level - leg.target;
        self.set_bounds(simd, &leg);
        self.aim(simd, leg.target);
        let noise = pursuit.noise(dictionary);
        let mut remaining = T::ONE;
        let rank = self.atoms.len().min(self.rank(dictionary));
        // Ties can cycle, and a path can be very long. A pause lets the rounds judge the progress.
        for _ in 0..8 * (rank + 8) {
            let (join, drop) = self.next_events(simd, pursuit, remaining, noise);
            let odds = join.odds.min(drop.odds);
            let mut left = (T::ONE + odds).recip();
            let mut fraction = if odds > T::ONE { T::ONE - left } else { odds * left };
            let mut end = (left == T::ZERO).then_some(End::Target);
            if let Some(shortfall) = &mut leg.shortfall {
                let course = self.course(dictionary, pursuit, *shortfall);
                let root = course.root();
                if root <= fraction {
                    (fraction, left, end) = (root, T::ONE - root, Some(End::Bound));
                }
                let (Shortfall::Residual(value) | Shortfall::L1Norm(value)) = shortfall;
                *value = course.at(fraction);
            }
            if fraction.is_nan() {
                break;
            }

            simd.add(pursuit.values.padded_mut(), fraction, self.direction.padded());
            simd.add(self.correlations.padded_mut(), -fraction, self.slopes.padded());
            remaining *= left;
            self.level = leg.target + remaining * descent;
            pursuit.steps += 1;

            if let Some(end) = end {
                return end;
            } else if drop.odds <= join.odds {
                self.drop(simd, pursuit, drop.index, leg.target);
                self.record_if(descent > T::ZERO, dictionary, pursuit);
            } else if self.places.len() >= leg.max_atoms {
                return End::Full;
            } else if leg.max_joins == 0 {
                break;
            } else {
                leg.max_joins -= 1;
                self.record_if(descent > T::ZERO, dictionary, pursuit);
                self.join(dictionary, pursuit, join.index, left, noise);
            }
        }
        End::Pause
    }

    /// Zeroes the coefficients that are rounding errors, and so may have either sign.
    pub(super) fn clear_dust(&self, dictionary: &Dictionary<T>, pursuit: &mut Pursuit<T>) {
        // A large ridge makes a tiny coefficient matter.
        let dust = if self.ridge > 0.0 { T::ZERO } else { pursuit.noise(dictionary) };
        for (value, &sign) in pursuit.values.iter_mut().zip(self.signs.iter()) {
            *value = if *value * sign > dust { *value } else { T::ZERO };
        }
    }

    /// Adds a knot, if a path is wanted and the code is on it.
    pub(super) fn record_if(
        &mut self,
        on_path: bool,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
    ) {
        if on_path && let Some(mut knots) = self.knots.take() {
            self.clear_dust(dictionary, pursuit);
            let (support, values) = pursuit.coefficients(dictionary).unzip();
            Knot { penalty: self.level * pursuit.scale, support, values }.extend(&mut knots);
            self.knots = Some(knots);
        }
    }

    fn set_bounds(&mut self, simd: SimdLevel, leg: &Leg<T>) {
        self.limits.assign(&self.weights);
        simd.scale(self.limits.padded_mut(), leg.target);
        self.leads.resize(self.atoms.len());
        self.leads.fill(leg.slack);
        simd.add(self.leads.padded_mut(), self.level - leg.target, self.weights.padded());
        if leg.jitter > T::ZERO {
            for (place, (lead, &weight)) in
                self.leads.iter_mut().zip(self.weights.iter()).enumerate()
            {
                let share = T::of((place as f64 + 2.0).sqrt().sin().abs());
                *lead += leg.jitter * share * (self.level.max(leg.target) * weight + leg.slack);
            }
        }
        self.slopes.resize(self.atoms.len());
        for (&place, &sign) in self.places.iter().zip(self.signs.iter()) {
            self.leads[place] = sign * self.correlations[place] - self.limits[place];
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
        let tolerance = T::of(2.0) * (noise + T::epsilon() * simd.dot(direction, direction).sqrt());
        let (limits, leads) = (self.limits.padded(), self.leads.padded());
        let bounds = Bounds { limits, leads, remaining, mirror: self.mirror };
        (
            simd.first_join(self.correlations.padded(), self.slopes.padded(), bounds, tolerance),
            simd.first_drop(pursuit.values.padded(), direction, self.signs.padded()),
        )
    }

    /// `left` is the part of the last step that was not taken.
    fn join(
        &mut self,
        dictionary: &Dictionary<T>,
        pursuit: &mut Pursuit<T>,
        place: usize,
        left: T,
        noise: T,
    ) {
        let (simd, member) = (dictionary.simd(), self.places.len());
        let at_end = self.correlations[place] - left * self.slopes[place];
        let sign = at_end.signum();
        let over = at_end - sign * self.limits[place];
        self.limits[place] = T::infinity();
        self.push_column(dictionary, place);
        let pivot = self.offer(simd, member, place);
        let is_dependent = pivot.square <= T::of(16.0) * pivot.noise();
        if is_dependent && over * over <= T::of(16.0) * noise * noise * pivot.gain {
            // It only echoes the support's rounding errors, and sits out the rest of the leg.
            self.panel.resize(member);
            return simd.scale(self.direction.padded_mut(), left);
        }
        let along = over * self.accept(simd, pivot);
        if !self.is_whole {
            dictionary.prefetch(self.atoms[place]);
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
        if self.factor.swap_remove(simd, member) * T::epsilon() > T::of(1e-2) {
            self.refactor(simd);
        }
        self.aim(simd, target);
    }

    fn push_column(&mut self, dictionary: &Dictionary<T>, place: usize) {
        let atom = self.atoms[place];
        let ridge = self.ridge_of(dictionary, atom);
        let column = self.panel.push();
        // The slopes are spent whenever an atom joins, so they can lend their room.
        if self.is_whole {
            column.copy_from_slice(&dictionary.gram_column(atom, &mut self.slopes)[..column.len()]);
        } else {
            dictionary.overlaps(column, atom, &self.atoms);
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
        dictionary: &Dictionary<T>,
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
                        let pull = self.ridge_of(dictionary, atom) * self.direction[member];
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
