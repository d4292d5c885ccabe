//! A description of a model.

use serde::{Serialize, Serializer};

use crate::{Features, Network, Options, Recognizer, ThresholdSource, format};

/// What a model holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Info {
    /// The version of the file format.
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
        let mut people: Vec<_> = self.names().iter().map(|name| (name.clone(), 0)).collect();
        self.members.labels().iter().for_each(|&person| people[person].1 += 1);
        let threshold_source = match &self.learned {
            _ if self.options.threshold.is_some() => ThresholdSource::Chosen,
            _ if self.cohort.is_empty() => ThresholdSource::Conservative,
            Some(learned) if !learned.gate.uses_cohort => ThresholdSource::ForeignCohort,
            _ => ThresholdSource::Cohort,
        };
        Info {
            format: format::VERSION,
            people,
            samples: self.members.len(),
            features: self.encoder().features().clone(),
            detector: self.encoder().detector().cloned(),
            dims: self.learned.as_ref().map_or(0, |learned| learned.fit.space.dims()),
            options: self.options.clone(),
            cohort: self.cohort.names().len(),
            threshold: self.threshold(),
            threshold_source,
        }
    }
}
