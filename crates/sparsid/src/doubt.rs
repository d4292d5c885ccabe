//! Photos whose subject is not certain.

use std::fmt;

use crate::{Error, Result, Samples};

/// Why a photo cannot be trusted to show the person that it is filed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The detector found no face in it.
    NoFace,
    /// Several faces are about as prominent, so learning one might admit a bystander.
    TossUp,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoFace => "no face was found",
            Self::TossUp => "the choice of face is a toss-up, as several are about as prominent",
        })
    }
}

impl Samples {
    /// The index of each photo with no clear subject, and why. Training and enrolling refuse them:
    /// tell the user, and [`select`](Self::select) the [`certain`](Self::certain) ones.
    pub fn doubts(&self) -> impl Iterator<Item = (usize, Doubt)> {
        self.doubts.iter().map(|(&sample, &doubt)| (sample, doubt))
    }

    /// The samples with no doubt. It is an error if somebody has none.
    pub fn certain(&self) -> Result<Vec<usize>> {
        let certain: Vec<_> = (0..self.len()).filter(|i| !self.doubts.contains_key(i)).collect();
        let mut seen = vec![false; self.names().len()];
        certain.iter().for_each(|&sample| seen[self.labels()[sample]] = true);
        match seen.iter().position(|seen| !seen) {
            Some(person) => Err(Error::NoClearFace(self.names()[person].clone())),
            None => Ok(certain),
        }
    }

    pub(crate) fn check_certain(&self) -> Result<()> {
        self.doubts().next().map_or(Ok(()), |(sample, doubt)| {
            Err(Error::Doubtful(doubt)
                .at(format!("sample {sample}, of {:?}", self.name_of(sample))))
        })
    }
}
