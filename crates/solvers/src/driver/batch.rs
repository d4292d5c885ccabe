//! Many signals at once: matrix products in place of matrix–vector products, on several threads.

use std::ops::Range;

use faer::{ColRef, MatRef};

use super::rescue::{again, keep_better};
use super::{Rounds, attempt, begin, parallel, run_alone};
use crate::atoms::{Derived, Masked, Operator, UnitAtoms, normalise};
use crate::error::{check_length, check_non_negative};
use crate::kernels::LANES;
use crate::storage::{Columns, Vector};
use crate::{Code, Dictionary, Error, Gram, Options, Real, Result, Solver, Stop, Workspace};

/// The signals in a block whose correlations are one matrix product, given a Gram matrix.
const BLOCK: usize = 96;
/// The signals in a piece of work when each is solved alone.
const PIECE: usize = 8;
/// The entries of scratch that signals in step may hold between them.
const SCRATCH: usize = 1 << 25;
/// With fewer rows or atoms than this, laying out a streamed product costs more than it saves.
const STREAMED_SIDE: usize = 128;
/// The signals that repay preparing a problem for lanes, and those in a piece of its work.
const FEWEST_IN_LANES: usize = 16;
const LANE_BLOCK: usize = 256;
/// The signals by which a batch is judged to be beyond `f32`.
const SAMPLE: usize = 16;
/// Once this many of a block's signals have stalled in `f32`,
const FEWEST_STALLS: usize = 2;
/// and they are over one in this many, the rest are faster in `f64` alone.
const STALL_SHARE: usize = 4;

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
                    run_alone(solver, operator, workspace, has_columns, start)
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
    let lanes = if count >= FEWEST_IN_LANES && options.goals.is_none() {
        solver.in_lanes(operator)
    } else {
        None
    };
    let Some(lanes) = lanes else {
        return in_either_type(solver, operator, signals, codes, options);
    };
    in_blocks(codes, LANE_BLOCK, options, |(), range, codes| {
        lanes.solve(signals.subcols(range.start, range.len()), codes);
        Ok(())
    })?;
    again(signals, codes, options, |signals, codes, options| {
        in_either_type(solver, operator, signals, codes, options)
    })
}

/// The signals that stall in `f32` make a batch in `f64`.
fn in_either_type<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    signals: MatRef<T>,
    codes: &mut [Code<T>],
    options: &Options,
) -> Result<()> {
    let start = if options.warm { Start::Warm } else { Start::Cold };
    let sample = || (0..codes.len()).step_by(codes.len().div_ceil(SAMPLE));
    let is_beyond = |&j: &usize| solver.is_beyond_f32(operator, signals.col(j).norm_l2().into());
    if operator.has_second_try() && 2 * sample().filter(is_beyond).count() > sample().len() {
        codes.iter_mut().for_each(|code| start.skip(code));
    } else {
        together(solver, operator, signals, codes, start, options)?;
    }
    if !operator.has_second_try() {
        return Ok(());
    }
    again(signals, codes, options, |signals, codes, options| {
        together(solver, &operator.wide(), signals, codes, Start::SecondTry, options)
    })
}

/// What a batch's codes hold as it begins.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Cold,
    Warm,
    /// What `f32` reached before it stalled.
    SecondTry,
}

impl Start {
    fn code<T>(self, code: &Code<T>) -> Option<&Code<T>> {
        (self != Self::Cold).then_some(code)
    }

    /// Leaves a signal to `f64`.
    fn skip<T>(self, code: &mut Code<T>) {
        if self == Self::Cold {
            code.support.clear();
            code.values.clear();
        }
        code.steps = 0;
        code.stop = Stop::Stalled;
    }
}

fn together<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    signals: MatRef<T>,
    codes: &mut [Code<T>],
    start: Start,
    options: &Options,
) -> Result<()> {
    let count = codes.len();
    let operator = &operator.expect_batch(count, solver.effort(), options.par);
    let in_step = operator.whole_gram().is_none() && operator.is_dense() && solver.shares_passes();
    let width = block_width(solver, operator, count, in_step);
    in_blocks(codes, width, options, |block: &mut Block<T>, range, codes| {
        block.load(operator, signals.subcols(range.start, range.len()))?;
        block.goals = options.goals.map_or_else(Vec::new, |goals| goals[range].to_vec());
        match in_step {
            true => block.solve_in_step(solver, operator, start, codes),
            false => block.solve_in_turn(solver, operator, start, codes),
        }
    })
}

/// Wide enough for a fast product, yet narrow enough that a block's correlations stay smaller than
/// the dictionary and that a short batch still has pieces to share out.
fn block_width<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    count: usize,
    in_step: bool,
) -> usize {
    let even = |widest: usize| count.div_ceil(count.div_ceil(widest).next_multiple_of(2));
    if operator.whole_gram().is_some() {
        return even(BLOCK);
    } else if !in_step {
        return even(PIECE);
    }
    // A signal's scratch grows with its support, of which a greedy solver knows the size.
    let (rank, effort) = (operator.rows().min(operator.len()), solver.effort());
    let support = if effort.uses_each_column() { rank.min(effort.columns as usize) } else { rank };
    let room = SCRATCH / (support.max(1) * operator.rows());
    let widest = (rank.clamp(128, 512) / 8).min(room).max(1);
    match widest >= LANES && streams(operator) {
        true => even(widest).next_multiple_of(LANES),
        false => even(widest),
    }
}

