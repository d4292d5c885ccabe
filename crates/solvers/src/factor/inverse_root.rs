//! The inverse of the support's Gram matrix, kept in factored form as atoms come and go.

use faer::linalg::matmul::triangular::BlockStructure::{
    Rectangular, TriangularLower, TriangularUpper,
};
use faer::linalg::matmul::triangular::matmul;
use faer::{Accum, Par};

use crate::storage::{Columns, Vector};
use crate::tolerances::{DEPENDENT, PIVOT_ROUNDING};
use crate::{Cancel, Real, SimdLevel};

/// How many atoms a rebuild measures against the earlier ones in one matrix product.
const BLOCK: usize = 64;

/// A symmetric matrix: its order, each column, and where in a column each row lies.
type Entries<'a, 'f, T> = (usize, &'f dyn Fn(usize) -> &'a [T], &'f dyn Fn(usize) -> usize);

/// A square R with G⁻¹ = R·Rᵀ; row i belongs to the support's atom i.
///
/// The columns of A·R are orthonormal. Unlike a Cholesky factor's substitutions, products with R
/// have no chain of dependent operations, which makes them several times faster at these sizes.
#[derive(Debug, Default)]
pub(crate) struct InverseRoot<T: Real> {
    r: Columns<T>,
    rotated: Vector<T>,
    /// The last atom offered, as a combination of the support.
    fit: Vector<T>,
    overlaps: Vector<T>,
}

/// What an atom would add to the span of the support.
#[derive(Clone, Copy)]
pub(crate) struct Pivot<T> {
    /// Its squared distance from that span.
    pub square: T,
    /// How much its fit by the support magnifies rounding errors, squared.
    pub gain: T,
}

impl<T: Real> Pivot<T> {
    /// The rounding error in `square`.
    pub fn noise(self) -> T {
        T::of(PIVOT_ROUNDING) * T::epsilon() * self.gain
    }

    /// Whether the atom may lie in the span.
    pub fn is_dependent(self) -> bool {
        self.square <= T::of(DEPENDENT) * self.noise()
    }
}

impl<T: Real> InverseRoot<T> {
    /// The factor of a whole matrix, which is of no use if the call is cancelled.
    pub fn of(simd: SimdLevel, matrix: &Columns<T>, cancel: Cancel) -> Self {
        let (mut factor, column) = (Self::default(), |j| matrix.column(j));
        factor.rebuild(simd, (matrix.len(), &column, &|row| row), None, &mut Vec::new(), cancel);
        factor
    }

    /// An atom's diagonal entry of G⁻¹.
    pub fn inverse_diagonal(&self, index: usize) -> T {
        self.r.row(index).map(|entry| entry * entry).sum()
    }

    /// Empties the factor, and makes room for `atoms` atoms.
    pub fn reset(&mut self, atoms: usize) {
        self.r.reset(0);
        self.r.reserve(atoms, atoms);
        self.rotated.reserve(atoms);
        self.fit.reserve(atoms);
        self.overlaps.reserve(atoms);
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

    /// Factors the Gram matrix of `count` atoms anew, and leaves in `kept` those that it holds.
    ///
    /// `column(j)` is a column with entry (i, j) at `rows(i)`. With a `least_pivot`, an atom that
    /// lies so near the span of those before it, or in it, is left out. Without, it is taken to lie just
    /// outside. All the rest are left out once the call is cancelled.
    pub fn rebuild<'a>(
        &mut self,
        simd: SimdLevel,
        (count, column, row): Entries<'a, '_, T>,
        least_pivot: Option<T>,
        kept: &mut Vec<usize>,
        cancel: Cancel,
    ) {
        self.reset(count);
        kept.clear();
        let (mut fits, mut rotations) = (Columns::default(), Columns::default());
        let mut overlaps = std::mem::take(&mut self.overlaps);
        for first in (0..count).step_by(BLOCK).take_while(|&first| first == 0 || !cancel()) {
            let (block, known) = (first..count.min(first + BLOCK), kept.len());
            if known > 0 {
                fits.reset(known);
                for atom in block.clone() {
                    let column = column(atom);
                    fits.push().iter_mut().zip(&*kept).for_each(|(to, &i)| *to = column[row(i)]);
                }
                self.solve_many(&mut fits, &mut rotations);
            }
            for (place, atom) in block.enumerate() {
                let column = column(atom);
                overlaps.collect(kept.iter().map(|&i| column[row(i)]));
                let (r, square) = (&self.r, column[row(atom)]);
                self.rotated.resize(r.len() - known);
                self.fit.resize(r.len());
                simd.dots([&mut self.rotated[..]], r, |i| known + i, [overlaps.padded()]);
                simd.combine(self.fit.padded_mut(), r, |i| known + i, &self.rotated);
                let mut within = simd.dot(self.rotated.padded(), self.rotated.padded());
                if known > 0 {
                    simd.add(self.fit.padded_mut(), T::ONE, fits.column(place));
                    within += simd.dot(rotations.column(place), rotations.column(place));
                }
                let gain = square + simd.dot(self.fit.padded(), self.fit.padded());
                let pivot = Pivot { square: square - within, gain };
                if !least_pivot.is_some_and(|least| pivot.square <= least || pivot.is_dependent()) {
                    self.accept(simd, pivot.square.max(pivot.noise()));
                    kept.push(atom);
                }
            }
        }
        self.overlaps = overlaps;
    }

    /// block ← G⁻¹·block, by way of rotations ← Rᵀ·block. R is triangular until an atom is removed.
    fn solve_many(&self, block: &mut Columns<T>, rotations: &mut Columns<T>) {
        rotations.reset(block.rows());
        rotations.resize(block.len());
        let product = |out: &mut Columns<T>, r, shape, right: &Columns<T>| {
            let (out, right) = (out.as_mat_mut(), right.as_mat());
            matmul(
                out,
                Rectangular,
                Accum::Replace,
                r,
                shape,
                right,
                Rectangular,
                T::ONE,
                Par::Seq,
            );
        };
        product(rotations, self.r.as_mat().transpose(), TriangularLower, block);
        product(block, self.r.as_mat(), TriangularUpper, rotations);
    }

    /// Removes atom `index`; the last atom takes its place. Returns its diagonal entry of G⁻¹,
    /// whose root is the factor by which the removal magnifies rounding errors.
    pub fn swap_remove(&mut self, simd: SimdLevel, index: usize) -> T {
        // A Householder reflection gathers the atom's row into the last column, and both go.
        let Self { r, rotated: normal, fit: image, .. } = self;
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
