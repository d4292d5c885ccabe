//! Many signals at once: their checks, and whether they go alone, in lanes or in blocks.

use std::ops::Range;

use faer::{ColRef, MatRef};

use super::block::{Start, together};
use super::parallel::{PIECE, in_batch, in_blocks};
use super::rescue::again;
use super::{Rounds, run_alone};
use crate::atoms::{Derived, Masked, Operator, UnitAtoms};
use crate::error::{check_length, check_non_negative};
use crate::{Code, Dictionary, Error, Gram, Options, Real, Result, Solver, Workspace};

/// The signals that repay preparing a problem for lanes, and those in a piece of its work.
const FEWEST_IN_LANES: usize = 16;
const LANE_BLOCK: usize = 256;
/// The signals by which a batch is judged to be beyond `f32`.
const SAMPLE: usize = 16;

#[inline(never)]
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
