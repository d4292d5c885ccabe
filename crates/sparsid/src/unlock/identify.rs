//! From a probe and its ranking to an answer.

use std::ops::Range;

use super::roster::nearest_other;
use super::score::{COPY, Probe, Template};
use crate::model::Clock;
use crate::{
    Doubt, Encoded, Explanation, Identification, Input, Ranking, Recognizer, Result, Verdict,
};

/// A second member ties with the best if they fall short of a perfect score by at most this many
/// times as much.
const TIE: f32 = 1.1;

/// How like one member a probe is, before the rule is applied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likeness {
    /// The cosine between the probe and its fit to the member's photos.
    pub fit: f32,
    /// The same by the looser fit that tells whether photos can be of one person.
    pub loose: f32,
    /// How many of those photos are distinct.
    pub photos: usize,
    /// The cosine with their mean, by which the member counts as a rival of others.
    pub rough: f32,
}

/// What the rule makes of one probe.
pub(super) struct Judgement {
    pub member: usize,
    /// That member's own score, from which the rivals' part is yet to be taken.
    pub own: f32,
    pub score: f32,
    pub verdict: Verdict,
    pub like_cohort: bool,
}

impl Recognizer {
    /// Says who an image or a vector is, if anyone.
    pub fn identify<'a>(&self, input: impl Into<Input<'a>>) -> Result<Identification> {
        self.verify(input, None)
    }

    /// As [`identify`](Self::identify), but accepts only the member `name` if there is one.
    pub fn verify<'a>(
        &self,
        input: impl Into<Input<'a>>,
        name: Option<&str>,
    ) -> Result<Identification> {
        self.attempt(&[input.into()], name)
    }

    /// As [`identify`](Self::identify), with the sparse code and the `top` best members.
    pub fn explain<'a>(&self, input: impl Into<Input<'a>>, top: usize) -> Result<Explanation> {
        let probe = self.encoder().encode(input)?;
        Ok(self.explanation(&probe, self.classifier.rank_one(&probe, top.max(2))?, top))
    }

    /// Identifies many inputs on all threads, and answers in their order.
    pub fn identify_many(&self, inputs: &[Input<'_>]) -> Vec<Result<Identification>> {
        self.identify_each(inputs.len(), &|i| self.encoder().encode(inputs[i]))
    }

    /// Explains many inputs on all threads, and answers in their order.
    pub fn explain_many(&self, inputs: &[Input<'_>], top: usize) -> Vec<Result<Explanation>> {
        self.explain_each(inputs.len(), top, &|i| self.encoder().encode(inputs[i])).0
    }

    /// How like each member an input is: what a [`Bar`](crate::Bar) is derived from.
    pub fn likeness<'a>(&self, input: impl Into<Input<'a>>) -> Result<Vec<Likeness>> {
        let probe = self.scorer.probe(self.encoder().encode(input)?.values());
        let likeness = |(member, rough)| {
            let template = self.template(member);
            let loose = template.loose_fit(&probe, 0..0).unwrap_or(0.0);
            Likeness { fit: template.fit(&probe), loose, photos: template.views, rough }
        };
        Ok(self
            .member_roster
            .signatures()
            .likeness(&probe)
            .into_iter()
            .enumerate()
            .map(likeness)
            .collect())
    }

    pub(crate) fn identify_each(
        &self,
        count: usize,
        probe: &(dyn Fn(usize) -> Result<Encoded> + Sync),
    ) -> Vec<Result<Identification>> {
        let answers = self.explain_each(count, 0, probe).0.into_iter();
        answers.map(|answer| Ok(answer?.identification)).collect()
    }

    pub(crate) fn explain_each(
        &self,
        count: usize,
        top: usize,
        probe: &(dyn Fn(usize) -> Result<Encoded> + Sync),
    ) -> (Vec<Result<Explanation>>, Clock) {
        let explain = |probe: &Encoded, ranking| self.explanation(probe, ranking, top);
        self.classifier.rank_each(count, top.max(2), probe, &explain)
    }

    fn explanation(&self, encoded: &Encoded, ranking: Ranking, top: usize) -> Explanation {
        let judgement = self.judge(encoded, &self.scorer.probe(encoded.values()), &ranking);
        let Ranking { mut matches, code, confidence, sci } = ranking;
        matches.truncate(top);
        Explanation {
            identification: self.identification(&judgement),
            matches,
            code,
            confidence,
            sci,
        }
    }

    pub(super) fn identification(
        &self,
        &Judgement { member, score, verdict, .. }: &Judgement,
    ) -> Identification {
        Identification { best: self.names()[member].clone(), score, verdict }
    }

    /// The rule.
    pub(super) fn judge(&self, encoded: &Encoded, probe: &Probe, ranking: &Ranking) -> Judgement {
        let member = ranking.matches[0].person;
        let refused =
            |verdict| Judgement { member, own: 0.0, score: 0.0, verdict, like_cohort: false };
        if encoded.doubt() == Some(Doubt::NoFace) {
            return refused(Verdict::NoFace);
        }
        if encoded.is_blank() {
            return refused(Verdict::Blank);
        }
        let (bar, template) = (self.bar(), self.template(member));
        let fit = template.fit(probe);
        let own = bar.own_score(fit, template.views);

        let members = self.member_roster.signatures().likeness(probe);
        let cohort = self.cohort_roster.signatures().likeness(probe);
        let like_cohort = cohort.iter().any(|&likeness| likeness > fit);
        let others = members[..member].iter().chain(&members[member + 1..]).chain(&cohort);
        let score =
            if like_cohort { 0.0 } else { (own - bar.penalty(others.copied())).clamp(0.0, 1.0) };

        // Where the rough likeness is known to tell, nobody ties whom it shows to be a stranger.
        let calibrated = self.classifier.profile.calibrated;
        let unremarkable =
            if calibrated { bar.allowance.min(members[member] / 2.0) } else { f32::MIN };
        let ties = |(_, second): (usize, f32)| COPY - second <= TIE * (1.0 - own);
        let verdict = if like_cohort || score < self.threshold() {
            Verdict::Unknown
        } else if self.runner_up(probe, ranking, &members, unremarkable).is_some_and(ties) {
            Verdict::Ambiguous
        } else {
            Verdict::Accepted
        };
        Judgement { member, own, score, verdict, like_cohort }
    }

    /// The second member, and their own score. A code takes only one of two equal samples, and so
    /// may hide who that is: the roughly nearest one is tried as well. Those whose `likeness` is
    /// below `least` are passed over.
    pub(super) fn runner_up(
        &self,
        probe: &Probe,
        ranking: &Ranking,
        likeness: &[f32],
        least: f32,
    ) -> Option<(usize, f32)> {
        let nearest = nearest_other(likeness, Some(ranking.matches[0].person));
        let second = ranking
            .matches
            .get(1)
            .map(|found| found.person)
            .filter(|&second| Some(second) != nearest);
        let scored = |member| (member, self.own_score(self.template(member), probe));
        nearest
            .into_iter()
            .chain(second)
            .filter(|&member| likeness[member] >= least)
            .map(scored)
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub(super) fn own_score(&self, template: &Template, probe: &Probe) -> f32 {
        self.bar().own_score(template.fit(probe), template.views)
    }

    /// The own score with some of the person's samples held out, or `None` if that leaves none.
    pub(super) fn score_without(
        &self,
        template: &Template,
        probe: &Probe,
        out: Range<usize>,
    ) -> Option<f32> {
        let views = template.views_without(&out);
        Some(self.bar().own_score(template.fit_without(probe, out)?, views))
    }
}
