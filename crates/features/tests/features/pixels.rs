use proptest::prelude::*;
use sparsid_features::{Error, Extractor, Gray, GrayImage, Pixels, Rect};

use crate::{cases, distance, noise};

/// Every output pixel as a weighted mean of the whole image.
fn reference(image: Gray<'_>, width: usize, height: usize) -> Vec<f32> {
    let tent = |from: usize, from_len: usize, to: usize, to_len: usize| {
        let pitch = from_len as f64 / to_len as f64;
        (1.0 - (from as f64 + 0.5 - (to as f64 + 0.5) * pitch).abs() / pitch.max(1.0)).max(0.0)
    };
    let (w, h) = (image.width(), image.height());
    let pixel = |i: usize| {
        let (mut sum, mut total) = (0.0, 0.0);
        for (x, y) in (0..w * h).map(|j| (j % w, j / w)) {
            let weight = tent(x, w, i % width, width) * tent(y, h, i / width, height);
            sum += weight * f64::from(image.get(x, y));
            total += weight;
        }
        (sum / total / 255.0) as f32
    };
    (0..width * height).map(pixel).collect()
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn any_view_resizes_as_the_reference_does(
        image in noise(80), turns in 0..4, width in 1..20usize, height in 1..20usize,
    ) {
        let view = image.view().rotated(turns);
        let (x, y) = (view.width() / 5, view.height() / 4);
        let rect = Rect { x, y, width: view.width() - 2 * x, height: view.height() - y };
        let view = view.crop(rect).unwrap();
        let mut out = vec![f32::NAN; width * height];
        Pixels::new(width, height).unwrap().extract(view, &mut out).unwrap();
        prop_assert!(distance(&out, &reference(view, width, height)) < 1e-5);
    }

    #[test]
    fn the_same_size_changes_nothing(image in noise(40)) {
        prop_assert_eq!(&image.view().resized(image.width(), image.height()).unwrap(), &image);
    }
}

#[test]
fn fine_stripes_do_not_alias() {
    let stripes = GrayImage::from_fn(379, 379, |x, _| if x % 2 == 0 { 0 } else { 255 }).unwrap();
    let out = Pixels::new(31, 31).unwrap().features(stripes.view()).unwrap();
    assert!(distance(&out, &[0.5; 31 * 31]) < 0.02);
}

#[test]
fn impossible_sizes_are_errors() {
    assert!(matches!(Pixels::new(0, 8), Err(Error::Size { .. })));
    assert!(matches!(Pixels::new(8, usize::MAX), Err(Error::Size { .. })));
    let result = Pixels::new(2, 2).unwrap().extract(Gray::new(&[0], 1, 1).unwrap(), &mut [0.0; 3]);
    assert!(matches!(result, Err(Error::OutputLength { len: 3, dim: 4 })));
}
