//! Bad and awkward input, for every projector.

use faer::Mat;
use sparsid_projection::{
    Duarte, Elad, Error, Greedy, Pca, Projection, Projector, Random, Real, Slpp, Tabu,
};

use crate::{photo_like, project, single};

fn projectors<T: Real>(dims: usize) -> [Box<dyn Projector<T>>; 7] {
    let pool = 50;
    [
        Box::new(Random::new(dims)),
        Box::new(Greedy { pool, ..Greedy::new(dims) }),
        Box::new(Tabu { pool, ..Tabu::new(dims) }),
        Box::new(Elad::new(dims)),
        Box::new(Duarte::new(dims)),
        Box::new(Pca::new(dims)),
        Box::new(Slpp::new(dims)),
    ]
}

const LABELS: [usize; 6] = [0, 1, 0, 1, 2, 2];

#[test]
fn bad_samples_and_settings_are_named() {
    let good = photo_like(8, 6, 1);
    for projector in projectors(3) {
        for empty in [Mat::zeros(0, 6), Mat::zeros(8, 0)] {
            assert_eq!(projector.fit(empty.as_ref(), &LABELS), Err(Error::Empty("samples")));
        }
        for value in [f64::NAN, f64::INFINITY] {
            let mut bad = good.clone();
            bad[(7, 5)] = value;
            assert_eq!(projector.fit(bad.as_ref(), &LABELS), Err(Error::NotFinite("samples")));
        }
    }
    let message = |projector: &dyn Projector<f64>, labels: &[usize]| {
        projector.fit(good.as_ref(), labels).unwrap_err().to_string()
    };
    for projector in projectors(0) {
        assert!(message(&*projector, &LABELS).starts_with("dims must be"));
    }
    assert!(message(&Random::new(usize::MAX), &[]).contains("the limit"));
    assert!(message(&Tabu::new(usize::MAX), &[]).contains("must be"));
    assert!(message(&Slpp::new(2), &[0]).starts_with("labels has length 1"));
}

#[test]
fn fits_past_a_limit_are_refused_from_their_shape() {
    let message = |projector: &dyn Projector<f32>, features, count| {
        // One number stands for all, so the samples take no memory.
        let samples = faer::MatRef::from_repeated_ref(&1.0, features, count);
        projector.fit(samples, &vec![0; count]).unwrap_err().to_string()
    };
    assert!(message(&Tabu::new(16_384), 3200, 400).contains("from 1 to 2048"));
    assert!(message(&Greedy::new(100), 1 << 20, 400).starts_with("the pool would take"));
    assert!(message(&Tabu { pool: 1 << 30, ..Tabu::new(9) }, 9, 9).starts_with("pool must be"));
    assert!(message(&Pca::new(300), 1 << 20, 400).starts_with("the principal axes"));
    assert!(message(&Slpp::new(10), 17_000, 17_000).starts_with("the Gram matrix"));
    assert!(message(&Duarte::new(9000), 9000, 9000).contains("multiply-adds"));
    assert!(message(&Elad { rounds: 1 << 40, ..Elad::new(9) }, 9, 9).starts_with("Elad's"));
}

#[test]
fn samples_that_do_not_differ_give_an_error() {
    let same = Mat::from_fn(8, 6, |i, _| 0.1 * i as f32);
    assert_eq!(Pca::new(2).fit(same.as_ref(), &[]), Err(Error::NoVariation));
    assert_eq!(Slpp::new(2).fit(same.as_ref(), &LABELS), Err(Error::NoVariation));
    assert_eq!(Tabu::new(2).fit(same.as_ref(), &[]), Err(Error::NoVariation));
    assert!(Tabu::new(1).fit(same.subrows(1, 1), &[]).is_ok());
    let zero = Mat::<f32>::zeros(8, 6);
    assert_eq!(Duarte::new(2).fit(zero.as_ref(), &[]), Err(Error::NoVariation));
    assert_eq!(Elad::new(2).fit(zero.as_ref(), &[]), Err(Error::NoVariation));
}

#[test]
fn tiny_shapes_fit_in_either_precision() {
    for (features, count) in [(1, 2), (1, 6), (9, 2), (2, 2), (3, 6)] {
        let (samples, labels) = (photo_like(features, count, 1), &LABELS[..count]);
        for (double, single_) in projectors(4).iter().zip(projectors(4)) {
            let double = double.fit(samples.as_ref(), labels).unwrap();
            let single = single_.fit(single(&samples).as_ref(), labels).unwrap();
            assert_eq!(double.output_dim(), single.output_dim());
            assert!(project(&double, &samples).norm_max() > 0.0);
        }
    }
}

#[test]
fn scale_precision_and_memory_order_leave_the_geometry_alone() {
    let samples = photo_like(8, 6, 1);
    let geometry = |z: Mat<f64>| z.transpose() * &z / z.squared_norm_l2();
    for (double, single_) in projectors(3).iter().zip(projectors(3)) {
        let fitted = double.fit(samples.as_ref(), &LABELS).unwrap();
        let expected = geometry(project(&fitted, &samples));
        for scale in [1e-12, 1.0, 1e12] {
            let row_major = single(&(samples.transpose() * scale));
            let fitted = single_.fit(row_major.transpose(), &LABELS).unwrap();
            let z = project(&fitted, &row_major.transpose().to_owned());
            let found = geometry(Mat::from_fn(3, 6, |i, j| z[(i, j)].into()));
            assert!((found - &expected).norm_max() < 1e-3);
        }
    }
}

#[test]
fn applying_and_restoring_check_their_arguments() {
    let projection: Projection<f32> = Random::new(2).generate(3).unwrap();
    let apply = |sample: &[f32], length| projection.apply(sample, &mut vec![0.0; length]);
    assert!(matches!(apply(&[0.0; 4], 2), Err(Error::Length { found: 4, .. })));
    assert!(matches!(apply(&[0.0; 3], 1), Err(Error::Length { found: 1, .. })));
    assert_eq!(apply(&[0.0, f32::NAN, 0.0], 2), Err(Error::NotFinite("a sample")));
    assert!(Projection::from_parts(vec![1.0_f32; 5], vec![0.0; 2]).is_err());
    assert!(Projection::from_parts(vec![1.0_f32; 4], vec![]).is_err());
    assert!(Projection::from_parts(vec![f32::NAN; 4], vec![0.0; 2]).is_err());
}
