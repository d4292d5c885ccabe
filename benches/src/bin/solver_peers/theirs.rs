//! The peers' side: runs `solvers.py`, and keeps the fastest right answer.

use anyhow::{Context, Result, ensure};
use sparsid_benches::peers::{answer, script};
use sparsid_benches::problems::{LAMBDA, Problem, Recipe};
use tempfile::TempDir;

use crate::ours::Timing;

#[derive(serde::Deserialize)]
struct PeerTiming {
    task: String,
    peer: String,
    #[serde(flatten)]
    timing: Timing,
}

pub struct Theirs {
    folder: TempDir,
    recipe: Recipe,
    singles: usize,
    timings: Vec<(usize, PeerTiming)>,
}

impl Theirs {
    pub fn new(recipe: Recipe, problem: &Problem, singles: usize) -> Result<Self> {
        Ok(Self { folder: problem.save()?, recipe, singles, timings: Vec::new() })
    }

    /// Runs the tasks, and returns the sum of their times per signal.
    pub fn run(&mut self, kernel: Option<&str>, threads: usize, tasks: &[&str]) -> Result<f64> {
        let mut command = script("solvers.py", threads)?;
        command.envs(kernel.map(|kernel| ("OPENBLAS_CORETYPE", kernel))).arg(self.folder.path());
        command
            .args([self.recipe.rows, self.recipe.k].map(|n| n.to_string()))
            .arg(LAMBDA.to_string());
        command.args([threads, self.singles].map(|n| n.to_string())).args(tasks);
        let timings: Vec<PeerTiming> = answer(&mut command)?;
        let total = timings.iter().map(|peer| peer.timing.seconds).sum();
        self.timings.extend(timings.into_iter().map(|timing| (threads, timing)));
        Ok(total)
    }

    /// How many times faster `ours` is than the fastest right answer of `peer` to any of `tasks`.
    /// Fails if any peer's answers are better than ours.
    pub fn ratio(&self, ours: &Timing, peer: &str, threads: usize, tasks: &[&str]) -> Result<f64> {
        let mut best: Option<f64> = None;
        for (used, PeerTiming { task, peer: name, timing }) in &self.timings {
            if *used != threads || name != peer || !tasks.contains(&task.as_str()) {
                continue;
            }
            // Rounding can turn a greedy choice, so OMP's costs agree only on average.
            let tolerance = if task.starts_with("omp") { 1e-2 } else { 1e-4 };
            let excess = timing.costs.iter().sum::<f64>() / ours.costs.iter().sum::<f64>() - 1.0;
            ensure!(excess > -tolerance, "{peer} beats our cost on {task} by {:e}", -excess);
            if excess < tolerance {
                best = Some(best.map_or(timing.seconds, |best| best.min(timing.seconds)));
            } else {
                eprintln!("  {peer} is wrong on {task}: its cost is {excess:.1e} above ours");
            }
        }
        Ok(best.with_context(|| format!("{peer} has no right answer to {tasks:?}"))? / ours.seconds)
    }
}
