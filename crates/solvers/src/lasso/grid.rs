//! The solution at each of a list of penalties.
//!
//! Each solve goes on from the last. Checking each against all atoms would still take most of the
//! time, so one solve to the smallest penalty first finds the atoms that matter. The list is solved
//! on those, with their Gram matrix, and one matrix product then checks all its codes.

use super::Homotopy;
use super::cost;
use super::goal::Goal;
use super::problem::Problem;
use crate::atoms::{Derived, Operator, Subset};
use crate::driver::{self, Iterate, Rounds};
use crate::gram::{self, Store};
use crate::storage::{Columns, Vector};
use crate::tolerances as tol;
use crate::{Code, Dictionary, Gram, Options, Real, Result, Stop, Workspace};

/// A list shorter than this does not repay a Gram matrix.
const FEW: usize = 8;
/// So many atoms always get one: 2 MiB of `f64`.
const FEW_ATOMS: usize = 512;
/// The most that do: 512 MiB.
const MOST_ATOMS: usize = 8192;
/// Up to this many atoms for each penalty, the Gram matrix of all costs less than the check.
const ATOMS_A_PENALTY: usize = 4;
/// The codes that one matrix product checks.
const BLOCK: usize = 64;

impl Homotopy {
    /// The solution at each (λ, ridge) of `penalties`, which may come in any order. It is much
    /// faster than solving each alone. The solver gives the weights, the sign constraint and
    /// the tolerance.
    ///
    /// ```
    /// use sparsid_solvers::{Dictionary, Homotopy, Options, faer::Mat};
    ///
    /// let dictionary = Dictionary::new(Mat::<f64>::identity(2, 2).as_ref())?;
    /// let penalties = [(2.0, 0.0), (0.5, 0.0), (0.5, 1.0)];
    /// let codes = Homotopy::new().solve_grid(&dictionary, &[3.0, 1.0], &penalties, &Options::default())?;
    /// assert_eq!(codes[0].support, [0]);
    /// assert!((codes[2].to_dense(2)[1] - 0.25).abs() < 1e-12);
    /// # Ok::<(), sparsid_solvers::Error>(())
    /// ```
    pub fn solve_grid<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        signal: &[T],
        penalties: &[(f64, f64)],
        options: &Options,
    ) -> Result<Vec<Code<T>>> {
        options.check_plain()?;
        let operator = &dictionary.operator_for(options);
        let mut order = Vec::from_iter(0..penalties.len());
        order.sort_by(|&a, &b| penalties[b].0.total_cmp(&penalties[a].0));
        let codes = vec![Code::default(); penalties.len()];
        let mut grid = Grid { solver: self.clone(), signal, penalties, codes };
        order.iter().try_for_each(|&index| grid.solver_at(index).check(operator))?;
        let mut workspace = Workspace::new();
        workspace.iterate.load(operator, signal)?;

        let likely = grid.likely_atoms(operator, &order, &mut workspace)?;
        let missed =
            match likely.filter(|likely| (1..=most_atoms(operator)).contains(&likely.len())) {
                Some(likely) => grid.solve_on(operator, &likely, &order)?,
                None => vec![true; order.len()],
            };
        for run in order.chunk_by(|&a, &b| missed[a] == missed[b]).filter(|run| missed[run[0]]) {
            grid.follow(operator, run, &mut workspace)?;
        }
        Ok(grid.codes)
    }
}

/// The most atoms for which a Gram column is not much longer to read than an atom.
fn most_atoms<T: Real>(operator: &Operator<T>) -> usize {
    (2 * cost::atom(operator)).clamp(FEW_ATOMS, MOST_ATOMS)
}

struct Grid<'a, T> {
    solver: Homotopy,
    signal: &'a [T],
    penalties: &'a [(f64, f64)],
    codes: Vec<Code<T>>,
}

