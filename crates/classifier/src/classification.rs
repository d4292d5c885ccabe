//! The classes in the order that a probe suggests.

use sparsid_solvers::{Code, Real};

/// How well one class explains a probe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    /// The class's label.
    pub class: usize,
    /// What is left of the probe after the class's share of the code, relative to the probe's
    /// norm. It is 1 for a class with no share.
    pub residual: f64,
    /// The ℓ1 norm of the class's share of the code.
    pub weight: f64,
    /// The class's sample at the smallest angle from the probe.
    pub nearest: usize,
    /// The cosine of that angle.
    pub cosine: f64,
}

/// A probe's sparse code, and every class from best to worst.
#[derive(Clone, Debug, PartialEq)]
pub struct Classification<T> {
    /// The code of the unit probe over the unit samples.
    pub code: Code<T>,
    pub(crate) probe_norm: T,
    pub(crate) ranked: Vec<Candidate>,
}

impl<T: Real> Classification<T> {
    /// The class with the smallest residual.
    pub fn best(&self) -> &Candidate {
        &self.ranked[0]
    }

    /// Every class, by residual. Those with no share of the code are ordered by their cosine.
    pub fn ranked(&self) -> &[Candidate] {
        &self.ranked
    }

    /// The confidence of Shen et al. (2014): how far the best residual lies below the mean one,
    /// as a share of the mean. It is 0 for a single class.
    pub fn confidence(&self) -> f64 {
        let mean = self.ranked.iter().map(|c| c.residual).sum::<f64>() / self.ranked.len() as f64;
        if mean > 0.0 { 1.0 - self.best().residual / mean } else { 0.0 }
    }

    /// The sparsity concentration index of Wright et al. (2009): 1 if one class has the whole
    /// code, 0 if all have equal shares. It is undefined for a single class or an empty code.
    pub fn sci(&self) -> Option<f64> {
        let classes = self.ranked.len() as f64;
        let weights = self.ranked.iter().map(|c| c.weight);
        let (total, largest) = (weights.clone().sum::<f64>(), weights.fold(0.0, f64::max));
        (classes > 1.0 && total > 0.0).then(|| (classes * largest / total - 1.0) / (classes - 1.0))
    }

    pub(crate) fn rank(&mut self) {
        (self.ranked)
            .sort_by(|a, b| a.residual.total_cmp(&b.residual).then(b.cosine.total_cmp(&a.cosine)));
    }
}
