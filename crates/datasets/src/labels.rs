//! The class of each sample.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

/// The class of each sample, as a number and as a name.
///
/// Collect one from the samples' names. Classes are numbered in order of first appearance.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    names: Vec<String>,
    ids: Vec<usize>,
    id_by_name: HashMap<String, usize>,
}

impl Labels {
    /// The distinct names, indexed by class.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The class of each sample.
    pub fn ids(&self) -> &[usize] {
        &self.ids
    }

    /// The name of one sample's class.
    pub fn name_of(&self, sample: usize) -> &str {
        &self.names[self.ids[sample]]
    }

    /// Adds a sample of the class with this name.
    pub fn push(&mut self, name: &str) {
        let id = self.id_by_name.entry(clean_name(name)).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() - 1
        });
        self.ids.push(*id);
    }
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut labels = Self::default();
        names.into_iter().for_each(|name| labels.push(name.as_ref()));
        labels
    }
}

/// A name in the form that every reader gives it: trimmed, and in Unicode's composed form.
///
/// macOS stores the `é` of a folder's name as two characters, while a keyboard types one.
pub fn clean_name(name: &str) -> String {
    name.trim().nfc().collect()
}
