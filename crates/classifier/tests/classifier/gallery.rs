use faer::{Col, Mat, mat};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsid_classifier::{Error, Gallery};
use sparsid_solvers::{Fmp, Homotopy, Omp, Solver, Workspace};

const LABELS: [usize; 12] = [7, 3, 90, 7, 3, 90, 7, 3, 90, 7, 3, 90];

fn random(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

fn solvers() -> [Box<dyn Solver<f64>>; 3] {
    [Box::new(Homotopy::penalty(0.01)), Box::new(Omp::new(6)), Box::new(Fmp::new(6))]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mix_of_one_class_goes_to_that_class(seed: u64, first in 0..3_usize, scale in -9..9) {
        let samples = random(40, 12, seed);
        let probe = (samples.col(first) + 0.5 * samples.col(first + 6)) * 10_f64.powi(scale);
        let probe: Vec<_> = probe.iter().copied().collect();
        let gallery = Gallery::new(samples.as_ref(), &LABELS).unwrap();
        for solver in solvers() {
            let answer = gallery.classify(&*solver, &probe).unwrap();
            prop_assert_eq!((answer.best().class, answer.best().nearest), (LABELS[first], first));
            prop_assert!(answer.best().residual < 0.03);
            prop_assert!(answer.sci().unwrap() > 0.95 && answer.confidence() > 0.9);
        }
    }

    #[test]
    fn residuals_match_their_definition(seed: u64) {
        let (long, probe, phi) = (random(30, 12, seed), random(30, 1, !seed), random(10, 30, seed / 2));
        let (short, short_probe) = (&phi * &long, &phi * &probe);
        let gallery = Gallery::new(short.as_ref(), &LABELS).unwrap();
        let compressed = gallery.classify(&Omp::new(4), short_probe.col_as_slice(0)).unwrap();
        let mut full = compressed.clone();
        gallery.use_full_residuals(&mut full, probe.col_as_slice(0), |j| long.col_as_slice(j)).unwrap();
        for (answer, samples, probe) in [(compressed, short, short_probe), (full, long, probe)] {
            prop_assert!(answer.ranked().is_sorted_by_key(|candidate| candidate.residual));
            for candidate in answer.ranked() {
                let mut share = Col::zeros(12);
                for (j, value) in gallery.terms(&answer).filter(|&(j, _)| LABELS[j] == candidate.class) {
                    share[j] = value;
                }
                let residual = (probe.col(0) - &samples * share).norm_l2() / probe.norm_l2();
                prop_assert!((residual - candidate.residual).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn growing_and_shrinking_equal_building_anew(seed: u64) {
        let (samples, probe) = (random(20, 12, seed), random(20, 1, !seed));
        let mut changed = Gallery::new(random(20, 2, seed / 2).as_ref(), &[1, 1]).unwrap();
        changed.append(samples.as_ref(), &LABELS).unwrap();
        changed.remove(1).unwrap();
        let fresh = Gallery::new(samples.as_ref(), &LABELS).unwrap();
        let [a, b] = [changed, fresh].map(|g| g.classify(&Omp::new(5), probe.col_as_slice(0)).unwrap());
        for (a, b) in a.ranked().iter().zip(b.ranked()) {
            prop_assert_eq!((a.class, a.nearest), (b.class, b.nearest));
            prop_assert!((a.residual - b.residual).abs() < 1e-9);
        }
    }
}

#[test]
fn a_non_negative_code_passes_over_an_opposite_sample() {
    let gallery = Gallery::new(mat![[-1.0, 0.8], [0.0, 0.6]].as_ref(), &[0, 1]).unwrap();
    let answer = gallery.classify(&Homotopy::atoms(1).non_negative(), &[1.0, 0.0]).unwrap();
    assert_eq!((answer.best().class, &*answer.code.support), (1, &[1][..]));
}

#[test]
fn a_robust_code_sees_through_gross_errors() {
    let samples = random(300, 12, 0);
    let mut gallery = Gallery::new(samples.subcols(0, 4), &LABELS[..4]).unwrap();
    // Three entries in ten show another class, at ten times the brightness.
    let entry = |i| if i % 10 < 3 { 10.0 * samples[(i, 0)] } else { samples[(i, 4)] };
    let probe: Vec<f64> = (0..300).map(entry).collect();
    let (solver, workspace) = (Homotopy::penalty(1e-4), &mut Workspace::new());
    gallery.classify_robust_in(&solver, &probe, workspace).unwrap();
    gallery.append(samples.subcols(4, 8), &LABELS[4..]).unwrap();
    assert_eq!(gallery.classify(&solver, &probe).unwrap().best().class, LABELS[0]);
    let answer = gallery.classify_robust_in(&solver, &probe, workspace).unwrap();
    assert_eq!((answer.best().class, answer.best().nearest), (LABELS[4], 4));
    assert!(answer.best().residual < 0.05 && answer.code.support.iter().all(|&j| j < 12));
}

#[test]
fn confidence_and_sci_follow_their_papers() {
    let gallery = Gallery::new(Mat::<f32>::identity(3, 3).as_ref(), &[0, 1, 2]).unwrap();
    let answer = gallery.classify(&Omp::new(3), &[4.0, 3.0, 0.0]).unwrap();
    // The residuals are 0.6, 0.8 and 1, and the shares 4/7, 3/7 and 0.
    assert!((answer.confidence() - 0.25).abs() < 1e-6);
    assert!((answer.sci().unwrap() - 5.0 / 14.0).abs() < 1e-6);
}

#[test]
fn one_class_and_zero_vectors_get_answers() {
    let gallery = Gallery::new(mat![[1.0, 0.0], [0.0, 0.0]].as_ref(), &[5, 5]).unwrap();
    for probe in [[2.0, 1.0], [0.0, 0.0]] {
        let answer = gallery.classify(&Homotopy::penalty(0.1), &probe).unwrap();
        assert_eq!((answer.best().class, answer.confidence(), answer.sci()), (5, 0.0, None));
    }
}

#[test]
fn bad_input_is_named() {
    let samples = random(4, 3, 0);
    let error = Gallery::new(samples.as_ref(), &[0, 1]).unwrap_err();
    assert!(matches!(error, Error::Length { argument: "labels", expected: 3, found: 2 }));
    let mut gallery = Gallery::new(samples.as_ref(), &[0, 0, 0]).unwrap();
    let message = |probe: &[f64]| gallery.classify(&Omp::new(1), probe).unwrap_err().to_string();
    assert!(message(&[1.0]).contains("`probe` has length 1"));
    assert!(message(&[1.0, f64::NAN, 0.0, 0.0]).contains("NaN"));
    assert!(message(&[1.0, f64::INFINITY, 0.0, 0.0]).contains("infinity"));
    assert!(gallery.append(random(5, 1, 0).as_ref(), &[1]).is_err() && gallery.remove(0).is_err());
    assert_eq!(gallery.labels(), [0, 0, 0]);
}
