//! How well members are told from strangers.

use serde::Serialize;
use sparsid_classifier::Roc;

use super::Rate;
use crate::error::Result;
use crate::input::Samples;
use crate::progress::{Progress, Stage};
use crate::unlock::{Identification, Recognizer};
use crate::verdict::Verdict;

/// The parts that people are divided into, each of which plays the strangers in turn.
const FOLDS: usize = 3;
/// One fold of a gallery this large gives enough strangers.
const LARGE: usize = 3000;
/// The shares of strangers for which a threshold is sought.
const TARGETS: [f64; 4] = [0.1, 0.01, 0.001, 0.0001];
/// Such a threshold is a whole number of these, so that it can be typed as it is shown.
const THRESHOLD_STEPS: f32 = 1000.0;

/// How well members are told from strangers. A member counts as let in only under the right name.
#[derive(Clone, Debug, Serialize)]
pub struct OpenSet {
    /// The number of members' probes.
    pub members: usize,
    /// The number of strangers' probes.
    pub strangers: usize,
    /// Whether the strangers are members held out of further models, for want of real ones.
    pub held_out: bool,
    /// The model's own threshold; with several models, their mean.
    pub threshold: f32,
    /// The members who are not let in at that threshold.
    pub members_refused: Rate,
    /// Those of them who are let in under another member's name.
    pub members_misnamed: Rate,
    /// The strangers who are let in.
    pub strangers_admitted: Rate,
    /// The threshold that each share of strangers needs, as far as there are strangers enough.
    pub operating_points: Vec<OperatingPoint>,
    /// The share of members accepted at the model's threshold.
    pub members_accepted: f64,
    /// The share of strangers accepted at it.
    pub strangers_accepted: f64,
    /// The curve's share of members at 1% of strangers, however few those are.
    pub members_at_1_percent: f64,
    /// The same at 0.1%.
    pub members_at_0_1_percent: f64,
    /// The rate at which as many members are refused as strangers accepted.
    pub equal_error_rate: f64,
    /// The whole curve.
    pub roc: Roc,
    /// Every probe, and what became of it.
    #[serde(skip)]
    pub trials: Vec<Trial>,
}

/// The laxest threshold that keeps to a share of strangers, and what it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct OperatingPoint {
    /// The share of strangers that may be admitted.
    pub far: f64,
    /// The threshold.
    pub threshold: f32,
    /// The members whom it refuses.
    pub members_refused: Rate,
    /// The strangers whom it admits.
    pub strangers_admitted: Rate,
}

/// One probe put to one model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trial {
    /// Its index among the test samples or, if `from_training`, among the training samples.
    pub probe: usize,
    /// Which of the two it comes from. People who are held out probe with both.
    pub from_training: bool,
    /// Who it was.
    pub truth: String,
    /// Whether that person was in the model.
    pub member: bool,
    /// The model's answer.
    pub answer: Identification,
    /// The training sample of the best match that is most like it.
    pub nearest: usize,
    /// The model's threshold.
    pub threshold: f32,
}

impl Trial {
    /// Whether it is a member who was taken for another, accepted or not.
    pub fn is_misnamed(&self) -> bool {
        self.member && self.answer.best != self.truth && self.answer.verdict != Verdict::NoFace
    }

    /// Its score, or `None` if no threshold would let it in.
    pub fn score(&self) -> Option<f32> {
        let possible = matches!(self.answer.verdict, Verdict::Accepted | Verdict::Unknown);
        (possible && !self.is_misnamed()).then_some(self.answer.score)
    }

    /// Whether it is a member who was not let in, or a stranger who was.
    pub fn is_error(&self) -> bool {
        self.member != (self.answer.is_accepted() && !self.is_misnamed())
    }
}

impl OpenSet {
    /// Gives `None` unless there are trials of both members and strangers.
    pub(super) fn new(trials: Vec<Trial>, held_out: bool) -> Option<Self> {
        let (members, strangers): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| trial.member);
        let scores = |trials: &[&Trial]| Vec::from_iter(trials.iter().map(|trial| trial.score()));
        let roc = Roc::new(&scores(&members), &scores(&strangers))?;
        let members_refused = rate(&members, Trial::is_error);
        let strangers_admitted = rate(&strangers, Trial::is_error);

