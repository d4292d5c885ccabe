//! The accuracy of SRC, at a tight ε and at each of several λ.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;
use sparsid_classifier::Gallery;
use sparsid_solvers::{Homotopy, Solver, Workspace};

use crate::faces::Trial;
use crate::figure::{Figure, Runs};

/// The residual bound of Wright et al., on unit probes. The opti-SRC paper does not give its own.
pub const TIGHT: f64 = 0.05;
const PENALTIES: [f64; 6] = [0.003, 0.01, 0.03, 0.1, 0.2, 0.4];
pub const CORRECT: (&str, usize) = ("% correct", 1);

/// The percentage of the test samples that SRC names correctly.
pub fn percent_correct(
    trial: &Trial,
    gallery: &Gallery<f32>,
    solver: &dyn Solver<f32>,
) -> Result<f64> {
    let probes = Vec::from_iter(trial.test.iter());
    let correct: Result<usize> = (probes.par_iter())
        .map_init(Workspace::new, |workspace, &(probe, label)| {
            let answer = gallery.classify_in(solver, probe, workspace)?;
            Ok(usize::from(answer.best().class == label))
        })
        .sum();
    Ok(100.0 * correct? as f64 / probes.len() as f64)
}

/// Two figures of accuracy: at the tight ε, and at the λ that suits each method and point best.
pub struct Scores {
    tight: Figure,
    best: Figure,
    /// For each method and point, the runs at each penalty.
    penalised: BTreeMap<(&'static str, usize), [Runs; PENALTIES.len()]>,
}

impl Scores {
    pub fn new(name: &str, x: (&'static str, &[usize])) -> Self {
        let figure = |suffix, title| Figure::new(&format!("{name}-{suffix}"), title, x, CORRECT);
        Self {
            tight: figure("tight", "accuracy at ε = 0.05"),
            best: figure("best", "accuracy at the best λ"),
            penalised: BTreeMap::new(),
        }
    }

    /// Adds one run of a method, on samples that it has projected.
    pub fn record(&mut self, method: &'static str, point: usize, trial: &Trial) -> Result<()> {
        let gallery = Gallery::new(trial.train.view(), &trial.train.labels)?;
        let correct = |solver| percent_correct(trial, &gallery, &solver);
        (self.tight).record(method, point, correct(Homotopy::residual(TIGHT))?);
        // Mentioning the method here fixes its place, and so its colour, in both figures.
        self.best.runs(method, point);
        let by_penalty = self.penalised.entry((method, point)).or_default();
        for (runs, penalty) in by_penalty.iter_mut().zip(PENALTIES) {
            runs.values.push(correct(Homotopy::penalty(penalty))?);
        }
        Ok(())
    }

    /// The two figures. The best λ has the highest mean over the runs, on the test samples.
    pub fn figures(mut self) -> Vec<Figure> {
        for ((method, point), by_penalty) in self.penalised {
            let choices = by_penalty.into_iter().zip(PENALTIES);
            let best = choices.max_by(|a, b| a.0.mean().total_cmp(&b.0.mean()));
            if let Some((mut runs, penalty)) = best {
                runs.note = format!(" (λ {penalty})");
                *self.best.runs(method, point) = runs;
            }
        }
        vec![self.tight, self.best]
    }
}
