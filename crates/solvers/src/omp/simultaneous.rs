//! Simultaneous orthogonal matching pursuit: Tropp, Gilbert and Strauss, "Algorithms for
//! simultaneous sparse approximation. Part I: Greedy pursuit", Signal Processing 86, 2006, with the
//! ℓ2 norm of an atom's correlations as its score.
//!
//! The chosen atoms are orthogonalised and taken out of the residuals themselves, so those are
//! exact and never grow. The atoms' energies only guide the choice. They are updated from Gram
//! columns, and computed afresh when a chosen atom shows that they have drifted.
//!
//! A complex atom is a pair of real ones, which are scored and taken together.

use faer::MatRef;

use crate::atoms::{Operator, to_unit_norm};
use crate::driver::{Iterate, parallel};
use crate::error::check_length;
use crate::gram::Effort;
use crate::storage::{Columns, Vector};
use crate::tolerances::{SOMP_DEPENDENT, SOMP_DRIFT};
use crate::{Code, Dictionary, Error, Omp, Options, Real, Result, Rule, Stop};

/// Small sets are correlated together, until they make a matrix product this wide.
const BLOCK: usize = 96;
/// Asking whether to stop can cost a tenth of a step, so it is done once in this many.
const STEPS_A_CHECK: usize = 16;

/// Simultaneous OMP: codes several signals with the same atoms.
///
/// It takes the settings of an [`Omp`], whose residual is here the Frobenius norm of a set's. It
/// holds the product of every atom with every signal of a set.
///
/// ```
/// use sparsid_solvers::faer::{Mat, mat};
/// use sparsid_solvers::{Dictionary, Omp, Somp};
///
/// let dictionary = Dictionary::<f64>::new(Mat::identity(3, 3).as_ref())?;
/// // Alone, these two signals would choose atoms 0 and 2.
/// let signals = mat![[5.0, 0.0], [4.0, 4.0], [0.0, 5.0]];
/// let codes = Somp(Omp::new(1)).solve(&dictionary, signals.as_ref())?;
/// assert!(codes.iter().all(|code| code.support == [1]));
/// # Ok::<(), sparsid_solvers::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Somp(pub Omp);