        let operating_point = |far: f64| {
            let first_too_many = roc.points().iter().find(|point| point.strangers > far);
            let refused = first_too_many.map_or(0.0, |point| point.threshold);
            let threshold = ((refused * THRESHOLD_STEPS).floor() + 1.0) / THRESHOLD_STEPS;
            let passes = |trial: &Trial| trial.score().is_some_and(|score| score >= threshold);
            let members_refused = rate(&members, |trial| !passes(trial));
            OperatingPoint {
                far,
                threshold,
                members_refused,
                strangers_admitted: rate(&strangers, passes),
            }
        };
        let supported = |far: &f64| strangers_admitted.samples >= Rate::samples_needed(*far);
        let thresholds = trials.iter().map(|trial| f64::from(trial.threshold));
        Some(Self {
            members: members.len(),
            strangers: strangers.len(),
            held_out,
            threshold: (thresholds.sum::<f64>() / trials.len() as f64) as f32,
            members_refused,
            members_misnamed: rate(&members, |it| it.is_misnamed() && it.answer.is_accepted()),
            strangers_admitted,
            operating_points: TARGETS.into_iter().filter(supported).map(operating_point).collect(),
            members_accepted: (members.len() - members_refused.count) as f64 / members.len() as f64,
            strangers_accepted: strangers_admitted.share(),
            members_at_1_percent: roc.members_at(0.01),
            members_at_0_1_percent: roc.members_at(0.001),
            equal_error_rate: roc.equal_error_rate(),
            roc,
            trials,
        })
    }

    /// The next lower share of strangers, which these are too few to show.
    pub fn first_unsupported(&self) -> Option<f64> {
        TARGETS.get(self.operating_points.len()).copied()
    }
}

fn rate(trials: &[&Trial], happened: impl Fn(&Trial) -> bool) -> Rate {
    Rate::new(trials.iter().map(|it| (&*it.truth, (it.from_training, it.probe), happened(it))))
}

impl Recognizer {
    /// Measures how well strangers are kept out.
    ///
    /// People in `test` who are not members are the strangers. If there are none, a third of the
    /// members at a time are left out of a new model, and all their samples probe it. The answer
    /// is `None` if that leaves no members' or no strangers' probes.
    pub fn evaluate_open_set(
        &self,
        test: &Samples,
        progress: Progress<'_>,
    ) -> Result<Option<OpenSet>> {
        let trials = self.open_trials(test, true, progress)?;
        Ok(OpenSet::new(trials, self.knows_all(test)))
    }

    pub(super) fn knows_all(&self, test: &Samples) -> bool {
        test.names().iter().all(|name| self.members().person(name).is_some())
    }

    /// People who are held out probe with their training samples too, if `with_training`.
    pub(super) fn open_trials(
        &self,
        test: &Samples,
        with_training: bool,
        progress: Progress<'_>,
    ) -> Result<Vec<Trial>> {
        let (members, all) = (self.members(), Vec::from_iter(0..test.len()));
        let report = |done| progress(Stage::TestingStrangers, done);
        if !self.knows_all(test) {
            return self.try_samples(test, &all, &report);
        }
        let folds = match self.names().len() {
            0 | 1 => 0,
            people if members.len() < LARGE => FOLDS.min(people),
            _ => 1,
        };
        let mut trials = Vec::new();
        for fold in 0..folds {
            let report = |done| report((fold as f64 + done) / folds as f64);
            report(0.0);
            let (absent, kept): (Vec<_>, Vec<_>) =
                (0..members.len()).partition(|&i| members.labels()[i] % FOLDS == fold);
            let model = self.subset(&kept)?;
            let mut found = model.try_samples(test, &all, &report)?;
            if with_training {
                let more = model.try_samples(members, &absent, &|_| {})?;
                found.extend(more.into_iter().map(|trial| Trial { from_training: true, ..trial }));
            }
            trials.extend(found.into_iter().map(|it| Trial { nearest: kept[it.nearest], ..it }));
        }
        Ok(trials)
    }

    fn try_samples(
        &self,
        samples: &Samples,
        probes: &[usize],
        report: &(dyn Fn(f64) + Sync),
    ) -> Result<Vec<Trial>> {
        let explanations = self.explain_samples(samples, probes, 1, report)?.0;
        let trials = probes.iter().zip(explanations).map(|(&probe, explanation)| Trial {
            probe,
            from_training: false,
            truth: samples.name_of(probe).to_owned(),
            member: self.members().person(samples.name_of(probe)).is_some(),
            nearest: explanation.matches[0].nearest,
            answer: explanation.identification,
            threshold: self.threshold(),
        });
        Ok(trials.collect())
    }
}
