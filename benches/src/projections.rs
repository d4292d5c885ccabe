//! What the projections are timed on.

use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsid_projection::{Duarte, Elad, Greedy, Pca, Projector, Random, Slpp, Tabu};

/// Samples in classes of 20, with a large mean and a slowly falling spectrum, as photos have.
pub fn samples(features: usize, count: usize) -> (Mat<f32>, Vec<usize>) {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let entry = |i: usize, _| 0.05 + rng.random_range(-1.0..1.0) / (i as f32 + 1.0).sqrt();
    let labels = (0..count).map(|j| j / 20).collect();
    (Mat::from_fn(features, count, entry), labels)
}

/// Each method with its default settings.
pub fn projectors(dims: usize) -> [(&'static str, Box<dyn Projector<f32>>); 7] {
    [
        ("random", Box::new(Random::new(dims))),
        ("greedy", Box::new(Greedy::new(dims))),
        ("tabu", Box::new(Tabu::new(dims))),
        ("elad", Box::new(Elad::new(dims))),
        ("duarte", Box::new(Duarte::new(dims))),
        ("pca", Box::new(Pca::new(dims))),
        ("slpp", Box::new(Slpp::new(dims))),
    ]
}
