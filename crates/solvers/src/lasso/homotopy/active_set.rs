//! The steps of the homotopy, on the atoms that it watches.
//!
//! A code is optimal when every atom's correlation with the residual is within its bound λ·w, and
//! on it for the atoms of the support. A segment moves all bounds in a straight line from where the
//! code satisfies them to λ·w for a target λ, and keeps the code optimal on the way. From an optimal
//! code that is the lasso path; from any other it is a repair.

use crate::atoms::Operator;
use crate::driver::Iterate;
use crate::factor::InverseRoot;
use crate::kernels::{Bounds, Crossing};
use crate::lasso::Knot;
use crate::lasso::goal::Remainder;
use crate::lasso::solve::Round;
use crate::storage::{Columns, Vector, gather};
use crate::tolerances as tol;
use crate::{Cancel, Real, SimdLevel};

/// The steps between two looks at whether the call is cancelled.
const POLL: usize = 32;
/// Ties can cycle, and a path can be very long. So a segment pauses, and its progress is judged,
/// after this many steps for each atom of the rank, and for as many more.
const STEPS_AN_ATOM: usize = 8;

/// Where a segment goes, and what ends it early.
#[derive(Clone, Copy)]
pub(super) struct Segment<T> {
    pub target: T,
    /// How far the inactive atoms' bounds start above the path's.
    pub slack: T,
    /// They also start up to this fraction higher, each by its own amount, which breaks ties.
    pub jitter: T,
    pub remainder: Option<Remainder<T>>,
    pub max_joins: usize,
}

#[derive(Debug, Default)]
pub(super) struct ActiveSet<T: Real> {
    /// Whether it watches every atom, in order, which makes every point of the path exact.
    watches_all: bool,

    // One entry for each atom that is watched.
    atoms: Vec<usize>,
    correlations: Vector<T>,
    weights: Vector<T>,
    /// As in [`Bounds`]; infinite for an atom of the support, so that it cannot join again.
    limits: Vector<T>,
    margins: Vector<T>,
    /// What the correlations lose over `direction`.
    slopes: Vector<T>,

    // One entry for each atom of the support.
    /// Its place among those.
    places: Vec<usize>,
    signs: Vector<T>,
    /// Its Gram column, on those.
    panel: Columns<T>,
    /// The last round's panel, while the next is fetched.
    spare_panel: Columns<T>,
    kept: Vec<usize>,
    factor: InverseRoot<T>,
    /// The move to the segment's end, were the support to stay as it is.
    direction: Vector<T>,
    scratch: Vector<T>,
    column: Vector<T>,
}

