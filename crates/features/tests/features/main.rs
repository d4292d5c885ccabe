//! Views, resizing and Gabor features, against naive references.

mod cells;
mod gabor;
mod pixels;
mod views;

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use sparsid_features::GrayImage;

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Noise with sides up to `side`.
fn noise(side: usize) -> impl Strategy<Value = GrayImage> {
    (1..=side, 1..=side).prop_flat_map(|(width, height)| {
        vec(any::<u8>(), width * height)
            .prop_map(move |data| GrayImage::new(data, width, height).unwrap())
    })
}

/// The largest difference; NaN if there is one.
fn distance(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}
