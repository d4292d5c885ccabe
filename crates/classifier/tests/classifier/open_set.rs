use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsid_classifier::{Calibration, Roc};

#[test]
fn a_threshold_admits_about_the_rate_asked_for() {
    // For uniform scores a threshold t passes exactly 1 − t, and the exponential tail is exact.
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for (members, far) in [(1, 0.01), (10, 0.01), (10, 0.001), (40, 0.01)] {
        let admitted = (0..400).map(|_| {
            let scores = (0..200).map(|_| rng.random()).collect();
            let threshold = Calibration::new(scores, 20.0).unwrap().threshold(members, far);
            f64::from(1.0 - threshold) * members as f64 / 20.0
        });
        let ratio = admitted.sum::<f64>() / 400.0 / far;
        assert!((0.7..1.6).contains(&ratio), "{members} members at {far}: {ratio}");
    }
}

#[test]
fn thresholds_rise_with_the_group_and_with_strictness() {
    let calibration = Calibration::new((0..100).map(|i| i as f32 / 250.0).collect(), 20.0).unwrap();
    let by_size = [1, 3, 10, 1000].map(|members| calibration.threshold(members, 0.01));
    let by_rate = [0.5, 0.01, 0.001, 1e-6].map(|far| calibration.threshold(3, far));
    for thresholds in [by_size, by_rate] {
        assert!(thresholds.is_sorted_by(|a, b| a < b), "{thresholds:?}");
        assert!(thresholds[0] > 0.29 && thresholds[3] < 1.0, "{thresholds:?}");
    }
}

#[test]
fn one_score_is_too_few() {
    assert_eq!(Calibration::new(vec![0.5], 2.0), None);
}

#[test]
fn the_roc_counts_ties_and_refusals() {
    let members = [Some(0.9), Some(0.5), Some(0.2), None];
    let roc = Roc::new(&members, &[Some(0.5), Some(0.1), Some(0.1), None]).unwrap();
    assert_eq!([0.0, 0.24, 0.25, 1.0].map(|far| roc.members_at(far)), [0.25, 0.25, 0.75, 0.75]);
    assert_eq!(roc.equal_error_rate(), 0.25);
    assert_eq!(Roc::new(&members, &[]), None);
}
