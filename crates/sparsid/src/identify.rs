//! From a probe to an answer.

use std::iter::once;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use sparsid_classifier::{Candidate, Classification};

use crate::recognizer::Learned;
use crate::space::Point;
use crate::{
    Encoded, Error, Explanation, Identification, Input, Match, Recognizer, Result, Term, Verdict,
};

/// The probes projected in one matrix product.
const BLOCK: usize = 32;
/// The lead that the best member needs over a second, as a share of the range of accepted scores.
const LEAD: f32 = 0.05;
/// Two samples this alike may be one photo.
const ALIKE: f32 = 0.8;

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
        self.explain_each(inputs.len(), top, &|i| self.encoder().encode(inputs[i])).0
    }

    pub(crate) fn explain_each(
        &self,
        count: usize,
        top: usize,
        probe: &(dyn Fn(usize) -> Result<Encoded> + Sync),
    ) -> (Vec<Result<Explanation>>, Clock) {
        let block = |first: usize| {
            let probes = (first..count.min(first + BLOCK)).into_par_iter().map(probe).collect();
            self.explain_block(probes, top)
        };
        let blocks: Vec<_> = (0..count).into_par_iter().step_by(BLOCK).map(block).collect();
        let clock = std::array::from_fn(|stage| blocks.iter().map(|(_, clock)| clock[stage]).sum());
        (blocks.into_iter().flat_map(|(answers, _)| answers).collect(), clock)
    }

    fn explain_block(
        &self,
        probes: Vec<Result<Encoded>>,
        top: usize,
    ) -> (Vec<Result<Explanation>>, Clock) {
        let Some(learned) = &self.learned else {
            return (probes.iter().map(|_| Err(Error::NobodyEnrolled)).collect(), Clock::default());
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
            let identification = self.decide(learned, &probe, &projected, &answer)?;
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
    ) -> Result<Identification> {
        let roster = self.roster(gate);
        let mut members = (answer.ranked().iter())
            .filter_map(|candidate| Some((roster.member(candidate.class)?, candidate)));
        let (person, best) = members.next().expect("a learned model has a member");
        let say = |score, verdict| {
            Ok(Identification { best: self.names()[person].clone(), score, verdict })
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
        let point = fit.space.point(&probe.values, projected);
        let (score, threshold) = (fit.score(roster, &point, answer), self.threshold());
        if score < threshold {
            return say(score, Verdict::Unknown);
        }
        if let Some(needed) = gate.threshold_alone(&self.options, roster, person) {
            let alone = fit.score_alone(roster, point.clone(), answer)?;
            if alone < needed {
                return say(threshold * alone / needed, Verdict::Unknown);
            }
        }
        let lead = LEAD * (1.0 - threshold);
        let likeness = |a: &Point, b: &Point| fit.space.likeness(a, b);
        let rebuilt = |c: &Candidate| likeness(&point, &fit.rebuilt(roster, answer, c.class));
        // A code takes only one of two equal samples, and so hides that they have two names.
        let shares_sample = |rival: &Candidate| {
            let [ours, theirs] = [best, rival].map(|c| fit.blend(roster, once((c.nearest, 1.0))));
            likeness(&ours, &theirs) > ALIKE
                && likeness(&point, &theirs) > likeness(&point, &ours) - lead
        };
        let mut rivals = members.map(|(_, rival)| rival).peekable();
        let tied = rivals.peek().is_some_and(|second| rebuilt(second) > rebuilt(best) - lead)
            || rivals.max_by(|a, b| a.cosine.total_cmp(&b.cosine)).is_some_and(shares_sample);
        say(score, if tied { Verdict::Ambiguous } else { Verdict::Accepted })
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
        let term = |(atom, coefficient)| Term { sample: sample(atom), coefficient };
        Explanation {
            identification,
            matches: matches.take(top).collect(),
            code: answer.code.iter().map(term).collect(),
            confidence: answer.confidence() as f32,
            sci: answer.sci().map(|sci| sci as f32),
        }
    }
}
