//! How well members are told from strangers.

use serde::Serialize;

use crate::{Progress, Recognizer, Result, Roc, Samples, Stage, Verdict};

/// The parts that people are divided into, each of which plays the strangers in turn.
const FOLDS: usize = 3;
/// One fold of a gallery this large gives enough strangers.
const LARGE: usize = 3000;

/// How well members are told from strangers. A member counts only if rightly named.
#[derive(Clone, Debug, Serialize)]
pub struct OpenSet {
    /// The number of members' probes.
    pub members: usize,
    /// The number of strangers' probes. A rate finer than one over this is not resolved.
    pub strangers: usize,
    /// Whether the strangers are members held out of further models, for want of real ones.
    pub held_out: bool,
    /// The share of members accepted at the threshold that admits 1% of strangers.
    pub members_at_1_percent: f64,
    /// The share of members accepted at the threshold that admits 0.1% of strangers.
    pub members_at_0_1_percent: f64,
    /// The rate at which as many members are refused as strangers accepted.
    pub equal_error_rate: f64,
    /// The model's own threshold; with held-out people, the mean over those models.
    pub threshold: f32,
    /// The share of members accepted at that threshold.
    pub members_accepted: f64,
    /// The share of strangers accepted at that threshold.
    pub strangers_accepted: f64,
    /// The whole curve.
    pub roc: Roc,
}

/// The scores of one kind of probe, and how many were accepted.
#[derive(Default)]
struct Tally {
    scores: Vec<Option<f32>>,
    accepted: usize,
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
        let (mut tallies, mut thresholds) = (Default::default(), Vec::new());
        let all: Vec<_> = (0..test.len()).collect();
        let held_out = test.names().iter().all(|name| self.members().person(name).is_some());
        let folds = match held_out {
            true if self.names().len() < 2 => return Ok(None),
            true if self.members().len() < LARGE => FOLDS.min(self.names().len()),
            _ => 1,
        };
        for fold in 0..folds {
            let report =
                |done| progress(Stage::TestingStrangers, (fold as f64 + done) / folds as f64);
            report(0.0);
            let without = held_out.then(|| self.without(|person| person % FOLDS == fold));
            let without = without.transpose()?;
            let model = without.as_ref().unwrap_or(self);
            let absent = |&i: &usize| model.members().person(self.members().name_of(i)).is_none();
            let absent: Vec<_> = (0..self.members().len()).filter(absent).collect();
            model.tally(test, &all, &mut tallies, &report)?;
            model.tally(self.members(), &absent, &mut tallies, &|_| {})?;
            thresholds.push(model.threshold());
        }
        let [members, strangers]: [Tally; 2] = tallies;
        let share = |tally: &Tally| tally.accepted as f64 / tally.scores.len() as f64;
        Ok(Roc::new(&members.scores, &strangers.scores).map(|roc| OpenSet {
            members: members.scores.len(),
            strangers: strangers.scores.len(),
            held_out,
            members_at_1_percent: roc.members_at(0.01),
            members_at_0_1_percent: roc.members_at(0.001),
            equal_error_rate: roc.equal_error_rate(),
            threshold: thresholds.iter().sum::<f32>() / thresholds.len() as f32,
            members_accepted: share(&members),
            strangers_accepted: share(&strangers),
            roc,
        }))
    }

    fn without(&self, left_out: impl Fn(usize) -> bool) -> Result<Self> {
        let labels = self.members().labels();
        self.subset(&Vec::from_iter((0..labels.len()).filter(|&i| !left_out(labels[i]))))
    }

    fn tally(
        &self,
        samples: &Samples,
        probes: &[usize],
        [members, strangers]: &mut [Tally; 2],
        report: &(dyn Fn(f64) + Sync),
    ) -> Result<()> {
        for (&probe, answer) in probes.iter().zip(self.explain_samples(samples, probes, report)?.0)
        {
            let (name, answer) = (samples.name_of(probe), answer.identification);
            let member = self.members().person(name).is_some();
            let tally = if member { &mut *members } else { &mut *strangers };
            let possible = matches!(answer.verdict, Verdict::Accepted | Verdict::Unknown);
            let counts = possible && (!member || answer.best == name);
            tally.scores.push(counts.then_some(answer.score));
            tally.accepted += usize::from(counts && answer.is_accepted());
        }
        Ok(())
    }
}
