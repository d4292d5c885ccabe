//! Scoring people against galleries that were fitted without them.

use std::collections::HashSet;

use faer::Par;
use rayon::prelude::*;
use sparsid_classifier::Calibration;
use sparsid_projection::{Context, Projection};

use crate::fit::{Fit, Roster};
use crate::vector::quantile;
use crate::{Features, Options, Result, Samples};

/// Nobody scores this high against another person's photos.
const SAME_PHOTO: f32 = 0.98;
/// A row scores this against its own copy.
const SAME_ROW: f32 = 1.0 - 1e-6;

/// How much work trials may take, whatever the size of the gallery.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub folds: usize,
    pub people: usize,
    pub samples: usize,
}

/// The scores of held-out people and of held-out samples.
#[derive(Default)]
pub(crate) struct Trials {
    /// For each held-out person, their samples' scores against whoever they resemble most.
    strangers: Vec<Vec<f32>>,
    /// The scores of held-out samples that were rightly named.
    pub members: Vec<f32>,
    /// The size of the gallery that each stranger met.
    classes: Vec<usize>,
}

impl Trials {
    /// Holds out each person once. A `kept` projection is not learned anew.
    pub fn run(
        roster: Roster<'_>,
        options: &Options,
        kept: Option<&Projection<f32>>,
        budget: Budget,
    ) -> Result<Self> {
        let people = spread(&roster.rows_by_class(), budget.people);
        let each = budget.samples / people.len();
        let people: Vec<_> = people.iter().map(|rows| spread(&distinct(rows), each)).collect();
        let fold = |fold| Self::fold(roster.members, &people, options, kept, (fold, budget.folds));
        let mut all = Self::default();
        for trials in (0..budget.folds).into_par_iter().map(fold).collect::<Result<Vec<_>>>()? {
            all.strangers.extend(trials.strangers);
            all.members.extend(trials.members);
            all.classes.extend(trials.classes);
        }
        Ok(all)
    }

    fn fold(
        like: &Samples,
        people: &[Vec<&[f32]>],
        options: &Options,
        kept: Option<&Projection<f32>>,
        (fold, folds): (usize, usize),
    ) -> Result<Self> {
        // Faces have a threshold to fall back on; plain vectors have only their own scores.
        let vectors = matches!(like.encoder().features(), Features::Vectors { .. });
        let nobody = Samples::new(like.encoder().clone());
        let (mut gallery, mut strangers, mut members) = (nobody.clone(), Vec::new(), Vec::new());
        for (person, rows) in people.iter().enumerate() {
            // A gallery of one person says nothing about a larger one.
            if person % folds == fold && people.len() > 2 {
                strangers.push(rows);
                continue;
            }
            let class = gallery.names().len();
            for (i, &row) in rows.iter().enumerate() {
                // Neighbouring rows may be nearly the same, so they are held out together.
                let run = vectors && rows.len() > 1 && i * folds / rows.len() == fold;
                if run || (!vectors && rows.len() > 3 && i == fold) {
                    members.push((class, row));
                } else {
                    gallery.push_values(&person.to_string(), row, false);
                }
            }
        }
        let roster = Roster { cohort: &nobody, members: &gallery };
        let fit = Fit::learn(roster, options, kept, Context::new(Par::Seq))?;
        let best = |rows: &[&[f32]]| -> Result<Vec<(usize, f32)>> {
            let projected = fit.space.project(rows)?;
            let best = |(row, projected): (&&[f32], _)| {
                let answer = fit.classify(roster, row, projected)?;
                let score = fit.score(roster, &fit.space.point(row, projected), &answer);
                Ok((answer.best().class, score))
            };
            rows.iter().zip(projected.chunks(fit.space.dims())).map(best).collect()
        };
        let mut trials =
            Self { classes: vec![roster.classes(); strangers.len()], ..Self::default() };
        for rows in strangers {
            trials.strangers.push(best(rows)?.into_iter().map(|(_, score)| score).collect());
        }
        let (classes, rows): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let right = best(&rows)?.into_iter().zip(classes).filter(|(best, class)| best.0 == *class);
        trials.members = right.map(|((_, score), _)| score).collect();
        Ok(trials)
    }

    /// How strangers score. Someone who scores as members do is in the gallery under a second
    /// name, and is left out: they would raise the threshold above everybody.
    pub fn calibration(mut self, features: &Features) -> Option<Calibration> {
        if !matches!(features, Features::Vectors { .. }) {
            let usual = quantile(&mut self.members, 0.5).unwrap_or(SAME_PHOTO);
            self.strangers.retain_mut(|scores| quantile(scores, 0.5) < Some(usual));
            self.strangers.iter_mut().for_each(|scores| scores.retain(|&score| score < SAME_PHOTO));
        }
        let mut scores = self.strangers.concat();
        scores.retain(|&score| score < SAME_ROW);
        let classes = self.classes.iter().sum::<usize>() as f64 / self.classes.len() as f64;
        Calibration::new(scores, classes)
    }
}

/// The rows without their copies, which would match each other perfectly when one is held out.
fn distinct<'a>(rows: &[&'a [f32]]) -> Vec<&'a [f32]> {
    let mut seen = HashSet::<&[u8]>::new();
    rows.iter().copied().filter(|row| seen.insert(bytemuck::cast_slice(row))).collect()
}

/// At most `count` items, evenly spaced.
fn spread<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|i| items[i * items.len() / count].clone()).collect()
}
