//! Why a photo is not learned from.

use std::fmt;

/// Why a photo is left out of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doubt {
    /// The detector found no face in it.
    NoFace,
    /// Several faces are about as prominent, so learning one might admit a bystander.
    TossUp,
    /// It is a blank, saturated or noisy frame.
    Blank,
    /// The person has that photo already, or a frame that is much the same.
    Repeat,
    /// It is plainly not the person of the other photos.
    SomeoneElse,
    /// Its file could not be decoded.
    Unreadable,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoFace => "no face was found",
            Self::TossUp => "the choice of face is a toss-up, as several are about as prominent",
            Self::Blank => "it looks blank or noisy",
            Self::Repeat => "it repeats a photo of that person",
            Self::SomeoneElse => "it looks like someone else than in that person's other photos",
            Self::Unreadable => "it cannot be decoded",
        })
    }
}
