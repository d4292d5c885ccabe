use sparsid::{Error, Features, Input, ProjectionKind, Residuals, SILENT, SolverKind};

use super::*;

fn small_pixels() -> Encoder {
    Encoder::pixels(14, 16).unwrap()
}

#[test]
fn every_projection_and_solver_recognises() {
    let (train, test) =
        (samples_by(small_pixels(), 0..4, 0..6), samples_by(small_pixels(), 0..4, 6..8));
    for (i, &projection) in ProjectionKind::ALL.iter().enumerate() {
        for &solver in SolverKind::ALL.iter().cycle().skip(i).take(2) {
            let dims = (projection != ProjectionKind::None).then_some(20);
            let residuals = Residuals::ALL[i % 2];
            let options = Options { projection, solver, dims, residuals, ..Options::default() };
            let model = Recognizer::train(train.clone(), options.clone()).unwrap();
            assert!(model.evaluate(&test, SILENT).unwrap().rank1 >= 0.6, "{options:?}");
            assert_eq!(accepted(&model, &train), 1.0, "{options:?}");
            let copy = Recognizer::from_bytes(&model.to_bytes().unwrap()).unwrap();
            assert_eq!(
                copy.explain(photo(0, 7), 4).unwrap(),
                model.explain(photo(0, 7), 4).unwrap()
            );
        }
    }
}

#[test]
fn one_person_and_one_photo_each_train_and_answer() {
    for &projection in ProjectionKind::ALL {
        for (people, photos) in [(1, 1), (1, 3), (3, 1)] {
            let dims = (projection != ProjectionKind::None).then_some(8);
            let options = Options { projection, dims, ..Options::default() };
            let train = samples_by(small_pixels(), 0..people, 0..photos);
            let model = Recognizer::train(train.clone(), options).unwrap();
            assert_eq!(accepted(&model, &train), 1.0, "{projection}, {people} × {photos}");
        }
    }
}

#[test]
fn copies_of_one_photo_count_as_one() {
    let mut copies = Samples::new(Encoder::gabor());
    (0..4).for_each(|_| copies.push(&name(0), photo(0, 0)).unwrap());
    let [once, often] = [samples([0], 0..1), copies].map(|samples| {
        let model = Recognizer::train(samples, Options::default()).unwrap();
        model.identify(photo(0, 1)).unwrap().score
    });
    assert!(once > 0.0 && (once - often).abs() < 1e-3, "{once} and {often}");
}

#[test]
fn crops_of_different_sizes_are_all_used() {
    let mut mixed = Samples::new(Encoder::gabor());
    for (person, side) in [(0, 379), (1, 82)] {
        for i in 0..5 {
            mixed
                .push(&name(person), &photo(person, i).view().resized(side, side).unwrap())
                .unwrap();
        }
    }
    let model = Recognizer::train(mixed, Options::default()).unwrap();
    assert_eq!(model.info().people, [(name(0), 5), (name(1), 5)]);
    assert_eq!(accepted(&model, &samples(0..2, 0..5)), 1.0);
}

#[test]
fn a_learned_projection_forms_no_matrix_of_pixels_by_pixels() {
    // Such a matrix would take 4 TB.
    let huge = Encoder::pixels(1024, 1024).unwrap();
    let model = Recognizer::train(samples_by(huge, 0..2, 0..2), Options::default()).unwrap();
    assert_eq!(model.identify(photo(1, 0)).unwrap().best, name(1));
}

#[test]
fn a_batch_answers_as_single_probes_do_and_survives_a_bad_input() {
    let model = trained(0..4);
    let mut inputs: Vec<Input> = (0..40).map(|i| photo(i / 8, i % 8).into()).collect();
    inputs[3] = Input::Vector(&[1.0, 2.0]);
    for (input, together) in inputs.iter().zip(model.identify_many(&inputs)) {
        match (model.identify(*input), together) {
            (Ok(a), Ok(b)) => {
                assert_eq!((a.best, a.verdict), (b.best, b.verdict));
                assert!((a.score - b.score).abs() < 1e-3);
            }
            (a, b) => assert!(matches!(
                (input, a, b),
                (Input::Vector(_), Err(_), Err(Error::Mismatch { .. }))
            )),
        }
    }
}

