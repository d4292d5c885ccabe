//! The solution at every penalty.

use super::Homotopy;
use crate::atoms::{Derived, Operator};
use crate::driver::Iterate;
use crate::{Dictionary, Options, Real, Result, Stop, Workspace, driver};

/// A lasso path: the solution is linear in λ between one knot and the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Path<T> {
    /// By falling penalty, from where the first atom joins to where the solver stopped.
    pub knots: Vec<Knot<T>>,
    /// Why the path ends where it does.
    pub stop: Stop,
}

/// The solution at a penalty where an atom joins or leaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Knot<T> {
    /// λ.
    pub penalty: T,
    /// The atoms with a non-zero coefficient, unsorted.
    pub support: Vec<usize>,
    /// Their coefficients.
    pub values: Vec<T>,
}

impl Homotopy {
    /// The whole path, down to where [`solve`](crate::Solver::solve) would stop. Only its end can be
    /// checked against every atom, so an `f32` path is followed in `f64`.
    pub fn path<T: Real>(&self, dictionary: &Dictionary<T>, signal: &[T]) -> Result<Path<T>> {
        self.path_with(dictionary, signal, &Options::default())
    }

    /// As [`path`](Self::path), with a way to cancel it.
    pub fn path_with<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        signal: &[T],
        options: &Options,
    ) -> Result<Path<T>> {
        options.check_plain()?;
        let operator = dictionary.operator_for(options);
        operator.check_real("the path, which is then not piecewise linear,")?;
        if !operator.has_second_try() {
            return self.follow(&operator, signal, false);
        }
        let derived = Derived::new(dictionary.gram());
        let signal: Vec<f64> = signal.iter().map(|&entry| entry.into()).collect();
        let wide = self.follow(&operator.over(operator.widened(), &derived), &signal, true)?;
        let mut knots = Vec::new();
        for Knot { penalty, support, values } in wide.knots {
            let values = values.into_iter().map(T::of).collect();
            Knot { penalty: T::of(penalty), support, values }.extend(&mut knots);
        }
        Ok(Path { knots, stop: wide.stop })
    }

    fn follow<T: Real>(
        &self,
        operator: &Operator<T>,
        signal: &[T],
        is_for_f32: bool,
    ) -> Result<Path<T>> {
        let mut workspace = Workspace::new();
        workspace.lasso.homotopy.knots = Some(Vec::new());
        workspace.iterate.is_for_f32 = is_for_f32;
        let stop = driver::solve_in(self, operator, signal, &mut workspace)?.stop;
        Ok(Path { knots: workspace.lasso.homotopy.knots.unwrap_or_default(), stop })
    }
}

impl<T: Real> Knot<T> {
    pub(super) fn at(operator: &Operator<T>, iterate: &Iterate<T>) -> Self {
        let (support, values) = iterate.coefficients(operator).unzip();
        Self { penalty: iterate.lambda * iterate.scale, support, values }
    }

    /// Ends the path at this knot.
    pub(super) fn extend(self, knots: &mut Vec<Self>) {
        while knots.pop_if(|last| last.penalty < self.penalty).is_some() {}
        let Some(last) = knots.last_mut().filter(|last| last.penalty == self.penalty) else {
            return knots.push(self);
        };
        // Tied events share the earlier knot, where those that join are exactly zero. Those that
        // have left since were only nearly so.
        let largest = last.values.iter().fold(T::ZERO, |a, b| a.max(b.abs()));
        let entries = last.support.iter().copied().zip(last.values.iter().copied());
        let stays = |(atom, value): &(usize, T)| {
            self.support.contains(atom) || value.abs() > T::epsilon().sqrt() * largest
        };
        (last.support, last.values) = entries.filter(stays).unzip();
    }
}
