use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsid::{Error, Features, ProjectionKind, Rect, SILENT, ThresholdSource, Verdict};

use super::*;

fn frames() -> Vec<GrayImage> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let flat = [0, 128, 255].map(|level| GrayImage::from_fn(90, 90, |_, _| level).unwrap());
    let noise = [(32, 255), (200, 255), (200, 8)].map(|(side, top)| {
        GrayImage::from_fn(side, side, |_, _| rng.random_range(0..=top)).unwrap()
    });
    [flat, noise].concat()
}

fn with_cohort(members: Samples, cohort: Samples) -> sparsid::Result<Recognizer> {
    let options = Options { far: 0.01, ..Options::default() };
    Recognizer::train_with(members, Some(cohort), options, SILENT)
}

/// The people as a camera would show them that frames faces more tightly.
fn zoomed(people: Range<usize>, photos: Range<usize>) -> Samples {
    let mut samples = Samples::new(Encoder::gabor());
    for (person, i) in people.flat_map(|person| photos.clone().map(move |i| (person, i))) {
        let (view, (w, h)) = (photo(person, i).view(), (photo(0, 0).width(), photo(0, 0).height()));
        let tight = Rect { x: w / 6, y: h / 4, width: w * 2 / 3, height: h * 2 / 3 };
        samples.push(&name(person), view.crop(tight).unwrap()).unwrap();
    }
    samples
}

#[test]
fn groups_accept_members_and_refuse_strangers() {
    for size in [1, 2, 3, 10] {
        let model = trained(0..size);
        assert!(accepted(&model, &samples(0..size, 5..8)) >= 0.8, "a group of {size}");
        assert!(accepted(&model, &samples(10..20, 0..8)) <= 0.0125, "a group of {size}");
    }
}

#[test]
fn only_photos_that_differ_lower_the_threshold() {
    let threshold = |members| Recognizer::train(members, Options::default()).unwrap().threshold();
    let mut bursts = Samples::new(Encoder::gabor());
    for (person, shift) in (0..3).flat_map(|person| [0, 0, 1].map(|shift| (person, shift))) {
        let face = photo(person, 0);
        let frame = Rect { x: shift, y: 0, width: face.width() - 1, height: face.height() };
        bursts.push(&name(person), face.view().crop(frame).unwrap()).unwrap();
    }
    let single = threshold(samples(0..3, 0..1));
    assert_eq!(threshold(bursts), single);
    assert!(threshold(samples(0..3, 0..3)) < single - 0.05);
}

#[test]
fn every_pipeline_refuses_strangers() {
    for encoder in [Encoder::gabor(), Encoder::new(Features::PIXELS).unwrap()] {
        for projection in [ProjectionKind::None, ProjectionKind::Random, ProjectionKind::Whiten] {
            let options = Options { projection, ..Options::default() };
            let model =
                Recognizer::train(samples_by(encoder.clone(), 0..2, 0..5), options).unwrap();
            let strangers = samples_by(encoder.clone(), 2..12, 0..4);
            assert!(accepted(&model, &strangers) <= 0.025, "{model:?}");
        }
    }
}

#[test]
fn blank_and_noisy_frames_are_refused_even_if_enrolled() {
    let mut members = samples(0..2, 0..5);
    frames().iter().for_each(|frame| members.push(&name(0), frame).unwrap());
    let lax = Options { threshold: Some(0.0), ..Options::default() };
    let mut model = Recognizer::train(members, lax).unwrap();
    for frame in frames() {
        assert_eq!(model.identify(&frame).unwrap().verdict, Verdict::Blank);
        let mut nobody = model.samples();
        nobody.push("nobody", &frame).unwrap();
        assert!(matches!(model.enroll(&nobody), Err(Error::NoUsablePhoto(_))));
    }
}

#[test]
fn a_photo_under_two_names_is_ambiguous_and_harms_nobody_else() {
    for size in [2, 8] {
        let mut members = samples(0..size, 0..5);
        (0..5).for_each(|i| members.push("twin", photo(0, i)).unwrap());
        let model = Recognizer::train(members, Options::default()).unwrap();
        assert_eq!(model.identify(photo(0, 2)).unwrap().verdict, Verdict::Ambiguous);
        assert!((0..8).all(|i| !model.identify(photo(0, i)).unwrap().is_accepted()));
        assert!(accepted(&model, &samples(1..size, 5..8)) >= 0.8);
    }
}

#[test]
fn verify_checks_the_claim() {
    let model = trained(0..3);
    let verdict =
        |person, claim: Option<&str>| model.verify(photo(person, 0), claim).map(|a| a.verdict);
    assert_eq!(verdict(1, None).unwrap(), Verdict::Accepted);
    assert_eq!(verdict(1, Some("person 1")).unwrap(), Verdict::Accepted);
    assert_eq!(verdict(1, Some("person 2")).unwrap(), Verdict::SomeoneElse);
    assert_eq!(verdict(9, Some("person 2")).unwrap(), Verdict::Unknown);
    assert!(matches!(verdict(1, Some("person 9")), Err(Error::NoSuchPerson(_))));
}

#[test]
fn a_cohort_is_never_named_and_outlasts_changes() {
    let cohort = samples(8..20, 0..4);
    let mut model = with_cohort(samples(0..2, 0..5), cohort.clone()).unwrap();
    let check = |model: &Recognizer, members: Range<usize>, others| {
        let info = model.info();
        assert_eq!((info.threshold_source, info.cohort), (ThresholdSource::Cohort, others));
        assert!(accepted(model, &samples(members, 5..8)) >= 0.9);
        assert!(accepted(model, &samples(4..8, 0..8)) <= 0.04);
    };
    check(&model, 0..2, 12);
    for (_, probe) in each(&cohort) {
        let answer = model.identify(&probe).unwrap();
        assert!(!answer.is_accepted() && model.names().contains(&answer.best));
    }
    model.enroll(&samples(2..4, 0..5)).unwrap();
    model.forget(&name(0)).unwrap();
    check(&model, 1..4, 12);
    // Someone of the cohort who becomes a member must not go on competing with themselves.
    model.enroll(&samples([8], 0..5)).unwrap();
    check(&model, 8..9, 11);
    // The same goes for photos that the cohort does not have.
    model.enroll(&samples([9], 4..8)).unwrap();
    assert_eq!(model.info().cohort, 10);
}

#[test]
fn a_small_cohort_is_told_how_many_it_needs() {
    let error = with_cohort(samples(0..2, 0..2), samples(0..12, 0..2)).unwrap_err();
    assert!(matches!(error, Error::CohortTooSmall { needed: 11, found: 10, .. }), "{error}");
}

#[test]
fn a_cohort_from_another_camera_is_set_aside() {
    let model = with_cohort(samples(0..2, 0..5), zoomed(8..20, 0..4)).unwrap();
    assert_eq!(model.info().threshold_source, ThresholdSource::ForeignCohort);
    let without = trained(0..2);
    for person in 0..4 {
        assert_eq!(
            model.identify(photo(person, 6)).unwrap(),
            without.identify(photo(person, 6)).unwrap()
        );
    }
}

#[test]
fn one_member_from_another_camera_does_not_let_in_its_strangers() {
    let mut model = Recognizer::train(zoomed(8..20, 0..5), Options::default()).unwrap();
    model.enroll(&samples([0], 0..5)).unwrap();
    assert!(accepted(&model, &samples([0], 5..8)) > 0.6);
    assert!(accepted(&model, &samples(1..8, 0..8)) <= 0.02);
}
