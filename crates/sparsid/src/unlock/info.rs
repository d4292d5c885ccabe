//! A description of a model.

use serde::{Serialize, Serializer};

use crate::{Features, Network, Options, Recognizer, Settings, ThresholdSource};

/// What a model holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Info {
    /// The version of the file format that the model was read from. A save writes the latest.
    pub format: u32,
    /// Each member's name and number of samples, in the order of enrolment. Serialised as a map.
    #[serde(serialize_with = "as_map")]
    pub people: Vec<(String, usize)>,
    /// The number of members' samples.
    pub samples: usize,
    /// What a sample is described by.
    pub features: Features,
    /// The network that finds and aligns faces, if any.
    pub detector: Option<Network>,
    /// The length of a vector after the projection; 0 while nobody is enrolled.
    pub dims: usize,
    /// The options that the model was made with.
    pub options: Options,
    /// The settings that follow from them; `None` while nobody is enrolled.
    pub settings: Option<Settings>,
    /// The number of people in the cohort.
    pub cohort: usize,
    /// The least score that is accepted.
    pub threshold: f32,
    /// Where that threshold comes from.
    pub threshold_source: ThresholdSource,
}

fn as_map<S: Serializer>(people: &[(String, usize)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(people.iter().map(|(name, count)| (name, count)))
}

impl Recognizer {
    /// Describes the model.
    pub fn info(&self) -> Info {
        let counts = self.member_roster.people.iter().map(Vec::len);
        let (settings, (threshold, threshold_source)) =
            (self.classifier.settings(), self.sourced_threshold());
        Info {
            format: self.format,
            people: self.names().iter().cloned().zip(counts).collect(),
            samples: self.members().len(),
            features: self.encoder().features().clone(),
            detector: self.encoder().detector().cloned(),
            dims: settings.map_or(0, |settings| settings.dims),
            options: self.options().clone(),
            settings: settings.cloned(),
            cohort: self.cohort.names().len(),
            threshold,
            threshold_source,
        }
    }
}
