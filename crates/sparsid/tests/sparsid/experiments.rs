use sparsid::datasets::{Dataset, Faces, Occlusion, Split};
use sparsid::{Encoder, Experiment, Options, Probes, Rate, Recognizer, SILENT, Samples, Source};

fn experiment<'a>(faces: &'a Faces, split: &str) -> Experiment<'a> {
    let encoder = Encoder::pixels(12, 14).unwrap();
    Experiment::new(encoder, Source::Images(faces), Probes::Split(split.parse().unwrap()))
}

#[test]
fn each_run_is_what_training_and_testing_by_hand_give() {
    let faces = Faces::new(5, 6, 0);
    let mut experiment = experiment(&faces, "kfold:2");
    (experiment.dims, experiment.repeats) = (vec![2, 3], 2);
    experiment.occlusion = Some(Occlusion::Block(0.4));
    let outcome = experiment.run(SILENT).unwrap();

    let by_hand = |dims, seed| {
        let read = |chosen: &[usize], share| {
            let mut samples = Samples::new(experiment.encoder.clone());
            for &i in chosen {
                let small = faces.image(i).unwrap().view().resized(12, 14).unwrap();
                let image = Occlusion::Block(share).apply(&small, seed, i);
                samples.push(faces.labels().name_of(i), &image).unwrap();
            }
            samples
        };
        let folds = Split::KFold(2).partitions(faces.labels().ids(), seed).unwrap();
        Vec::from_iter(folds.map(|fold| {
            let options = Options { dims: Some(dims), ..Options::default() };
            let model = Recognizer::train(read(&fold.train, 0.0), options).unwrap();
            model.evaluate(&read(&fold.test, 0.4), SILENT).unwrap().rank1
        }))
    };
    for (series, dims) in outcome.series.iter().zip([2, 3]) {
        let shares = [by_hand(dims, 0), by_hand(dims, 1)].concat();
        assert_eq!(Vec::from_iter(series.runs.iter().map(|run| run.ranks[0])), shares);
        let mean = shares.iter().sum::<f64>() / 4.0;
        let sd = (shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>() / 3.0).sqrt();
        assert!((series.rank1 - mean).abs() + (series.rank1_sd.unwrap() - sd).abs() < 1e-12);
    }

    // The folds are joined, and counted as in the data.
    assert_eq!(outcome.closed.probes, 30);
    assert!(!outcome.closed.mistakes.is_empty());
    for mistake in &outcome.closed.mistakes {
        let (best, answer) = (&mistake.explanation.matches[0], &mistake.explanation.identification);
        assert_eq!(faces.labels().name_of(mistake.probe), mistake.truth);
        assert_eq!(faces.labels().name_of(best.nearest), answer.best);
        assert_eq!(faces.labels().names()[best.person], answer.best);
    }
}

#[test]
fn a_threshold_is_given_only_for_a_rate_that_the_strangers_can_show() {
    let faces = Faces::new(9, 6, 0);
    let mut experiment = experiment(&faces, "random:3");
    experiment.open_set = true;
    let open = experiment.run(SILENT).unwrap().open.unwrap();
    for trial in &open.trials {
        assert_eq!(faces.labels().name_of(trial.probe), trial.truth);
        assert_eq!(faces.labels().name_of(trial.nearest), trial.answer.best);
    }
    assert_eq!((open.members_refused.of, open.members_refused.samples), (54, 27));
    assert_eq!((open.strangers_admitted.samples, open.first_unsupported()), (54, Some(0.01)));
    let [point] = open.operating_points[..] else { panic!("{:?}", open.operating_points) };

    // It is the laxest that keeps the rate.
    let mut admitted = |threshold| {
        experiment.options.threshold = Some(threshold);
        experiment.run(SILENT).unwrap().open.unwrap().strangers_accepted
    };
    assert!(admitted(point.threshold) <= point.strangers_admitted.share());
    assert!(point.strangers_admitted.share() <= 0.1);
    let laxer =
        open.trials.iter().filter(|it| !it.member && it.score() >= Some(point.threshold - 0.001));
    assert!(laxer.count() as f64 > 0.1 * 54.0);
}

#[test]
fn intervals_are_wilsons_and_widen_when_errors_come_from_few_people() {
    let names = Vec::from_iter((0..100).map(|person| person.to_string()));
    let rate = |people: usize, happened: fn(usize) -> bool| {
        Rate::new((0..100).map(|i| (names[i % people].as_str(), i, happened(i))))
    };
    // Wilson's interval for 10 of 100 is 5.52% to 17.44%, and for none of 100 it ends at 3.70%.
    let even = rate(10, |i| i < 10);
    assert!((even.low - 0.0552).abs() < 1e-4 && (even.high - 0.1744).abs() < 1e-4);
    assert!((rate(100, |_| false).high - 0.0370).abs() < 1e-4);
    assert!(rate(10, |i| i % 10 == 0).high > 0.35);

    let twice = Rate::new((0..200).map(|i| ("ada", i % 100, false)));
    assert_eq!((twice.of, twice.high), (200, rate(1, |_| false).high));
}
