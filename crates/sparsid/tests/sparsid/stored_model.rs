//! Models written by earlier releases, on x86-64. Never regenerate them: users hold such files.

use std::path::{Path, PathBuf};

use sparsid::{Info, ThresholdSource, Verdict};
use sparsid_datasets::read_image;

use super::*;

fn fixture(format: u32, file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../fixtures/format-{format}/{file}"))
}

/// The model as it is stored, and again once it is saved in the present format.
fn open(format: u32, file: &str) -> [Recognizer; 2] {
    let model = Recognizer::load(fixture(format, file)).unwrap();
    let saved = Recognizer::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!((model.info(), model.photos()), (Info { format, ..saved.info() }, saved.photos()));
    [model, saved]
}

fn labels(model: &Recognizer) -> [Option<String>; 3] {
    ["ada.pgm", "bo.pgm", "stranger.pgm"].map(|photo| {
        model.identify(&read_image(fixture(1, photo)).unwrap()).unwrap().label().map(String::from)
    })
}

#[test]
fn gabor_features() {
    for mut model in open(1, "gabor.sparsid") {
        assert_eq!(model.names(), ["ada", "bo", "çy"]);
        assert_eq!(model.info().threshold_source, ThresholdSource::BuiltIn);
        assert_eq!(labels(&model), [Some("ada".into()), Some("bo".into()), None]);
        model.forget("ada").unwrap();
        assert_eq!(labels(&model), [None, Some("bo".into()), None]);
    }
}

#[test]
fn compressed_pixels_with_a_cohort() {
    for model in open(1, "pixels.sparsid") {
        assert_eq!((model.info().cohort, model.info().dims, model.options().seed), (12, 24, 3));
        assert_eq!(labels(&model)[1..], [Some("bo".into()), None]);
    }
}

#[test]
fn a_table() {
    for model in open(1, "table.sparsid") {
        assert_eq!(model.encoder().features().columns().unwrap(), ["length", "mass"]);
        assert_eq!(model.identify(&vec![1.1, 1200.0]).unwrap().label(), Some("medium"));
        assert_eq!(model.identify(&vec![2.0, 100.0]).unwrap().verdict, Verdict::Unknown);
    }
}

#[test]
fn a_threshold_of_format_1_can_only_make_the_rule_stricter() {
    let default = trained([0]).threshold();
    assert!(open(1, "lax.sparsid").iter().all(|model| model.threshold() == default));

    let mut bytes = std::fs::read(fixture(1, "lax.sparsid")).unwrap();
    let stored = bytes.windows(4).position(|four| four == 0.01_f32.to_le_bytes()).unwrap();
    bytes[stored..][..4].copy_from_slice(&0.7_f32.to_le_bytes());
    let end = bytes.len() - 4;
    model_file::seal(&mut bytes, 16..end);
    let strict = Recognizer::from_bytes(&bytes).unwrap();
    let mut strict = Recognizer::from_bytes(&strict.to_bytes().unwrap()).unwrap();
    assert_eq!(strict.threshold(), 0.7);
    strict.set_threshold(None).unwrap();
    assert_eq!(strict.threshold(), default);
}

#[test]
fn format_2_keeps_photos_cohort_rate_and_fit() {
    for model in open(2, "gabor.sparsid") {
        let photos =
            model.photos().into_iter().map(|photo| (photo.name, photo.number, photo.file.unwrap()));
        let expected = [("ada", 1), ("ada", 3), ("çy", 1), ("çy", 2)];
        assert!(photos.eq(expected.map(|(name, number)| (
            name.into(),
            number,
            format!("{number}.pgm")
        ))));
        assert_eq!(
            (model.info().cohort, model.info().dims, model.options().far),
            (1, 6, Some(0.01))
        );
        let face = |file| read_image(fixture(2, &format!("../faces/person-{file}.pgm"))).unwrap();
        // The stored atoms are still what the stored projection makes of the photos.
        assert!(model.explain(&face("1/1"), 1).unwrap().matches[0].cosine > 0.9999);
        assert_eq!(model.identify(&face("1/4")).unwrap().label(), Some("ada"));
        assert_eq!(model.identify(&face("3/1")).unwrap().label(), None);
    }
    for model in open(2, "table.sparsid") {
        assert_eq!(
            (model.options().far, model.info().threshold_source),
            (None, ThresholdSource::Samples)
        );
        assert_eq!(model.identify(&vec![1.1, 1040.0]).unwrap().label(), Some("small"));
        assert_eq!(model.identify(&vec![2.0, 100.0]).unwrap().verdict, Verdict::Unknown);
    }
}

#[test]
fn stored_models_give_the_scores_that_they_gave() {
    for (format, file, photo, pinned) in [
        (1, "gabor.sparsid", "ada.pgm", 0.5300),
        (1, "gabor.sparsid", "bo.pgm", 0.9901),
        (1, "pixels.sparsid", "ada.pgm", 0.7554),
        (1, "pixels.sparsid", "stranger.pgm", 0.6488),
        (2, "gabor.sparsid", "ada.pgm", 0.1076),
        (2, "gabor.sparsid", "../faces/person-1/4.pgm", 0.5199),
        (3, "gabor.sparsid", "../faces/person-1/4.pgm", 0.5228),
    ] {
        for model in open(format, file) {
            let score = model.identify(&read_image(fixture(1, photo)).unwrap()).unwrap().score;
            assert!((score - pinned).abs() < 1e-3, "{file} of format {format}, {photo}: {score}");
        }
    }
}

#[test]
fn a_threshold_of_format_2_is_no_laxer_than_the_default_and_no_laxer_than_it_was() {
    let default = trained([0]).threshold();
    assert!(open(2, "lax.sparsid").iter().all(|model| model.threshold() == default));
    // As the release that wrote it answered, though the default would take the second row too.
    for mut model in open(2, "strict.sparsid") {
        let passes = |model: &Recognizer, length| {
            model.identify(&vec![length, 1000.0]).unwrap().is_accepted()
        };
        assert!(passes(&model, 1.0) && !passes(&model, 1.2));
        model.set_threshold(None).unwrap();
        assert!(passes(&model, 1.2));
    }
}

#[test]
fn format_3_keeps_its_threshold_and_its_rate() {
    assert!(open(3, "gabor.sparsid").iter().all(|model| model.threshold() == 0.125));
    for model in open(3, "table.sparsid") {
        assert_eq!(model.options().far, Some(0.05));
        assert!((model.threshold() - 0.4291).abs() < 1e-3);
        assert!((model.identify(&vec![1.2, 1000.0]).unwrap().score - 0.5448).abs() < 1e-3);
    }
}
