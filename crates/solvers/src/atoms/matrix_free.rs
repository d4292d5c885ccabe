//! Atoms of the caller's own type, which are known only by their products.

use std::fmt::{self, Debug, Formatter};

use super::{Norms, UnitAtoms, to_unit_norm};
use crate::error::{check_length, check_non_negative};
use crate::storage::gather;
use crate::{Error, Real, Result, SimdLevel};

/// A matrix A that need not be stored, for [`Dictionary::from_atoms`](crate::Dictionary::from_atoms).
///
/// ```
/// use sparsid_solvers::{Atoms, Dictionary, Omp, Solver};
///
/// /// Atom j is 0 before row j, and 1 from there on.
/// struct Steps(usize);
///
/// impl Atoms<f64> for Steps {
///     fn shape(&self) -> (usize, usize) {
///         (self.0, self.0)
///     }
///
///     fn apply(&self, code: &[f64], signal: &mut [f64]) {
///         signal.copy_from_slice(code);
///         (1..self.0).for_each(|i| signal[i] += signal[i - 1]);
///     }
///
///     fn apply_transpose(&self, signal: &[f64], products: &mut [f64]) {
///         products.copy_from_slice(signal);
///         (1..self.0).rev().for_each(|j| products[j - 1] += products[j]);
///     }
/// }
///
/// let code = Omp::new(1).solve(&Dictionary::from_atoms(Steps(4))?, &[0.0, 0.0, 3.0, 3.0])?;
/// assert_eq!(code.support, [2]);
/// # Ok::<(), sparsid_solvers::Error>(())
/// ```
pub trait Atoms<T>: Send + Sync {
    /// The length of an atom, and the number of atoms.
    fn shape(&self) -> (usize, usize);

    /// Writes A·`code` to `signal`, which holds zeros.
    fn apply(&self, code: &[T], signal: &mut [T]);

    /// Writes Aᵀ·`signal` to `products`, which holds zeros.
    fn apply_transpose(&self, signal: &[T], products: &mut [T]);

    /// Each atom's ℓ2 norm, if that is known. Otherwise each costs one product, once.
    fn norms(&self) -> Option<Vec<T>> {
        None
    }
}

pub(crate) struct MatrixFree<T: Real> {
    atoms: Box<dyn Atoms<T>>,
    rows: usize,
    norms: Norms<T>,
}

impl<T: Real> MatrixFree<T> {
    pub fn new(simd: SimdLevel, atoms: Box<dyn Atoms<T>>) -> Result<Self> {
        let (rows, len) = atoms.shape();
        let mut norms = Norms::default();
        if let Some(given) = atoms.norms() {
            check_length("atoms.norms", len, given.len())?;
            given.iter().try_for_each(|&norm| check_non_negative("atoms.norms", norm.into()))?;
            given.into_iter().for_each(|norm| norms.push(norm));
        }
        let (mut code, mut atom) = (vec![T::ZERO; len], vec![T::ZERO; rows]);
        for index in norms.given.len()..len {
            code[index] = T::ONE;
            atom.fill(T::ZERO);
            atoms.apply(&code, &mut atom);
            code[index] = T::ZERO;
            let norm = to_unit_norm(simd, &mut atom);
            norms.push(norm.ok_or(Error::NotFinite { argument: "atoms", index })?);
        }
        Ok(Self { atoms, rows, norms })
    }
}

impl<T: Real> UnitAtoms<T> for MatrixFree<T> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn norms(&self) -> &Norms<T> {
        &self.norms
    }

    fn correlate(&self, simd: SimdLevel, out: &mut [T], vector: &[T]) {
        let products = &mut out[..self.len()];
        products.fill(T::ZERO);
        self.atoms.apply_transpose(&vector[..self.rows], products);
        simd.multiply_each(products, &self.norms.inverse);
    }

    fn correlate_some(&self, simd: SimdLevel, out: &mut [T], atoms: &[usize], vector: &[T]) {
        let mut all = vec![T::ZERO; self.len()];
        self.correlate(simd, &mut all, vector);
        gather(out, &all, atoms);
    }

    fn synthesise(&self, _: SimdLevel, out: &mut [T], support: &[usize], weights: &[T]) {
        let mut code = vec![T::ZERO; self.len()];
        for (&atom, &weight) in support.iter().zip(weights) {
            code[atom] += weight * self.norms.inverse[atom];
        }
        out.fill(T::ZERO);
        self.atoms.apply(&code, &mut out[..self.rows]);
    }
}

impl<T: Real> Debug for MatrixFree<T> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("MatrixFree").field("norms", &self.norms).finish_non_exhaustive()
    }
}