impl Somp {
    /// Codes the columns of `signals` as one set.
    pub fn solve<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        signals: MatRef<T>,
    ) -> Result<Vec<Code<T>>> {
        self.solve_sets(dictionary, signals, &[signals.ncols()], &Options::default())
    }

    /// Cuts the columns of `signals` into consecutive sets of these `sizes`, and codes each set
    /// with atoms of its own. The result does not depend on the number of threads.
    pub fn solve_sets<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        signals: MatRef<T>,
        sizes: &[usize],
        options: &Options,
    ) -> Result<Vec<Code<T>>> {
        options.check_plain()?;
        let Options { par, cancel, .. } = *options;
        self.0.check_for(&dictionary.operator(cancel), true)?;
        let total = sizes.iter().fold(0_usize, |total, &size| total.saturating_add(size));
        if total != signals.ncols() {
            let expected = "numbers whose sum is the number of signals";
            return Err(Error::Setting { argument: "sizes", expected, found: total as f64 });
        }
        if total > 0 {
            check_length("signals", dictionary.rows(), signals.nrows())?;
        }
        let steps = self.0.max_atoms.min(dictionary.rows());
        let effort = Effort::greedy(steps, steps);
        let op = dictionary.operator(cancel).expect_batch(sizes.len(), effort, par);

        let mut codes = vec![Code::default(); total];
        let mut blocks = Vec::new();
        let (mut sizes, mut rest) = (sizes, &mut codes[..]);
        while !rest.is_empty() {
            let (mut sets, mut width) = (0, 0);
            while width < BLOCK.min(rest.len()) {
                (sets, width) = (sets + 1, width + sizes[sets]);
            }
            let first = total - rest.len();
            let (block, later) = rest.split_at_mut(width);
            blocks.push((first, &sizes[..sets], block, Ok(())));
            (sizes, rest) = (&sizes[sets..], later);
        }
        parallel::for_each(par, blocks.iter_mut(), |scratch, (first, sizes, codes, outcome)| {
            *outcome = self.solve_block(&op, signals, *first, sizes, codes, scratch);
        });
        blocks.into_iter().try_for_each(|(.., outcome)| outcome).map(|()| codes)
    }

    /// Codes the sets of `sizes` that start at signal `first`.
    fn solve_block<T: Real>(
        &self,
        op: &Operator<T>,
        signals: MatRef<T>,
        first: usize,
        sizes: &[usize],
        codes: &mut [Code<T>],
        Scratch { block, set }: &mut Scratch<T>,
    ) -> Result<()> {
        op.check_cancelled()?;
        block.signals.reset(op.rows());
        block.signals.resize(codes.len());
        block.signals.as_mat_mut().copy_from(signals.subcols(first, codes.len()));
        block.norms.clear();
        for (index, signal) in (first..).zip(block.signals.iter_mut()) {
            let norm = to_unit_norm(op.simd(), signal);
            block.norms.push(norm.ok_or(Error::NotFinite { argument: "signals", index })?);
        }
        op.correlate_many(&mut block.correlations, &block.signals);
        let mut from = 0;
        for &size in sizes.iter().filter(|&&size| size > 0) {
            set.load(op, block, from, size);
            let stop = self.pursue(op, set)?;
            set.write(op, block, from, stop, &mut codes[from..from + size]);
            from += size;
        }
        Ok(())
    }

    fn pursue<T: Real>(&self, op: &Operator<T>, set: &mut Set<T>) -> Result<Stop> {
        let rounding = T::of(4.0) * T::epsilon() * set.residual_norm;
        let negligible = T::of(T::ACCURACY) * set.residual_norm;
        let most = self.0.max_atoms.saturating_mul(op.parts());
        loop {
            let is_fresh = set.support.len() == set.renewed;
            if (set.support.len() / op.parts()) % STEPS_A_CHECK == STEPS_A_CHECK - 1 {
                op.check_cancelled()?;
            }
            let residual_norm = set.residual_norm.into() * set.scale.into();
            if self.0.residual.is_some_and(|bound| residual_norm <= bound) {
                return Ok(Stop::Residual);
            } else if set.support.len() == most {
                return Ok(Stop::Atoms);
            } else if set.residual_norm <= rounding {
                return Ok(Stop::LeastSquares);
            }
            let Some(atom) = set.best_atom(op, self.0.rule) else {
                if is_fresh {
                    // An atom too near the span to be taken may yet correlate with the residuals.
                    let left = op.simd().largest(set.energies.padded()).sqrt();
                    return Ok(if left <= negligible { Stop::LeastSquares } else { Stop::Stalled });
                }
                set.renew(op);
                continue;
            };
            let length = set.orthogonalise(op, atom);
            let inside = op.simd().dot(set.overlaps.padded(), set.overlaps.padded());
            if length * length <= T::of(SOMP_DEPENDENT) * T::epsilon() * inside {
                set.free[atom] = T::ZERO;
                continue;
            }
            let gain = set.project(op, length);
            let energy = (gain * length).powi(2);
            if !is_fresh && (set.energies[atom] - energy).abs() > T::of(SOMP_DRIFT) * energy {
                set.renew(op);
            } else if gain <= rounding {
                return Ok(Stop::LeastSquares);
            } else {
                set.accept(op, atom, length, most);
                if op.is_complex() {
                    // The span was complex, so the other part lies as far from it.
                    let length = set.orthogonalise(op, atom ^ 1);
                    set.project(op, length);
                    set.accept(op, atom ^ 1, length, most);
                }
            }
        }
    }
}

