//! Orthogonal matching pursuit (Pati, Rezaiifar and Krishnaprasad 1993), with the progressive
//! Cholesky update and the Gram matrix of Batch-OMP (Rubinstein, Zibulevsky and Elad 2008).

mod candidates;
mod lookahead;
mod panel;
mod rounds;
mod screen;
mod simultaneous;

pub(crate) use rounds::State;
pub use simultaneous::Somp;

/// Orthogonal matching pursuit: add the best atom, fit the signal by least squares, and repeat.
///
/// ```
/// use sparsid_solvers::{Omp, Rule};
///
/// let eight_atoms = Omp::new(8);
/// let close_fit = Omp::residual(0.05).max_atoms(40).rule(Rule::OrderRecursive);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Omp {
    pub(crate) max_atoms: usize,
    pub(crate) residual: Option<f64>,
    pub(crate) rule: Rule,
}

/// Which atom OMP adds next. Neither rule depends on the atoms' norms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// The one most correlated with the residual: the textbook rule, and scikit-learn's for unit atoms.
    #[default]
    Correlation,
    /// The one that lowers the residual most once all are fitted again: SPAMS's rule, also called
    /// orthogonal least squares.
    OrderRecursive,
}

impl Omp {
    /// Stops at `k` atoms.
    pub fn new(k: usize) -> Self {
        Self { max_atoms: k, residual: None, rule: Rule::default() }
    }

    /// Stops once ‖y − Ax‖₂ ≤ `bound`.
    pub fn residual(bound: f64) -> Self {
        Self { residual: Some(bound), ..Self::new(usize::MAX) }
    }

    /// Stops at `k` atoms at the latest.
    pub fn max_atoms(self, k: usize) -> Self {
        Self { max_atoms: k, ..self }
    }

    /// Chooses atoms by `rule`.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }
}
