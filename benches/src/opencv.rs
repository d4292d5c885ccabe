//! What the comparisons with OpenCV share: its script, the faces, and checked timings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sparsid::Identification;
use sparsid_datasets::{Dataset, Folder, Split};

use crate::{data_dir, peers, timing::fastest};

/// Runs one task of `benches/peers/opencv_speed.py`.
pub fn ask<T: DeserializeOwned>(task: &str, job: &Value) -> Result<T> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, job.to_string())?;
    peers::answer(peers::script("opencv_speed.py", 1)?.arg(task).arg(file.path()))
}

/// Photos, and the number of the person in each.
#[derive(Clone)]
pub struct Photos {
    /// The files.
    pub paths: Vec<PathBuf>,
    /// The people.
    pub labels: Vec<usize>,
}

impl Photos {
    /// The gallery and the probes of a set under `SPARSID_DATA`.
    pub fn split(set: &str, split: &str) -> Result<[Self; 2]> {
        let folder = Folder::open(data_dir().context("SPARSID_DATA is not set")?.join(set))?;
        let all = Self { paths: folder.paths().to_vec(), labels: folder.labels().ids().to_vec() };
        let parts = split.parse::<Split>()?.apply(&all.labels, 0)?;
        Ok([parts.train, parts.test].map(|part| all.pick(part)))
    }

    /// Those at these indices.
    pub fn pick(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let pick = |i: usize| (self.paths[i].clone(), self.labels[i]);
        let (paths, labels) = indices.into_iter().map(pick).unzip();
        Self { paths, labels }
    }

    /// Copies as JPEG files in a new `folder`. With a margin, given as a share of the height, they
    /// are enlarged to 3000×4000 in colour.
    pub fn as_jpegs(&self, folder: &Path, margin: Option<f64>) -> Result<Self> {
        std::fs::create_dir(folder)?;
        let paths: Vec<_> =
            (0..self.paths.len()).map(|i| folder.join(format!("{i}.jpg"))).collect();
        let files: Vec<_> = self.paths.iter().zip(&paths).collect();
        ask::<()>(
            "write_jpegs",
            &json!({"files": files, "large": margin.is_some(), "margin": margin}),
        )?;
        Ok(Self { paths, labels: self.labels.clone() })
    }
}

/// The fastest run over some probes, and the person named for each.
#[derive(Deserialize)]
pub struct Timed {
    seconds: f64,
    answers: Vec<usize>,
}

impl Timed {
    /// Times a model of ours, whose people are named by their numbers.
    pub fn ours(work: impl FnMut() -> Result<Vec<Identification>>) -> Result<Self> {
        let (seconds, answers) = fastest(work);
        let answers =
            answers?.iter().map(|answer| answer.best.parse()).collect::<Result<_, _>>()?;
        Ok(Self { seconds, answers })
    }

    /// The seconds for each probe and the share named rightly. It fails below the share `least`,
    /// for then the run did not do the job.
    pub fn checked(&self, probes: &Photos, least: f64) -> Result<(f64, f64)> {
        let count = probes.labels.len();
        let right = self.answers.iter().zip(&probes.labels).filter(|(a, b)| a == b).count();
        let share = right as f64 / count as f64;
        ensure!(self.answers.len() == count && share >= least, "only {right} of {count} are right");
        Ok((self.seconds / count as f64, share))
    }
}

/// Runs `work` on this many threads.
pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(work)
}
