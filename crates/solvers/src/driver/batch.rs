//! Many signals at once: matrix products in place of matrix–vector products, on several threads.

use std::ops::Range;

use faer::{ColRef, MatRef};

use super::{Rounds, parallel, rescue, run};
use crate::atoms::{Derived, Masked, Operator, UnitAtoms, normalise};
use crate::error::{check_length, check_non_negative};
use crate::storage::{Columns, Vector};
use crate::{Code, Dictionary, Error, Gram, Options, Real, Result, Solver, Stop, Workspace};

/// The signals in a block whose correlations are one matrix product, given a Gram matrix.
const BLOCK: usize = 96;
/// The signals in a piece of work when each is solved alone.
const PIECE: usize = 8;
/// The entries of scratch that signals in step may hold between them. Each may need rows² of them.
const SCRATCH: usize = 1 << 25;

pub(crate) fn solve<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    signals: MatRef<T>,
    codes: &mut [Code<T>],
    options: &Options,
    workspace: &mut Workspace<T>,
) -> Result<()> {
    solver.check(operator)?;
    check_batch(operator, signals, codes, options)?;
    let count = codes.len();
    if count < 2 || options.mask.is_some() {
        return each_alone(
            signals,
            codes,
            options,
            workspace,
            &|workspace, signal, known, code| {
                let start = options.warm.then_some(&*code);
                let mut solve = |operator: &Operator<T>, has_columns| {
                    workspace.iterate.load(operator, signal)?;
                    run(solver, operator, workspace, has_columns, start)
                };
                let Some(known) = known else {
                    let stop = solve(operator, operator.offer_columns(solver.effort()))?;
                    workspace.iterate.write(operator, stop, code);
                    return Ok(());
                };
                let (simd, atoms) = (operator.simd(), operator.atoms());
                let is_small = operator.is_dense() && !operator.is_large();
                let atoms: Box<dyn UnitAtoms<T>> = match is_small {
                    true => Box::new(Masked::new(simd, atoms, operator.by_rows(), known)),
                    false => atoms.restrict(simd, known),
                };
                let derived = Derived::new(Gram::None);
                let operator = operator.over(&*atoms, &derived);
                let stop = solve(&operator, is_small && solver.effort().uses_each_column())?;
                workspace.iterate.write(&operator, stop, code);
                Ok(())
            },
        );
    }
    let operator = &operator.expect_batch(count, solver.effort(), options.par);
    let has_gram = operator.whole_gram().is_some();
    let in_step = !(has_gram || options.warm) && operator.is_dense() && solver.shares_passes();
    // Wide enough for a fast product, yet narrow enough that a block's correlations stay smaller
    // than the dictionary and that a short batch still has pieces to share out.
    let rank = operator.rows().min(operator.len());
    let widest = match (has_gram, in_step) {
        (true, _) => BLOCK,
        (_, true) => (rank.clamp(128, 512) / 8).min(SCRATCH / (rank * operator.rows())).max(1),
        _ => PIECE,
    };
    let width = count.div_ceil(count.div_ceil(widest).next_multiple_of(2));
    in_blocks(codes, width, options, |block: &mut Block<T>, range, codes| {
        block.load(operator, signals.subcols(range.start, range.len()))?;
        block.goals = options.goals.map_or_else(Vec::new, |goals| goals[range].to_vec());
        match in_step {
            true => block.solve_in_step(solver, operator, codes),
            false => block.solve_in_turn(solver, operator, options.warm, codes),
        }
    })
}

/// A batch for a solver that is known only by [`Solver::solve_in`].
pub(crate) fn one_by_one<T: Real>(
    solver: &(impl Solver<T> + ?Sized),
    dictionary: &Dictionary<T>,
    signals: MatRef<T>,
    codes: &mut [Code<T>],
    options: &Options,
    workspace: &mut Workspace<T>,
) -> Result<()> {
    if options.goals.is_some() {
        return Err(Error::Unsupported { argument: "options.goals" });
    }
    let operator = dictionary.operator(options.cancel);
    check_batch(&operator, signals, codes, options)?;
    each_alone(signals, codes, options, workspace, &|workspace, signal, known, code| {
        let restricted = known.map(|known| operator.atoms().restrict(operator.simd(), known));
        let restricted = restricted.map(|atoms| dictionary.alike(atoms));
        let dictionary = restricted.as_ref().unwrap_or(dictionary);
        solver.solve_in(dictionary, signal, workspace).map(|found| code.clone_from(found))
    })
}

