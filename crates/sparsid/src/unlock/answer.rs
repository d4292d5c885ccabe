//! What a recognizer says about a probe.

use std::fmt;

use serde::Serialize;

use crate::{Match, Term};

/// Whether a probe is let in, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It is the best match.
    Accepted,
    /// It is too unlike every member.
    Unknown,
    /// It is about as like a second member as like the best, or its frames show two people.
    Ambiguous,
    /// It is a blank, saturated or noisy frame.
    Blank,
    /// It is a member, but not the one that it was claimed to be.
    SomeoneElse,
    /// It is a photo in which no face was found.
    NoFace,
}

impl Verdict {
    pub(crate) const ALL: [Self; 6] = [
        Self::Accepted,
        Self::Unknown,
        Self::Ambiguous,
        Self::Blank,
        Self::SomeoneElse,
        Self::NoFace,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Unknown => "unknown",
            Self::Ambiguous => "ambiguous",
            Self::Blank => "blank",
            Self::SomeoneElse => "someone-else",
            Self::NoFace => "no-face",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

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
