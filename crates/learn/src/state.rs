//! What a run carries from one batch to the next.

use faer::{Mat, MatRef, Scale};
use sparsid_solvers::Real;

use crate::{Error, Reservoir, Result};

/// A run in progress. Its size does not depend on the number of signals. To pause a run, store
/// these fields; it continues exactly as it would have.
#[derive(Clone, Debug, PartialEq)]
pub struct State<T> {
    /// The atoms, as columns of unit norm.
    pub atoms: Mat<T>,
    /// Σ xxᵀ over past codes x, the older ones weighted less: the A of Mairal et al.
    pub code_products: Mat<T>,
    /// Σ yxᵀ over past signals y, weighted alike: their B.
    pub signal_products: Mat<T>,
    /// Both sums are divided by this, so that squares stay in the range of `T`. It is a power of
    /// two near the largest norm of a signal so far.
    pub scale: f64,
    /// The signals that have been learned from, each as often as it was drawn.
    pub seen: u64,
    /// Each atom's sum of squared coefficients since the last search for useless atoms, divided by
    /// the square of `scale`.
    pub usage: Vec<f64>,
    /// What `seen` was at that search, plus the faint signals since.
    pub reviewed: u64,
    /// Some past signals, which keep a stream from being forgotten.
    pub reservoir: Reservoir<T>,
}

impl<T: Real> State<T> {
    pub(crate) fn new(atoms: Mat<T>) -> Self {
        let (rows, count) = atoms.shape();
        Self {
            atoms,
            code_products: Mat::zeros(count, count),
            signal_products: Mat::zeros(rows, count),
            scale: 0.0,
            seen: 0,
            usage: vec![0.0; count],
            reviewed: 0,
            reservoir: Reservoir::new(rows),
        }
    }

    /// Expresses the sums in a `scale` that is no smaller.
    pub(crate) fn rescale(&mut self, scale: f64) {
        if scale > self.scale {
            let ratio = self.scale / scale;
            self.code_products *= Scale(T::of(ratio));
            self.signal_products *= Scale(T::of(ratio));
            self.usage.iter_mut().for_each(|usage| *usage *= ratio * ratio);
            self.scale = scale;
        }
    }

    pub(crate) fn check(&self, atoms: usize, signals: MatRef<T>) -> Result<()> {
        let rows = self.atoms.nrows();
        let lengths = [
            ("signals", rows, signals.nrows()),
            ("atoms", atoms, self.atoms.ncols()),
            ("code_products", atoms, self.code_products.nrows()),
            ("code_products", atoms, self.code_products.ncols()),
            ("signal_products", rows, self.signal_products.nrows()),
            ("signal_products", atoms, self.signal_products.ncols()),
            ("usage", atoms, self.usage.len()),
            ("reservoir.signals", rows, self.reservoir.signals.nrows()),
            (
                "reservoir.root_costs",
                self.reservoir.signals.ncols(),
                self.reservoir.root_costs.len(),
            ),
        ];
        match lengths.into_iter().find(|(_, expected, found)| expected != found) {
            Some((argument, expected, found)) => Err(Error::Length { argument, expected, found }),
            None => Ok(()),
        }
    }
}

/// Sets `atom` to the allowed unit vector that is nearest to `direction`. If that has no allowed
/// part, it leaves the atom and returns false.
pub(crate) fn set_atom<T: Real>(atom: &mut [T], direction: &[T], non_negative: bool) -> bool {
    let allowed: Vec<T>;
    let mut direction = direction;
    if non_negative {
        allowed = direction.iter().map(|entry| entry.max(T::ZERO)).collect();
        direction = &allowed;
    }
    let norm = faer::ColRef::from_slice(direction).norm_l2();
    if norm.is_normal() {
        atom.iter_mut().zip(direction).for_each(|(to, &from)| *to = from / norm);
    }
    norm.is_normal()
}
