//! Fitting and applying projections, and measuring coherence.
#![allow(missing_docs, reason = "criterion's macro makes an undocumented function")]

use criterion::{Criterion, criterion_group, criterion_main};
use faer::Par;
use sparsid_benches::projections::{projectors, samples};
use sparsid_coherence::{mutual_coherence, spectral_norm};
use sparsid_projection::Random;

fn projections(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("projections");
    group.sample_size(10);
    let (samples, labels) = samples(4608, 200);
    for (name, projector) in projectors(100) {
        group.bench_function(format!("fit/{name}"), |bencher| {
            bencher.iter(|| projector.fit(samples.as_ref(), &labels).unwrap());
        });
    }
    let (projection, mut out) = (Random::new(100).generate(4608).unwrap(), [0.0; 100]);
    group.bench_function("apply/one", |bencher| {
        bencher.iter(|| projection.apply(samples.col_as_slice(0), &mut out).unwrap());
    });
    group.bench_function("apply/batch of 200", |bencher| {
        bencher.iter(|| projection.apply_batch(samples.as_ref(), Par::Seq).unwrap());
    });
}

fn coherence(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("coherence/100x5000");
    group.sample_size(10);
    let (a, _) = samples(100, 5000);
    group.bench_function("mutual", |bencher| {
        bencher.iter(|| mutual_coherence(a.as_ref(), Par::Seq).unwrap());
    });
    group.bench_function("spectral norm", |bencher| {
        bencher.iter(|| spectral_norm(a.as_ref(), Par::Seq).unwrap());
    });
}

criterion_group!(benches, projections, coherence);
criterion_main!(benches);