/// Codes the signal of an iterate as a set of one.
pub(super) fn solve_alone<T: Real>(
    solver: &Omp,
    op: &Operator<T>,
    iterate: &mut Iterate<T>,
    Scratch { block, set }: &mut Scratch<T>,
) -> Stop {
    for (columns, vector) in
        [(&mut block.signals, &iterate.signal), (&mut block.correlations, &iterate.initial)]
    {
        columns.reset(vector.len());
        columns.push_slice(vector);
    }
    block.norms = vec![iterate.scale];
    set.load(op, block, 0, 1);
    let solver = Somp(Omp { residual: iterate.goal.or(solver.residual), ..*solver });
    let mut codes = [Code::default()];
    // The driver reports a stall that came of cancelling.
    let stop = solver.pursue(op, set).unwrap_or(Stop::Stalled);
    set.write(op, block, 0, stop, &mut codes);
    iterate.start_from(op, &codes[0]);
    iterate.update_residual(op);
    iterate.steps = codes[0].steps;
    codes[0].stop
}

#[derive(Debug, Default)]
pub(super) struct Scratch<T: Real> {
    block: Block<T>,
    set: Set<T>,
}

/// Signals at unit norm, their norms, and their products with the atoms.
#[derive(Debug, Default)]
struct Block<T: Real> {
    signals: Columns<T>,
    norms: Vec<T>,
    correlations: Columns<T>,
}

/// One set on its way to its codes, in units of its longest signal.
#[derive(Debug, Default)]
struct Set<T: Real> {
    scale: T,
    residuals: Columns<T>,
    /// Their Frobenius norm.
    residual_norm: T,
    /// Aᵀ·residuals, from when the support had `renewed` atoms.
    correlations: Columns<T>,
    renewed: usize,
    /// Each atom's sum of squared correlations.
    energies: Vector<T>,
    /// Each atom's squared norm outside the span of the support.
    free: Vector<T>,
    slopes: [Vector<T>; 2],
    projection: Vector<T>,
    support: Vec<usize>,
    /// Q, where the support's atoms are QR.
    basis: Columns<T>,
    /// R by columns, each down to the diagonal.
    triangle: Vec<T>,
    /// AᵀQ.
    images: Columns<T>,
    /// A column for each vector of Q, with its product with each signal.
    parts: Columns<T>,
    /// The candidate's vector for Q, its column for R, and its column for `parts`.
    direction: Vector<T>,
    overlaps: Vector<T>,
    part: Vector<T>,
    spare: Vector<T>,
    coefficients: Columns<T>,
}

impl<T: Real> Set<T> {
    fn load(&mut self, op: &Operator<T>, block: &Block<T>, from: usize, size: usize) {
        let norms = &block.norms[from..from + size];
        self.scale = norms.iter().fold(T::min_positive_value(), |scale, &norm| scale.max(norm));
        for (ours, theirs) in
            [(&mut self.residuals, &block.signals), (&mut self.correlations, &block.correlations)]
        {
            if (ours.rows(), ours.len()) != (theirs.rows(), size) {
                ours.reset(theirs.rows());
                ours.resize(size);
            }
            for (index, &norm) in norms.iter().enumerate() {
                let (to, from) = (ours.column_mut(index), theirs.column(from + index));
                op.simd().mix(to, T::ZERO, norm / self.scale, from);
            }
        }
        self.residual_norm =
            norms.iter().map(|&norm| (norm / self.scale).powi(2)).sum::<T>().sqrt();
        self.support.clear();
        self.triangle.clear();
        self.basis.reset(op.rows());
        self.images.reset(op.len());
        self.parts.reset(size);
        for vector in [&mut self.energies, &mut self.free] {
            vector.resize(op.len());
        }
        self.slopes.iter_mut().for_each(|slopes| slopes.resize(op.len()));
        // A matrix-free atom's own norm is not known until it is tried.
        self.free.fill(if op.is_matrix_free() { T::infinity() } else { T::ONE });
        self.direction.resize(op.rows());
        self.part.resize(size);
        self.sum_energies(op);
    }

