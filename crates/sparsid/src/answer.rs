//! What a recognizer says about a probe.

use std::fmt;

use serde::Serialize;

/// Whether a probe is let in, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It is the best match.
    Accepted,
    /// It is too unlike every member.
    Unknown,
    /// It is about as like a second member as like the best.
    Ambiguous,
    /// It is a blank, saturated or noisy frame.
    Blank,
    /// It is a member, but not the one that it was claimed to be.
    SomeoneElse,
    /// It is a photo in which no face was found.
    NoFace,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Accepted => "accepted",
            Self::Unknown => "unknown",
            Self::Ambiguous => "ambiguous",
            Self::Blank => "blank",
            Self::SomeoneElse => "someone-else",
            Self::NoFace => "no-face",
        })
    }
}

/// Who a probe is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Identification {
    /// The member that it resembles most, accepted or not: the answer for a closed set.
    pub best: String,
    /// How well that member's samples rebuild it, from 0 to 1. It is 0 for a blank frame, and if
    /// someone of the cohort matches better.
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

/// How well one member explains a probe.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Match {
    /// The member's place in [`Recognizer::names`](crate::Recognizer::names).
    pub person: usize,
    /// What the member's share of the code leaves of the unit probe; 1 with no share.
    pub residual: f32,
    /// The member's sample that is most like the probe, counted in the order of enrolment.
    pub nearest: usize,
    /// The cosine between the two after the projection.
    pub cosine: f32,
}

/// One entry of a sparse code.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Term {
    /// A member's sample, counted in the order of enrolment, or `None` for one of the cohort.
    pub sample: Option<usize>,
    /// Its weight, for a probe and samples of unit norm.
    pub coefficient: f32,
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