fn check_batch<T: Real>(
    operator: &Operator<T>,
    signals: MatRef<T>,
    codes: &[Code<T>],
    options: &Options,
) -> Result<()> {
    check_length("codes", signals.ncols(), codes.len())?;
    if signals.ncols() > 0 {
        check_length("signals", operator.rows(), signals.nrows())?;
    }
    if let Some(mask) = options.mask.filter(|_| signals.ncols() > 0) {
        check_length("mask", signals.nrows(), mask.nrows())?;
        check_length("mask", signals.ncols(), mask.ncols())?;
    }
    if let Some(goals) = options.goals {
        check_length("goals", signals.ncols(), goals.len())?;
        goals.iter().try_for_each(|&goal| check_non_negative("goals", goal))?;
    }
    for (index, start) in codes.iter().enumerate().filter(|_| options.warm) {
        start.check("start", operator.len())?;
        if !start.values.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite { argument: "start", index });
        }
    }
    Ok(())
}

/// Codes a signal, or with a mask its known values, which lie in the given rows.
type Alone<'a, T> =
    &'a (dyn Fn(&mut Workspace<T>, &[T], Option<&[usize]>, &mut Code<T>) -> Result<()> + Sync);

fn each_alone<T: Real>(
    signals: MatRef<T>,
    codes: &mut [Code<T>],
    options: &Options,
    workspace: &mut Workspace<T>,
    solve: Alone<T>,
) -> Result<()> {
    let solve_piece = |workspace: &mut Workspace<T>, range: Range<usize>, codes: &mut [Code<T>]| {
        let (mut known, mut values) = (Vec::new(), Vec::new());
        for (place, (index, code)) in range.zip(codes).enumerate() {
            let signal = signals.col(index);
            values.clear();
            if let Some(mask) = options.mask {
                known_rows(&mut known, mask.col(index));
                values.extend(known.iter().map(|&row| signal[row]));
            } else {
                values.extend(signal.iter());
            }
            workspace.iterate.goal = options.goals.map(|goals| goals[index]);
            let solved = solve(workspace, &values, options.mask.map(|_| &known[..]), code);
            solved.map_err(|error| in_batch(error, place))?;
        }
        Ok(())
    };
    match codes.len() {
        count @ ..2 => solve_piece(workspace, 0..count, codes),
        count => in_blocks(codes, PIECE.min(count.div_ceil(PIECE)), options, solve_piece),
    }
}

/// With no branch on the mask, which is often random.
fn known_rows(rows: &mut Vec<usize>, mask: ColRef<bool>) {
    rows.resize(mask.nrows(), 0);
    let mut count = 0;
    for (row, &is_known) in mask.iter().enumerate() {
        rows[count] = row;
        count += usize::from(is_known);
    }
    rows.truncate(count);
}

/// An error among the signals from `first` on.
fn in_batch(error: Error, first: usize) -> Error {
    match error {
        Error::NotFinite { index, .. } => {
            Error::NotFinite { argument: "signals", index: first + index }
        }
        other => other,
    }
}

/// Shares out blocks of `width` signals. Of several errors, it returns the first signal's.
fn in_blocks<T: Real, S: Default>(
    codes: &mut [Code<T>],
    width: usize,
    options: &Options,
    work: impl Fn(&mut S, Range<usize>, &mut [Code<T>]) -> Result<()> + Sync,
) -> Result<()> {
    let mut outcomes = vec![Err(Error::Cancelled); codes.len().div_ceil(width)];
    let blocks = codes.chunks_mut(width).zip(&mut outcomes).enumerate();
    parallel::for_each(options.par, blocks, |scratch, (block, (codes, outcome))| {
        let first = block * width;
        if !(options.cancel)() {
            let solved = work(scratch, first..first + codes.len(), codes);
            *outcome = solved.map_err(|error| in_batch(error, first));
        }
    });
    outcomes.into_iter().collect()
}

/// Writes a code of the unit `signal` in the caller's units. Returns false if they cannot hold it.
fn write_easy<T: Real>(
    operator: &Operator<T>,
    (signal, scale): (&[T], T),
    support: &[usize],
    values: &[T],
    residual: &mut Vector<T>,
    code: &mut Code<T>,
) -> bool {
    let (simd, inverse_norms) = (operator.simd(), &operator.inverse_norms()[..]);
    residual.resize(operator.rows());
    operator.synthesise(residual.padded_mut(), support, values);
    simd.add(residual.padded_mut(), -T::ONE, signal);
    support.clone_into(&mut code.support);
    code.values.clear();
    code.values.extend(support.iter().zip(values).map(|(&j, &x)| x * scale * inverse_norms[j]));
    code.residual_norm = scale * simd.dot(residual.padded(), residual.padded()).sqrt();
    code.penalty = T::ZERO;
    code.steps = support.len();
    code.stop = Stop::Atoms;
    code.values.iter().all(|value| value.is_normal())
}

