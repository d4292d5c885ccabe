//! The score that a probe needs.

use rayon::prelude::*;
use serde::Serialize;
use sparsid_classifier::Calibration;

use super::score::{COPY, Probe};
use crate::vector::{highest, quantile, spread};
use crate::{Bar, Options, Recognizer, Result, Samples};

/// The samples that are scored to measure a bar, however many there are.
const TRIALS: usize = 512;
/// The classes that each of them is scored against: those that it roughly resembles most.
const NEAREST: usize = 3;
/// Neighbouring samples may be nearly the same, so this share of a class is held out together.
const HELD_OUT: usize = 10;
/// A new class may be nearer than the known ones are to each other. So the bar refuses at least
/// this share of the classes' own samples, however far apart they lie.
const REFUSED: f64 = 0.06;
/// Up to this share, to keep clear of the other classes, or if there are none to show how near they come.
const REFUSED_NEAR_OTHERS: f64 = 0.25;
/// Keeping clear is staying within this part of the distance at which other classes begin.
const CLEARANCE: f32 = 0.8;
/// The bar if no class has two samples to show how far they vary.
const UNMEASURED: f32 = 0.95;

/// Where a model's threshold comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThresholdSource {
    /// It is the one that keeps the rate on public sets, for a group of this size.
    BuiltIn,
    /// The model's own samples gave it, scored against each other.
    Samples,
    /// The user chose it.
    Chosen,
}

impl std::fmt::Display for ThresholdSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::BuiltIn => "built in",
            Self::Samples => "measured on the samples",
            Self::Chosen => "chosen by the user",
        })
    }
}

/// The bars that a model's samples call for, where none is known beforehand. Otherwise zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Measured {
    pub members: f32,
    pub cohort: f32,
}

/// How one sample scores.
struct Trial {
    class: usize,
    own: Option<f32>,
    other: Option<f32>,
}

impl Recognizer {
    /// The least score that is accepted.
    pub fn threshold(&self) -> f32 {
        self.sourced_threshold().0
    }

    pub(super) fn sourced_threshold(&self) -> (f32, ThresholdSource) {
        if let Some(chosen) = self.options().threshold {
            return (chosen, ThresholdSource::Chosen);
        }
        let built_in = self.bar().threshold(self.names().len(), self.options().far);
        let bars = [
            (self.floor.unwrap_or(0.0), ThresholdSource::Chosen),
            (self.measured.members.max(self.measured.cohort), ThresholdSource::Samples),
            (built_in.clamp(f32::EPSILON, COPY), ThresholdSource::BuiltIn),
        ];
        bars.into_iter().reduce(|a, b| if a.0 > b.0 { a } else { b }).unwrap_or(bars[0])
    }

    /// The numbers of the rule for this model's features.
    pub fn bar(&self) -> Bar {
        let bar = self.classifier.profile.bar;
        Bar { allowance: bar.allowance.max(self.measured.members), ..bar }
    }

    /// Sets a threshold of your own, from 0 to 1, or with `None` goes back to the one for the rate.
    pub fn set_threshold(&mut self, threshold: Option<f32>) -> Result<()> {
        self.retune(Options { threshold, ..self.options().clone() })
    }

    /// Sets the share of strangers that may be accepted, and drops any threshold of your own.
    pub fn set_far(&mut self, far: f64) -> Result<()> {
        self.retune(Options { far, threshold: None, ..self.options().clone() })
    }

    fn retune(&mut self, options: Options) -> Result<()> {
        options.check()?;
        (self.classifier.options, self.floor) = (options, None);
        self.measure();
        Ok(())
    }

    pub(crate) fn measure(&mut self) {
        self.measured = Measured::default();
        if self.classifier.profile.calibrated || self.names().is_empty() {
            return;
        }
        let people = self.names().len();
        let tail = |scores: Vec<f32>, met: usize| {
            // A copy says that a sample is misfiled, and not how strangers score.
            let scores: Vec<_> = scores.into_iter().filter(|&score| score < COPY).collect();
            // Samples cannot show a rate finer than one in their number.
            let far = self.options().far.max(1.0 / (scores.len() + 1) as f64);
            Calibration::new(scores, met as f64).map_or(0.0, |scores| scores.threshold(people, far))
        };
        let trials = self.trials(self.members(), true);
        let mut own: Vec<_> = trials.iter().filter_map(|trial| trial.own).collect();
        // A class that is another under a second name would lift the bar above everybody.
        let mut confused = vec![0; people];
        for Trial { class, own, other } in &trials {
            confused[*class] += if own.is_some() && other > own { 2 } else { -1 };
        }
        let others = trials
            .iter()
            .filter(|trial| confused[trial.class] <= 0)
            .filter_map(|trial| trial.other);
        let cohort = self.trials(&self.cohort, false).into_iter().filter_map(|trial| trial.other);
        let others = tail(others.collect(), people - 1);
        let [near, nearer] = [REFUSED, REFUSED_NEAR_OTHERS].map(|share| quantile(&mut own, share));
        let members = match (near.zip(nearer), self.classifier.profile.photos) {
            (None, true) => others,
            (None, false) => others.max(UNMEASURED),
            (Some((near, nearer)), true) => others.max(if people > 1 { near } else { nearer }),
            (Some((near, nearer)), false) => {
                // The units were taken from these rows, so new ones seem farther: their squares by
                // the mean of an inverse sample variance.
                let rows = self.members().len().max(4) as f32;
                let [near, nearer] = [near, nearer]
                    .map(|own| at_distance(own, ((rows - 1.0) / (rows - 3.0)).sqrt()));
                let clear = if people > 1 { at_distance(others, CLEARANCE) } else { 1.0 };
                others.max(near).max(clear.min(nearer))
            }
        };
        self.measured = Measured {
            members: members.min(COPY),
            cohort: tail(cohort.collect(), people).min(COPY),
        };
    }

    fn trials(&self, samples: &Samples, are_members: bool) -> Vec<Trial> {
        let by_class = samples.by_person();
        let places = by_class
            .iter()
            .enumerate()
            .flat_map(|(class, all)| (0..all.len()).map(move |i| (class, i)));
        let trial = |(class, place): (usize, usize)| {
            let probe = self.scorer.probe(samples.features(by_class[class][place]));
            let run = by_class[class].len().div_ceil(HELD_OUT);
            let first = place / run * run;
            let out = first..by_class[class].len().min(first + run);
            let own = are_members
                .then(|| self.score_without(self.template(class), &probe, out))
                .flatten();
            Trial { class, own, other: self.best_other(&probe, are_members.then_some(class)) }
        };
        spread(&places.collect::<Vec<_>>(), TRIALS).into_par_iter().map(trial).collect()
    }

    fn best_other(&self, probe: &Probe, own: Option<usize>) -> Option<f32> {
        let likeness = self.member_roster.signatures().likeness(probe).into_iter().enumerate();
        let nearest =
            highest(likeness.filter(|&(class, _)| Some(class) != own), NEAREST).into_iter();
        nearest.map(|(class, _)| self.own_score(self.template(class), probe)).reduce(f32::max)
    }
}

/// The score of a row that is `factor` times as far from a class as one that has `score`.
fn at_distance(score: f32, factor: f32) -> f32 {
    (1.0 + (score.powi(-2) - 1.0) * factor * factor).sqrt().recip()
}