    fn renew(&mut self, op: &Operator<T>) {
        op.correlate_many(&mut self.correlations, &self.residuals);
        self.sum_energies(op);
    }

    fn sum_energies(&mut self, op: &Operator<T>) {
        self.energies.fill(T::ZERO);
        op.simd().add_squares(self.energies.padded_mut(), &self.correlations);
        self.renewed = self.support.len();
    }

    fn best_atom(&mut self, op: &Operator<T>, rule: Rule) -> Option<usize> {
        let least = T::of(SOMP_DEPENDENT) * T::epsilon();
        let by_free_norm = rule == Rule::OrderRecursive;
        let mut energies = &self.energies;
        if op.is_complex() {
            // The stronger part stands for both.
            self.spare.assign(energies);
            for [real, imaginary] in self.spare.as_chunks_mut().0 {
                let (strong, weak) =
                    if real >= imaginary { (real, imaginary) } else { (imaginary, real) };
                *strong += std::mem::take(weak);
            }
            energies = &self.spare;
        }
        op.simd().best_of_many(energies.padded(), self.free.padded(), least, by_free_norm)
    }

    /// Sets `direction` to the part of `atom` outside the support's span, and returns its length.
    fn orthogonalise(&mut self, op: &Operator<T>, atom: usize) -> T {
        let (simd, known) = (op.simd(), self.support.len());
        let direction = self.direction.padded_mut();
        op.synthesise(direction, &[atom], &[T::ONE]);
        self.overlaps.clear();
        self.overlaps.resize(known);
        self.spare.resize(known);
        self.projection.resize(op.rows());
        let whole = if op.is_matrix_free() { simd.dot(direction, direction) } else { T::ONE };
        let mut square = whole;
        // Gram–Schmidt is repeated if most of the atom cancels; twice is enough (Kahan).
        for _ in 0..2 {
            simd.dots([&mut self.spare[..]], &self.basis, |i| i, [direction]);
            simd.combine(self.projection.padded_mut(), &self.basis, |i| i, &self.spare);
            simd.add(direction, -T::ONE, self.projection.padded());
            simd.add(self.overlaps.padded_mut(), T::ONE, self.spare.padded());
            square = simd.dot(direction, direction);
            if square > T::of(0.25) * whole {
                break;
            }
        }
        square.sqrt()
    }

    /// Scales the direction to unit norm, and returns the norm of the residuals' part along it.
    fn project(&mut self, op: &Operator<T>, length: T) -> T {
        let (simd, direction) = (op.simd(), self.direction.padded_mut());
        simd.scale(direction, length.recip());
        simd.dots([&mut self.part[..]], &self.residuals, |i| i, [direction]);
        simd.dot(self.part.padded(), self.part.padded()).sqrt()
    }

    /// Takes an atom into a support of at `most` so many.
    fn accept(&mut self, op: &Operator<T>, atom: usize, length: T, most: usize) {
        self.support.push(atom);
        self.basis.push_slice(&self.direction);
        self.parts.push_slice(&self.part);
        self.triangle.extend(self.overlaps.iter().chain([&length]));
        op.simd().add_outer(&mut self.residuals, -T::ONE, self.direction.padded(), &self.part);
        let entries = self.residuals.strided().entries;
        self.residual_norm = op.simd().long_dot(entries, entries).sqrt();
        if self.support.len() + op.parts() <= most {
            self.follow(op, atom, length);
        }
    }

