//! The route for large supports: coordinate descent on a growing working set, with λ lowered by
//! stages.

mod anderson;
mod model;
mod sweeps;

use super::check::Check;
use super::phase::Progress;
use super::state::State;
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Pursuit;
use crate::tolerances as tol;
pub(super) use model::{PRODUCT_SPEED, SPARSE_COST};
use sweeps::{Coordinate, Sweeps};

/// λ falls to this share from one stage to the next.
const STAGE: f64 = 0.3;
/// A stage before the last is solved to this share of its λ.
const STAGE_BREACH: f64 = 0.1;
/// An atom enters the working set once its correlation is this share of its bound.
const NEAR: f64 = 0.9;
/// The working set gains at most as many atoms in a round as the support has, or this many,
const LEAST_GAIN: usize = 64;
/// or one for this many rows, which saves tall problems a few passes.
const ROWS_AN_ATOM: usize = 16;
/// Sweeps aim at this share of what the check asks, since they measure the breach before they move.
const OVERSHOOT: f64 = 0.3;
/// A round lowers the breach to this share: all that the `f32` model can be trusted for,
const ROUND_BREACH: f64 = 3e-5;
/// or to this share while atoms are still being found.
const UNSETTLED_BREACH: f64 = 3e-3;
/// Every so many sweeps visit the idle atoms, and weigh whether to go on.
const PERIOD: usize = 6;
/// The most sweeps in a round.
const MOST_SWEEPS: usize = 2000;

#[derive(Debug, Default)]
pub(super) struct Descent {
    sweeps: Sweeps,
    /// Whether each atom is in the working set.
    is_member: Vec<bool>,
    /// The cost of the sweeps at this penalty, in entries read.
    pub spent: f64,
    /// Whether an exact route would now be faster.
    pub is_slow: bool,
    /// The most that a screened atom's correlation has moved since it was last computed.
    staleness: f64,
}

impl Descent {
    pub fn clear(&mut self) {
        self.sweeps.model.clear();
        (self.spent, self.is_slow, self.staleness) = (0.0, false, 0.0);
    }

    /// Whether some atoms' correlations were known only to be within their bounds. The caller sees
    /// to it that they are all computed.
    pub fn take_screened(&mut self) -> bool {
        std::mem::take(&mut self.staleness) > 0.0
    }
}

impl<T: Real> State<T> {
    /// One round of descent.
    pub(super) fn descend(
        &mut self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        check: &Check<T>,
    ) {
        let last_level = self.walk.level;
        let missed = self.grow_working_set(operator, pursuit);
        if missed > 0 {
            self.progress = Progress::default();
        }
        self.set_coordinates(operator, pursuit);

        let bound = (self.walk.level * self.largest_weight).into();
        let breach = (check.breach() + (last_level - self.walk.level) * self.largest_weight).into();
        let aim = OVERSHOOT * self.breach_to_pass(pursuit).min(breach);
        let tolerance = match (self.walk.level <= self.floor, missed == 0 || self.is_on_grid) {
            (false, _) => STAGE_BREACH * bound,
            (true, false) => aim.max(UNSETTLED_BREACH * breach),
            (true, true) => aim.max(ROUND_BREACH * breach),
        };
        self.sweep_until(operator, pursuit, tolerance, aim);
        self.screen(operator, pursuit);
        let Sweeps { model, values, .. } = &self.descent.sweeps;
        pursuit.support.clear();
        pursuit.values.clear();
        for (&atom, &value) in model.atoms.iter().zip(values.iter()).filter(|term| *term.1 != 0.0) {
            pursuit.support.push(atom);
            pursuit.values.push(T::of(value));
        }
        self.walk.signs.collect(pursuit.values.iter().map(|value| value.signum()));
        self.is_stale = true;
    }

    /// The breach at which the code will pass the check, duality gap included.
    fn breach_to_pass(&self, pursuit: &Pursuit<T>) -> f64 {
        let for_accuracy = tol::DESCENT_AIM * self.allowed_error.into();
        let share = if T::IS_NARROW { tol::GAP_F32 } else { tol::GAP_F64 };
        let for_gap = share * (self.floor * self.largest_weight).into();
        let exact = if for_gap > 0.0 { for_accuracy.min(for_gap) } else { for_accuracy };
        // A breach b leaves a gap of about b·‖x‖₁ + (b/λ)².
        let mass = pursuit.values.iter().fold(T::ONE, |mass, value| mass + value.abs());
        let loose =
            (self.tolerance / mass).min(self.floor * self.largest_weight * self.tolerance.sqrt());
        exact.max(loose.into())
    }

