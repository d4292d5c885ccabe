//! What a recognizer says about a probe.

use serde::Serialize;

use crate::model::{Match, Term};
use crate::verdict::Verdict;

/// Who a probe is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Identification {
    /// The member that it resembles most, accepted or not: the answer for a closed set.
    pub best: String,
    /// How like that member it is, less its likeness to other people, from 0 to 1. It is 0 for a
    /// blank frame, and if someone of the cohort matches better.
    pub score: f32,
    /// Whether it is accepted as that member.
    pub verdict: Verdict,
}

impl Identification {
    /// Whether the probe is let in.
    pub fn is_accepted(&self) -> bool {
        self.verdict == Verdict::Accepted
    }

    /// The member's name, or `None` if the probe is not accepted.
    pub fn label(&self) -> Option<&str> {
        self.is_accepted().then_some(&self.best)
    }
}

/// An identification with the evidence for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// The answer.
    pub identification: Identification,
    /// The members from best to worst: by residual, then by cosine.
    pub matches: Vec<Match>,
    /// The sparse code.
    pub code: Vec<Term>,
    /// The confidence of Shen et al. (2014). It is for comparison, and decides nothing.
    pub confidence: f32,
    /// The sparsity concentration index of Wright et al. (2009), where it is defined.
    pub sci: Option<f32>,
}
