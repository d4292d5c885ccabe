//! The inverse of the support's Gram matrix, kept in factored form as atoms come and go.

use crate::storage::{Columns, Vector};
use crate::{Real, SimdLevel};

/// A square R with G⁻¹ = R·Rᵀ; row i belongs to the support's atom i.
///
/// The columns of A·R are orthonormal. Unlike a Cholesky factor's substitutions, products with R
/// have no chain of dependent operations, which makes them several times faster at these sizes.
#[derive(Debug, Default)]
pub(super) struct Factor<T: Real> {
    r: Columns<T>,
    rotated: Vector<T>,
    /// The last atom offered, as a combination of the support.
    fit: Vector<T>,
}

/// What an atom would add to the span of the support.
#[derive(Clone, Copy)]
pub(super) struct Pivot<T> {
    /// Its squared distance from that span.
    pub square: T,
    /// How much its fit by the support magnifies rounding errors, squared.
    pub gain: T,
}

impl<T: Real> Pivot<T> {
    /// The rounding error in `square`.
    pub fn noise(self) -> T {
        T::of(4.0) * T::epsilon() * self.gain
    }
}

impl<T: Real> Factor<T> {
    /// Empties the factor, and makes room for `atoms` atoms.
    pub fn reset(&mut self, atoms: usize) {
        self.r.reset(0);
        self.r.reserve(atoms, atoms);
        self.rotated.reserve(atoms);
        self.fit.reserve(atoms);
    }

    /// The newest column of R: the combination of atoms that is orthogonal to all but the newest.
    pub fn newest(&self) -> &[T] {
        self.r.column(self.r.len() - 1)
    }

    /// out ← G⁻¹·rhs.
    pub fn solve(&mut self, simd: SimdLevel, out: &mut Vector<T>, rhs: &Vector<T>) {
        solve(simd, &self.r, &mut self.rotated, out, rhs);
    }

    /// Measures an atom from its products with the support and with itself.
    pub fn offer(&mut self, simd: SimdLevel, overlaps: &Vector<T>, square: T) -> Pivot<T> {
        solve(simd, &self.r, &mut self.rotated, &mut self.fit, overlaps);
        let (rotated, fit) = (self.rotated.padded(), self.fit.padded());
        Pivot { square: square - simd.dot(rotated, rotated), gain: square + simd.dot(fit, fit) }
    }

    /// Adds the last atom offered, with the given squared distance. Returns 1/distance.
    pub fn accept(&mut self, simd: SimdLevel, square: T) -> T {
        let (last, inverse) = (self.r.len(), square.sqrt().recip());
        self.r.grow_rows(last + 1);
        self.r.push();
        let column = self.r.column_mut(last);
        simd.add(column, -inverse, self.fit.padded());
        column[last] = inverse;
        inverse
    }

    /// Removes atom `index`; the last atom takes its place. Returns its diagonal entry of G⁻¹,
    /// whose root is the factor by which the removal magnifies rounding errors.
    pub fn swap_remove(&mut self, simd: SimdLevel, index: usize) -> T {
        // A Householder reflection gathers the atom's row into the last column, and both go.
        let Self { r, rotated: normal, fit: image } = self;
        let last = r.len() - 1;
        normal.collect(r.row(index));
        let square = simd.dot(normal.padded(), normal.padded());
        let shift = square.sqrt().copysign(normal[last]);
        normal[last] += shift;
        image.resize(r.len());
        simd.combine(image.padded_mut(), r, |i| i, normal);
        r.resize(last);
        simd.add_outer(r, -(shift * normal[last]).recip(), image.padded(), normal);
        r.swap_remove_row(index);
        square
    }
}

fn solve<T: Real>(
    simd: SimdLevel,
    r: &Columns<T>,
    rotated: &mut Vector<T>,
    out: &mut Vector<T>,
    rhs: &Vector<T>,
) {
    rotated.resize(r.len());
    out.resize(r.len());
    simd.dots([&mut rotated[..]], r, |i| i, [rhs.padded()]);
    simd.combine(out.padded_mut(), r, |i| i, rotated);
}
