//! Times fits that are too long for criterion to repeat, on one thread.
//!
//! `projection_times` times the tabu search on Yale B against one product of its pool.
//! `projection_times SAMPLES [METHOD]` times the methods on that many samples of 4,608 features.

use anyhow::{Context, Result, ensure};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use sparsid_benches::data_dir;
use sparsid_benches::projections::{projectors, samples};
use sparsid_benches::timing::fastest;
use sparsid_coherence::row_coherence;
use sparsid_datasets::{Dataset, Folder, Split};
use sparsid_features::{Extractor, Pixels};
use sparsid_projection::{Projector, Random, Tabu};

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let Some(count) = arguments.next() else {
        return tabu_against_one_product();
    };
    let (samples, labels) = samples(4608, count.parse().context("SAMPLES must be a number")?);
    let filter = arguments.next().unwrap_or_default();
    for (name, projector) in projectors(200) {
        if name.contains(&filter) {
            let (seconds, projection) = fastest(|| projector.fit(samples.as_ref(), &labels));
            println!("{name}: {seconds:.3} s for {} rows", projection?.output_dim());
        }
    }
    Ok(())
}

fn tabu_against_one_product() -> Result<()> {
    let faces = Folder::open(data_dir().context("SPARSID_DATA is not set")?.join("yaleb"))?;
    let split: Split = "first:32:10".parse()?;
    let train = split.apply(faces.labels().ids(), 0)?.train;
    let pixels = Pixels::new(84, 96)?;
    let mut dictionary = Mat::zeros(pixels.dim(), train.len());
    for (j, &photo) in train.iter().enumerate() {
        pixels.extract(faces.image(photo)?.view(), dictionary.col_as_slice_mut(j))?;
    }

    let tabu = Tabu::new(100);
    let (search, projection) = fastest(|| tabu.fit(dictionary.as_ref(), &[]));
    let pool = Random::new(tabu.pool).generate::<f32>(pixels.dim())?;
    let mut whole = Mat::zeros(tabu.pool, train.len());
    let (product, ()) =
        fastest(|| matmul(&mut whole, Accum::Replace, pool.matrix(), &dictionary, 1.0, Par::Seq));

    let sensing = projection?.apply_batch(dictionary.as_ref(), Par::Seq)?;
    let found = row_coherence(sensing.as_ref(), Par::Seq)?;
    let random = row_coherence(whole.subrows(0, tabu.dims), Par::Seq)?;
    ensure!(found < random / 2.0, "row coherence {found}, and {random} at random");
    let ratio = search / product;
    println!("greedy and tabu {search:.2} s, one product {product:.2} s, ratio {ratio:.2}");
    Ok(())
}
