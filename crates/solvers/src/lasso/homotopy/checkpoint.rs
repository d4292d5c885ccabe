//! The last point of the path at which no atom had been missed.
//!
//! An atom limit stops the path where something first happens. Repairing a code that missed an atom
//! could step over that place, so the homotopy goes back, and takes the stretch again with that atom.

use crate::Real;
use crate::driver::Iterate;
use crate::lasso::certificate::Certificate;
use crate::lasso::solve::Round;
use crate::storage::Vector;
use crate::tolerances as tol;

#[derive(Debug, Default)]
pub(super) struct Checkpoint<T: Real> {
    /// `None` until there is a checkpoint.
    lambda: Option<T>,
    support: Vec<usize>,
    values: Vector<T>,
    /// Its correlations and violations alone.
    pub certificate: Certificate<T>,
    /// The atoms to watch on the next try.
    pub atoms: Vec<usize>,
}

impl<T: Real> Checkpoint<T> {
    /// `room` is the size of the support and the number of atoms, if checkpoints are wanted.
    pub fn reset(&mut self, room: Option<(usize, usize)>) {
        let (support, atoms) = room.unwrap_or_default();
        self.lambda = None;
        self.support.clear();
        self.support.reserve(support);
        self.values.reserve(support);
        self.atoms.clear();
        self.atoms.reserve(2 * atoms);
    }

    /// Keeps the iterate, unless the `watched` atoms missed one. Then it goes back, adds the `wanted`
    /// likeliest to them, and returns true.
    pub fn save_or_restore(
        &mut self,
        round: &Round<T>,
        iterate: &mut Iterate<T>,
        watched: &[usize],
        wanted: usize,
    ) -> bool {
        let found = round.certificate;
        let has_missed =
            found.excess > T::of(tol::EXACT) * found.noise && !watched.contains(&found.worst);
        let Some(lambda) = self.lambda.filter(|_| has_missed) else {
            self.lambda = Some(iterate.lambda);
            self.support.clone_from(&iterate.support);
            self.values.assign(&iterate.values);
            let kept = &mut self.certificate;
            kept.correlations.assign(&found.correlations);
            kept.worst = found.worst;
            kept.excess = found.excess;
            kept.drift = found.drift;
            kept.noise = found.noise;
            return false;
        };
        self.atoms.clear();
        self.atoms.extend(watched);
        self.atoms.push(found.worst);
        let entries = found.entry_lambdas.padded();
        round.operator.simd().shortlist(&mut self.atoms, entries, T::ZERO, wanted);
        self.atoms.sort_unstable();
        self.atoms.dedup();
        self.atoms.retain(|atom| !self.support.contains(atom));
        iterate.lambda = lambda;
        iterate.support.clone_from(&self.support);
        iterate.values.assign(&self.values);
        iterate.is_full = false;
        true
    }
}
