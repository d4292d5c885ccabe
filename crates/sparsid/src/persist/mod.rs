//! Models as bytes and as files. docs/model-format.md lays them out.
//!
//! Each format has wire structs of its own, so the live types are free to change.

mod container;
mod format1;
mod format2;
mod store;

use std::io::{Read, Write};

use crate::{Classifier, Error, Recognizer, Result, Samples};

/// The format that is written.
pub(crate) const VERSION: u32 = 2;

impl Recognizer {
    /// The model as [`save`](Self::save) writes it.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes)?;
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) or [`save`](Self::save) wrote, in any release.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let length = bytes.len() as u64;
        Self::read(&mut bytes, length)
    }

    fn write(&self, out: &mut dyn Write) -> Result<()> {
        let rule = format2::Rule::of(self.measured, self.floor);
        format2::write(out, &self.classifier, &self.cohort, Some(rule))
    }

    fn read(source: &mut dyn Read, length: u64) -> Result<Self> {
        let model = match container::read(source, length)? {
            (1, description, arrays) => format1::assemble(&description, arrays),
            (_, description, arrays) => format2::assemble(&description, arrays),
        };
        model.ok_or(Error::Damaged("its parts do not fit together"))
    }
}

impl Classifier {
    /// The classifier as a model file's bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        format2::write(&mut bytes, self, &Samples::new(self.encoder().clone()), None)?;
        Ok(bytes)
    }

    /// The classifier in any model's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Recognizer::from_bytes(bytes).map(Recognizer::into_classifier)
    }
}

/// A stored cohort, whose people have numbers for names.
fn cohort(members: &Samples, labels: Vec<usize>, values: Vec<f32>) -> Option<Samples> {
    let people = labels.iter().max().map_or(0, |&last| last.min(labels.len()) + 1);
    let numbers = (0..people).map(|person| person.to_string()).collect();
    let entries = vec![Default::default(); labels.len()];
    Samples::from_parts(members.encoder().clone(), numbers, labels, entries, values)
}
