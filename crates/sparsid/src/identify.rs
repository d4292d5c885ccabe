//! From a probe to an answer.

use std::iter::once;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use sparsid_classifier::{Candidate, Classification};

use crate::recognizer::Learned;
use crate::{
    Encoded, Error, Explanation, Identification, Input, Match, Recognizer, Result, Term, Verdict,
};

/// The probes projected in one matrix product.
const BLOCK: usize = 32;
/// The lead that the best member needs over a second, as a share of the range of accepted scores.
const LEAD: f32 = 0.05;

/// The time spent on projecting, coding and deciding.
pub(crate) type Clock = [Duration; 3];

impl Recognizer {
    /// Says who an image or a vector is, if anyone.
    pub fn identify<'a>(&self, input: impl Into<Input<'a>>) -> Result<Identification> {
        Ok(self.explain(input, 0)?.identification)
    }

    /// As [`identify`](Self::identify), but accepts only the member `name` if there is one.
    pub fn verify<'a>(
        &self,
        input: impl Into<Input<'a>>,
        name: Option<&str>,
    ) -> Result<Identification> {
        name.map(|name| self.person(name)).transpose()?;
        let mut answer = self.identify(input)?;
        if answer.is_accepted() && name.is_some_and(|name| name != answer.best) {
            answer.verdict = Verdict::SomeoneElse;
        }
        Ok(answer)
    }

    /// As [`identify`](Self::identify), with the sparse code and the `top` best members.
    pub fn explain<'a>(&self, input: impl Into<Input<'a>>, top: usize) -> Result<Explanation> {
        let probe = self.encoder().encode(input)?;
        self.explain_block(vec![Ok(probe)], top).0.remove(0)
    }

    /// Identifies many inputs on all threads, and answers in their order.
    pub fn identify_many(&self, inputs: &[Input<'_>]) -> Vec<Result<Identification>> {
        let answers = self.explain_many(inputs, 0).into_iter();
        answers.map(|answer| Ok(answer?.identification)).collect()
    }

    /// Explains many inputs on all threads, and answers in their order.
    pub fn explain_many(&self, inputs: &[Input<'_>], top: usize) -> Vec<Result<Explanation>> {
        self.explain_each(inputs.len(), top, &|i| self.encoder().encode(inputs[i]))
            .0
    }

    pub(crate) fn explain_each(
        &self,
        count: usize,
        top: usize,
        probe: &(dyn Fn(usize) -> Result<Encoded> + Sync),
    ) -> (Vec<Result<Explanation>>, Clock) {
        let block = |first: usize| {
            let probes = (first..count.min(first + BLOCK))
                .into_par_iter()
                .map(probe)
                .collect();
            self.explain_block(probes, top)
        };
        let blocks: Vec<_> = (0..count)
            .into_par_iter()
            .step_by(BLOCK)
            .map(block)
            .collect();
        let clock = std::array::from_fn(|stage| blocks.iter().map(|(_, clock)| clock[stage]).sum());
        (
            blocks
                .into_iter()
                .flat_map(|(answers, _)| answers)
                .collect(),
            clock,
        )
    }

    fn explain_block(
        &self,
        probes: Vec<Result<Encoded>>,
        top: usize,
    ) -> (Vec<Result<Explanation>>, Clock) {
        let Some(learned) = &self.learned else {
            return (
                probes.iter().map(|_| Err(Error::NobodyEnrolled)).collect(),
                Clock::default(),
            );
        };
        let (space, roster) = (&learned.fit.space, self.roster(&learned.gate));
        let (mut clock, mut last) = (Clock::default(), Instant::now());
        let mut lap = |stage: usize| {
            let before = std::mem::replace(&mut last, Instant::now());
            clock[stage] += last - before;
        };
        let rows: Vec<_> = probes.iter().flatten().map(Encoded::values).collect();
        let together = space.project(&rows).unwrap_or_default();
        let mut together = together.chunks(space.dims());
        lap(0);
        let answers = probes.into_iter().map(|probe| {
            let probe = probe?;
            let projected = match together.next() {
                Some(projected) => projected.to_vec(),
                // The product failed, so each probe finds its own error.
                None => space.project(&[&probe.values])?,
            };
            let answer = learned.fit.classify(roster, &probe.values, &projected)?;
            lap(1);
            let identification = self.decide(learned, &probe, &projected, &answer);
            let explanation = self.evidence(learned, identification, &answer, top);
            lap(2);
            Ok(explanation)
        });
        (answers.collect(), clock)
    }

    fn decide(
        &self,
        Learned { fit, gate, .. }: &Learned,
        probe: &Encoded,
        projected: &[f32],
        answer: &Classification<f32>,
    ) -> Identification {
        let roster = self.roster(gate);
        let mut members = (answer.ranked().iter())
            .filter_map(|candidate| Some((roster.member(candidate.class)?, candidate)));
        let (person, best) = members.next().expect("a learned model has a member");
        let say = |score, verdict| Identification {
            best: self.names()[person].clone(),
            score,
            verdict,
        };
        if probe.doubt == Some(crate::Doubt::NoFace) {
            return say(0.0, Verdict::NoFace);
        }
        if probe.blank {
            return say(0.0, Verdict::Blank);
        }
        if answer.best().class != best.class {
            return say(0.0, Verdict::Unknown);
        }
        let point = fit.point(&probe.values, projected);
        let rebuilt = |c: &Candidate| {
            fit.space
                .likeness(&point, &fit.rebuilt(roster, answer, c.class))
        };
        let (score, threshold) = (rebuilt(best), self.threshold());
        if score < threshold {
            return say(score, Verdict::Unknown);
        }
        // A code takes only one of two equal samples, so the nearest samples are compared too.
        let nearest = |c: &Candidate| {
            fit.space
                .likeness(&point, &fit.blend(roster, once((c.nearest, 1.0))))
        };
        let mut rivals = members.map(|(_, rival)| rival).peekable();
        let lead = LEAD * (1.0 - threshold);
        let tied = rivals
            .peek()
            .is_some_and(|second| rebuilt(second) > score - lead)
            || (rivals.max_by(|a, b| a.cosine.total_cmp(&b.cosine)))
                .is_some_and(|rival| nearest(rival) >= nearest(best) - lead);
        say(
            score,
            if tied {
                Verdict::Ambiguous
            } else {
                Verdict::Accepted
            },
        )
    }

    fn evidence(
        &self,
        learned: &Learned,
        identification: Identification,
        answer: &Classification<f32>,
        top: usize,
    ) -> Explanation {
        let roster = self.roster(&learned.gate);
        let sample = |atom: usize| atom.checked_sub(roster.cohort.len());
        let matches = answer.ranked().iter().filter_map(|candidate| {
            Some(Match {
                person: roster.member(candidate.class)?,
                residual: candidate.residual as f32,
                nearest: sample(candidate.nearest)?,
                cosine: candidate.cosine as f32,
            })
        });
        let term = |(atom, coefficient)| Term {
            sample: sample(atom),
            coefficient,
        };
        Explanation {
            identification,
            matches: matches.take(top).collect(),
            code: answer.code.iter().map(term).collect(),
            confidence: answer.confidence() as f32,
            sci: answer.sci().map(|sci| sci as f32),
        }
    }
}
