use faer::Mat;
use sparsid_projection::{Distribution, Projection, Random};

use crate::{gaussian, project, rows_off_orthonormal};

fn generate(
    dims: usize,
    features: usize,
    distribution: Distribution,
    seed: u64,
) -> Projection<f64> {
    let random = Random { dims, distribution, seed };
    random.generate(features).unwrap()
}

#[test]
fn keeps_lengths_and_angles() {
    for distribution in [Distribution::Gaussian, Distribution::Bernoulli] {
        let projection = generate(4000, 45, distribution, 3);
        assert!(rows_off_orthonormal(projection.matrix().transpose()) < 0.08);
    }
}

#[test]
fn bernoulli_entries_have_one_size() {
    let projection = generate(16, 70, Distribution::Bernoulli, 0);
    assert!(projection.weights().iter().all(|w| w.abs() == 0.25));
}

#[test]
fn the_seed_decides() {
    let seeded = |seed| generate(3, 5, Distribution::Gaussian, seed);
    assert_eq!(seeded(1), seeded(1));
    assert_ne!(seeded(1), seeded(2));
}

#[test]
fn one_sample_a_batch_and_stored_parts_all_follow_the_definition() {
    let (phi, samples, mean) = (gaussian(7, 33, 1), gaussian(33, 5, 2), gaussian(33, 1, 3));
    let projection = Projection::new(phi.as_ref(), Some(mean.col_as_slice(0))).unwrap();
    let expected = &phi * Mat::from_fn(33, 5, |i, j| samples[(i, j)] - mean[(i, 0)]);
    assert!((project(&projection, &samples) - &expected).norm_max() < 1e-12);

    let (weights, offset) = (projection.weights(), projection.offset());
    let restored = Projection::from_parts(weights.to_vec(), offset.to_vec()).unwrap();
    let mut out = [f64::NAN; 7];
    restored.apply(samples.col_as_slice(4), &mut out).unwrap();
    assert!((0..7).all(|i| (out[i] - expected[(i, 4)]).abs() < 1e-12));
    assert_eq!(project(&projection, &Mat::zeros(33, 0)).shape(), (7, 0));
}
