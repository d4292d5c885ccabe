//! Coherence on real faces.

use std::path::Path;

use faer::{Mat, Par};
use sparsid_coherence::mutual_coherence;
use sparsid_datasets::{Dataset, Folder, Split};
use sparsid_features::{Extractor, Pixels};
use sparsid_projection::{Context, Distribution, Pool, Projection, Random, Tabu};

use crate::{project, row_coherence};

fn att_training_pixels() -> Mat<f32> {
    let data = std::env::var_os("SPARSID_DATA").expect("SPARSID_DATA names the data folder");
    let faces = Folder::open(Path::new(&data).join("att")).unwrap();
    let split: Split = "first:5".parse().unwrap();
    let train = split.apply(faces.labels().ids(), 0).unwrap().train;
    let pixels = Pixels::new(92, 112).unwrap();
    let mut samples = Mat::zeros(pixels.dim(), train.len());
    for (j, &sample) in train.iter().enumerate() {
        let image = faces.image(sample).unwrap();
        (pixels.extract(image.view(), samples.col_as_slice_mut(j))).unwrap();
    }
    samples
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn tabu_lowers_row_coherence_on_att_and_does_not_raise_mutual_coherence() {
    let samples = att_training_pixels();
    let mutual = |projection: Projection<f32>| {
        mutual_coherence(project(&projection, &samples).as_ref(), Par::Seq).unwrap()
    };
    let context = Context::new(Par::Seq);
    let pool = Pool::new(samples.as_ref(), 5000, Distribution::Gaussian, 0, context).unwrap();
    for (dims, most) in [(10, 0.10), (100, 0.33)] {
        let rows = pool.tabu(dims, Tabu::STABILITY_LIMIT, Par::Seq).unwrap();
        let tabu = pool.projection(&rows).unwrap();
        assert!(row_coherence(&tabu, &samples) <= most);

        let random = |seed| Random { seed, ..Random::new(dims) }.generate(samples.nrows());
        let usual = (0..10).map(|seed| mutual(random(seed).unwrap())).sum::<f32>() / 10.0;
        assert!(mutual(tabu) <= usual);
    }
}