    /// Sweeps until the breach is within `tolerance`, or an exact route would reach `aim` sooner.
    fn sweep_until(
        &mut self,
        operator: &Operator<T>,
        pursuit: &mut Pursuit<T>,
        tolerance: f64,
        aim: f64,
    ) {
        let (mut changes, mut is_converged, mut first_breach) = (0, false, 0.0);
        for count in 1..=MOST_SWEEPS {
            let visits_idle = is_converged || count % PERIOD == 1;
            let sweep = self
                .descent
                .sweeps
                .sweep(operator.simd(), visits_idle, &|| operator.is_cancelled());
            self.descent.spent += sweep.cost;
            pursuit.steps += 1;
            changes += sweep.changes;
            first_breach = sweep.breach.max(first_breach);
            is_converged = sweep.breach <= tolerance;
            if is_converged && (sweep.visited_all || self.walk.level > self.floor) {
                return;
            }
            if count % PERIOD == 0 {
                // Descent goes on until it has cost as much as an exact route, and so never loses more
                // than a small factor. Nor does it stop within sight of the end.
                let watched = self.descent.sweeps.values.len().min(operator.rows());
                let to_reach = if self.walk.level > self.floor { watched / 2 } else { 0 };
                let price = self.price_of_exact_route(
                    operator,
                    sweep.support.max(to_reach),
                    std::mem::take(&mut changes),
                );
                let to_come =
                    count as f64 * (sweep.breach / aim).ln() / (first_breach / sweep.breach).ln();
                self.descent.is_slow = self.descent.spent.min(to_come * sweep.cost) > price;
                if self.descent.is_slow || operator.is_cancelled() {
                    return;
                }
            }
            self.descent.sweeps.extrapolate(operator.simd());
        }
    }

    /// Spares the next check the atoms that the round cannot have moved near their bounds: a unit
    /// atom's correlation moves no further than the residual does.
    fn screen(&mut self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) {
        let staleness = self.descent.staleness + self.descent.sweeps.distance(operator.simd());
        let (moved, near) = (T::of(staleness), T::of(NEAR) * self.floor);
        self.descent.staleness = 0.0;
        pursuit.needed.clear();
        if pursuit.has_columns || self.descent.is_slow || moved >= near * self.largest_weight {
            return;
        }
        let atoms = pursuit.product.iter().zip(self.weights.iter()).zip(&self.descent.is_member);
        for (atom, ((&correlation, &weight), &is_member)) in atoms.enumerate() {
            if is_member || correlation.max(correlation * self.walk.mirror) + moved > near * weight
            {
                pursuit.needed.push(atom);
            }
        }
        self.descent.staleness = staleness.max(f64::MIN_POSITIVE);
        self.uncheck(operator, pursuit);
    }

    /// Lowers λ by a stage, and takes in the atoms that are near their bounds there. Returns how
    /// many of them are over.
    fn grow_working_set(&mut self, operator: &Operator<T>, pursuit: &Pursuit<T>) -> usize {
        let (simd, levels) = (operator.simd(), &mut self.entry_levels);
        let Descent { sweeps: Sweeps { model, .. }, is_member, .. } = &mut self.descent;
        let old = model.atoms.len();
        if old == 0 {
            is_member.clear();
            is_member.resize(operator.len(), false);
            let is_free = |&j: &usize| self.weights[j] == T::ZERO && operator.norms()[j] > T::ZERO;
            model.atoms.extend((0..operator.len()).filter(is_free));
            model.atoms.iter().for_each(|&atom| is_member[atom] = true);
        }
        model.atoms.extend(pursuit.support.iter().filter(|&&atom| !is_member[atom]));
        model.atoms.iter().for_each(|&atom| levels[atom] = T::ZERO);

        // λ waits for atoms that the working set had no room for, and skips stages that have few.
        let highest = simd.largest(levels.padded()).max(self.walk.level);
        let (first, near) = (model.atoms.len(), T::of(NEAR));
        let wanted = LEAST_GAIN.max(pursuit.support.len()).max(operator.rows() / ROWS_AN_ATOM);
        simd.shortlist(&mut model.atoms, levels.padded(), near * self.floor, wanted);
        let candidates = &model.atoms[first..];
        let lowest = match candidates.len() >= wanted {
            true => candidates.iter().fold(highest, |lowest, &atom| lowest.min(levels[atom])),
            false => self.floor,
        };
        let level = (T::of(STAGE) * highest).min(lowest).min(self.walk.level).max(self.floor);
        self.walk.level = level;

        let missed = candidates.iter().filter(|&&atom| levels[atom] > level).count();
        if missed == 0 && level <= self.floor && old > 0 {
            model.atoms.truncate(first);
        }
        // The strongest atoms move first, and neighbours in the dictionary, often alike, are parted.
        model.atoms[first..]
            .sort_unstable_by(|&a, &b| levels[b].into().total_cmp(&levels[a].into()));
        model.atoms[old..].iter().for_each(|&atom| is_member[atom] = true);
        model.extend(operator, old);
        missed
    }

    fn set_coordinates(&mut self, operator: &Operator<T>, pursuit: &Pursuit<T>) {
        // The entry levels are spent, so they can lend their room to the code.
        let (code, sweeps) = (&mut self.entry_levels, &mut self.descent.sweeps);
        sweeps.model.atoms.iter().for_each(|&atom| code[atom] = T::ZERO);
        pursuit.support.iter().zip(pursuit.values.iter()).for_each(|(&atom, &x)| code[atom] = x);
        sweeps.coordinates.clear();
        sweeps.coordinates.extend(sweeps.model.atoms.iter().map(|&atom| Coordinate {
            start: code[atom].into(),
            correlation: pursuit.product[atom].into(),
            bound: (self.walk.level * self.weights[atom]).into(),
            ridge: self.walk.ridge_of(operator, atom).into(),
            is_idle: false,
        }));
        sweeps.mirror = self.walk.mirror.into();
        sweeps.begin();
    }
}