/// One thread's scratch for a block of signals.
#[derive(Default)]
struct Block<T: Real> {
    vectors: Columns<T>,
    /// Aᵀ·vectors.
    products: Columns<T>,
    scales: Vec<T>,
    /// Empty unless each signal has its own.
    goals: Vec<f64>,
    residual: Vector<T>,
    workspaces: Vec<Workspace<T>>,
}

impl<T: Real> Block<T> {
    /// Normalises the signals, and correlates them with the atoms.
    fn load(&mut self, operator: &Operator<T>, signals: MatRef<T>) -> Result<()> {
        if self.scales.is_empty() {
            self.vectors.reset(operator.rows());
        }
        self.vectors.resize(signals.ncols());
        self.scales.clear();
        for (index, signal) in signals.col_iter().enumerate() {
            let unit = self.vectors.column_mut(index);
            let scale = normalise(operator.simd(), unit, signal);
            self.scales.push(scale.ok_or(Error::NotFinite { argument: "signals", index })?);
        }
        operator.correlate_many(&mut self.products, &self.vectors);
        Ok(())
    }

    /// Hands signal `index` to workspace `lane`.
    fn hand_over(&mut self, index: usize, lane: usize) -> &mut Workspace<T> {
        if lane == self.workspaces.len() {
            self.workspaces.push(Workspace::new());
        }
        let iterate = &mut self.workspaces[lane].iterate;
        iterate.signal.assign(&self.vectors.column(index)[..self.vectors.rows()]);
        iterate.initial.assign(&self.products.column(index)[..self.products.rows()]);
        iterate.scale = self.scales[index];
        iterate.goal = self.goals.get(index).copied();
        &mut self.workspaces[lane]
    }

    /// With a Gram matrix, each signal runs to its end while its columns are in cache.
    fn solve_in_turn(
        &mut self,
        solver: &impl Rounds,
        operator: &Operator<T>,
        warm: bool,
        codes: &mut [Code<T>],
    ) -> Result<()> {
        let mut is_solved = [false; BLOCK];
        if !warm && self.goals.is_empty() {
            solver.solve_easy(operator, &self.products, &mut |index, support, values| {
                let (signal, scale) = (self.vectors.column(index), self.scales[index]);
                is_solved[index] = write_easy(
                    operator,
                    (signal, scale),
                    support,
                    values,
                    &mut self.residual,
                    &mut codes[index],
                );
            });
        }
        for (index, code) in codes.iter_mut().enumerate().filter(|(index, _)| !is_solved[*index]) {
            let (workspace, has_gram) = (self.hand_over(index, 0), operator.whole_gram().is_some());
            let stop = run(solver, operator, workspace, has_gram, warm.then_some(code))?;
            workspace.iterate.write(operator, stop, code);
        }
        Ok(())
    }

    /// Without one, the signals take their rounds together, and share each pass over the atoms.
    fn solve_in_step(
        &mut self,
        solver: &impl Rounds,
        operator: &Operator<T>,
        codes: &mut [Code<T>],
    ) -> Result<()> {
        let mut running: Vec<usize> = (0..codes.len()).collect();
        for &lane in &running {
            let workspace = self.hand_over(lane, lane);
            workspace.iterate.begin(operator, false);
            solver.start(operator, workspace);
        }
        loop {
            for lane in std::mem::take(&mut running) {
                let workspace = &mut self.workspaces[lane];
                let Some(stop) = solver.round(operator, workspace) else {
                    running.push(lane);
                    continue;
                };
                let stop = rescue(solver, operator, workspace, stop)?;
                workspace.iterate.write(operator, stop, &mut codes[lane]);
            }
            if running.is_empty() {
                return Ok(());
            }
            operator.check_cancelled()?;
            self.vectors.resize(running.len());
            for (index, &lane) in running.iter().enumerate() {
                let iterate = &self.workspaces[lane].iterate;
                let vector = self.vectors.column_mut(index);
                operator.synthesise(vector, &iterate.support, &iterate.query);
            }
            operator.correlate_many(&mut self.products, &self.vectors);
            for (index, &lane) in running.iter().enumerate() {
                let product = self.workspaces[lane].iterate.product.padded_mut();
                product.copy_from_slice(self.products.column(index));
            }
        }
    }
}
