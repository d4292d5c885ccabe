//! Many signals at once: matrix products in place of matrix–vector products, on several threads.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatRef, Par};

use crate::dictionary::normalise;
use crate::error::check_length;
use crate::pursuit::{self, Rounds};
use crate::rescue::rescue;
use crate::storage::Columns;
use crate::{Code, Dictionary, Error, Real, Result, Solver, Workspace, parallel};

pub(crate) fn solve<T: Real>(
    solver: &(impl Rounds + Solver<T>),
    dictionary: &Dictionary<T>,
    signals: MatRef<T>,
    par: Par,
) -> Result<Vec<Code<T>>> {
    solver.check(dictionary)?;
    let count = signals.ncols();
    if count < 2 {
        return one_by_one(solver, dictionary, signals, par);
    }
    let has_gram = dictionary.expect_batch(count, solver.effort(), par);
    // Wide enough for a fast product, yet narrow enough that a block's correlations stay smaller
    // than the dictionary and that a short batch still has pieces to share out.
    let widest = if has_gram { 96 } else { dictionary.rows().clamp(128, 512) / 8 };
    let width = count.div_ceil(count.div_ceil(widest).next_multiple_of(2));
    in_blocks(dictionary, signals, width, par, |block: &mut Block<T>, signals, codes| {
        block.load(dictionary, signals)?;
        if has_gram || !solver.shares_passes() {
            block.solve_in_turn(solver, dictionary, has_gram, codes);
        } else {
            block.solve_in_step(solver, dictionary, codes);
        }
        Ok(())
    })
}

pub(crate) fn one_by_one<T: Real>(
    solver: &(impl Solver<T> + ?Sized),
    dictionary: &Dictionary<T>,
    signals: MatRef<T>,
    par: Par,
) -> Result<Vec<Code<T>>> {
    in_blocks(dictionary, signals, 1, par, |workspace, signals, codes| {
        let signal: Vec<T> = signals.col(0).iter().copied().collect();
        codes[0].clone_from(solver.solve_in(dictionary, &signal, workspace)?);
        Ok(())
    })
}

/// Shares out blocks of `width` signals. Of several errors, it returns the first signal's.
fn in_blocks<T: Real, S: Default>(
    dictionary: &Dictionary<T>,
    signals: MatRef<T>,
    width: usize,
    par: Par,
    work: impl Fn(&mut S, MatRef<T>, &mut [Code<T>]) -> Result<()> + Sync,
) -> Result<Vec<Code<T>>> {
    if signals.ncols() > 0 {
        check_length("signals", dictionary.rows(), signals.nrows())?;
    }
    let mut codes = vec![Code::default(); signals.ncols()];
    let mut outcomes = vec![Ok(()); codes.len().div_ceil(width)];
    let blocks = codes.chunks_mut(width).zip(&mut outcomes).enumerate();
    parallel::for_each(par, blocks, |scratch, (block, (codes, outcome))| {
        let first = block * width;
        *outcome = work(scratch, signals.subcols(first, codes.len()), codes).map_err(|e| match e {
            Error::NotFinite { index, .. } => {
                Error::NotFinite { argument: "signals", index: first + index }
            }
            other => other,
        });
    });
    outcomes.into_iter().collect::<Result<()>>().map(|()| codes)
}

/// One thread's scratch for a block of signals.
#[derive(Default)]
struct Block<T: Real> {
    vectors: Columns<T>,
    /// Aᵀ·vectors.
    products: Columns<T>,
    scales: Vec<T>,
    workspaces: Vec<Workspace<T>>,
}

impl<T: Real> Block<T> {
    /// Normalises the signals, and correlates them with the atoms.
    fn load(&mut self, dictionary: &Dictionary<T>, signals: MatRef<T>) -> Result<()> {
        if self.scales.is_empty() {
            self.vectors.reset(dictionary.rows());
            self.products.reset(dictionary.len());
        }
        self.vectors.resize(signals.ncols());
        self.scales.clear();
        for (index, signal) in signals.col_iter().enumerate() {
            let unit = self.vectors.column_mut(index);
            let scale = normalise(dictionary.simd(), unit, signal);
            self.scales.push(scale.ok_or(Error::NotFinite { argument: "signals", index })?);
        }
        self.correlate(dictionary);
        Ok(())
    }

    fn correlate(&mut self, dictionary: &Dictionary<T>) {
        self.products.resize(self.vectors.len());
        let (atoms, vectors) = (dictionary.unit_atoms().transpose(), self.vectors.as_mat());
        matmul(self.products.as_mat_mut(), Accum::Replace, atoms, vectors, T::ONE, Par::Seq);
    }

    /// Hands signal `index` to workspace `lane`.
    fn hand_over(&mut self, index: usize, lane: usize) -> &mut Workspace<T> {
        if lane == self.workspaces.len() {
            self.workspaces.push(Workspace::new());
        }
        let pursuit = &mut self.workspaces[lane].pursuit;
        pursuit.signal.assign(&self.vectors.column(index)[..self.vectors.rows()]);
        pursuit.initial.assign(&self.products.column(index)[..self.products.rows()]);
        pursuit.scale = self.scales[index];
        &mut self.workspaces[lane]
    }

    /// With a Gram matrix, each signal runs to its end while its columns are in cache.
    fn solve_in_turn(
        &mut self,
        solver: &impl Rounds,
        dictionary: &Dictionary<T>,
        has_gram: bool,
        codes: &mut [Code<T>],
    ) {
        for (index, code) in codes.iter_mut().enumerate() {
            let workspace = self.hand_over(index, 0);
            let stop = pursuit::run(solver, dictionary, workspace, has_gram);
            workspace.pursuit.write(dictionary, stop, code);
        }
    }

    /// Without one, the signals take their rounds together, and share each pass over the atoms.
    fn solve_in_step(
        &mut self,
        solver: &impl Rounds,
        dictionary: &Dictionary<T>,
        codes: &mut [Code<T>],
    ) {
        let mut running: Vec<usize> = (0..codes.len()).collect();
        for &lane in &running {
            let workspace = self.hand_over(lane, lane);
            workspace.pursuit.begin(dictionary, false);
            solver.start(dictionary, workspace);
        }
        loop {
            running.retain(|&lane| {
                let workspace = &mut self.workspaces[lane];
                let Some(stop) = solver.round(dictionary, workspace) else {
                    return true;
                };
                let stop = rescue(solver, dictionary, workspace, stop);
                workspace.pursuit.write(dictionary, stop, &mut codes[lane]);
                false
            });
            if running.is_empty() {
                return;
            }
            self.vectors.resize(running.len());
            for (index, &lane) in running.iter().enumerate() {
                let pursuit = &self.workspaces[lane].pursuit;
                let vector = self.vectors.column_mut(index);
                dictionary.synthesise(vector, &pursuit.support, &pursuit.query);
            }
            self.correlate(dictionary);
            for (index, &lane) in running.iter().enumerate() {
                let product = self.workspaces[lane].pursuit.product.padded_mut();
                product.copy_from_slice(self.products.column(index));
            }
        }
    }
}
