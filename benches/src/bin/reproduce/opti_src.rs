//! Shen et al. (2014), sections IV-B and IV-C: do rows of low coherence recognise faces better?

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use faer::Par;
use serde_json::json;
use sparsid_benches::peers;
use sparsid_coherence::{mutual_coherence, row_coherence};
use sparsid_datasets::Dataset;
use sparsid_features::Extractor;
use sparsid_projection::{Context, Distribution, Duarte, Elad, Pool, Projector, Random, Tabu};

use crate::faces::{Faces, Trial};
use crate::figure::Figure;
use crate::scores::Scores;

/// The paper's number of random matrices.
const RANDOM_RUNS: u64 = 30;
/// The paper seems to search one pool. That one result varies as much as one random matrix's.
const POOL_RUNS: u64 = 5;
/// The paper's m wherever it is fixed.
pub const USUAL_DIMS: usize = 100;
pub const DIMS: [usize; 5] = [20, 50, 100, 150, 200];
pub const DIMS_LABEL: &str = "dimensions m";

fn context() -> Context<'static> {
    Context::new(Par::rayon(0))
}

pub fn new_pool(trial: &Trial, size: usize, seed: u64) -> Result<Pool> {
    let gaussian = Distribution::Gaussian;
    Ok(Pool::new(trial.train.view(), size, gaussian, seed, context())?)
}

pub fn tabu_rows(pool: &Pool, dims: usize) -> Result<Vec<usize>> {
    Ok(pool.tabu(dims, Tabu::STABILITY_LIMIT, Par::rayon(0))?)
}

fn fitted(trial: &Trial, projector: impl Projector<f32>) -> Result<Trial> {
    trial.project(&projector.fit_with(trial.train.view(), &[], context())?)
}

pub fn random(trial: &Trial, dims: usize, seed: u64) -> Result<Trial> {
    fitted(trial, Random { seed, ..Random::new(dims) })
}

/// Hands `measure` every run of the random, greedy and tabu projections, at each of `dims`.
fn each_projection(
    trial: &Trial,
    dims: &[usize],
    mut measure: impl FnMut(&'static str, usize, &Trial) -> Result<()>,
) -> Result<()> {
    // The first m rows of a random or a greedy projection are that method's projection to m.
    let most = dims[dims.len() - 1];
    for seed in 0..RANDOM_RUNS {
        let projected = random(trial, most, seed)?;
        for (point, &dims) in dims.iter().enumerate() {
            measure("random", point, &projected.first_dims(dims))?;
        }
    }
    for seed in 0..POOL_RUNS {
        let pool = new_pool(trial, Pool::default_size(most), seed)?;
        let greedy = trial.project(&pool.projection(&pool.greedy(most, Par::rayon(0))?)?)?;
        for (point, &dims) in dims.iter().enumerate() {
            measure("greedy", point, &greedy.first_dims(dims))?;
            let tabu = pool.projection(&tabu_rows(&pool, dims)?)?;
            measure("tabu", point, &trial.project(&tabu)?)?;
        }
    }
    Ok(())
}

/// Figures 1, 2 and 6: row and mutual coherence against m.
pub fn coherence(faces: &Faces) -> Result<Vec<Figure>> {
    let x = (DIMS_LABEL, &[10, 20, 40, 60, 80, 100][..]);
    let mut row = Figure::new("row-coherence", "row coherence", x, ("largest cosine", 3));
    let mut mutual = Figure::new("mutual-coherence", "mutual coherence", x, ("largest cosine", 3));
    each_projection(faces.rotated_pixels()?, x.1, |method, point, projected| {
        let sensing = projected.train.view();
        row.record(method, point, row_coherence(sensing, Par::Seq)?.into());
        mutual.record(method, point, mutual_coherence(sensing, Par::Seq)?.into());
        Ok(())
    })?;
    Ok(vec![row, mutual])
}

/// Figures 3, 5 and 7: accuracy against m, for every projection and OpenCV's recognisers.
pub fn accuracy(faces: &Faces) -> Result<Vec<Figure>> {
    let opencv = opencv(faces)?;
    let trial = faces.rotated_pixels()?;
    let mut scores = Scores::new("accuracy", (DIMS_LABEL, &DIMS));
    each_projection(trial, &DIMS, |method, point, projected| {
        scores.record(method, point, projected)
    })?;
    for (point, dims) in DIMS.into_iter().enumerate() {
        scores.record("Elad", point, &fitted(trial, Elad::new(dims))?)?;
        // Further rounds cost accuracy on faces, so this shows the method at its mildest.
        scores.record(
            "Elad, 1 round",
            point,
            &fitted(trial, Elad { rounds: 1, ..Elad::new(dims) })?,
        )?;
        scores.record("Duarte", point, &fitted(trial, Duarte::new(dims))?)?;
    }
    let mut figures = scores.figures();
    for figure in &mut figures {
        for method in ["Eigenfaces", "Fisherfaces", "LBPH"] {
            for (point, &correct) in opencv[method].iter().enumerate() {
                figure.record(method, point, correct);
            }
        }
    }
    Ok(figures)
}

/// The accuracy of each of OpenCV's recognisers at each of [`DIMS`], on the same pixels.
fn opencv(faces: &Faces) -> Result<BTreeMap<String, Vec<f64>>> {
    let Faces { pixels, partition, .. } = faces;
    let mut photos = Vec::with_capacity(faces.folder.len() * pixels.dim());
    for (photo, _) in faces.features(pixels)?.iter() {
        photos.extend(photo.iter().map(|value| (value * 255.0).round() as u8));
    }
    let job = json!({
        "width": pixels.width(),
        "height": pixels.height(),
        "labels": faces.folder.labels().ids(),
        "train": partition.train,
        "test": partition.test,
        "dims": DIMS,
    });
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("photos.u8"), photos)?;
    std::fs::write(folder.path().join("job.json"), job.to_string())?;
    let mut script = peers::script("opencv_accuracy.py", rayon::current_num_threads())?;
    peers::answer(script.arg(folder.path()))
}

