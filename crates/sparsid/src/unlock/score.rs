//! How like a person a probe is, from that person's samples and nothing else.

use std::ops::Range;
use std::sync::Arc;

use crate::kinds::{Bar, Kind, Origin, Probe, Profile, Template};
use crate::vector::{dot, mean, normalise, quantile, run_around, spread};

/// Two samples whose signatures have this cosine show the same pose and light, as a camera's
/// consecutive frames do.
pub(super) const SAME_VIEW: f32 = 0.9;
/// The most of a person's samples that are compared with each other, or that others are checked against.
pub(super) const COMPARED: usize = 32;
/// A sample has this cosine with its copy, whatever the rounding.
pub(super) const COPY: f32 = 0.9999;
/// Where no bar is known beforehand, this share of a person's or a class's own samples is refused.
pub(super) const REFUSED: f64 = 0.05;

/// Prepares probes and people for each other.
#[derive(Clone)]
pub(super) struct Scorer {
    pub kind: Arc<dyn Kind>,
    /// Only a table's scores depend on it, for the units of its columns.
    pub origin: Origin,
}

impl Scorer {
    pub fn probe(&self, features: &[f32]) -> Probe {
        Probe {
            signature: self.signature(features),
            detail: self.kind.detail(&self.origin, features),
        }
    }

    pub fn signature(&self, features: &[f32]) -> Vec<f32> {
        self.kind.signature(&self.origin, features)
    }

    /// The signature of a person, which is that of their mean sample.
    pub fn person_signature(&self, samples: &[&[f32]]) -> Vec<f32> {
        self.signature(&mean(samples))
    }

    pub fn person(&self, samples: &[&[f32]]) -> Person {
        let Profile { bar, photos, calibrated, .. } = self.kind.profile();
        let mut person = Person {
            template: self.kind.template(&self.origin, samples),
            views: if photos { self.distinct(samples).len() } else { samples.len() },
            bar,
            strictness: 1.0,
        };
        // These features may make all faces alike. Then a probe must fit as the person's own do.
        if photos && !calibrated {
            let held_out = |place: usize| {
                person.score_without(&self.probe(samples[place]), run_around(place, samples.len()))
            };
            let polled = spread(&Vec::from_iter(0..samples.len()), COMPARED);
            let mut scores: Vec<_> = polled.into_iter().filter_map(held_out).collect();
            let least = quantile(&mut scores, REFUSED).unwrap_or(0.0).clamp(bar.base, COPY);
            person.strictness = (1.0 - bar.base) / (1.0 - least);
        }
        person
    }

    /// The places of the photos that are not much the same as an earlier one.
    pub fn distinct(&self, samples: &[&[f32]]) -> Vec<usize> {
        let mut views: Vec<Vec<f32>> = Vec::new();
        let is_new = |&place: &usize| {
            if views.len() == COMPARED {
                return true;
            }
            let mut signature = self.signature(samples[place]);
            normalise(&mut signature);
            let is_new = views.iter().all(|view| dot(view, &signature) < SAME_VIEW);
            views.extend(is_new.then_some(signature));
            is_new
        };
        (0..samples.len()).filter(is_new).collect()
    }
}

/// One person's samples, ready to score probes.
pub(super) struct Person {
    pub template: Box<dyn Template>,
    /// How many of the samples differ in more than noise.
    pub views: usize,
    bar: Bar,
    /// The factor on what a probe lacks of a perfect score. It is at least 1.
    strictness: f32,
}

impl Person {
    /// The probe's own score for this person.
    pub fn score(&self, probe: &Probe) -> f32 {
        self.score_without(probe, 0..0).unwrap_or(0.0)
    }

    /// The same with some samples held out, or `None` if that leaves none.
    pub fn score_without(&self, probe: &Probe, out: Range<usize>) -> Option<f32> {
        let score = self.for_views(self.template.fit(probe, out.clone())?, &out);
        Some(1.0 - self.strictness * (1.0 - score))
    }

    /// The score of the loose fit, which tells whether photos can be of one person at all.
    pub fn loose_score(&self, probe: &Probe, out: Range<usize>) -> Option<f32> {
        Some(self.for_views(self.template.loose_fit(probe, out.clone())?, &out))
    }

    fn for_views(&self, fit: f32, out: &Range<usize>) -> f32 {
        self.bar.own_score(fit, self.views.saturating_sub(out.len()).max(1))
    }
}