    /// Brings the energies up to date with the atom that was just accepted.
    fn follow(&mut self, op: &Operator<T>, atom: usize, length: T) {
        let newest = self.images.len();
        self.images.push();
        let (earlier, image) = self.images.split_at_mut(newest);
        if let Some(gram) = op.whole_gram() {
            op.simd().subtract_combination(image, gram.column(atom), earlier, &self.overlaps);
            op.simd().scale(image, length.recip());
        } else {
            op.atoms().correlate(op.simd(), image, self.direction.padded());
        }
        // With β the newest part and p its image, an atom's correlations c become c − pβ. So its
        // energy changes by p·(p·βᵀβ − 2·cᵀβ), where c has lost the parts since the renewal.
        let (simd, since) = (op.simd(), |i| self.renewed + i);
        self.spare.resize(newest + 1 - self.renewed);
        simd.dots([&mut self.spare[..]], &self.parts, since, [self.part.padded()]);
        self.spare[newest - self.renewed] /= T::of(2.0);
        let [slopes, whole] = self.slopes.each_mut().map(Vector::padded_mut);
        simd.combine(slopes, &self.images, since, &self.spare);
        simd.combine(whole, &self.correlations, |i| i, &self.part);
        simd.mix(slopes, T::of(2.0), T::of(-2.0), whole);
        let (energies, free) = (self.energies.padded_mut(), self.free.padded_mut());
        simd.deflate_many(energies, free, self.images.column(newest), slopes);
        self.free[atom] = T::ZERO;
    }

    /// Writes the codes. Coefficients can grow too large for `T` to hold their fit; then the last
    /// atoms are left out, and the codes are `Stalled`.
    fn write(
        &mut self,
        op: &Operator<T>,
        block: &Block<T>,
        from: usize,
        mut stop: Stop,
        codes: &mut [Code<T>],
    ) {
        let (simd, inverse_norms) = (op.simd(), &op.inverse_norms()[..]);
        let mut promised = self.residual_norm;
        let rounding = T::epsilon().sqrt() * T::of(codes.len() as f64).sqrt() / T::of(16.0);
        for len in (0..=self.support.len()).rev() {
            self.back_substitute(op, len);
            let (support, mut squares) = (&self.support[..len], T::ZERO);
            for (index, code) in codes.iter_mut().enumerate() {
                self.spare.collect(self.coefficients.row(index));
                let residual = self.direction.padded_mut();
                op.synthesise(residual, support, &self.spare);
                let norm = block.norms[from + index] / self.scale;
                simd.mix(residual, -T::ONE, norm, block.signals.column(from + index));
                let square = simd.dot(residual, residual);
                squares += square;
                let values = support.iter().zip(self.spare.iter());
                let values = values.map(|(&atom, &value)| value * self.scale * inverse_norms[atom]);
                (code.support, code.values) = (support.to_vec(), values.collect());
                if code.values.contains(&T::ZERO) {
                    (code.support, code.values) = code.iter().filter(|e| e.1 != T::ZERO).unzip();
                }
                (code.residual_norm, code.steps) = (square.sqrt() * self.scale, len / op.parts());
                let is_finite = code.values.iter().all(|value| value.is_finite());
                code.stop = if is_finite { stop } else { Stop::Stalled };
            }
            if len == 0 || squares.sqrt() <= promised * T::of(1.0 + SOMP_DRIFT) + rounding {
                return;
            }
            let part = self.parts.column(len - 1);
            (promised, stop) = (promised.hypot(simd.dot(part, part).sqrt()), Stop::Stalled);
        }
    }

    /// Solves R·coefficientsᵀ = partsᵀ for the first `len` atoms, for all signals at once.
    fn back_substitute(&mut self, op: &Operator<T>, len: usize) {
        self.coefficients.reset(self.parts.rows());
        (0..len).for_each(|j| self.coefficients.push_slice(self.parts.column(j)));
        for j in (0..len).rev() {
            let column = &self.triangle[j * (j + 1) / 2..][..=j];
            op.simd().scale(self.coefficients.column_mut(j), column[j].recip());
            self.part.padded_mut().copy_from_slice(self.coefficients.column(j));
            op.simd().add_outer(&mut self.coefficients, -T::ONE, self.part.padded(), &column[..j]);
        }
    }
}
