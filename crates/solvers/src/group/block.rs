//! One group's exact minimiser while the others are held: Qin, Scheinberg and Goldfarb, "Efficient
//! block-coordinate descent algorithms for the Group Lasso", Math. Prog. Comp. 5, 2013.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{Mat, Par};

use crate::SimdLevel;

/// The eigenvalues and eigenvectors of a group's Gram matrix.
#[derive(Debug)]
pub(super) struct Curvature {
    values: Vec<f64>,
    vectors: Mat<f64>,
}

impl Curvature {
    pub fn new(gram: &Mat<f64>) -> Self {
        let (size, settings) = (gram.nrows(), Default::default());
        let (mut values, mut vectors) = (Diag::zeros(size), Mat::zeros(size, size));
        let need =
            self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, Par::Seq, settings);
        let trace = gram.diagonal().column_vector().sum();
        let found = self_adjoint_evd(
            (gram / trace).as_ref(),
            values.as_mut(),
            Some(vectors.as_mut()),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(need)),
            settings,
        );
        // Any curvature that is no less than the true one gives a descent to the same solution.
        if found.is_err() {
            return Self { values: vec![trace; size], vectors: Mat::identity(size, size) };
        }
        let least = size as f64 * f64::EPSILON;
        Self { values: (0..size).map(|i| trace * values[i].max(least)).collect(), vectors }
    }

    /// Sets `step` so that `code + step` minimises ½‖r − A·step‖² + `penalty`·‖code + step‖₂, where
    /// Aᵀr is `correlations`.
    pub fn minimise(
        &self,
        simd: SimdLevel,
        step: &mut [f64],
        (code, correlations): (&[f64], &[f64]),
        penalty: f64,
        rotated: &mut Vec<[f64; 3]>,
    ) {
        // For each eigenvector: its eigenvalue, and the code's and the correlations' parts on it.
        rotated.clear();
        rotated.extend(self.values.iter().enumerate().map(|(i, &value)| {
            let vector = self.vectors.col_as_slice(i);
            [value, simd.long_dot(vector, code), simd.long_dot(vector, correlations)]
        }));
        let pull = |&[value, part, correlation]: &[f64; 3]| value * part + correlation;
        if rotated.iter().map(|axis| pull(axis).powi(2)).sum::<f64>() <= penalty * penalty {
            return step.iter_mut().zip(code).for_each(|(step, value)| *step = -value);
        }
        // The new norm t solves Σ (pull / (value·t + penalty))² = 1. The inverse root of that sum
        // is concave and nearly linear in t, so Newton's method takes few steps from any start.
        let mut norm = dot(code, code).sqrt();
        for _ in 0..64 {
            let (mut sum, mut slope) = (0.0, 0.0);
            for axis in rotated.iter() {
                let inverse = (axis[0] * norm + penalty).recip();
                let square = (pull(axis) * inverse).powi(2);
                (sum, slope) = (sum + square, slope + square * axis[0] * inverse);
            }
            let change = sum * (sum.sqrt() - 1.0) / slope;
            norm = (norm + change).max(0.0);
            if change.abs() <= f64::EPSILON.sqrt() * norm {
                break;
            }
        }
        step.fill(0.0);
        for (i, &[value, part, correlation]) in rotated.iter().enumerate() {
            let length = (correlation * norm - penalty * part) / (value * norm + penalty);
            simd.long_add(step, length, self.vectors.col_as_slice(i));
        }
    }
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
