//! Each measure against its definition.

use faer::{Mat, Par, mat};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sparsid_coherence::{
    NotFinite, mutual_coherence, mutual_coherence_until, row_coherence, spectral_norm,
    spectral_norm_until, welch_bound,
};

fn matrices() -> impl Strategy<Value = Mat<f64>> {
    (1..12_usize, 1..30_usize).prop_flat_map(|(rows, columns)| {
        prop::collection::vec(-1.0..1.0, rows * columns)
            .prop_map(move |values| Mat::from_fn(rows, columns, |i, j| values[i * columns + j]))
    })
}

fn naive_coherence(a: &Mat<f64>) -> f64 {
    let cosine = |i, j| a.col(i).transpose() * a.col(j) / (a.col(i).norm_l2() * a.col(j).norm_l2());
    let pairs = (0..a.ncols()).flat_map(|i| (0..i).map(move |j| (i, j)));
    pairs.map(|(i, j)| f64::abs(cosine(i, j))).fold(0.0, f64::max)
}

/// The first `columns` orthonormal cosine waves of length `rows`.
fn waves(rows: usize, columns: usize) -> Mat<f64> {
    let step = std::f64::consts::PI / rows as f64;
    Mat::from_fn(rows, columns, |i, j| {
        (2.0 / rows as f64).sqrt() * (step * (i as f64 + 0.5) * (j as f64 + 0.5)).cos()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn coherences_match_the_definition(a in matrices()) {
        let mutual = mutual_coherence(a.as_ref(), Par::Seq)?;
        prop_assert!((mutual - naive_coherence(&a)).abs() < 1e-12);
        prop_assert!(mutual >= welch_bound(a.nrows(), a.ncols()) - 1e-12);
        let row = row_coherence(a.as_ref(), Par::Seq)?;
        prop_assert!((row - naive_coherence(&a.transpose().to_owned())).abs() < 1e-12);
    }

    #[test]
    fn single_precision_agrees_at_any_scale(a in matrices(), exponent in -30..30) {
        let scale = 10_f64.powi(exponent);
        let scaled = Mat::from_fn(a.nrows(), a.ncols(), |i, j| (a[(i, j)] * scale) as f32);
        let mutual = f64::from(mutual_coherence(scaled.as_ref(), Par::Seq)?);
        prop_assert!((mutual - naive_coherence(&a)).abs() < 1e-5);
        let norm = f64::from(spectral_norm(scaled.as_ref(), Par::Seq)?) / scale;
        prop_assert!((norm / spectral_norm(a.as_ref(), Par::Seq)? - 1.0).abs() < 1e-5);
    }

    #[test]
    fn spectral_norm_is_the_largest_singular_value(values in prop::collection::vec(0.9..1.0, 1..60)) {
        let k = values.len();
        let left = waves(70, k);
        let a = Mat::from_fn(70, k, |i, j| left[(i, j)] * values[j]) * waves(90, k).transpose();
        let expected = values.iter().copied().fold(0.0, f64::max);
        prop_assert!((spectral_norm(a.as_ref(), Par::Seq)? - expected).abs() < 1e-10);
    }
}

#[test]
fn finds_the_one_close_pair_in_any_blocks() {
    for (i, j) in [(0, 1), (3, 799), (383, 384), (500, 600), (798, 799)] {
        // Unit vectors fanned out evenly over a half turn, with one moved beside another.
        let step = std::f64::consts::PI / 800.0;
        let angle = |k: usize| step * if k == j { i as f64 + 0.1 } else { k as f64 };
        let a = Mat::from_fn(2, 800, |row, k| [angle(k).cos(), angle(k).sin()][row]);
        let mutual = mutual_coherence(a.as_ref(), Par::Seq).unwrap();
        assert!((mutual - (0.1 * step).cos()).abs() < 1e-12, "{i} and {j}");
    }
}

#[test]
fn degenerate_matrices() {
    for a in [Mat::<f64>::zeros(0, 0), Mat::zeros(3, 0), Mat::zeros(3, 4)] {
        assert_eq!(mutual_coherence(a.as_ref(), Par::Seq), Ok(0.0));
        assert_eq!(spectral_norm(a.as_ref(), Par::Seq), Ok(0.0));
    }
    let with_zero_column = mat![[0.0, 1.0, 3.0], [0.0, 0.0, 4.0]];
    let mutual: f64 = mutual_coherence(with_zero_column.as_ref(), Par::Seq).unwrap();
    assert!((mutual - 0.6).abs() < 1e-15);
    for bad in [f64::NAN, f64::INFINITY] {
        let a = mat![[1.0, bad]];
        assert_eq!(row_coherence(a.as_ref(), Par::Seq), Err(NotFinite));
        assert_eq!(spectral_norm(a.as_ref(), Par::Seq), Err(NotFinite));
    }
    assert_eq!(welch_bound(5, 5), 0.0);
}

#[test]
fn a_measure_that_is_stopped_is_a_lower_bound() {
    let a = Mat::from_fn(20, 30, |i, j| ((i * j) as f64).sin());
    let early = spectral_norm_until(a.as_ref(), Par::Seq, &|| true).unwrap();
    assert!(early < 0.99 * spectral_norm(a.as_ref(), Par::Seq).unwrap());
    assert_eq!(mutual_coherence_until(a.as_ref(), Par::Seq, &|| true), Ok(0.0));
}
