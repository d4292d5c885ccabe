//! A share of the probes, and how far it can be trusted.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;
/// With fewer samples than this, one of them moves a rate by over five points.
const FEWEST: usize = 20;
/// The rule of three: with no event in n trials, the rate is below 3/n with 95% confidence.
const EVENTS_EXPECTED: f64 = 3.0;

/// How often something happened, with its 95% interval.
///
/// One person's probes tend to succeed or fail together. So this is Wilson's interval for the number
/// of independent probes that would vary as much as the people do, and never for more than the
/// distinct samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    /// The probes that it happened to.
    pub count: usize,
    /// All the probes. A sample counts once for each model that it was put to.
    pub of: usize,
    /// The distinct samples among them.
    pub samples: usize,
    /// The lower end of the interval.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Rate {
    /// Each probe is a person's name, what tells their samples apart, and whether it happened.
    pub fn new<'a, S: Eq + std::hash::Hash>(
        probes: impl IntoIterator<Item = (&'a str, S, bool)>,
    ) -> Self {
        let (mut people, mut samples) = (BTreeMap::<_, (usize, usize)>::new(), HashSet::new());
        for (person, sample, happened) in probes {
            let (count, of) = people.entry(person).or_default();
            (*count, *of) = (*count + usize::from(happened), *of + 1);
            samples.insert((person, sample));
        }
        let (count, of) = people.values().fold((0, 0), |all, own| (all.0 + own.0, all.1 + own.1));
        let mut rate = Self { count, of, samples: samples.len(), low: 0.0, high: 1.0 };
        if of == 0 {
            return rate;
        }
        let (share, groups) = (rate.share(), people.len() as f64);
        let excess =
            |&(count, all): &(usize, usize)| (count as f64 - share * all as f64) / of as f64;
        let squares: f64 = people.values().map(|person| excess(person).powi(2)).sum();
        let variance = squares * groups / (groups - 1.0).max(1.0);
        // Where the people do not vary, this is infinite or NaN, and `min` takes the other.
        let n = (share * (1.0 - share) / variance).min(rate.samples as f64);

        let centre = share + Z * Z / (2.0 * n);
        let half = Z * (share * (1.0 - share) / n + (Z / (2.0 * n)).powi(2)).sqrt();
        let scale = 1.0 + Z * Z / n;
        rate.low = ((centre - half) / scale).clamp(0.0, share);
        rate.high = ((centre + half) / scale).clamp(share, 1.0);
        rate
    }

    /// `count` over `of`, or 0 with no probes.
    pub fn share(&self) -> f64 {
        self.count as f64 / self.of.max(1) as f64
    }

    /// Whether there are enough samples to speak of a rate, and not only of a count.
    pub fn is_supported(&self) -> bool {
        self.samples >= FEWEST
    }

    /// The samples that it takes to show that a rate is as low as `share`.
    pub fn samples_needed(share: f64) -> usize {
        (EVENTS_EXPECTED / share).round() as usize
    }
}
