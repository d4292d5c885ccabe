//! How often the best match is right.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::Serialize;

use crate::model::Clock;
use crate::{Error, Explanation, Progress, Recognizer, Result, Samples, Stage};

/// The ranks that are reported.
const RANKS: usize = 10;

/// How often the best match is right, with nobody refused.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The number of test samples of members. Those of other people count only in [`OpenSet`](crate::OpenSet).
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

impl Recognizer {
    /// Measures closed-set accuracy on the members' samples in `test`.
    pub fn evaluate(&self, test: &Samples, progress: Progress<'_>) -> Result<Evaluation> {
        let person = |probe| self.members().person(test.name_of(probe));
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

    pub(super) fn explain_samples(
        &self,
        samples: &Samples,
        probes: &[usize],
        report: &(dyn Fn(f64) + Sync),
    ) -> Result<(Vec<Explanation>, Clock)> {
        self.encoder().check_same(samples.encoder())?;
        let done = AtomicUsize::new(0);
        let (answers, clock) = self.explain_each(probes.len(), RANKS, &|i| {
            report((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / probes.len() as f64);
            Ok(samples.encoded(probes[i]))
        });
        Ok((answers.into_iter().collect::<Result<_>>()?, clock))
    }
}
