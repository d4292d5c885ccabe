//! Sparse coding problems, with unit atoms and unit signals.

use anyhow::Result;
use faer::{Mat, MatRef};
use rand::seq::index;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sparsid_datasets::{Dataset, Folder, Split};
use sparsid_features::{Extractor, Pixels};
use sparsid_solvers::Real;

/// The lasso's penalty on every problem.
pub const LAMBDA: f64 = 0.01;

/// A dictionary and a batch of signals.
pub struct Problem {
    /// As columns.
    pub atoms: Mat<f64>,
    /// As columns.
    pub signals: Mat<f64>,
}

/// How to make a problem.
#[derive(Clone, Copy)]
pub struct Recipe {
    source: Source,
    /// The length of an atom.
    pub rows: usize,
    /// The number of atoms.
    pub atoms: usize,
    /// The number of atoms for OMP and FMP, and in each synthetic signal.
    pub k: usize,
}

#[derive(Clone, Copy)]
enum Source {
    Att,
    YaleB,
    /// Independent atoms, and this many signals.
    Gaussian(usize),
    /// Each atom has correlation 0.9 with the one before it.
    Correlated(usize),
}

/// The problems of the criterion benchmarks.
pub const RECIPES: [Recipe; 7] = [
    Recipe::new(Source::Att, 100, 200, 5),
    Recipe::new(Source::YaleB, 100, 1209, 32),
    Recipe::new(Source::YaleB, 500, 1209, 32),
    Recipe::new(Source::Gaussian(2000), 64, 256, 8),
    Recipe::new(Source::Gaussian(1000), 256, 1024, 32),
    Recipe::new(Source::Gaussian(20_000), 16, 32, 3),
    Recipe::new(Source::Correlated(1000), 128, 512, 12),
];

impl Recipe {
    const fn new(source: Source, rows: usize, atoms: usize, k: usize) -> Self {
        Self { source, rows, atoms, k }
    }

    /// Such as `yaleb 100x1209 k=32`.
    pub fn name(&self) -> String {
        let source = match self.source {
            Source::Att => "att",
            Source::YaleB => "yaleb",
            Source::Gaussian(_) => "gaussian",
            Source::Correlated(_) => "correlated",
        };
        format!("{source} {}x{} k={}", self.rows, self.atoms, self.k)
    }

    /// `None` for real faces without `SPARSID_DATA`.
    pub fn build(&self) -> Result<Option<Problem>> {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let (folder, split, pixels) = match self.source {
            Source::Gaussian(signals) => return Ok(Some(self.synthetic(rng, 0.0, signals))),
            Source::Correlated(signals) => return Ok(Some(self.synthetic(rng, 0.9, signals))),
            Source::Att => ("att", "first:5", Pixels::new(92, 112)?),
            Source::YaleB => ("yaleb", "random:0.5", Pixels::new(84, 96)?),
        };
        let Some(data) = crate::data_dir() else {
            return Ok(None);
        };
        let faces = Folder::open(data.join(folder))?;
        let split = split.parse::<Split>()?.apply(faces.labels().ids(), 0)?;
        let projection: Mat<f32> = cast(gaussian(rng, self.rows, pixels.dim()).as_ref());
        let project = |samples: &[usize]| -> Result<Mat<f64>> {
            let mut features = Mat::zeros(pixels.dim(), samples.len());
            for (column, &sample) in samples.iter().enumerate() {
                pixels.extract(faces.image(sample)?.view(), features.col_as_slice_mut(column))?;
            }
            Ok(unit(cast((&projection * features).as_ref())))
        };
        Ok(Some(Problem { atoms: project(&split.train)?, signals: project(&split.test)? }))
    }

    fn synthetic(&self, rng: &mut ChaCha8Rng, correlation: f64, count: usize) -> Problem {
        let mut atoms = gaussian(rng, self.rows, self.atoms);
        for j in 1..self.atoms {
            for i in 0..self.rows {
                atoms[(i, j)] *= (1.0 - correlation * correlation).sqrt();
                atoms[(i, j)] += correlation * atoms[(i, j - 1)];
            }
        }
        let atoms = unit(atoms);
        let mut clean = Mat::<f64>::zeros(self.rows, count);
        for mut signal in clean.col_iter_mut() {
            for atom in index::sample(rng, self.atoms, self.k) {
                signal += rng.sample::<f64, _>(StandardNormal) * atoms.col(atom);
            }
        }
        let signals = unit(unit(clean) + 0.05 * unit(gaussian(rng, self.rows, count)));
        Problem { atoms, signals }
    }
}

/// A matrix in another float type.
pub fn cast<From: Real, To: Real>(matrix: MatRef<From>) -> Mat<To> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| To::of(matrix[(i, j)].into()))
}

fn gaussian(rng: &mut ChaCha8Rng, rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

fn unit(mut matrix: Mat<f64>) -> Mat<f64> {
    for mut column in matrix.col_iter_mut() {
        column /= column.norm_l2();
    }
    matrix
}
