use sparsid::{Error, ProjectionKind, SILENT};

use super::*;

#[test]
fn a_gallery_built_person_by_person_is_as_good_as_one_trained_at_once() {
    let mut model = Recognizer::new(Encoder::gabor(), Options::default()).unwrap();
    assert!(matches!(model.identify(photo(0, 0)), Err(Error::NobodyEnrolled)));
    for person in 0..14 {
        model.enroll(&samples([person], 0..4)).unwrap();
        assert_eq!(accepted(&model, &samples([person], 0..4)), 1.0);
    }
    let at_once = Recognizer::train(samples(0..14, 0..4), Options::default()).unwrap();
    let test = samples(0..14, 4..8);
    let rank1 = |model: &Recognizer| model.evaluate(&test, SILENT).unwrap().rank1;
    assert!(rank1(&model) >= rank1(&at_once) - 0.01);
    assert!(accepted(&model, &test) >= accepted(&at_once, &test) - 0.05);
    assert!(accepted(&model, &samples(14..20, 0..8)) <= 0.03);
}

#[test]
fn more_photos_join_a_known_person() {
    let mut model = trained(0..2);
    model.enroll(&samples([0], 5..7)).unwrap();
    assert_eq!(model.info().people, [(name(0), 7), (name(1), 5)]);
    assert_eq!(model.explain(photo(0, 6), 1).unwrap().matches[0].nearest, 11);
}

#[test]
fn forgetting_leaves_the_model_that_never_knew() {
    let pixels = || Encoder::pixels(14, 16).unwrap();
    for projection in [ProjectionKind::Whiten, ProjectionKind::Greedy, ProjectionKind::Slpp] {
        let options = Options { projection, dims: Some(12), ..Options::default() };
        let train = |people: &[usize]| {
            Recognizer::train(samples_by(pixels(), people.to_vec(), 0..5), options.clone()).unwrap()
        };
        let mut model = train(&[0, 1, 2]);
        assert_eq!(model.forget(&name(1)).unwrap(), 5);
        assert!(model.to_bytes().unwrap() == train(&[0, 2]).to_bytes().unwrap(), "{projection}");
    }
}

#[test]
fn forgetting_everybody_leaves_an_empty_model() {
    let mut model = trained([0]);
    model.forget(&name(0)).unwrap();
    let empty = Recognizer::new(Encoder::gabor(), Options::default()).unwrap();
    assert_eq!(model.to_bytes().unwrap(), empty.to_bytes().unwrap());
    let mut model = Recognizer::from_bytes(&model.to_bytes().unwrap()).unwrap();
    model.enroll(&samples([1], 0..5)).unwrap();
    assert_eq!(model.identify(photo(1, 0)).unwrap().label(), Some("person 1"));
}

#[test]
fn greedy_keeps_its_projection_as_people_join() {
    let pixels = || Encoder::pixels(14, 16).unwrap();
    let options =
        Options { projection: ProjectionKind::Greedy, dims: Some(12), ..Options::default() };
    let mut model = Recognizer::train(samples_by(pixels(), 0..2, 0..5), options).unwrap();
    let cosine = |model: &Recognizer| {
        let matches = model.explain(photo(0, 7), 9).unwrap().matches;
        matches.iter().find(|found| found.person == 0).unwrap().cosine
    };
    let before = cosine(&model);
    model.enroll(&samples_by(pixels(), 2..6, 0..5)).unwrap();
    assert!((cosine(&model) - before).abs() < 1e-6);
}

#[test]
fn a_failed_change_changes_nothing() {
    let mut model = trained(0..2);
    let before = model.to_bytes().unwrap();
    let pixels = samples_by(Encoder::pixels(50, 64).unwrap(), [2], 0..2);
    assert!(matches!(model.enroll(&pixels), Err(Error::Mismatch { .. })));
    assert!(matches!(model.enroll(&model.samples()), Err(Error::NoSamples)));
    assert!(matches!(model.forget("person 2"), Err(Error::NoSuchPerson(_))));
    assert!(model.to_bytes().unwrap() == before);
}
