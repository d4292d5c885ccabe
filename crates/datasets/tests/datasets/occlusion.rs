use proptest::prelude::*;
use sparsid_datasets::{GrayImage, Occlusion};

fn flat(width: usize, height: usize, level: u8) -> GrayImage {
    GrayImage::from_fn(width, height, |_, _| level).unwrap()
}

/// The pixels that no longer depend on the probe.
fn covered(occlusion: Occlusion, width: usize, height: usize, seed: u64) -> Vec<usize> {
    let [dark, light] = [1, 2].map(|level| occlusion.apply(&flat(width, height, level), seed, 3));
    (0..width * height).filter(|&i| dark.pixels()[i] == light.pixels()[i]).collect()
}

#[test]
fn names_are_read_and_written_alike() {
    for text in ["block:0.3", "pixels:1", "rows:0.6-1"] {
        assert_eq!(text.parse::<Occlusion>().unwrap().to_string(), text);
    }
    for text in ["", "block", "block:30", "pixels:NaN", "rows:0.6", "rows:1-0.6", "hat:0.1"] {
        assert!(text.parse::<Occlusion>().unwrap_err().to_string().contains("block:0.3"));
    }
}

#[test]
fn rows_are_counted_from_the_top() {
    assert_eq!(covered(Occlusion::Rows(0.6, 1.0), 2, 5, 0), [6, 7, 8, 9]);
}

#[test]
fn each_seed_and_sample_has_its_own_occlusion() {
    for occlusion in [Occlusion::Block(0.3), Occlusion::Pixels(0.3)] {
        let spoil = |seed, sample| occlusion.apply(&flat(30, 40, 9), seed, sample);
        assert_eq!(spoil(1, 2), spoil(1, 2));
        assert!(spoil(1, 2) != spoil(1, 3) && spoil(1, 2) != spoil(2, 2));
    }
}

proptest! {
    #[test]
    fn the_share_asked_for_is_covered(
        (width, height) in (1..50usize, 1..50usize),
        share in 0.0..=1.0f64,
        seed: u64,
    ) {
        let wanted = share * (width * height) as f64;
        let count = |occlusion| covered(occlusion, width, height, seed).len() as f64;
        prop_assert!((count(Occlusion::Pixels(share)) - wanted).abs() <= 0.5);
        let half_a_line = width.max(height) as f64 / 2.0;
        prop_assert!((count(Occlusion::Block(share)) - wanted).abs() <= half_a_line + 0.5);
    }
}
