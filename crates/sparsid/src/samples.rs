//! Named feature vectors.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::{Doubt, Encoded, Encoder, Error, Input, Progress, Result, Stage};

/// The inputs encoded at a time, which bounds the work done past a bad one.
const BLOCK: usize = 256;

/// The features of named inputs, to train on, enrol or test with. The inputs are not kept.
#[derive(Clone)]
pub struct Samples {
    encoder: Encoder,
    names: Vec<String>,
    people: HashMap<String, usize>,
    labels: Vec<usize>,
    blank: Vec<bool>,
    pub(crate) doubts: BTreeMap<usize, Doubt>,
    values: Vec<f32>,
    pub(crate) reading_time: Duration,
}

impl Samples {
    /// The most samples times features: 4 GB, or 335,000 photos with Gabor features.
    pub const MAX_VALUES: usize = 1 << 30;

    /// No samples yet.
    pub fn new(encoder: Encoder) -> Self {
        Self {
            encoder,
            names: Vec::new(),
            people: HashMap::new(),
            labels: Vec::new(),
            blank: Vec::new(),
            doubts: BTreeMap::new(),
            values: Vec::new(),
            reading_time: Duration::ZERO,
        }
    }

    /// Makes `count` samples on all threads. `sample(i)` gives a name and what `encoder` made of
    /// an input. The error is that of the first bad sample.
    pub fn from_fn<S, E>(
        encoder: &Encoder,
        count: usize,
        progress: Progress<'_>,
        sample: impl Fn(usize) -> Result<(S, Encoded), E> + Sync,
    ) -> Result<Self, E>
    where
        S: AsRef<str> + Send,
        E: From<Error> + Send,
    {
        let (start, done) = (Instant::now(), AtomicUsize::new(0));
        let mut samples = Self::new(encoder.clone());
        samples.reserve(count)?;
        for first in (0..count).step_by(BLOCK) {
            let block = (first..count.min(first + BLOCK)).into_par_iter().map(|index| {
                let sample = sample(index);
                let done = done.fetch_add(1, Ordering::Relaxed) + 1;
                progress(Stage::Reading, done as f64 / count as f64);
                sample
            });
            for sample in block.collect::<Vec<_>>() {
                let (name, encoded) = sample?;
                samples.push(name.as_ref(), &encoded)?;
            }
        }
        samples.reading_time = start.elapsed();
        Ok(samples)
    }

    /// Adds one image or vector of the person or class `name`.
    pub fn push<'a>(&mut self, name: &str, input: impl Into<Input<'a>>) -> Result<()> {
        if name.trim().is_empty() || name.contains(char::is_control) {
            return Err(Error::BadName(name.to_owned()));
        }
        let start = Instant::now();
        let encoded = self.encoder.encode(input)?;
        self.reserve(1)?;
        self.doubts.extend(encoded.doubt.map(|doubt| (self.labels.len(), doubt)));
        self.push_values(name, &encoded.values, encoded.blank);
        self.reading_time += start.elapsed();
        Ok(())
    }

    /// A copy of the samples at `indices`, in that order.
    ///
    /// # Panics
    /// If an index is out of range.
    #[must_use]
    pub fn select(&self, indices: &[usize]) -> Self {
        let mut chosen = Self::new(self.encoder.clone());
        chosen.values.reserve_exact(indices.len() * self.dim());
        for &i in indices {
            chosen.doubts.extend(self.doubts.get(&i).map(|&doubt| (chosen.labels.len(), doubt)));
            chosen.push_values(self.name_of(i), self.features(i), self.blank[i]);
        }
        let share = indices.len() as f64 / self.len().max(1) as f64;
        chosen.reading_time = self.reading_time.mul_f64(share);
        chosen
    }

    /// What made the features.
    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// The distinct names, in order of first appearance.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Each sample's place in [`names`](Self::names).
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The name of one sample.
    pub fn name_of(&self, sample: usize) -> &str {
        &self.names[self.labels[sample]]
    }

    /// The features of one sample.
    pub fn features(&self, sample: usize) -> &[f32] {
        &self.values[sample * self.dim()..][..self.dim()]
    }

    /// Whether one sample was a blank or noisy frame.
    pub fn is_blank(&self, sample: usize) -> bool {
        self.blank[sample]
    }

    pub(crate) fn dim(&self) -> usize {
        self.encoder.features().dim()
    }

    pub(crate) fn values(&self) -> &[f32] {
        &self.values
    }

    pub(crate) fn person(&self, name: &str) -> Option<usize> {
        self.people.get(name).copied()
    }

    /// One sample as an input for a model with the same encoder.
    pub fn encoded(&self, sample: usize) -> Encoded {
        Encoded {
            values: self.features(sample).to_vec(),
            blank: self.blank[sample],
            doubt: self.doubts.get(&sample).copied(),
        }
    }

    /// A copy of the samples of the people for whom `keep` holds.
    pub(crate) fn select_people(&self, keep: impl Fn(usize) -> bool) -> Self {
        self.select(&(0..self.len()).filter(|&i| keep(self.labels[i])).collect::<Vec<_>>())
    }

    /// Takes over stored samples, or gives `None` if their parts disagree.
    pub(crate) fn from_parts(
        encoder: Encoder,
        names: Vec<String>,
        labels: Vec<usize>,
        values: Vec<f32>,
    ) -> Option<Self> {
        let people: HashMap<_, _> = names.iter().cloned().zip(0..).collect();
        let in_order = |seen: usize, &label| (label <= seen).then(|| seen.max(label + 1));
        let sound = labels.iter().try_fold(0, in_order) == Some(names.len())
            && people.len() == names.len()
            && labels.len().checked_mul(encoder.features().dim()) == Some(values.len());
        let blank = vec![false; labels.len()];
        sound.then(|| Self { names, people, labels, blank, values, ..Self::new(encoder) })
    }

    pub(crate) fn append(&mut self, more: &Self) -> Result<()> {
        self.reserve(more.len())?;
        (0..more.len()).for_each(|i| self.push_values(more.name_of(i), more.features(i), false));
        Ok(())
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.labels.truncate(len);
        self.blank.truncate(len);
        self.values.truncate(len * self.dim());
        self.names.truncate(self.labels.iter().max().map_or(0, |last| last + 1));
        self.people.retain(|_, person| *person < self.names.len());
    }

    fn reserve(&mut self, more: usize) -> Result<()> {
        let (samples, dim) = (self.len().saturating_add(more), self.dim());
        let limit = Self::MAX_VALUES / dim;
        if samples > limit {
            return Err(Error::TooManySamples { samples, dim, limit });
        }
        self.values.reserve(more * dim);
        Ok(())
    }

    pub(crate) fn push_values(&mut self, name: &str, values: &[f32], blank: bool) {
        let person = self.person(name).unwrap_or_else(|| {
            self.people.insert(name.to_owned(), self.names.len());
            self.names.push(name.to_owned());
            self.names.len() - 1
        });
        self.labels.push(person);
        self.blank.push(blank);
        self.values.extend_from_slice(values);
    }
}

impl fmt::Debug for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Samples({} of {} people)", self.len(), self.names.len())
    }
}
