//! Denoises and inpaints a picture, with a dictionary that is learned from the noisy picture alone.
//!
//! It writes a PNG of the atoms, then the noisy and the holed picture, each before and after. The
//! argument is the file's name; the default is `restore.png`. The method is that of Elad and Aharon,
//! "Image Denoising via Sparse and Redundant Representations over Learned Dictionaries", 2006.

use std::error::Error;

use image::{GrayImage, Luma, imageops};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sparsid_learn::faer::{Mat, Par};
use sparsid_learn::{Coding, Learner};
use sparsid_solvers::{Code, Dictionary, Homotopy, Omp, Options, Solver, Workspace};

/// The picture's side and a patch's, in pixels.
const SIDE: usize = 160;
const PATCH: usize = 8;
/// The patches along one side of the picture, where they overlap in all but a row or column.
const ACROSS: usize = SIDE - PATCH + 1;
/// The atoms along one side of their tile.
const GRID: usize = 10;
/// The noise's standard deviation, where black is 0 and white is 1.
const NOISE: f32 = 0.1;

fn main() -> Result<(), Box<dyn Error>> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let clean = Mat::from_fn(SIDE, SIDE, scene);
    let noise = Mat::from_fn(SIDE, SIDE, |_, _| NOISE * rng.sample::<f32, _>(StandardNormal));
    let noisy = &clean + noise;
    let holed =
        Mat::from_fn(
            SIDE,
            SIDE,
            |i, j| if rng.random_bool(0.4) { clean[(i, j)] } else { f32::NAN },
        );

    let (signals, means) = patches(&noisy);
    let learner = Learner::new(GRID * GRID, Coding::Lasso(3.0 * f64::from(NOISE)));
    let atoms = learner.learn(signals.as_ref(), Par::Seq)?;
    let dictionary = Dictionary::new(atoms.as_ref())?;

    // Code each patch until what is left of it could be noise.
    let bound = 1.15 * f64::from(NOISE) * PATCH as f64;
    let codes = Omp::residual(bound).solve_batch(&dictionary, signals.as_ref(), Par::Seq)?;
    let denoised = blend(&atoms, &codes, &means);

    // Code each patch by the pixels that it has.
    let (signals, means) = patches(&holed);
    let known = Mat::from_fn(signals.nrows(), signals.ncols(), |i, j| !signals[(i, j)].is_nan());
    let options = Options { mask: Some(known.as_ref()), ..Options::default() };
    let (mut codes, workspace) = (vec![Code::default(); means.len()], &mut Workspace::new());
    Homotopy::penalty(0.02).solve_into(
        &dictionary,
        signals.as_ref(),
        &mut codes,
        &options,
        workspace,
    )?;
    let inpainted = blend(&atoms, &codes, &means);

    for (name, picture) in [("noisy", &noisy), ("denoised", &denoised), ("inpainted", &inpainted)] {
        let error = (picture - &clean).norm_l2() / SIDE as f32;
        println!("{name}: a peak signal-to-noise ratio of {:.1} dB", -20.0 * error.log10());
    }
    let panels = [tile(&atoms), noisy, denoised, holed, inpainted];
    let mut sheet = GrayImage::from_pixel(5 * (SIDE as u32 + 8) - 8, SIDE as u32, Luma([255]));
    for (left, panel) in (0..).step_by(SIDE + 8).zip(panels) {
        let level = |x, y| Luma([(255.0 * panel[(y as usize, x as usize)]) as u8]);
        imageops::replace(
            &mut sheet,
            &GrayImage::from_fn(SIDE as u32, SIDE as u32, level),
            left,
            0,
        );
    }
    Ok(sheet.save(std::env::args().nth(1).unwrap_or("restore.png".into()))?)
}

/// A sun of rings over a striped hill and a chequered field.
fn scene(row: usize, column: usize) -> f32 {
    let (x, y) = (column as f32 / SIDE as f32, row as f32 / SIDE as f32);
    let from_sun = (x - 0.68).hypot(y - 0.27);
    if y > 0.78 + 0.1 * x {
        0.5 + 0.3 * (3.0 * (50.0 * x).sin() * (50.0 * y).sin()).tanh()
    } else if y > 0.55 - 0.13 * (6.0 * x).sin() {
        0.3 + 0.2 * (90.0 * (x + y)).sin()
    } else if from_sun < 0.2 {
        0.75 + 0.2 * (100.0 * from_sun).cos()
    } else {
        0.35 + 0.6 * y
    }
}

/// Where entry `entry` of patch `patch` lies in the picture.
fn pixel(entry: usize, patch: usize) -> (usize, usize) {
    (patch % ACROSS + entry % PATCH, patch / ACROSS + entry / PATCH)
}

/// Every patch as a column, less the mean of its known pixels; and those means.
fn patches(picture: &Mat<f32>) -> (Mat<f32>, Vec<f32>) {
    let mut patches = Mat::from_fn(PATCH * PATCH, ACROSS * ACROSS, |i, j| picture[pixel(i, j)]);
    let centre = |patch: usize| {
        let entries = patches.col_as_slice_mut(patch);
        let known = entries.iter().filter(|entry| !entry.is_nan());
        let mean = known.clone().sum::<f32>() / known.count() as f32;
        entries.iter_mut().for_each(|entry| *entry -= mean);
        mean
    };
    let means = (0..ACROSS * ACROSS).map(centre).collect();
    (patches, means)
}

/// Rebuilds the patches, and averages them where they overlap.
fn blend(atoms: &Mat<f32>, codes: &[Code<f32>], means: &[f32]) -> Mat<f32> {
    let [mut sums, mut counts] = [(); 2].map(|()| Mat::<f32>::zeros(SIDE, SIDE));
    for (patch, (code, mean)) in codes.iter().zip(means).enumerate() {
        for entry in 0..PATCH * PATCH {
            let detail: f32 = code.iter().map(|(atom, value)| value * atoms[(entry, atom)]).sum();
            sums[pixel(entry, patch)] += mean + detail;
            counts[pixel(entry, patch)] += 1.0;
        }
    }
    Mat::from_fn(SIDE, SIDE, |i, j| sums[(i, j)] / counts[(i, j)])
}

/// The atoms side by side, enlarged to fill a picture, with white lines between them.
fn tile(atoms: &Mat<f32>) -> Mat<f32> {
    let cell = SIDE / GRID;
    Mat::from_fn(SIDE, SIDE, |i, j| {
        let (row, column) = (i % cell * PATCH / cell, j % cell * PATCH / cell);
        let is_line = i % cell == cell - 1 || j % cell == cell - 1;
        let entry = atoms[(row + PATCH * column, i / cell + GRID * (j / cell))];
        if is_line { 1.0 } else { 0.5 + 2.0 * entry }
    })
}
