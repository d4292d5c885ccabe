//! The trait behind all solvers, the options of a call, and the scratch memory of a solve.

use std::slice;

use faer::{ColRef, MatRef, Par};

use crate::atoms::{Borrowed, Derived, Operator};
use crate::driver::{self, Iterate, batch};
use crate::{
    Code, Dictionary, Error, Fmp, Gram, Homotopy, Omp, Real, Result, SimdLevel, fmp, lasso, omp,
};

/// Asked many times a second, from any thread, whether to stop. Once it has said yes it must keep
/// saying so; the call then ends with [`Error::Cancelled`](crate::Error::Cancelled).
pub type Cancel<'a> = &'a (dyn Fn() -> bool + Sync);

/// How a long call runs. Only [`Solver::solve_into`] takes a mask, goals or a warm start.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The threads. The result does not depend on their number.
    pub par: Par,
    /// Of the signals' shape, and true where a value is known. The other values, which may be NaN,
    /// count neither in the fit nor in the residual.
    pub mask: Option<MatRef<'a, bool>>,
    /// A value for each signal, in the place of the solver's: the lasso's penalty or bound, or a greedy
    /// solver's residual bound.
    pub goals: Option<&'a [f64]>,
    /// Whether to start from the codes that are there. The lasso at a given penalty reaches the
    /// same optimum, sooner if they are near it. OMP takes their atoms first. Others ignore them.
    pub warm: bool,
    /// Stops a long solve.
    pub cancel: Cancel<'a>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { par: Par::Seq, mask: None, goals: None, warm: false, cancel: &|| false }
    }
}

impl Options<'_> {
    /// Refuses what only a batch takes.
    pub(crate) fn check_plain(&self) -> Result<()> {
        match (self.mask, self.goals, self.warm) {
            (Some(_), ..) => Err(Error::Unsupported { argument: "options.mask" }),
            (_, Some(_), _) => Err(Error::Unsupported { argument: "options.goals" }),
            (.., true) => Err(Error::Unsupported { argument: "options.warm" }),
            _ => Ok(()),
        }
    }
}

/// Finds a sparse code of a signal over a dictionary.
///
/// A solver of your own implements [`solve_in`](Self::solve_in), and leaves its answer in
/// [`Workspace::code_mut`].
pub trait Solver<T: Real>: Sync {
    /// Codes one signal, in memory that `workspace` keeps for the next.
    fn solve_in<'w>(
        &self,
        dictionary: &Dictionary<T>,
        signal: &[T],
        workspace: &'w mut Workspace<T>,
    ) -> Result<&'w Code<T>>;

    /// The cosine of each atom with the signal that [`solve_in`](Self::solve_in) has just coded in
    /// `workspace`, if this solver works them out. That spares a caller a pass over the atoms.
    fn cosines<'w>(&self, _workspace: &'w Workspace<T>) -> Option<&'w [T]> {
        None
    }

    /// Codes one signal in a workspace of its own.
    fn solve(&self, dictionary: &Dictionary<T>, signal: &[T]) -> Result<Code<T>> {
        self.solve_in(dictionary, signal, &mut Workspace::new()).cloned()
    }

    /// Codes one signal over the columns of `atoms`, as [`Dictionary::shared`] would hold them.
    fn solve_borrowed(&self, atoms: MatRef<T>, signal: &[T]) -> Result<Code<T>> {
        self.solve(&Dictionary::new(atoms)?, signal)
    }

    /// Codes one signal from a `start`, as [`Options::warm`] says.
    fn solve_from(
        &self,
        dictionary: &Dictionary<T>,
        signal: &[T],
        start: &Code<T>,
    ) -> Result<Code<T>> {
        let (mut code, options) = (start.clone(), Options { warm: true, ..Options::default() });
        let (signals, codes) = (ColRef::from_slice(signal).as_mat(), slice::from_mut(&mut code));
        self.solve_into(dictionary, signals, codes, &options, &mut Workspace::new())?;
        Ok(code)
    }

    /// Codes each column of `signals`. The result does not depend on the number of threads.
    fn solve_batch(
        &self,
        dictionary: &Dictionary<T>,
        signals: MatRef<T>,
        par: Par,
    ) -> Result<Vec<Code<T>>> {
        let mut codes = vec![Code::default(); signals.ncols()];
        let options = Options { par, ..Options::default() };
        self.solve_into(dictionary, signals, &mut codes, &options, &mut Workspace::new())?;
        Ok(codes)
    }

    /// Codes each column of `signals` into one of `codes`, whose memory it uses again.
    ///
    /// ```
    /// use sparsid_solvers::faer::mat;
    /// use sparsid_solvers::{Code, Dictionary, Omp, Options, Solver, Workspace};
    ///
    /// let dictionary = Dictionary::new(mat![[1.0, 1.0], [1.0, 0.0], [1.0, -1.0]].as_ref())?;
    /// let (signals, known) = (mat![[2.0], [2.0], [f64::NAN]], mat![[true], [true], [false]]);
    /// let options = Options { mask: Some(known.as_ref()), ..Options::default() };
    /// let mut codes = [Code::default()];
    /// Omp::new(1).solve_into(&dictionary, signals.as_ref(), &mut codes, &options, &mut Workspace::new())?;
    /// assert_eq!(codes[0].support, [0]);
    /// # Ok::<(), sparsid_solvers::Error>(())
    /// ```
    fn solve_into(
        &self,
        dictionary: &Dictionary<T>,
        signals: MatRef<T>,
        codes: &mut [Code<T>],
        options: &Options,
        workspace: &mut Workspace<T>,
    ) -> Result<()> {
        batch::one_by_one(self, dictionary, signals, codes, options, workspace)
    }
}

