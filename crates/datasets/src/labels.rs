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
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(samples: I) -> Self {
        let mut labels = Self::default();
        let mut known = HashMap::new();
        for name in samples {
            let id = known
                .entry(clean_name(name.as_ref()))
                .or_insert_with_key(|name| {
                    labels.names.push(name.clone());
                    labels.names.len() - 1
                });
            labels.ids.push(*id);
        }
        labels
    }
}

/// A name in the form that every reader gives it: trimmed, and in Unicode's composed form.
///
/// macOS stores the `é` of a folder's name as two characters, while a keyboard types one.
pub fn clean_name(name: &str) -> String {
    name.trim().nfc().collect()
}
