use faer::{Mat, Par};
use proptest::prelude::*;
use sparsid_coherence::spectral_norm;
use sparsid_projection::{Duarte, Elad, Pca, Projector, Random, Slpp};

use crate::{cases, gaussian, photo_like, project, row_coherence, rows_off_orthonormal, single};

fn centred(a: &Mat<f64>) -> Mat<f64> {
    let mean = |i| a.row(i).sum() / a.ncols() as f64;
    let means = Vec::from_iter((0..a.nrows()).map(mean));
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)] - means[i])
}

/// The graph's Laplacian and degrees, as whole matrices, straight from the definition.
fn graph(x: &Mat<f64>, labels: &[usize]) -> (Mat<f64>, Mat<f64>) {
    let n = labels.len();
    let distance = |i, j| (x.col(i) - x.col(j)).squared_norm_l2();
    let pairs = (0..n).flat_map(|i| (0..i).map(move |j| (i, j)));
    let joined = pairs.filter(|&(i, j)| labels[i] == labels[j]);
    let distances = Vec::from_iter(joined.map(|(i, j)| distance(i, j)));
    let width = distances.iter().sum::<f64>() / distances.len() as f64;
    let weights = Mat::from_fn(n, n, |i, j| {
        f64::from(labels[i] == labels[j]) * (-distance(i, j) / width).exp()
    });
    let degrees = Mat::from_fn(n, n, |i, j| if i == j { weights.col(j).sum() } else { 0.0 });
    (&degrees - weights, degrees)
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn pca_decorrelates_and_leaves_only_weaker_directions(
        features in 1..40_usize, count in 2..40_usize, dims in 1..50_usize, seed: u64,
    ) {
        let samples = photo_like(features, count, seed);
        let pca = Pca::new(dims).fit(samples.as_ref(), &[])?;
        prop_assert_eq!(pca.output_dim(), dims.min(features).min(count - 1));
        prop_assert!(rows_off_orthonormal(pca.matrix()) < 1e-6);
        prop_assert!(row_coherence(&pca, &samples) < 1e-6);
        let scores = project(&pca, &samples);
        let norms = Vec::from_iter(scores.row_iter().map(|row| row.norm_l2()));
        prop_assert!(norms.is_sorted_by(|a, b| a >= b));
        let rest = centred(&samples) - pca.matrix().transpose() * &scores;
        prop_assert!(spectral_norm(rest.as_ref(), Par::Seq)? <= norms[norms.len() - 1] + 1e-8);
    }

    #[test]
    fn duarte_reaches_the_minimum_of_its_objective(
        features in 5..30_usize, count in 5..30_usize, dims in 1..5_usize, seed: u64,
    ) {
        let samples = photo_like(features, count, seed);
        let duarte = Duarte::new(dims).fit(samples.as_ref(), &[])?;
        let sensing = project(&duarte, &samples);
        prop_assert!(rows_off_orthonormal(sensing.as_ref()) < 1e-9);
        // Eckart–Young: what is left of D is weaker than every direction kept.
        let kept = &samples * sensing.transpose();
        let weakest = kept.col_iter().map(|c| c.norm_l2()).fold(f64::MAX, f64::min);
        let rest = &samples - kept * sensing;
        prop_assert!(spectral_norm(rest.as_ref(), Par::Seq)? <= weakest + 1e-9);
    }
}

