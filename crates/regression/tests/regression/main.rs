//! Fits against their optimality conditions, and cross-validation against one fit for each point.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sparsid_regression::faer::{Mat, Par};
use sparsid_regression::{
    Alphas, CrossValidation, Csc, ElasticNet, Error, Fit, Fold, Samples, Stop,
};

/// Half-empty features with large means, a constant one and a twin, and weights with zeros.
#[derive(Debug)]
struct Table {
    features: Mat<f64>,
    target: Vec<f64>,
    weights: Vec<f64>,
    parts: (Vec<usize>, Vec<usize>, Vec<f64>),
}

impl Table {
    fn new(count: usize, width: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let mut features = Mat::from_fn(count, width, |_, j| match j {
            0 => 0.1,
            1 => 50.0 + normal(),
            _ => normal().max(0.0) * (1 + j % 4) as f64,
        });
        (0..count).for_each(|i| features[(i, 3)] = features[(i, 2)]);
        let target = (0..count).map(|i| 7.0 + features[(i, 1)] - features[(i, 2)] + normal());
        let target = target.collect();
        let weights = (0..count).map(|i| ((i + 1) % 4) as f64).collect();
        let mut parts = (vec![0], Vec::new(), Vec::new());
        for column in features.col_iter() {
            for (row, &value) in column.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
                parts.1.push(row);
                parts.2.push(value);
            }
            parts.0.push(parts.1.len());
        }
        Self { features, target, weights, parts }
    }

    fn samples(&self, is_sparse: bool) -> Samples<'_, f64> {
        let (rows, (starts, indices, values)) = (self.target.len(), &self.parts);
        let sparse = Samples::sparse(Csc { rows, starts, indices, values });
        if is_sparse { sparse } else { Samples::dense(self.features.as_ref()) }
    }

    fn error(&self, fit: &Fit, row: usize) -> f64 {
        let sum: f64 = fit.code.iter().map(|(j, value)| value * self.features[(row, j)]).sum();
        self.target[row] - sum - fit.intercept
    }

    /// The weighted mean over `rows`.
    fn mean(&self, rows: impl Iterator<Item = usize> + Clone, value: impl Fn(usize) -> f64) -> f64 {
        let total: f64 = rows.clone().map(|row| self.weights[row]).sum();
        rows.map(|row| self.weights[row] * value(row)).sum::<f64>() / total
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_fit_is_optimal(
        (count, width, seed) in (6..80_usize, 4..60_usize, any::<u64>()),
        alpha in 0.003..1.0, l1_ratio in prop::sample::select(&[0.0, 0.4, 1.0]),
        [intercept, non_negative, is_sparse] in any::<[bool; 3]>(),
    ) {
        let table = Table::new(count, width, seed);
        let net = ElasticNet { alpha, l1_ratio, intercept, non_negative };
        let fit = net.fit(&table.samples(is_sparse).weighted(&table.weights), &table.target)?;
        prop_assert_eq!(fit.code.stop, Stop::Penalty);
        prop_assert!((0.0..1e-5).contains(&fit.duality_gap), "{}", fit.duality_gap);
        let mean_error = table.mean(0..count, |i| table.error(&fit, i));
        let flaw = if intercept { mean_error } else { fit.intercept };
        prop_assert!(flaw.abs() < 1e-10);
        for (j, value) in fit.code.to_dense(width).into_iter().enumerate() {
            let product = table.mean(0..count, |i| table.error(&fit, i) * table.features[(i, j)]);
            let (slope, bound) = (product - alpha * (1.0 - l1_ratio) * value, alpha * l1_ratio);
            let violation = match value {
                0.0 if non_negative => slope - bound,
                0.0 => slope.abs() - bound,
                _ => (slope - bound.copysign(value)).abs(),
            };
            prop_assert!(violation < 1e-6 && !(non_negative && value < 0.0), "{j}: {violation}");
            prop_assert!(!(intercept && j == 0 && value != 0.0), "the constant has {value}");
        }
    }

    #[test]
    fn each_error_is_that_of_a_fit_of_its_own(
        (count, width, seed) in (15..90_usize, 4..30_usize, any::<u64>()),
        [intercept, non_negative, is_sparse] in any::<[bool; 3]>(),
    ) {
        let table = Table::new(count, width, seed);
        let samples = table.samples(is_sparse).weighted(&table.weights);
        let (alphas, l1_ratios) = (Alphas::Grid { count: 4, ratio: 0.01 }, vec![0.5, 1.0]);
        let search = CrossValidation { alphas, l1_ratios, intercept, non_negative, tolerance: 0.0 };
        let folds = Fold::consecutive(count, 3);
        let found = search.fit(&samples, &table.target, &folds, Par::Seq, &|| false)?;
        prop_assert_eq!(&found, &search.fit(&samples, &table.target, &folds, Par::rayon(2), &|| false)?);
        let mut totals = [0.0; 8];
        for (j, fold) in folds.iter().enumerate() {
            let mut weights = table.weights.clone();
            fold.test.iter().for_each(|&row| weights[row] = 0.0);
            for (i, candidate) in found.candidates.iter().enumerate() {
                let fit = candidate.fit(&samples.weighted(&weights), &table.target)?;
                let error = table.mean(fold.test.iter().copied(), |i| table.error(&fit, i).powi(2));
                prop_assert!((found.errors[(i, j)] / error - 1.0).abs() < 1e-6);
                totals[i] += error;
            }
        }
        let best = found.candidates.iter().position(|&net| net == found.best).unwrap();
        prop_assert!(totals.iter().all(|total| totals[best] <= total * (1.0 + 1e-6)));
        // The grid starts just where the first coefficient leaves zero.
        let support = |factor: f64| {
            let net = ElasticNet { alpha: factor * found.candidates[0].alpha, ..found.candidates[0] };
            net.fit(&samples, &table.target).unwrap().code.support
        };
        prop_assert!(support(1.001).is_empty());
        prop_assert!(!support(0.999).is_empty() || found.candidates[0].alpha == 1e-15);
    }
}

