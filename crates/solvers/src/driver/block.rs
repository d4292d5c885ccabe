//! A block of signals, with matrix products in place of matrix–vector products.

use faer::MatRef;

use super::parallel::{PIECE, in_blocks};
use super::rescue::keep_better;
use super::{Rounds, attempt, begin};
use crate::atoms::{Operator, normalise};
use crate::kernels::LANES;
use crate::storage::{Columns, Vector};
use crate::{Code, Error, Options, Real, Result, Stop, Workspace};

/// The signals in a block whose correlations are one matrix product, given a Gram matrix.
const BLOCK: usize = 96;
/// The entries of scratch that signals in step may hold between them.
const SCRATCH: usize = 1 << 25;
/// With fewer rows or atoms than this, laying out a streamed product costs more than it saves.
const STREAMED_SIDE: usize = 128;
/// Once this many of a block's signals have stalled in `f32`,
const FEWEST_STALLS: usize = 2;
/// and they are over one in this many, the rest are faster in `f64` alone.
const STALL_SHARE: usize = 4;

/// What a batch's codes hold as it begins.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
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
    pub fn skip<T>(self, code: &mut Code<T>) {
        if self == Self::Cold {
            code.support.clear();
            code.values.clear();
        }
        code.steps = 0;
        code.stop = Stop::Stalled;
    }
}

pub(super) fn together<T: Real>(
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
