//! Each projector against the mathematics that defines it.

mod faces;
mod inputs;
mod learned;
mod pool;
mod random;

use faer::{Mat, MatRef, Par};
use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sparsid_projection::{Projection, Real};

fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn gaussian(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    Mat::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

/// Samples that, like photos, share a large mean and vary much more in some features than others.
fn photo_like(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let noise = gaussian(rows, columns, seed);
    Mat::from_fn(rows, columns, |i, j| 0.5 + noise[(i, j)] / (i + 1) as f64)
}

fn single(a: &Mat<f64>) -> Mat<f32> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)] as f32)
}

fn project<T: Real>(projection: &Projection<T>, samples: &Mat<T>) -> Mat<T> {
    projection.apply_batch(samples.as_ref(), Par::Seq).unwrap()
}

fn row_coherence<T: Real>(projection: &Projection<T>, samples: &Mat<T>) -> f64 {
    let sensing = project(projection, samples);
    let coherence = sparsid_coherence::row_coherence(sensing.as_ref(), Par::Seq);
    coherence.unwrap().widen()
}

/// How far AAᵀ is from the identity.
fn rows_off_orthonormal(a: MatRef<'_, f64>) -> f64 {
    (a * a.transpose() - Mat::<f64>::identity(a.nrows(), a.nrows())).norm_max()
}
