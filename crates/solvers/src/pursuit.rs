//! What the three solvers share. Each works in rounds, and between two rounds needs one product
//! AᵀA·q for a q on its support. Whoever drives the rounds picks the cheapest way to get it: Gram
//! columns, the atoms themselves, or one matrix product for many signals at once.

use faer::ColRef;

use crate::dictionary::{Effort, normalise};
use crate::rescue::rescue;
use crate::storage::Vector;
use crate::{Code, Dictionary, Real, Result, SimdLevel, Stop, Workspace};

/// A solver that works in rounds.
pub(crate) trait Rounds: Sync {
    /// Checks the settings.
    fn check<T: Real>(&self, dictionary: &Dictionary<T>) -> Result<()>;

    /// What a typical signal takes.
    fn effort(&self) -> Effort;

    /// Whether its passes over the atoms are queries, which a batch can answer together.
    fn shares_passes(&self) -> bool {
        true
    }

    /// Prepares for the signal in the workspace's pursuit.
    fn start<T: Real>(&self, dictionary: &Dictionary<T>, workspace: &mut Workspace<T>);

    /// Either stops, with the pursuit's residual up to date, or leaves a query in the pursuit.
    fn round<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        workspace: &mut Workspace<T>,
    ) -> Option<Stop>;

    /// Whether the pursuit's values, which were found in `f64`, are still right in `T`.
    fn survives_rounding<T: Real>(&self, _: &Dictionary<T>, _: &Workspace<T>) -> bool {
        true
    }
}

/// One signal on its way to a code. The signal and the atoms have unit norm here, so that no scale
/// can overflow and tolerances are plain multiples of the type's epsilon.
#[derive(Debug, Default)]
pub(crate) struct Pursuit<T: Real> {
    pub signal: Vector<T>,
    /// The norm of the signal as given.
    pub scale: T,
    /// Aᵀy.
    pub initial: Vector<T>,
    /// ‖Aᵀy‖∞.
    pub peak: T,
    /// Whether Gram columns are at hand. If not, a query is the cheapest way to any product.
    pub has_columns: bool,
    pub support: Vec<usize>,
    pub values: Vector<T>,
    pub query: Vector<T>,
    /// AᵀA·query.
    pub product: Vector<T>,
    pub residual: Vector<T>,
    pub residual_norm: T,
    pub penalty: T,
    pub steps: usize,
}

impl<T: Real> Pursuit<T> {
    /// Starts on a signal whose `signal`, `scale` and `initial` are in place, with an empty support.
    pub fn begin(&mut self, dictionary: &Dictionary<T>, has_columns: bool) {
        self.has_columns = has_columns;
        self.peak = dictionary.simd().largest(self.initial.padded());
        self.support.clear();
        self.values.clear();
        self.query.clear();

        self.product.resize(dictionary.len());
        self.residual.resize(dictionary.rows());
        self.residual_norm = if self.scale > T::ZERO { T::ONE } else { T::ZERO };
        (self.penalty, self.steps) = (T::ZERO, 0);
    }

    /// Makes room for a support of `atoms`.
    pub fn reserve(&mut self, atoms: usize) {
        self.support.reserve(atoms);
        self.values.reserve(atoms);
        self.query.reserve(atoms);
    }

    /// A length in the caller's units, in ours.
    pub fn scaled(&self, length: f64) -> T {
        if length == 0.0 { T::ZERO } else { T::of(length / self.scale.into()).min(T::max_value()) }
    }

    /// Turns the product into Aᵀ(y − A·query).
    pub fn product_to_correlations(&mut self, simd: SimdLevel) {
        if self.support.is_empty() {
            self.product.assign(&self.initial);
        } else {
            simd.mix(self.product.padded_mut(), -T::ONE, T::ONE, self.initial.padded());
        }
    }

    /// The rounding error in a correlation, at the present values.
    pub fn noise(&self, dictionary: &Dictionary<T>) -> T {
        let values = self.values.padded();
        T::epsilon() * (self.peak + dictionary.simd().dot(values, values).sqrt())
    }

    /// Computes y − Ax from the atoms, which is precise however small it is, and returns its norm.
    pub fn update_residual(&mut self, dictionary: &Dictionary<T>) -> T {
        let (simd, residual) = (dictionary.simd(), self.residual.padded_mut());
        dictionary.synthesise(residual, &self.support, &self.values);
        simd.mix(residual, -T::ONE, T::ONE, self.signal.padded());
        self.residual_norm = simd.dot(residual, residual).sqrt();
        self.residual_norm
    }

    /// Each non-zero coefficient, in the caller's units.
    pub fn coefficients(&self, dictionary: &Dictionary<T>) -> impl Iterator<Item = (usize, T)> {
        let inverse_norms = &dictionary.inverse_norms()[..];
        let entries = self.support.iter().zip(self.values.iter());
        entries
            .map(move |(&atom, &value)| (atom, value * self.scale * inverse_norms[atom]))
            .filter(|&(_, value)| value != T::ZERO)
    }

    pub fn write(&self, dictionary: &Dictionary<T>, stop: Stop, code: &mut Code<T>) {
        code.support.clear();
        code.values.clear();
        code.support.reserve(self.support.len());
        code.values.reserve(self.support.len());
        let mut finite = self.residual_norm.is_finite();
        for (atom, value) in self.coefficients(dictionary) {
            code.support.push(atom);
            code.values.push(value);
            finite &= value.is_finite();
        }
        code.residual_norm = self.residual_norm * self.scale;
        (code.penalty, code.steps) = (self.penalty, self.steps);
        code.stop = if finite { stop } else { Stop::Stalled };
    }

    /// Answers the query without help from other signals.
    fn multiply(&mut self, dictionary: &Dictionary<T>) {
        let product = self.product.padded_mut();
        if !(self.has_columns && dictionary.combine_gram(product, &self.support, &self.query)) {
            dictionary.synthesise(self.residual.padded_mut(), &self.support, &self.query);
            dictionary.correlate(&mut self.product, self.residual.padded());
        }
    }

    /// Takes in a signal of the right length, and correlates it. `None` if it is not finite.
    pub fn load(&mut self, dictionary: &Dictionary<T>, signal: ColRef<T>) -> Option<()> {
        self.signal.resize(dictionary.rows());
        self.scale = normalise(dictionary.simd(), self.signal.padded_mut(), signal)?;
        dictionary.correlate(&mut self.initial, self.signal.padded());
        Some(())
    }
}

/// Runs a solver on a signal that is loaded and correlated.
pub(crate) fn run<T: Real>(
    solver: &impl Rounds,
    dictionary: &Dictionary<T>,
    workspace: &mut Workspace<T>,
    has_columns: bool,
) -> Stop {
    workspace.pursuit.begin(dictionary, has_columns);
    solver.start(dictionary, workspace);
    loop {
        match solver.round(dictionary, workspace) {
            Some(stop) => return rescue(solver, dictionary, workspace, stop),
            None => workspace.pursuit.multiply(dictionary),
        }
    }
}

/// The support size to make room for, so that the next signal allocates nothing: the rank, up to a
/// size where growing on demand costs nothing beside the solve.
pub(crate) fn usual_support<T: Real>(dictionary: &Dictionary<T>) -> usize {
    dictionary.len().min(dictionary.rows() + 1).min(1024)
}