impl<T: Real> Grid<'_, T> {
    fn solver_at(&self, index: usize) -> Homotopy {
        let (lambda, ridge) = self.penalties[index];
        Homotopy { goal: Goal::Penalty(lambda), ridge, max_atoms: None, ..self.solver.clone() }
    }

    /// Solves for the penalties `run` in turn, starting from the first one's present code.
    fn follow(
        &mut self,
        operator: &Operator<T>,
        run: &[usize],
        workspace: &mut Workspace<T>,
    ) -> Result<()> {
        let mut last = None;
        for &index in run {
            let solver = self.solver_at(index);
            let Workspace { iterate, lasso: state, .. } = workspace;
            let can_resume = last.is_some_and(|last: usize| self.codes[last].stop != Stop::Stalled);
            let stop = if can_resume && state.resume(&solver, operator, iterate) {
                driver::finish(&solver, operator, workspace)?
            } else {
                let (has_gram, start) = (operator.whole_gram().is_some(), last.unwrap_or(index));
                driver::run(&solver, operator, workspace, has_gram, Some(&self.codes[start]))?
            };
            workspace.iterate.write(operator, stop, &mut self.codes[index]);
            last = Some(index);
        }
        Ok(())
    }

    /// The atoms that come near to joining on the way to the last penalty, if knowing them pays.
    fn likely_atoms(
        &self,
        operator: &Operator<T>,
        order: &[usize],
        workspace: &mut Workspace<T>,
    ) -> Result<Option<Vec<usize>>> {
        let all = 0..operator.len();
        if order.len() < FEW || operator.is_matrix_free() || operator.is_complex() {
            return Ok(None);
        } else if all.len() <= ATOMS_A_PENALTY * order.len() {
            return Ok(Some(all.collect()));
        }
        workspace.lasso.watched = vec![false; all.len()];
        let (solver, has_gram) =
            (self.solver_at(order[order.len() - 1]), operator.whole_gram().is_some());
        driver::run(&solver, operator, workspace, has_gram, None)?;
        let watched = std::mem::take(&mut workspace.lasso.watched);
        let likely: Vec<usize> = all.clone().filter(|&atom| watched[atom]).collect();
        let spared = (all.len() as f64).powi(2) - (likely.len() as f64).powi(2);
        let is_most = spared <= (ATOMS_A_PENALTY * order.len()) as f64 * all.len() as f64;
        Ok(Some(if is_most { all.collect() } else { likely }))
    }

    /// Solves for all penalties on the `likely` atoms. Returns which codes need others too.
    fn solve_on(
        &mut self,
        operator: &Operator<T>,
        likely: &[usize],
        order: &[usize],
    ) -> Result<Vec<bool>> {
        let subset = Subset::new(operator.atoms(), likely);
        let whole =
            gram::build(&subset, operator.simd(), operator.par(), &|| operator.is_cancelled());
        operator.check_cancelled()?;
        let derived = Derived::with_gram(Store::holding(Gram::None, whole));
        let (part, mut workspace) = (operator.over(&subset, &derived), Workspace::new());
        workspace.iterate.load(&part, self.signal)?;
        workspace.lasso.problem.is_on_grid = true;
        let weights = self.solver.weights.take();
        self.solver.weights = weights.as_ref().map(|all| likely.iter().map(|&j| all[j]).collect());
        self.follow(&part, order, &mut workspace)?;
        self.solver.weights = weights;

        let places = self.codes.iter_mut().flat_map(|code| &mut code.support);
        places.for_each(|place| *place = likely[*place]);
        if likely.len() == operator.len() {
            return Ok(vec![false; order.len()]);
        }
        self.check(operator, likely, order)
    }

    /// Whether each code may leave some atom outside the `likely` ones over its bound. The codes on
    /// one straight segment of the path pass if its ends do.
    fn check(
        &self,
        operator: &Operator<T>,
        likely: &[usize],
        order: &[usize],
    ) -> Result<Vec<bool>> {
        let signs = |index: usize| self.codes[index].iter().map(|(atom, x)| (atom, x > T::ZERO));
        let are_in_line = |&a: &usize, &b: &usize| {
            self.penalties[a].1 == self.penalties[b].1 && signs(a).eq(signs(b))
        };
        let ends = |segment: &[usize]| [segment[0], segment[segment.len() - 1]];
        let mut all_ends: Vec<usize> = order.chunk_by(are_in_line).flat_map(ends).collect();
        all_ends.dedup();
        let mut missed = self.misses(operator, likely, &all_ends)?;
        for segment in order.chunk_by(are_in_line) {
            let has_missed = ends(segment).iter().any(|&index| missed[index]);
            segment.iter().for_each(|&index| missed[index] = has_missed);
        }
        Ok(missed)
    }

    /// Which of the `checked` codes leave some atom outside the `likely` ones over its bound.
    fn misses(
        &self,
        operator: &Operator<T>,
        likely: &[usize],
        checked: &[usize],
    ) -> Result<Vec<bool>> {
        let simd = operator.simd();
        let mut iterate = Iterate::default();
        iterate.take_signal(operator, self.signal)?;
        let mut problem = Problem::default();
        problem.weigh(&self.solver, operator, &iterate);
        let mut entries = Vector::zeros(operator.len());
        let [mut residuals, mut correlations] = [(); 2].map(|()| Columns::default());
        residuals.reset(operator.rows());
        let mut missed = vec![false; self.codes.len()];
        for block in checked.chunks(BLOCK) {
            operator.check_cancelled()?;
            residuals.resize(block.len());
            for (place, code) in block.iter().map(|&index| &self.codes[index]).enumerate() {
                let values: Vec<T> =
                    code.iter().map(|(j, x)| x * operator.norms()[j] / iterate.scale).collect();
                operator.synthesise(residuals.column_mut(place), &code.support, &values);
                simd.mix(residuals.column_mut(place), -T::ONE, T::ONE, iterate.signal.padded());
            }
            operator.correlate_many(&mut correlations, &residuals);
            for (place, &index) in block.iter().enumerate() {
                let lambda = iterate.scaled(self.penalties[index].0);
                let column = correlations.column_mut(place);
                likely.iter().for_each(|&atom| column[atom] = T::ZERO);
                let (entries, weights) = (entries.padded_mut(), problem.weights.padded());
                let (_, excess) =
                    simd.entry_lambdas(entries, column, weights, lambda, problem.least_sign);
                // Where rounding could hide an atom, only the certificate can tell.
                let terms = self.codes[index].iter().map(|(j, x)| x.abs() * operator.norms()[j]);
                let noise = T::epsilon() * (T::ONE + terms.sum::<T>() / iterate.scale);
                let is_clear =
                    noise < problem.allowed_gap.sqrt() * lambda * problem.smallest_weight;
                missed[index] = excess > T::of(tol::JOIN) * T::epsilon() || !is_clear;
            }
        }
        Ok(missed)
    }
}
