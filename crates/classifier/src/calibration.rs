//! From the scores of strangers to a threshold.

/// A tail is fitted to at least this many scores, so that no single one sets a threshold.
const TAIL: usize = 12;
/// However lax the rate, three strangers in four must score too low whichever class they resemble.
const MOST_PASSING: f64 = 0.25;

/// How strangers score against the class that they resemble most. Scores run from 0 to 1.
///
/// A stranger gets into a group only if that class is a member. So among `n` classes that are
/// alike in kind, a group of `g` admits `g / n` of the strangers that score high enough, on average
/// over every such group. One set of trials thus serves groups of every size.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Calibration {
    classes: f64,
    descending: Vec<f32>,
}

impl Calibration {
    /// Takes each stranger's best score against a gallery of `classes` classes, or against several
    /// galleries of that mean size. Gives `None` for fewer than two scores.
    pub fn new(mut scores: Vec<f32>, classes: f64) -> Option<Self> {
        scores.sort_by(|a, b| b.total_cmp(a));
        (scores.len() > 1).then_some(Self { classes, descending: scores })
    }

    /// The score at which a group of `members` classes accepts the share `far` of strangers.
    ///
    /// Rates rarer than the trials can show come from an exponential tail on the scale
    /// −ln(1 − score), which errs high for bell-shaped scores and never passes 1.
    pub fn threshold(&self, members: usize, far: f64) -> f32 {
        let count = self.descending.len();
        let passing = (far * self.classes / members as f64).min(MOST_PASSING) * count as f64;
        let tail = (passing.ceil() as usize).max(TAIL).min(count / 2);
        let stretched = |i: usize| {
            let score = self.descending.get(i).map_or(1.0, |&score| f64::from(score));
            -(1.0 - score).max(1e-7).ln()
        };
        let base = stretched(tail);
        let spread = (0..tail).map(|i| stretched(i) - base).sum::<f64>() / tail as f64;
        // A further stranger passes the (k + 1)th highest of n scores with chance (k + 1)/(n + 1).
        let level = base + spread * ((tail + 1) as f64 / passing).ln();
        (1.0 - (-level).exp()) as f32
    }
}
