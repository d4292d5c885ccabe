//! The solution at every penalty.

use super::Homotopy;
use crate::{Dictionary, Real, Result, Solver, Stop, Workspace};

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
    /// The whole path, down to where [`solve`](Solver::solve) would stop. Only its end can be
    /// checked against every atom, so an `f32` path is followed in `f64`.
    pub fn path<T: Real>(&self, dictionary: &Dictionary<T>, signal: &[T]) -> Result<Path<T>> {
        let mut workspace = Workspace::new();
        let wide = (size_of::<T>() < size_of::<f64>()).then(|| dictionary.widened()).flatten();
        workspace.homotopy.walk.knots = wide.is_none().then(Vec::new);
        let stop = self.solve_in(dictionary, signal, &mut workspace)?.stop;
        let mut knots = workspace.homotopy.walk.knots.unwrap_or_default();
        if let Some(wide) = wide {
            let signal: Vec<f64> = signal.iter().map(|&entry| entry.into()).collect();
            for Knot { penalty, support, values } in self.path(wide, &signal)?.knots {
                let values = values.into_iter().map(T::of).collect();
                Knot { penalty: T::of(penalty), support, values }.extend(&mut knots);
            }
        }
        Ok(Path { knots, stop })
    }
}

impl<T: Real> Knot<T> {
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