/// Scratch memory for solves, one at a time. It serves any solver and any dictionary.
#[derive(Debug, Default)]
pub struct Workspace<T: Real> {
    pub(crate) iterate: Iterate<T>,
    pub(crate) lasso: lasso::State<T>,
    pub(crate) omp: omp::State<T>,
    pub(crate) fmp: fmp::State<T>,
    /// For an `f32` solve that has to be done again in `f64`.
    pub(crate) wide: Option<Box<Workspace<f64>>>,
    pub(crate) code: Code<T>,
}

impl<T: Real> Workspace<T> {
    /// An empty workspace; it grows on first use.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where a solver leaves its answer.
    pub fn code_mut(&mut self) -> &mut Code<T> {
        &mut self.code
    }
}

macro_rules! solve_in_rounds {
    ($($solver:ty),*) => {$(
        impl<T: Real> Solver<T> for $solver {
            fn solve_in<'w>(
                &self,
                dictionary: &Dictionary<T>,
                signal: &[T],
                workspace: &'w mut Workspace<T>,
            ) -> Result<&'w Code<T>> {
                driver::solve_in(self, &dictionary.operator(&|| false), signal, workspace)
            }

            fn cosines<'w>(&self, workspace: &'w Workspace<T>) -> Option<&'w [T]> {
                Some(&workspace.iterate.initial)
            }

            #[inline(never)]
            fn solve_borrowed(&self, atoms: MatRef<T>, signal: &[T]) -> Result<Code<T>> {
                Dictionary::<T>::check_shape(atoms.nrows(), atoms.ncols())?;
                let (simd, derived) = (SimdLevel::default(), Derived::new(Gram::Auto { budget: 0 }));
                let atoms = Borrowed::or_copied(simd, Box::new(atoms), Par::Seq)?;
                let operator = Operator::new(&*atoms, &derived, simd, &|| false);
                driver::solve_in(self, &operator, signal, &mut Workspace::new()).cloned()
            }

            fn solve_into(
                &self,
                dictionary: &Dictionary<T>,
                signals: MatRef<T>,
                codes: &mut [Code<T>],
                options: &Options,
                workspace: &mut Workspace<T>,
            ) -> Result<()> {
                // A batch shares out its signals, and a lone signal its passes.
                let par = if codes.len() == 1 { options.par } else { Par::Seq };
                let operator = dictionary.operator(options.cancel).sharing(par);
                batch::solve(self, &operator, signals, codes, options, workspace)
            }
        }
    )*};
}
solve_in_rounds!(Homotopy, Omp, Fmp);