#[test]
fn bad_settings_and_names_are_named() {
    let base = Options::default;
    for (options, word) in [
        (Options { dims: Some(0), ..base() }, "dims"),
        (Options { dims: Some(9), projection: ProjectionKind::None, ..base() }, "dims"),
        (Options { far: Some(1.0), ..base() }, "far"),
        (Options { penalty: Some(f64::NAN), ..base() }, "penalty"),
        (Options { penalty: Some(0.1), solver: SolverKind::Omp, ..base() }, "penalty"),
        (Options { threshold: Some(-1.0), ..base() }, "threshold"),
    ] {
        let error = Recognizer::new(Encoder::gabor(), options).unwrap_err();
        assert!(error.to_string().starts_with(word), "{error}");
    }
    assert!("lda".parse::<ProjectionKind>().unwrap_err().to_string().contains("whiten"));
    assert!(Encoder::new(Features::Pixels { width: 0, height: 9 }).is_err());
    let mut empty = Samples::new(Encoder::gabor());
    for bad in ["", " ", "a\nb", "(unknown)", " (no-face)"] {
        assert!(matches!(empty.push(bad, photo(0, 0)), Err(Error::BadName(_))));
    }
    assert!(matches!(Recognizer::train(empty, base()), Err(Error::NoSamples)));
}

#[test]
fn features_of_another_encoder_are_refused_though_as_long() {
    let (model, pixels) = (trained(0..2), Encoder::pixels(50, 64).unwrap());
    let error = model.identify(&pixels.encode(photo(0, 0)).unwrap()).unwrap_err();
    assert!(error.to_string().contains("not pixels"), "{error}");
}

#[test]
fn the_defaults_see_past_a_cover_and_a_robust_model_past_corrupted_pixels() {
    let spoilt = |encoder: Encoder, occlusion: &str| {
        let (occlusion, mut probes) =
            (occlusion.parse::<sparsid_datasets::Occlusion>().unwrap(), Samples::new(encoder));
        for (person, i) in (0..10).flat_map(|person| (6..8).map(move |i| (person, i))) {
            let small = photo(person, i).view().resized(24, 28).unwrap();
            let face =
                if probes.encoder().features().dim() < 1000 { &small } else { photo(person, i) };
            probes.push(&name(person), &occlusion.apply(face, 0, probes.len())).unwrap();
        }
        probes
    };
    let rank1 = |probes: Samples, options| {
        let model =
            Recognizer::train(samples_by(probes.encoder().clone(), 0..10, 0..6), options).unwrap();
        model.evaluate(&probes, SILENT).unwrap().rank1
    };
    for occlusion in ["block:0.3", "rows:0.6-1"] {
        assert!(
            rank1(spoilt(Encoder::gabor(), occlusion), Options::default()) >= 0.8,
            "{occlusion}"
        );
    }
    let corrupted = || spoilt(Encoder::pixels(24, 28).unwrap(), "pixels:0.4");
    let plain =
        rank1(corrupted(), Options { projection: ProjectionKind::None, ..Options::default() });
    let robust = rank1(corrupted(), Options { robust: true, ..Options::default() });
    assert!(robust >= 0.8 && robust > plain, "{robust} against {plain}");
}

#[test]
fn threads_share_a_recognizer() {
    let model = trained(0..3);
    let answer = |person| model.explain(photo(person, 6), 3).unwrap();
    let shared = std::thread::scope(|scope| {
        [0, 1, 2]
            .map(|person| scope.spawn(move || answer(person)))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(shared, [0, 1, 2].map(answer));
}