/// Whether the atoms are dense, and so many and so long that a block is best served by streaming them.
fn streams<T: Real>(operator: &Operator<T>) -> bool {
    let is_dense = |atom| operator.atoms().dense_atom(atom).is_some();
    let is_large = operator.is_large() && operator.rows().min(operator.len()) >= STREAMED_SIDE;
    is_large && is_dense(0) && is_dense(operator.len() - 1)
}

/// out ← Aᵀ·vectors.
fn correlate<T: Real>(operator: &Operator<T>, out: &mut Columns<T>, vectors: &Columns<T>) {
    if !streams(operator) {
        return operator.correlate_many(out, vectors);
    }
    if out.rows() != operator.len() {
        out.reset(operator.len());
    }
    out.resize(vectors.len());
    if vectors.len() == 1 {
        return operator.atoms().correlate(operator.simd(), out.column_mut(0), vectors.column(0));
    }
    let atom = |atom| operator.atoms().dense_atom(atom).expect("streamed atoms are dense");
    operator.simd().stream(out, &atom, vectors);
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
        correlate(operator, &mut self.products, &self.vectors);
        Ok(())
    }

    /// Hands signal `index` to workspace `lane`.
    fn hand_over(&mut self, index: usize, lane: usize, start: Start) -> &mut Workspace<T> {
        if lane == self.workspaces.len() {
            self.workspaces.push(Workspace::new());
        }
        let iterate = &mut self.workspaces[lane].iterate;
        iterate.signal.assign(&self.vectors.column(index)[..self.vectors.rows()]);
        iterate.initial.assign(&self.products.column(index)[..self.products.rows()]);
        iterate.scale = self.scales[index];
        iterate.goal = self.goals.get(index).copied();
        iterate.is_for_f32 = start == Start::SecondTry;
        &mut self.workspaces[lane]
    }

    /// With a Gram matrix, each signal runs to its end while its columns are in cache.
    fn solve_in_turn(
        &mut self,
        solver: &impl Rounds,
        operator: &Operator<T>,
        start: Start,
        codes: &mut [Code<T>],
    ) -> Result<()> {
        let mut is_solved = [false; BLOCK];
        if start == Start::Cold && self.goals.is_empty() {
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
        let may_skip = operator.has_second_try() && !solver.continues_in_f64();
        let mut stalls = 0;
        for (index, code) in codes.iter_mut().enumerate().filter(|(index, _)| !is_solved[*index]) {
            if may_skip && stalls >= FEWEST_STALLS && stalls * STALL_SHARE > index {
                start.skip(code);
                stalls += 1;
                continue;
            }
            let (workspace, has_gram) =
                (self.hand_over(index, 0, start), operator.whole_gram().is_some());
            let stop = attempt(solver, operator, workspace, has_gram, start.code(code))?;
            conclude(solver, operator, workspace, stop, code);
            stalls += usize::from(stop == Stop::Stalled);
        }
        Ok(())
    }

    /// Without one, the signals take their rounds together, and share each pass over the atoms.
    fn solve_in_step(
        &mut self,
        solver: &impl Rounds,
        operator: &Operator<T>,
        start: Start,
        codes: &mut [Code<T>],
    ) -> Result<()> {
        let mut running: Vec<usize> = (0..codes.len()).collect();
        let mut asking = running.clone();
        asking.retain(|&lane| {
            let workspace = self.hand_over(lane, lane, start);
            begin(solver, operator, workspace, false, start.code(&codes[lane]))
        });
        self.answer(operator, &asking);
        while !running.is_empty() {
            for lane in std::mem::take(&mut running) {
                let workspace = &mut self.workspaces[lane];
                let Some(stop) = solver.round(operator, workspace) else {
                    running.push(lane);
                    continue;
                };
                conclude(solver, operator, workspace, stop, &mut codes[lane]);
            }
            operator.check_cancelled()?;
            self.answer(operator, &running);
        }
        Ok(())
    }

    /// Answers the queries of these workspaces in one pass.
    fn answer(&mut self, operator: &Operator<T>, lanes: &[usize]) {
        if lanes.is_empty() {
            return;
        }
        self.vectors.resize(lanes.len());
        for (index, &lane) in lanes.iter().enumerate() {
            let iterate = &self.workspaces[lane].iterate;
            operator.synthesise(self.vectors.column_mut(index), &iterate.support, &iterate.query);
        }
        correlate(operator, &mut self.products, &self.vectors);
        for (index, &lane) in lanes.iter().enumerate() {
            let product = self.workspaces[lane].iterate.product.padded_mut();
            product.copy_from_slice(self.products.column(index));
        }
    }
}

fn conclude<T: Real>(
    solver: &impl Rounds,
    operator: &Operator<T>,
    workspace: &mut Workspace<T>,
    stop: Stop,
    code: &mut Code<T>,
) {
    match workspace.iterate.is_for_f32 {
        true => keep_better(solver, operator, workspace, stop, code),
        false => workspace.iterate.write(operator, stop, code),
    }
}
