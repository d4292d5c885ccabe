//! The data sets, as the papers prepare them.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::Result;
use faer::{Mat, MatRef, Par};
use rayon::prelude::*;
use sparsid_benches::data_dir;
use sparsid_benches::problems::cast;
use sparsid_datasets::{Dataset, Folder, Partition, Split};
use sparsid_features::{Extractor, Pixels};
use sparsid_projection::Projection;

/// A data set with the image size and the split of the opti-SRC paper.
pub struct Faces {
    pub name: &'static str,
    pub title: &'static str,
    pub folder: Folder,
    pub pixels: Pixels,
    pub partition: Partition,
    rotated: OnceCell<Trial>,
}

impl Faces {
    /// The sets under `SPARSID_DATA`, and AR if its folder is given.
    pub fn find(ar: Option<PathBuf>) -> Result<Vec<Self>> {
        let in_data = |name| data_dir().map(|data| data.join(name)).filter(|path| path.exists());
        let sets = [
            ("att", "AT&T", in_data("att"), (92, 112), "first:5"),
            ("yaleb", "Yale B", in_data("yaleb"), (84, 96), "first:32:10"),
            // The paper has no AR; this is its usual split, the first session against the second.
            ("ar", "AR", ar, (60, 82), "first:13"),
        ];
        let mut found = Vec::new();
        for (name, title, path, (width, height), split) in sets {
            let Some(path) = path else {
                eprintln!("{title}: no folder, so it is left out");
                continue;
            };
            let folder = Folder::open(path)?;
            found.push(Self {
                name,
                title,
                pixels: Pixels::new(width, height)?,
                partition: split.parse::<Split>()?.apply(folder.labels().ids(), 0)?,
                folder,
                rotated: OnceCell::new(),
            });
        }
        Ok(found)
    }

    pub fn people(&self) -> usize {
        self.folder.labels().names().len()
    }

    /// The features of every photo, one to a column.
    pub fn features(&self, extractor: &impl Extractor) -> Result<Samples> {
        let folder = &self.folder;
        let of_photo = |photo| Ok(extractor.features(folder.image(photo)?.view())?);
        let columns: Vec<Vec<f32>> =
            (0..folder.len()).into_par_iter().map(of_photo).collect::<Result<_>>()?;
        Ok(Samples {
            columns: Mat::from_fn(extractor.dim(), columns.len(), |i, j| columns[j][i]),
            labels: folder.labels().ids().to_vec(),
        })
    }

    /// The paper's split of the pixels, each photo at unit length.
    pub fn unit_pixels(&self) -> Result<Trial> {
        let mut all = self.features(&self.pixels)?;
        all.columns = unit_columns(all.columns);
        Ok(all.split(&self.partition))
    }

    /// [`unit_pixels`](Self::unit_pixels) in an orthonormal basis of the span of all the photos.
    ///
    /// A Gaussian matrix is Gaussian in any orthonormal basis, so the experiments' results have
    /// the same distribution here as on pixels, for a fraction of the work.
    pub fn rotated_pixels(&self) -> Result<&Trial> {
        if let Some(trial) = self.rotated.get() {
            return Ok(trial);
        }
        let mut trial = self.unit_pixels()?;
        let both = faer::concat![[trial.train.columns, trial.test.columns]];
        let qr = cast::<f32, f64>(both.as_ref()).qr();
        let (train, test) = qr.thin_R().split_at_col(trial.train.labels.len());
        (trial.train.columns, trial.test.columns) = (cast(train), cast(test));
        Ok(self.rotated.get_or_init(|| trial))
    }
}

/// Scales every column but the zero ones to unit length.
pub fn unit_columns(mut columns: Mat<f32>) -> Mat<f32> {
    for mut column in columns.col_iter_mut() {
        column /= f64::from(column.norm_l2().max(f32::MIN_POSITIVE));
    }
    columns
}

/// Labelled columns.
pub struct Samples {
    pub columns: Mat<f32>,
    pub labels: Vec<usize>,
}

impl Samples {
    pub fn view(&self) -> MatRef<'_, f32> {
        self.columns.as_ref()
    }

    /// Each sample with its label.
    pub fn iter(&self) -> impl Iterator<Item = (&[f32], usize)> {
        (0..self.labels.len()).map(|j| (self.columns.col_as_slice(j), self.labels[j]))
    }

    pub fn split(&self, partition: &Partition) -> Trial {
        Trial { train: self.select(&partition.train), test: self.select(&partition.test) }
    }

    pub fn select(&self, kept: &[usize]) -> Self {
        let entry = |i, j: usize| self.columns[(i, kept[j])];
        Self {
            columns: Mat::from_fn(self.columns.nrows(), kept.len(), entry),
            labels: kept.iter().map(|&j| self.labels[j]).collect(),
        }
    }

    fn with_columns(&self, columns: Mat<f32>) -> Self {
        let labels = self.labels.clone();
        Self { columns, labels }
    }
}

/// Samples to train on, and samples to test on.
pub struct Trial {
    pub train: Samples,
    pub test: Samples,
}

impl Trial {
    pub fn project(&self, projection: &Projection<f32>) -> Result<Self> {
        let project = |side: &Samples| -> Result<Samples> {
            Ok(side.with_columns(projection.apply_batch(side.view(), Par::rayon(0))?))
        };
        Ok(Self { train: project(&self.train)?, test: project(&self.test)? })
    }

    /// The first `dims` values of each sample.
    pub fn first_dims(&self, dims: usize) -> Self {
        self.map(|side| side.with_columns(side.columns.subrows(0, dims).to_owned()))
    }

    /// The samples of the first `people` people.
    pub fn first_people(&self, people: usize) -> Self {
        self.map(|side| {
            let kept = (0..side.labels.len()).filter(|&j| side.labels[j] < people);
            side.select(&Vec::from_iter(kept))
        })
    }

    fn map(&self, change: impl Fn(&Samples) -> Samples) -> Self {
        Self { train: change(&self.train), test: change(&self.test) }
    }
}
