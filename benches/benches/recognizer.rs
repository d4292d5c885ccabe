//! Probes, training, enrolment and loading, on 100 rendered people with 10 photos each.

use std::fs;

use criterion::{BatchSize, Criterion};
use sparsid::datasets::Faces;
use sparsid::{Encoder, Options, Recognizer, SILENT, Samples};

const PEOPLE: usize = 100;
const PHOTOS: usize = 10;

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    let faces = Faces::new(PEOPLE + 1, PHOTOS, 0);
    let all = Samples::from_dataset(&Encoder::gabor(), &faces, SILENT)?;
    let indices: Vec<_> = (0..all.len()).collect();
    let (known, new) = indices.split_at(PEOPLE * PHOTOS);
    let (known, new) = (all.select(known), all.select(new));
    let model = Recognizer::train(known, Options::default())?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("model.sparsid");
    model.save(&path)?;

    let mut group = criterion.benchmark_group("recognizer");
    group.sample_size(10);
    let probe = faces.render(7, PHOTOS);
    assert_eq!(model.identify(&probe)?.label(), Some(&*model.names()[7]));
    group.bench_function("identify", |b| b.iter(|| model.identify(&probe).unwrap()));
    // Enrolment should take under a tenth of training.
    group.bench_function("train", |b| {
        let train = |samples| Recognizer::train(samples, Options::default()).unwrap();
        b.iter_batched(|| all.clone(), train, BatchSize::PerIteration);
    });
    group.bench_function("enroll", |b| {
        let enroll = |model: &mut Recognizer| model.enroll(&new).unwrap();
        b.iter_batched_ref(|| Recognizer::load(&path).unwrap(), enroll, BatchSize::PerIteration);
    });
    // Loading should take under three times reading and checksumming.
    group.bench_function("load", |b| b.iter(|| Recognizer::load(&path).unwrap()));
    group.bench_function("read and checksum", |b| {
        b.iter(|| crc32fast::hash(&fs::read(&path).unwrap()));
    });
    group.finish();
    criterion.final_summary();
    Ok(())
}
