//! Shen et al. (2014): does a confidence of 0.16 keep intruders out?

use anyhow::Result;
use sparsid_classifier::Gallery;
use sparsid_datasets::Split;
use sparsid_solvers::{Homotopy, Workspace};

use crate::faces::Faces;
use crate::figure::Figure;
use crate::opti_src::{USUAL_DIMS, random};
use crate::scores::TIGHT;

/// The paper's threshold.
const THRESHOLD: f64 = 0.16;
const GROUP_SIZES: [usize; 2] = [3, 10];
const RUNS: u64 = 10;

/// The members and strangers accepted by random groups, each with a random projection.
pub fn accepted(faces: &Faces) -> Result<Vec<Figure>> {
    let x = ("people in the group", &GROUP_SIZES[..]);
    let mut figure = Figure::new("confidence", "a confidence of 0.16", x, ("% accepted", 1));
    let (solver, mut workspace) = (Homotopy::residual(TIGHT), Workspace::new());
    for seed in 0..RUNS {
        let trial = random(faces.rotated_pixels()?, USUAL_DIMS, seed)?;
        for (point, size) in GROUP_SIZES.into_iter().enumerate() {
            let group = Split::RandomCount(size).apply(&vec![0; faces.people()], seed)?.train;
            let labels = &trial.train.labels;
            let theirs = (0..labels.len()).filter(|&photo| group.contains(&labels[photo]));
            let enrolled = trial.train.select(&Vec::from_iter(theirs));
            let place = |person: &usize| group.iter().position(|member| member == person);
            let classes = Vec::from_iter(enrolled.labels.iter().filter_map(place));
            let gallery = Gallery::new(enrolled.view(), &classes)?;

            let mut tallies = [("members", 0, 0), ("strangers", 0, 0)];
            for (probe, person) in trial.test.iter() {
                let answer = gallery.classify_in(&solver, probe, &mut workspace)?;
                let is_named = place(&person).is_none_or(|class| class == answer.best().class);
                let (_, passed, all) = &mut tallies[usize::from(place(&person).is_none())];
                *passed += u32::from(is_named && answer.confidence() >= THRESHOLD);
                *all += 1;
            }
            for (who, passed, all) in tallies {
                figure.record(who, point, 100.0 * f64::from(passed) / f64::from(all));
            }
        }
    }
    Ok(vec![figure])
}