/// Section III-A2's remark that a larger pool recognises better, at the usual m.
pub fn pool(faces: &Faces) -> Result<Vec<Figure>> {
    let trial = faces.rotated_pixels()?;
    // A pool of m rows leaves no choice, and so is a random matrix.
    let x = ("rows in the pool", &[USUAL_DIMS, 1000, 10_000, 100_000][..]);
    let mut scores = Scores::new("pool", x);
    let mut row = Figure::new("pool-row-coherence", "row coherence", x, ("largest cosine", 3));
    for (point, &size) in x.1.iter().enumerate() {
        for seed in 0..POOL_RUNS {
            let pool = new_pool(trial, size, seed)?;
            let projected = trial.project(&pool.projection(&tabu_rows(&pool, USUAL_DIMS)?)?)?;
            scores.record("tabu", point, &projected)?;
            let coherence = row_coherence(projected.train.view(), Par::Seq)?;
            row.record("tabu", point, coherence.into());
        }
    }
    Ok(scores.figures().into_iter().chain([row]).collect())
}

/// Figures 4 and 8: the projection of the first 16 people, against one optimised anew.
pub fn growth(faces: &Faces) -> Result<Vec<Figure>> {
    const FIRST: usize = 16;
    let (all, everyone) = (faces.rotated_pixels()?, faces.people());
    ensure!(everyone > FIRST, "it takes more than {FIRST} people");
    let steps = (FIRST..everyone).step_by((everyone - FIRST).div_ceil(3));
    let sizes: Vec<usize> = steps.chain([everyone]).collect();
    let mut scores = Scores::new("growth", ("people", &sizes));
    for seed in 0..POOL_RUNS {
        let mut fixed = None;
        for (point, &people) in sizes.iter().enumerate() {
            let trial = all.first_people(people);
            let pool = new_pool(&trial, Pool::default_size(USUAL_DIMS), seed)?;
            let anew = pool.projection(&tabu_rows(&pool, USUAL_DIMS)?)?;
            let fixed = fixed.get_or_insert_with(|| anew.clone());
            scores.record("random", point, &random(&trial, USUAL_DIMS, seed)?)?;
            scores.record("tabu, fixed", point, &trial.project(fixed)?)?;
            scores.record("tabu, re-optimised", point, &trial.project(&anew)?)?;
        }
    }
    Ok(scores.figures())
}
