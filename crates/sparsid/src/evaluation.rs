//! Measuring a model on samples that it has not seen.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::Serialize;

use crate::identify::Clock;
use crate::{Error, Explanation, Progress, Recognizer, Result, Roc, Samples, Stage, Verdict};

/// The ranks that are reported.
const RANKS: usize = 10;
/// The parts that people are divided into, each of which plays the strangers in turn.
const FOLDS: usize = 3;
/// One fold of a gallery this large gives enough strangers.
const LARGE: usize = 3000;

/// How often the best match is right, with nobody refused.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The number of test samples of members. Those of other people count only in [`OpenSet`].
    pub probes: usize,
    /// The share whose best match is right.
    pub rank1: f64,
    /// The share whose person is among the five best.
    pub rank5: f64,
    /// The share whose person is among the best 1, 2, … up to 10.
    pub ranks: Vec<f64>,
    /// Who is taken for whom, most often first.
    pub confusions: Vec<Confusion>,
    /// Every wrong answer, in the order of the test samples.
    pub mistakes: Vec<Mistake>,
    /// Where a probe's time goes.
    pub times: Times,
}

/// One person taken for another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Confusion {
    /// Who it was.
    pub truth: String,
    /// Who they were taken for.
    pub answer: String,
    /// How many times.
    pub count: usize,
}

/// A test sample whose best match is wrong.
#[derive(Clone, Debug, Serialize)]
pub struct Mistake {
    /// Its index among the test samples.
    pub probe: usize,
    /// Who it was.
    pub truth: String,
    /// What the model made of it, with its ten best matches.
    pub explanation: Explanation,
}

/// The mean seconds that a probe of a batch spends in each stage.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Times {
    /// Reading it and taking its features, by the wall clock, on however many threads.
    pub reading: f64,
    /// Projecting it, on one thread.
    pub projection: f64,
    /// Coding it and ranking the people, on one thread.
    pub coding: f64,
    /// Scoring it and deciding, on one thread.
    pub decision: f64,
}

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
    /// Measures closed-set accuracy on the members' samples in `test`.
    pub fn evaluate(&self, test: &Samples, progress: Progress<'_>) -> Result<Evaluation> {
        let person = |probe| self.members.person(test.name_of(probe));
        let known: Vec<_> = (0..test.len()).filter(|&probe| person(probe).is_some()).collect();
        if known.is_empty() {
            let nobody =
                test.names().first().cloned().map_or(Error::NoSamples, Error::NoSuchPerson);
            return Err(nobody.at("no test sample is of a member"));
        }
        let report = |done| progress(Stage::Testing, done);
        let (answers, clock) = self.explain_samples(test, &known, &report)?;
        let mut within = vec![0; RANKS.min(self.names().len())];
        let (mut mistakes, mut confused) = (Vec::new(), BTreeMap::<_, usize>::new());
        for (&probe, explanation) in known.iter().zip(answers) {
            let matches = &explanation.matches;
            let rank = matches.iter().position(|found| Some(found.person) == person(probe));
            within.iter_mut().skip(rank.unwrap_or(RANKS)).for_each(|count| *count += 1);
            if rank != Some(0) {
                *confused.entry((test.labels()[probe], matches[0].person)).or_default() += 1;
                let truth = test.name_of(probe).to_owned();
                mistakes.push(Mistake { probe, truth, explanation });
            }
        }
        let confusion = |((truth, answer), count): ((usize, usize), _)| Confusion {
            truth: test.names()[truth].clone(),
            answer: self.names()[answer].clone(),
            count,
        };
        let mut confusions: Vec<_> = confused.into_iter().map(confusion).collect();
        confusions.sort_by_key(|confusion| std::cmp::Reverse(confusion.count));
        let probes = known.len();
        let ranks: Vec<_> = within.iter().map(|&count| f64::from(count) / probes as f64).collect();
        let [projection, coding, decision] =
            clock.map(|time: Duration| time.as_secs_f64() / probes as f64);
        let reading = test.reading_time.as_secs_f64() / test.len() as f64;
        Ok(Evaluation {
            probes,
            rank1: ranks[0],
            rank5: ranks[ranks.len().min(5) - 1],
            ranks,
            confusions,
            mistakes,
            times: Times { reading, projection, coding, decision },
        })
    }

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
        let held_out = test.names().iter().all(|name| self.members.person(name).is_some());
        let folds = match held_out {
            true if self.names().len() < 2 => return Ok(None),
            true if self.members.len() < LARGE => FOLDS.min(self.names().len()),
            _ => 1,
        };
        for fold in 0..folds {
            let report =
                |done| progress(Stage::TestingStrangers, (fold as f64 + done) / folds as f64);
            report(0.0);
            let without = held_out.then(|| self.without(|person| person % FOLDS == fold));
            let without = without.transpose()?;
            let model = without.as_ref().unwrap_or(self);
            let absent = |&i: &usize| model.members.person(self.members.name_of(i)).is_none();
            let absent: Vec<_> = (0..self.members.len()).filter(absent).collect();
            model.tally(test, &all, &mut tallies, &report)?;
            model.tally(&self.members, &absent, &mut tallies, &|_| {})?;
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
        let members = self.members.select_people(|person| !left_out(person));
        let kept = self.projection().filter(|_| self.options.projection.is_fixed());
        let learned = self.learn(&members, &self.cohort, kept, crate::SILENT)?;
        let (options, cohort) = (self.options.clone(), self.cohort.clone());
        Ok(Self { options, members, cohort, learned, nobody: self.samples() })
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
            let member = self.members.person(name).is_some();
            let tally = if member { &mut *members } else { &mut *strangers };
            let possible = matches!(answer.verdict, Verdict::Accepted | Verdict::Unknown);
            let counts = possible && (!member || answer.best == name);
            tally.scores.push(counts.then_some(answer.score));
            tally.accepted += usize::from(counts && answer.is_accepted());
        }
        Ok(())
    }

    fn explain_samples(
        &self,
        samples: &Samples,
        probes: &[usize],
        report: &(dyn Fn(f64) + Sync),
    ) -> Result<(Vec<Explanation>, Clock)> {
        self.encoder().features().check_same(samples.encoder().features())?;
        let done = AtomicUsize::new(0);
        let (answers, clock) = self.explain_each(probes.len(), RANKS, &|i| {
            report((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / probes.len() as f64);
            Ok(samples.encoded(probes[i]))
        });
        Ok((answers.into_iter().collect::<Result<_>>()?, clock))
    }
}
