//! Decoding photos, parsing tables and rendering faces.

use std::{fmt::Write, fs};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sparsid_datasets::{Faces, RgbImage, Table, TableOptions, read_image_reduced};

fn photos(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("inputs/photo");
    let (folder, face) = (tempfile::tempdir().unwrap(), Faces::new(1, 1, 0).render(0, 0));
    for (width, height) in [(250, 250), (4000, 3000)] {
        // Tiles, so that a large photo has as much detail in each block as a small one.
        let pixel =
            |x: u32, y: u32| face.view().get(x as usize % face.width(), y as usize % face.height());
        let photo = RgbImage::from_fn(width, height, |x, y| [pixel(x, y); 3].into());
        for format in ["jpg", "png"] {
            let name = format!("{width}x{height}.{format}");
            let path = folder.path().join(&name);
            photo.save(&path).unwrap();
            let read = || read_image_reduced(&path, 256).unwrap();
            assert_eq!(read().width(), if width > 500 { 500 } else { 250 });
            group.sample_size(20).bench_function(name, |bencher| bencher.iter(read));
        }
    }
}

fn tables(criterion: &mut Criterion) {
    const COLUMNS: usize = 100;
    let mut group = criterion.benchmark_group("inputs/table");
    let file = tempfile::NamedTempFile::new().unwrap();
    for rows in [1_000, 10_000] {
        let mut text = (0..COLUMNS).fold("label".to_owned(), |text, i| format!("{text},f{i}"));
        for row in 0..rows {
            write!(text, "\n{}", row % 10).unwrap();
            (0..COLUMNS).for_each(|i| write!(text, ",{:.4}", ((row * i) as f32).sin()).unwrap());
        }
        let european = text.replace(',', ";").replace('.', ",");
        for (dialect, text) in [("points", text), ("commas", european)] {
            fs::write(&file, &text).unwrap();
            let read = || Table::open(&file, &TableOptions::default()).unwrap();
            assert_eq!(read().row(1)[1], 0.8415);
            group.throughput(Throughput::Bytes(text.len() as u64)).sample_size(20);
            group.bench_function(format!("decimal {dialect}/{rows}"), |bencher| bencher.iter(read));
        }
    }
}

fn rendering(criterion: &mut Criterion) {
    let (faces, mut person) = (Faces::new(1, 1, 0), 0);
    criterion.bench_function("inputs/render", |bencher| {
        bencher.iter(|| {
            person += 1;
            faces.render(person, 0)
        });
    });
}

criterion_group!(benches, photos, tables, rendering);
criterion_main!(benches);
