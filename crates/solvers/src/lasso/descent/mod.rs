//! The route for large supports: coordinate descent on a growing working set, with λ lowered by
//! stages. Also the choice among the routes.

mod anderson;
mod model;
mod sweeps;

use super::check::Check;
use super::phase::Progress;
use super::rounds::LARGEST_PANEL;
use super::state::{Route, State};
use crate::Real;
use crate::atoms::Operator;
use crate::driver::Pursuit;
use crate::tolerances as tol;
use model::PRODUCT_SPEED;
use sweeps::{Coordinate, Sweep, Sweeps};

/// λ falls to this share from one stage to the next.
const STAGE: f64 = 0.3;
/// A stage before the last is solved to this share of its λ.
const STAGE_BREACH: f64 = 0.05;
/// An atom enters the working set once its correlation is this share of its bound.
const NEAR: f64 = 0.9;
/// The working set gains at most as many atoms in a round as the support has, or this many.
const LEAST_GAIN: usize = 64;
/// A round lowers the breach to this share: all that the `f32` model can be trusted for,
const ROUND_BREACH: f64 = 3e-5;
/// or to this share while atoms are still being found.
const UNSETTLED_BREACH: f64 = 1e-2;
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
    is_slow: bool,
}

impl Descent {
    pub fn clear(&mut self) {
        self.sweeps.model.clear();
        (self.spent, self.is_slow) = (0.0, false);
    }

    /// The atoms of the working set.
    pub fn atoms(&self) -> &[usize] {
        &self.sweeps.model.atoms
    }
}

impl<T: Real> State<T> {
    /// Changes route if another has become faster.
    pub(super) fn choose_route(&mut self, operator: &Operator<T>, pursuit: &mut Pursuit<T>) {
        let is_stuck = self.progress.phase.is_stuck();
        let (size, is_slow) = (pursuit.support.len(), self.descent.is_slow);
        let route = match self.route {
            route if !self.may_leave_path => route,
            Route::Homotopy if !is_slow && self.descent_pays(operator, pursuit) => Route::Descent,
            Route::Homotopy if size > 2 * operator.rows().max(32) => {
                self.exact_route(operator, size)
            }
            Route::Descent if is_slow || is_stuck => {
                self.descent.is_slow = true;
                self.exact_route(operator, size)
            }
            route => route,
        };
        if route != self.route {
            (self.route, self.progress) = (route, Progress::default());
            self.is_from_zero = false;
            // A large support would fill the cache with columns that each cost a pass.
            pursuit.has_columns = operator.whole_gram().is_some();
        }
    }

    fn exact_route(&self, operator: &Operator<T>, support: usize) -> Route {
        let has_room = operator.rows().saturating_pow(2) <= LARGEST_PANEL;
        let suits_newton = self.walk.ridge > 0.0 && support > operator.rows();
        if suits_newton && has_room { Route::Newton } else { Route::Homotopy }
    }

    fn descent_pays(&self, operator: &Operator<T>, pursuit: &Pursuit<T>) -> bool {
        if operator.rows() < 200 && pursuit.support.len() < 2 * operator.rows().max(32) {
            return false;
        }
        self.entry_levels.iter().filter(|&&level| level > self.floor).count() >= 16
    }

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
        let is_last_stage = self.walk.level <= self.floor;
        let tolerance = if is_last_stage {
            let is_settled = missed == 0 || self.is_on_grid;
            let share = if is_settled { ROUND_BREACH } else { UNSETTLED_BREACH };
            let gap = if T::IS_NARROW { tol::GAP_F32 } else { tol::GAP_F64 } * bound;
            let aim = tol::DESCENT_AIM * self.allowed_error.into();
            let aim = if self.walk.ridge > 0.0 && gap < aim * aim { aim } else { aim.min(gap) };
            (share * breach).max(0.3 * aim.min(breach))
        } else {
            STAGE_BREACH * bound
        };

        let (mut changes, mut is_converged) = (0, false);
        for count in 1..=MOST_SWEEPS {
            let visits_idle = is_converged || count % PERIOD == 1;
            let sweep = self.descent.sweeps.sweep(operator.simd(), visits_idle);
            self.descent.spent += sweep.cost;
            pursuit.steps += 1;
            changes += sweep.changes;
            is_converged = sweep.breach <= tolerance;
            if is_converged
                && (visits_idle || !is_last_stage || self.descent.sweeps.model.uses_gram())
            {
                break;
            }
            if count % PERIOD == 0 {
                let changes = std::mem::take(&mut changes);
                let price = self.price_of_exact_route(operator, Sweep { changes, ..sweep });
                self.descent.is_slow = self.descent.spent > price;
                if self.descent.is_slow || operator.is_cancelled() {
                    break;
                }
            }
            self.descent.sweeps.extrapolate(operator.simd());
        }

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
        let wanted = LEAST_GAIN.max(pursuit.support.len());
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
        Self::watch(&mut self.watched, &model.atoms[old..]);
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

    /// About what an exact route would cost from here, in entries read. Descent goes on until it has
    /// cost as much, and so never loses more than a small factor.
    fn price_of_exact_route(&self, operator: &Operator<T>, recent: Sweep) -> f64 {
        let (rows, size) = (operator.rows() as f64, recent.support as f64);
        let width = size_of::<T>() as f64 / size_of::<f32>() as f64;
        let stored = operator.atoms().stored() as f64 / operator.len() as f64;
        let price = if self.exact_route(operator, recent.support) == Route::Newton {
            10.0 * (rows * rows * (size / 2.0 + rows / 3.0) / PRODUCT_SPEED
                + 2.0 * stored * operator.len() as f64)
        } else {
            let overlap = match operator.whole_gram() {
                Some(_) => 8.0,
                None if operator.is_sparse() => 5.0 * stored,
                None => rows / PRODUCT_SPEED,
            };
            let to_come = if self.walk.level > self.floor { size / 2.0 } else { 0.0 };
            let steps = 4.0 + 2.0 * recent.changes as f64 + to_come;
            size * size * (1.5 * overlap + size / 2.0 / PRODUCT_SPEED + 3.5 * steps)
        };
        width * price
    }
}