#[test]
fn slpp_solves_the_generalised_eigenproblem() {
    // The last case has classes larger than one block of weights.
    for (features, classes, each) in [(6, 4, 5), (9, 3, 20), (5, 2, 270)] {
        let labels = Vec::from_iter((0..classes * each).map(|j| 7 * (j % classes)));
        let x = centred(&photo_like(features, labels.len(), 1));
        let slpp = Slpp::new(features).fit(x.as_ref(), &labels).unwrap();
        let (laplacian, degrees) = graph(&x, &labels);
        let mut locality = &x * laplacian * x.transpose();
        let ridge =
            Slpp::new(1).ridge * locality.diagonal().column_vector().sum() / features as f64;
        (0..features).for_each(|i| locality[(i, i)] += ridge);

        let phi = slpp.matrix();
        let near = phi * locality * phi.transpose() / ridge;
        assert!((near - Mat::<f64>::identity(features, features)).norm_max() < 1e-6);
        let mut spread = phi * &x * degrees * x.transpose() * phi.transpose() / ridge;
        assert!((1..features).all(|i| spread[(i, i)] <= spread[(i - 1, i - 1)]));
        spread.diagonal_mut().fill(0.0);
        assert!(spread.norm_max() < 1e-6);
    }
}

#[test]
fn slpp_finds_the_classes_that_pca_misses() {
    let labels = Vec::from_iter((0..200).map(|j| j % 2));
    let noise = gaussian(50, 200, 1);
    let samples = Mat::from_fn(50, 200, |i, j| match i {
        0 => labels[j] as f64 * 4.0,
        1 => noise[(i, j)] * 5.0,
        _ => noise[(i, j)] * 0.1,
    });
    let weight_of_feature = |projector: &dyn Projector<f64>, feature: usize| {
        let projection = projector.fit(samples.as_ref(), &labels).unwrap();
        projection.weights()[feature] / projection.matrix().norm_l2()
    };
    assert!(weight_of_feature(&Slpp::new(1), 0).abs() > 0.99);
    assert!(weight_of_feature(&Pca::new(1), 1).abs() > 0.99);
}

#[test]
fn slpp_with_one_sample_a_class_is_pca() {
    let (samples, labels) = (photo_like(30, 10, 1), Vec::from_iter(0..10));
    let slpp = project(&Slpp::new(4).fit(samples.as_ref(), &labels).unwrap(), &samples);
    let pca = project(&Pca::new(4).fit(samples.as_ref(), &[]).unwrap(), &samples);
    assert!((slpp.transpose() * &slpp - pca.transpose() * &pca).norm_max() < 1e-8);
}

#[test]
fn elad_lowers_the_large_cosines_of_tall_and_wide_dictionaries() {
    for (features, count) in [(60, 120), (150, 80)] {
        let samples = gaussian(features, count, 1);
        let coherence = |projector: &dyn Projector<f64>| {
            let sensing = project(&projector.fit(samples.as_ref(), &[]).unwrap(), &samples);
            let dots = sensing.transpose() * &sensing;
            let cosine = |(i, j)| dots[(i, j)].abs() / (dots[(i, i)] * dots[(j, j)]).sqrt();
            let pairs = (0..count).flat_map(|i| (0..i).map(move |j| (i, j)));
            let mut cosines: Vec<f64> = pairs.map(cosine).collect();
            cosines.sort_by(|a, b| b.total_cmp(a));
            cosines[..cosines.len() / 5].iter().sum::<f64>()
        };
        let (random, elad) = (coherence(&Random::new(20)), coherence(&Elad::new(20)));
        assert!(elad < 0.8 * random, "{elad} against {random}");
    }
}

#[test]
fn pca_of_a_large_matrix_finds_the_leading_features() {
    // Feature i has one large value of its own, so the leading components are the first features.
    let noise = gaussian(1300, 1300, 1);
    let samples =
        Mat::from_fn(1300, 1300, |i, j| f64::from(i == j) / (i + 1) as f64 + 1e-5 * noise[(i, j)]);
    let pca = Pca::new(10).fit(single(&samples).as_ref(), &[]).unwrap();
    assert!((0..10).all(|i| pca.matrix()[(i, i)].abs() > 0.999));
}

#[test]
fn pca_never_forms_a_features_by_features_matrix() {
    // That matrix would take 360 GB.
    let samples = single(&gaussian(300_000, 3, 1));
    let pca = Pca::new(5).fit(samples.as_ref(), &[]).unwrap();
    assert_eq!(pca.output_dim(), 2);
}
