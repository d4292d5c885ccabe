//! Models as bytes and as files. docs/model-format.md lays them out.
//!
//! Each format has wire structs of its own, so the live types are free to change.

mod container;
mod format1;
mod json;
mod store;

use std::io::{Read, Write};

use crate::error::{Error, Result};
use crate::input::Samples;
use crate::kinds::{Bar, table};
use crate::model::Classifier;
use crate::unlock::Recognizer;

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

    /// A copy that follows the same file, and whose networks are not open.
    pub fn try_clone(&self) -> Result<Self> {
        let copy = Self::from_bytes(&self.to_bytes()?)?;
        copy.file().clone_from(&self.file());
        Ok(copy)
    }

    fn write(&self, out: &mut dyn Write) -> Result<()> {
        let rule = json::Rule::of(self.measured, self.floor);
        json::write(out, &self.classifier, &self.cohort, Some(rule))
    }

    fn read(source: &mut dyn Read, length: u64) -> Result<Self> {
        let model = match container::read(source, length)? {
            (1, description, arrays) => format1::assemble(&description, arrays),
            (format, description, arrays) => json::assemble(format, &description, arrays),
        };
        model.ok_or(Error::Damaged("its parts do not fit together"))
    }
}

impl Classifier {
    /// The classifier as a model file's bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        json::write(&mut bytes, self, &Samples::new(self.encoder().clone()), None)?;
        Ok(bytes)
    }

    /// The classifier in any model's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Recognizer::from_bytes(bytes).map(Recognizer::into_classifier)
    }
}

/// Gives a model of an earlier `format` the present rule.
fn bring_under_the_rule(model: &mut Recognizer, format: u32) {
    let default_far = model.classifier.kind.profile().default_far();
    let options = &mut model.classifier.options;
    if options.far == Some(Bar::DEFAULT_FAR) {
        options.far = default_far;
    }
    // The user chose it for other scores, so it may only make the rule stricter.
    model.floor = options.threshold.take().or(model.floor);
    if let (None, Some(floor), Some(fit)) = (default_far, model.floor, &model.classifier.fit) {
        let rows = model.members();
        let classes = Vec::from_iter(rows.by_person().iter().map(|class| rows.rows(class)));
        model.floor = Some(table::in_class_units(floor, &fit.space.origin, &classes));
    }
    model.format = format;
    model.measure();
}

/// A stored cohort, whose people have numbers for names.
fn cohort(members: &Samples, labels: Vec<usize>, values: Vec<f32>) -> Option<Samples> {
    let people = labels.iter().max().map_or(0, |&last| last.min(labels.len()) + 1);
    let numbers = (0..people).map(|person| person.to_string()).collect();
    let entries = vec![Default::default(); labels.len()];
    Samples::from_parts(members.encoder().clone(), numbers, labels, entries, values)
}
