//! Dividing each class's samples between training and testing.

use std::{collections::BTreeMap, fmt, str::FromStr};

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::{Error, Result};

/// A rule that divides each class's samples, written `first:5`, `first:32:10` or `random:0.5`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    /// Train on each class's first samples and test on those that follow.
    First {
        /// Samples of each class to train on. A smaller class gives all that it has.
        train: usize,
        /// The most samples of each class to test on, or `None` for all the rest.
        test: Option<usize>,
    },
    /// Train on this share of each class, drawn at random, and test on the rest.
    Random(f64),
}

/// The sample indices on each side of a [`Split`], ascending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partition {
    /// The samples to train on.
    pub train: Vec<usize>,
    /// The samples to test on.
    pub test: Vec<usize>,
}

impl Split {
    /// Divides the samples that have these labels. Only a random split uses the seed.
    ///
    /// Every class gets a training sample. It is an error if no sample is left to test.
    pub fn apply(self, labels: &[usize], seed: u64) -> Result<Partition> {
        self.validate()?;
        let mut classes = BTreeMap::<usize, Vec<usize>>::new();
        for (index, &label) in labels.iter().enumerate() {
            classes.entry(label).or_default().push(index);
        }
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut partition = Partition::default();
        for members in classes.values_mut() {
            let (train, test) = match self {
                Self::First { train, test } => (train.min(members.len()), test),
                Self::Random(share) => {
                    members.shuffle(&mut rng);
                    let train = (share * members.len() as f64).round() as usize;
                    (train.min(members.len() - 1).max(1), None)
                }
            };
            let (head, rest) = members.split_at(train);
            partition.train.extend(head);
            partition.test.extend(rest.iter().take(test.unwrap_or(rest.len())));
        }
        if partition.test.is_empty() {
            let largest = classes.values().map(Vec::len).max().unwrap_or(0);
            return Err(Error::NothingToTest { split: self, largest });
        }
        partition.train.sort_unstable();
        partition.test.sort_unstable();
        Ok(partition)
    }

    fn validate(self) -> Result<Self> {
        let valid = match self {
            Self::First { train, test } => train > 0 && test != Some(0),
            Self::Random(share) => share > 0.0 && share < 1.0,
        };
        valid.then_some(self).ok_or_else(|| Error::BadSplit(self.to_string()))
    }
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || match *text.split(':').collect::<Vec<_>>() {
            ["first", train] => Some(Self::First { train: train.parse().ok()?, test: None }),
            ["first", train, test] => {
                Some(Self::First { train: train.parse().ok()?, test: Some(test.parse().ok()?) })
            }
            ["random", share] => Some(Self::Random(share.parse().ok()?)),
            _ => None,
        };
        parse().ok_or_else(|| Error::BadSplit(text.to_owned()))?.validate()
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::First { train, test: None } => write!(f, "first:{train}"),
            Self::First { train, test: Some(test) } => write!(f, "first:{train}:{test}"),
            Self::Random(share) => write!(f, "random:{share}"),
        }
    }
}