/// Checks each error against a fit to the sparse form of the table, which has no Gram matrix.
fn assert_errors_are_those_of_the_samples(table: &Table, folds: &[Fold], alphas: Vec<f64>) {
    let search =
        CrossValidation { alphas: Alphas::Given(alphas), tolerance: 0.0, ..Default::default() };
    let samples = table.samples(false).weighted(&table.weights);
    let fit = |par| search.fit(&samples, &table.target, folds, par, &|| false).unwrap();
    let found = fit(Par::Seq);
    assert_eq!(found.errors, fit(Par::rayon(3)).errors);
    for (j, fold) in folds.iter().enumerate() {
        let mut weights = vec![0.0; table.weights.len()];
        fold.train.iter().for_each(|&row| weights[row] += table.weights[row]);
        for (i, candidate) in found.candidates.iter().enumerate() {
            let fit =
                candidate.fit(&table.samples(true).weighted(&weights), &table.target).unwrap();
            let error = table.mean(fold.test.iter().copied(), |i| table.error(&fit, i).powi(2));
            assert!((found.errors[(i, j)] / error - 1.0).abs() < 1e-5, "{i} in fold {j}");
        }
    }
}

#[test]
fn tall_folds_may_overlap_repeat_and_leave_samples_out() {
    let table = Table::new(9000, 6, 1);
    let mut folds = Fold::consecutive(9000, 2);
    folds.push(Fold { train: (0..6000).collect(), test: (5000..7000).collect() });
    folds.push(Fold { train: (0..12_000).map(|i| i % 9000).collect(), test: vec![4, 4, 8] });
    assert_errors_are_those_of_the_samples(&table, &folds, vec![0.3, 0.001]);
}

#[test]
fn errors_too_small_for_a_gram_matrix_are_right() {
    let mut table = Table::new(300, 6, 2);
    table.target = table.features.row_iter().map(|row| row[4] - 2.0 * row[5]).collect();
    assert_errors_are_those_of_the_samples(&table, &Fold::consecutive(300, 3), vec![0.1, 1e-7]);
}

#[test]
fn a_tall_fit_sees_what_a_gram_matrix_cannot() {
    // The target is the difference of two features, whose cosine is 1 − 1e-14.
    let wave = |i: usize, j: usize| ((i * i + 1) as f64 * (j + 1) as f64).sin();
    let features = Mat::from_fn(200, 2, |i, j| wave(i, 0) + 1e-7 * j as f64 * wave(i, 1));
    let target: Vec<f64> = (0..200).map(|i| wave(i, 1)).collect();
    let fit = ElasticNet::lasso(0.0).fit(&Samples::dense(features.as_ref()), &target).unwrap();
    let is_right = (fit.code.to_dense(2)[1] / 1e7 - 1.0).abs() < 1e-4;
    assert!(is_right || fit.code.stop == Stop::Stalled, "{fit:?}");
}