impl<T: Real> ActiveSet<T> {
    /// Empties the set, and makes room for a support and watched atoms of these numbers.
    pub fn reset(&mut self, support: usize, watched: usize, watches_all: bool) {
        self.watches_all = watches_all;
        self.atoms.clear();
        self.atoms.reserve(watched);
        let Self { correlations, weights, limits, margins, slopes, column, .. } = self;
        for vector in [correlations, weights, limits, margins, slopes, column] {
            vector.clear();
            vector.reserve(watched);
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
        self.panel.reserve(watched, support);
        self.spare_panel.reset(0);
        self.spare_panel.reserve(watched, if self.watches_all { 0 } else { support });
        self.factor.reset(support);
    }

    pub fn watches_all(&self) -> bool {
        self.watches_all
    }

    pub fn watched(&self) -> &[usize] {
        &self.atoms
    }

    /// Watches the support, the free atoms, and the `given` others or else the `wanted` likeliest.
    pub fn watch(
        &mut self,
        round: &Round<T>,
        iterate: &Iterate<T>,
        given: Option<&Vec<usize>>,
        wanted: usize,
    ) {
        let Round { operator, problem, certificate, .. } = *round;
        if self.watches_all {
            if self.atoms.is_empty() {
                self.atoms.extend(0..operator.len());
                self.weights.assign(&problem.weights);
            }
            return self.correlations.assign(&certificate.correlations);
        }
        self.atoms.clone_from(&iterate.support);
        self.atoms.extend(problem.free_atoms.iter().filter(|atom| !iterate.support.contains(atom)));
        let entries = certificate.entry_lambdas.padded();
        match given {
            Some(atoms) => self.atoms.extend(atoms),
            None => operator.simd().shortlist(&mut self.atoms, entries, T::ZERO, wanted),
        }
        if certificate.excess > T::ZERO && !self.atoms.contains(&certificate.worst) {
            self.atoms.push(certificate.worst);
        }
        self.weights.gather(&problem.weights, &self.atoms);
        self.correlations.gather(&certificate.correlations, &self.atoms);
    }

    /// Goes on from the last round's support.
    pub fn renew(&mut self, round: &Round<T>, iterate: &Iterate<T>) {
        if !self.watches_all {
            self.renew_panel(round.operator, iterate);
        }
        if round.certificate.drift > T::of(tol::REFACTOR_DRIFT) * round.certificate.noise {
            self.refactor(round.operator.simd());
        }
    }

    /// Fetches the support's products with the atoms that are now watched. Those with each other are
    /// known.
    fn renew_panel(&mut self, operator: &Operator<T>, iterate: &Iterate<T>) {
        let size = iterate.support.len();
        std::mem::swap(&mut self.panel, &mut self.spare_panel);
        self.panel.reset(self.atoms.len());
        for member in 0..size {
            gather(self.panel.push(), self.spare_panel.column(member), &self.places);
        }
        let (candidates, block) =
            (&self.atoms[size..], self.panel.as_mat_mut().split_at_row_mut(size).1);
        operator.overlaps_many(block, &iterate.support, candidates, iterate.has_columns);
        self.places.clear();
        self.places.extend(0..size);
    }

    /// Takes up a code that the homotopy did not reach itself. Atoms in the span of earlier ones
    /// hand their coefficients to those, and leave; returns whether all stayed.
    pub fn adopt(&mut self, round: &Round<T>, iterate: &mut Iterate<T>) -> bool {
        let (operator, size) = (round.operator, iterate.support.len());
        self.places.clear();
        match self.watches_all {
            true => self.places.extend(&iterate.support),
            false => self.places.extend(0..size),
        }
        // A value of zero is about to take the sign of its correlation.
        let leaning = |(atom, value)| {
            if value == T::ZERO { round.certificate.correlations[atom] } else { value }
        };
        self.signs.collect(iterate.terms().map(|term| round.problem.sign(leaning(term))));
        self.panel.reset(self.atoms.len());
        self.panel.resize(size);
        if size == 0 {
            self.factor.reset(0);
            return true;
        }
        operator.overlaps_many(
            self.panel.as_mat_mut(),
            &iterate.support,
            &self.atoms,
            iterate.has_columns,
        );
        for (member, &atom) in iterate.support.iter().enumerate() {
            let ridge = round.problem.ridge_of(round.operator, atom);
            self.panel.column_mut(member)[self.places[member]] += ridge;
        }
        // Other routes share a coefficient among near twins, which would spoil the factor.
        let least_pivot = if round.certificate.is_exact() { T::ZERO } else { T::epsilon().sqrt() };
        self.rebuild_factor(operator.simd(), Some(least_pivot), &|| operator.is_cancelled());
        if self.kept.len() < size {
            self.hand_over(round, iterate);
        }
        for (to, &from) in self.kept.iter().enumerate().filter(|(to, from)| to != *from) {
            self.panel.copy_column(from, to);
            self.places[to] = self.places[from];
            self.signs[to] = self.signs[from];
            iterate.support[to] = iterate.support[from];
            iterate.values[to] = iterate.values[from];
        }
        let kept = self.kept.len();
        self.panel.resize(kept);
        self.places.truncate(kept);
        self.signs.resize(kept);
        iterate.support.truncate(kept);
        iterate.values.resize(kept);
        kept == size
    }

    /// Gives the kept atoms the fit of the others.
    fn hand_over(&mut self, round: &Round<T>, iterate: &mut Iterate<T>) {
        let simd = round.operator.simd();
        self.direction.assign(&iterate.values);
        self.kept.iter().for_each(|&member| self.direction[member] = T::ZERO);
        self.slopes.resize(self.atoms.len());
        simd.combine(self.slopes.padded_mut(), &self.panel, |i| i, &self.direction);
        self.scratch.collect(self.kept.iter().map(|&member| self.slopes[self.places[member]]));
        self.factor.solve(simd, &mut self.direction, &self.scratch);
        for (&member, &change) in self.kept.iter().zip(self.direction.iter()) {
            let size = (iterate.values[member] + change) * self.signs[member];
            iterate.values[member] = size.max(T::ZERO) * self.signs[member];
        }
    }

    /// Builds the factor anew, which clears the errors that its updates have gathered.
    fn refactor(&mut self, simd: SimdLevel) {
        self.rebuild_factor(simd, None, &|| false);
    }

    fn rebuild_factor(&mut self, simd: SimdLevel, least_pivot: Option<T>, cancel: Cancel) {
        let Self { factor, panel, places, kept, .. } = self;
        let (column, row) = (|member| panel.column(member), |member: usize| places[member]);
        factor.rebuild(simd, (places.len(), &column, &row), least_pivot, kept, cancel);
    }

    /// Follows a segment, and adds its `knots` to a path. Returns whether it stopped because another
    /// atom would join a full support.
    pub fn go(
        &mut self,
        round: &Round<T>,
        iterate: &mut Iterate<T>,
        mut segment: Segment<T>,
        knots: Option<&mut Vec<Knot<T>>>,
    ) -> bool {
        let Round { operator, problem, .. } = *round;
        let (simd, noise) = (operator.simd(), iterate.noise(operator));
        let fall = iterate.lambda - segment.target;
        let mut knots = knots.filter(|_| fall > T::ZERO);
        self.set_bounds(simd, iterate.lambda, &segment);
        self.aim(simd, segment.target);
        let mut remaining = T::ONE;
        let rank = self.atoms.len().min(problem.rank(operator));
        for _ in 0..STEPS_AN_ATOM * (rank + STEPS_AN_ATOM) {
            let (join, drop) = self.next_events(round, iterate, remaining, noise);
            let ratio = join.ratio.min(drop.ratio);
            let mut left = (T::ONE + ratio).recip();
            let mut fraction = if ratio > T::ONE { T::ONE - left } else { ratio * left };
            let mut is_last = left == T::ZERO;
            if let Some(remainder) = &mut segment.remainder {
                let quadratic = self.along_step(round, iterate, *remainder);
                let root = quadratic.root();
                if root <= fraction {
                    fraction = root;
                    left = T::ONE - root;
                    is_last = true;
                }
                let (Remainder::Residual(value) | Remainder::L1Norm(value)) = remainder;
                *value = quadratic.at(fraction);
            }
            if fraction.is_nan() || iterate.steps % POLL == POLL - 1 && operator.is_cancelled() {
                break;
            }

            simd.add(iterate.values.padded_mut(), fraction, self.direction.padded());
            simd.add(self.correlations.padded_mut(), -fraction, self.slopes.padded());
            remaining *= left;
            iterate.lambda = segment.target + remaining * fall;
            iterate.steps += 1;

            if is_last {
                break;
            } else if drop.ratio <= join.ratio {
                self.drop(simd, iterate, drop.index, segment.target);
                self.record(round, iterate, &mut knots);
            } else if problem.max_atoms.is_some_and(|most| self.places.len() >= most) {
                return true;
            } else if segment.max_joins == 0 {
                break;
            } else {
                segment.max_joins -= 1;
                self.record(round, iterate, &mut knots);
                self.join(round, iterate, join.index, left, noise);
            }
        }
        false
    }

    /// Zeroes the coefficients that are rounding errors, and so may have either sign. An error in
    /// the correlations reaches a coefficient through the inverse Gram matrix.
    pub fn zero_rounding_errors(&self, round: &Round<T>, iterate: &mut Iterate<T>) {
        // A large ridge makes a tiny coefficient matter.
        let noise = if round.problem.ridge > 0.0 { T::ZERO } else { iterate.noise(round.operator) };
        let harmless = T::of(tol::CLOSE) * round.problem.allowed_violation;
        for (member, (value, &sign)) in iterate.values.iter_mut().zip(self.signs.iter()).enumerate()
        {
            let error = || T::of(tol::EXACT) * noise * self.factor.inverse_diagonal(member);
            let size = *value * sign;
            if !(size > noise && (size > harmless || size > error())) {
                *value = T::ZERO;
            }
        }
    }

    fn record(
        &self,
        round: &Round<T>,
        iterate: &mut Iterate<T>,
        knots: &mut Option<&mut Vec<Knot<T>>>,
    ) {
        if let Some(knots) = knots {
            self.zero_rounding_errors(round, iterate);
            Knot::at(round.operator, iterate).extend(knots);
        }
    }

    fn set_bounds(&mut self, simd: SimdLevel, lambda: T, segment: &Segment<T>) {
        self.limits.assign(&self.weights);
        simd.scale(self.limits.padded_mut(), segment.target);
        self.margins.resize(self.atoms.len());
        self.margins.fill(segment.slack);
        simd.add(self.margins.padded_mut(), lambda - segment.target, self.weights.padded());
        if segment.jitter > T::ZERO {
            for (place, (margin, &weight)) in
                self.margins.iter_mut().zip(self.weights.iter()).enumerate()
            {
                let share = T::of((place as f64 + 2.0).sqrt().sin().abs());
                *margin +=
                    segment.jitter * share * (lambda.max(segment.target) * weight + segment.slack);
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
        round: &Round<T>,
        iterate: &Iterate<T>,
        remaining: T,
        noise: T,
    ) -> (Crossing<T>, Crossing<T>) {
        let (simd, direction) = (round.operator.simd(), self.direction.padded());
        simd.combine(self.slopes.padded_mut(), &self.panel, |i| i, &self.direction);
        let tolerance =
            T::of(tol::JOIN) * (noise + T::epsilon() * simd.dot(direction, direction).sqrt());
        let (limits, margins) = (self.limits.padded(), self.margins.padded());
        let bounds = Bounds { limits, margins, remaining, least_sign: round.problem.least_sign };
        (
            simd.first_join(self.correlations.padded(), self.slopes.padded(), bounds, tolerance),
            simd.first_drop(iterate.values.padded(), direction, self.signs.padded()),
        )
    }

    /// `left` is the part of the last step that was not taken.
    fn join(
        &mut self,
        round: &Round<T>,
        iterate: &mut Iterate<T>,
        place: usize,
        left: T,
        noise: T,
    ) {
        let (simd, member) = (round.operator.simd(), self.places.len());
        let at_end = self.correlations[place] - left * self.slopes[place];
        let sign = at_end.signum();
        let over = at_end - sign * self.limits[place];
        self.limits[place] = T::infinity();
        self.push_column(round, place);
        let column = self.panel.column(member);
        self.scratch.gather(column, &self.places);
        let pivot = self.factor.offer(simd, &self.scratch, column[place]);
        if pivot.is_dependent() && over * over <= T::of(tol::DEPENDENT) * noise * noise * pivot.gain
        {
            // It only echoes the support's rounding errors, and sits out the rest of the segment.
            self.panel.resize(member);
            return simd.scale(self.direction.padded_mut(), left);
        }
        // An atom in the support's span is taken to be just outside it. The direction then trades the
        // atoms that it stands for against it, at no change in the fit, until one of them leaves.
        let along = over * self.factor.accept(simd, pivot.square.max(pivot.noise()));
        if !self.watches_all {
            round.operator.prefetch(self.atoms[place]);
        }
        self.places.push(place);
        self.signs.push(sign);
        iterate.support.push(self.atoms[place]);
        iterate.values.push(T::ZERO);
        self.direction.push(T::ZERO);
        simd.mix(self.direction.padded_mut(), left, along, self.factor.newest());
    }

    fn drop(&mut self, simd: SimdLevel, iterate: &mut Iterate<T>, member: usize, target: T) {
        let place = self.places.swap_remove(member);
        self.limits[place] = target * self.weights[place];
        self.signs.swap_remove(member);
        self.panel.swap_remove(member);
        iterate.support.swap_remove(member);
        iterate.values.swap_remove(member);
        if self.factor.swap_remove(simd, member) * T::epsilon() > T::of(tol::REFACTOR_REMOVAL) {
            self.refactor(simd);
        }
        self.aim(simd, target);
    }

    fn push_column(&mut self, round: &Round<T>, place: usize) {
        let (operator, atom) = (round.operator, self.atoms[place]);
        let ridge = round.problem.ridge_of(round.operator, atom);
        let column = self.panel.push();
        if self.watches_all {
            column.copy_from_slice(&operator.gram_column(atom, &mut self.column)[..column.len()]);
        } else {
            operator.overlaps(column, atom, &self.atoms);
        }
        column[place] += ridge;
    }

    fn along_step(
        &self,
        round: &Round<T>,
        iterate: &Iterate<T>,
        remainder: Remainder<T>,
    ) -> Quadratic<T> {
        let (mut linear, mut quadratic) = (T::ZERO, T::ZERO);
        let moves = self.places.iter().zip(self.direction.iter());
        let now = match remainder {
            Remainder::L1Norm(now) => {
                for ((&place, &change), &sign) in moves.zip(self.signs.iter()) {
                    linear += self.weights[place] * sign * change;
                }
                now
            }
            Remainder::Residual(now) => {
                let (correlations, slopes) = (&self.correlations[..], &self.slopes[..]);
                for (&place, &change) in moves {
                    linear += change * correlations[place];
                    quadratic += change * slopes[place];
                }
                if round.problem.ridge > 0.0 {
                    // The correlations and slopes hold a ridge term, which the residual does not.
                    for (member, &atom) in iterate.support.iter().enumerate() {
                        let ridge_part =
                            round.problem.ridge_of(round.operator, atom) * self.direction[member];
                        linear += ridge_part * iterate.values[member];
                        quadratic -= ridge_part * self.direction[member];
                    }
                }
                linear += linear;
                now
            }
        };
        Quadratic { now, linear, quadratic }
    }
}

/// How a remainder changes over a fraction f of a step: `now − linear·f + quadratic·f²`.
struct Quadratic<T> {
    now: T,
    linear: T,
    quadratic: T,
}

impl<T: Real> Quadratic<T> {
    fn at(&self, fraction: T) -> T {
        self.now - fraction * (self.linear - fraction * self.quadratic)
    }

    /// The first fraction at which the remainder is zero; infinite if there is none.
    fn root(&self) -> T {
        // Mirror an overshoot, then take the form of the root that does not cancel.
        let sign = self.now.signum();
        let (now, linear) = (self.now * sign, self.linear * sign);
        let discriminant = linear * linear - T::of(4.0) * self.quadratic * self.now;
        let denominator = linear + discriminant.sqrt();
        if denominator > T::ZERO { (now + now) / denominator } else { T::infinity() }
    }
}
