//! Gabor and pixel features, from a small crop to a whole camera frame.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use sparsid_features::{Extractor, Gabor, GrayImage, Pixels};

fn features(criterion: &mut Criterion) {
    let extractors: [(&str, &dyn Extractor); 2] =
        [("gabor", &Gabor::default()), ("pixels", &Pixels::new(42, 48).unwrap())];
    for (name, extractor) in extractors {
        let mut group = criterion.benchmark_group(format!("features/{name}"));
        let mut out = vec![0.0; extractor.dim()];
        for (width, height, turns) in [(92, 112, 0), (168, 192, 0), (640, 480, 1), (4000, 3000, 0)]
        {
            let image =
                GrayImage::from_fn(width, height, |x, y| (x * x + 3 * x * y) as u8).unwrap();
            let view = image.view().rotated(turns);
            group.bench_function(format!("{}x{}", view.width(), view.height()), |bencher| {
                bencher.iter(|| extractor.extract(black_box(view), &mut out).unwrap());
            });
            assert!(out.iter().all(|value| (0.0..=1.0).contains(value)));
        }
    }
}

criterion_group!(benches, features);
criterion_main!(benches);
