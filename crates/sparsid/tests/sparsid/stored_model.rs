//! Models written by the first release, on x86-64. Never regenerate them: users hold such files.

use std::path::{Path, PathBuf};

use sparsid::{Identification, ThresholdSource, Verdict};
use sparsid_datasets::read_image;

use super::*;

fn fixture(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/format-1").join(file)
}

fn open(file: &str, threshold: f32, source: ThresholdSource) -> Recognizer {
    let model = Recognizer::load(fixture(file)).unwrap();
    assert!((model.threshold() - threshold).abs() < 1e-4, "{}", model.threshold());
    assert_eq!(model.info().threshold_source, source);
    model
}

fn answer(model: &Recognizer, photo: &str) -> Identification {
    model.identify(&read_image(fixture(photo)).unwrap()).unwrap()
}

#[track_caller]
fn check(answer: Identification, best: &str, score: f32, verdict: Verdict) {
    assert_eq!((&*answer.best, answer.verdict), (best, verdict));
    assert!((answer.score - score).abs() < 2e-3, "{}", answer.score);
}

#[test]
fn gabor_features() {
    let mut model = open("gabor.sparsid", 0.3967, ThresholdSource::Conservative);
    assert_eq!(model.names(), ["ada", "bo", "çy"]);
    check(answer(&model, "ada.pgm"), "ada", 0.6361, Verdict::Accepted);
    check(answer(&model, "bo.pgm"), "bo", 1.0, Verdict::Accepted);
    check(answer(&model, "stranger.pgm"), "bo", 0.1026, Verdict::Unknown);
    model.forget("ada").unwrap();
    assert_eq!(
        ["ada.pgm", "bo.pgm"].map(|photo| answer(&model, photo).is_accepted()),
        [false, true]
    );
}

#[test]
fn compressed_pixels_with_a_cohort() {
    let model = open("pixels.sparsid", 0.7046, ThresholdSource::Cohort);
    assert_eq!((model.info().cohort, model.info().dims, model.options().seed), (12, 24, 3));
    check(answer(&model, "bo.pgm"), "bo", 1.0, Verdict::Accepted);
    check(answer(&model, "stranger.pgm"), "bo", 0.0, Verdict::Unknown);
}

#[test]
fn a_table() {
    let model = open("table.sparsid", 0.9994, ThresholdSource::Conservative);
    assert_eq!(model.encoder().features().columns().unwrap(), ["length", "mass"]);
    check(model.identify(&vec![1.1, 1200.0]).unwrap(), "medium", 1.0, Verdict::Accepted);
    check(model.identify(&vec![2.0, 100.0]).unwrap(), "medium", 0.8316, Verdict::Unknown);
}