#[test]
fn a_tall_fit_does_not_depend_on_units_or_means() {
    let table = Table::new(500, 6, 3);
    let fit = |unit: f64, mean: f64| {
        // On a grid of 2⁻¹⁰, so that adding the mean is exact.
        let entry = |i, j| ((table.features[(i, j + 4)] * 1024.0).round() / 1024.0 + mean) * unit;
        let features = Mat::from_fn(500, 2, entry);
        let samples = Samples::dense(features.as_ref());
        ElasticNet::lasso(1e-3 * unit).fit(&samples, &table.target).unwrap().code
    };
    let expected = fit(1.0, 0.0).to_dense(2)[1];
    let is_right =
        |unit: f64, mean| (fit(unit, mean).to_dense(2)[1] * unit / expected - 1.0).abs() < 1e-9;
    assert!(is_right(1e-120, 0.0) && is_right(1e160, 0.0) && is_right(1.0, 1e12));
    // Features whose squares underflow must not pass for constant ones.
    assert!(is_right(1e-200, 0.0) || fit(1e-200, 0.0).stop == Stop::Stalled);
}

#[test]
fn a_gap_that_rounding_hides_is_not_a_number() {
    let powers = Mat::from_fn(200, 12, |i, j| (i as f64 / 2.0).powi(j as i32 + 1));
    let target: Vec<f64> =
        (0..200).map(|i| (0.06 * i as f64).sin() + 0.1 * (i % 3) as f64).collect();
    let gap = |alpha, degree| {
        let samples = Samples::dense(powers.subcols(0, degree));
        ElasticNet::lasso(alpha).fit(&samples, &target).unwrap().duality_gap
    };
    assert!(gap(0.01, 12).is_nan() && gap(0.0, 2) < 1e-8);
    assert!(gap(0.01, 2) < 1e-8);
}

#[test]
fn cross_validation_uses_no_more_threads_than_it_is_given() {
    let table = Table::new(60, 40, 4);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    let threads = Mutex::new(HashSet::new());
    let note_thread = || {
        threads.lock().unwrap().insert(thread::current().id());
        thread::yield_now();
        false
    };
    let (samples, folds) = (table.samples(false), Fold::consecutive(60, 30));
    let search = CrossValidation::default();
    pool.install(|| search.fit(&samples, &table.target, &folds, Par::rayon(2), &note_thread))
        .unwrap();
    assert!(threads.into_inner().unwrap().len() <= 2);
}

#[test]
fn folds_test_each_sample_once() {
    let folds = Fold::consecutive(7, 3);
    let tests: Vec<_> = folds.iter().map(|fold| &fold.test[..]).collect();
    assert_eq!(tests, [&[0, 1, 2][..], &[3, 4], &[5, 6]]);
    assert_eq!(folds[1].train, [0, 1, 2, 5, 6]);
}

#[test]
fn bad_input_is_named() {
    let table = Table::new(12, 5, 0);
    let (samples, target, net) = (table.samples(false), &table.target[..], ElasticNet::lasso(0.1));
    let not_finite = Mat::full(12, 2, f32::NAN);
    let search = |search: CrossValidation, folds: &[Fold]| {
        search.fit(&samples, target, folds, Par::Seq, &|| false).map(|found| found.fit)
    };
    let (usual, folds) = (CrossValidation::default, Fold::consecutive(12, 3));
    for (argument, outcome) in [
        ("alpha", ElasticNet::lasso(-1.0).fit(&samples, target)),
        ("l1_ratio", ElasticNet::new(1.0, 2.0).fit(&samples, target)),
        ("targets", net.fit(&samples, &target[1..])),
        ("targets", net.fit(&samples, &[f64::INFINITY; 12])),
        ("features", net.fit(&Samples::dense(not_finite.as_ref()), target)),
        ("weights", net.fit(&samples.weighted(&[0.0; 12]), target)),
        ("weights", net.fit(&samples.weighted(&[-1.0; 12]), target)),
        ("folds", search(usual(), &Fold::consecutive(13, 3))),
        ("folds", search(usual(), &Fold::consecutive(12, 1))),
        ("alphas", search(CrossValidation { alphas: Alphas::Given(vec![]), ..usual() }, &folds)),
        ("l1_ratio", search(CrossValidation { l1_ratios: vec![0.0], ..usual() }, &folds)),
    ] {
        assert!(
            outcome.unwrap_err().to_string().starts_with(&format!("`{argument}`")),
            "{argument}"
        );
    }
    let outside = Csc { rows: 12, starts: &[0, 1], indices: &[12], values: &[1.0] };
    assert_eq!(net.fit(&Samples::sparse(outside), target), Err(Error::Indices { index: 0 }));
    let cancelled = usual().fit(&samples, target, &folds, Par::Seq, &|| true);
    assert_eq!(cancelled, Err(Error::Cancelled));
}
