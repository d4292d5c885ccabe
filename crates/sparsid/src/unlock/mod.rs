//! Unlock: the rule that accepts or refuses whoever the closed-set model names.
//!
//! A member's own score depends on that member's photos and the probe alone. Other people, members
//! or cohort, can only take from it or raise the threshold, so nothing has to be known about the
//! camera, and nobody's enrolment can let a stranger in as somebody else.

mod answer;
mod attempt;
mod bar;
mod change;
mod cohort;
mod compare;
mod guard;
mod identify;
mod info;
mod inspect;
mod outsiders;
mod roster;
mod score;
mod threshold;

use std::fmt;

pub use self::answer::{Explanation, Identification, Verdict};
pub use self::bar::Bar;
pub use self::compare::{Comparison, compare};
pub use self::guard::{Admission, LeftOut};
pub use self::identify::Likeness;
pub use self::info::Info;
pub use self::inspect::{EnrolledPhoto, Nearest, Reasons, Rival};
use self::roster::Roster;
pub(crate) use self::score::SFACE_HARD_FACES;
use self::score::{Scorer, Template};
pub(crate) use self::threshold::Measured;
pub use self::threshold::ThresholdSource;
use crate::{Classifier, Encoder, Error, Options, Progress, Result, SILENT, Samples};

/// Names the people that it was taught, and refuses everybody else.
///
/// It keeps each sample's features, so it can learn and forget without the photos. Any call that
/// fails leaves it as it was.
pub struct Recognizer {
    pub(crate) classifier: Classifier,
    /// Other people, who are never accepted. They have numbers for names.
    pub(crate) cohort: Samples,
    pub(crate) measured: Measured,
    /// A threshold that was chosen under another rule, and so may only make this one stricter.
    pub(crate) floor: Option<f32>,
    /// The format of the file that it was read from.
    pub(crate) format: u32,
    scorer: Scorer,
    member_roster: Roster,
    cohort_roster: Roster,
    left_out: Vec<LeftOut>,
}

impl Recognizer {
    /// A model with nobody in it.
    pub fn new(encoder: Encoder, options: Options) -> Result<Self> {
        Ok(Self::around(Classifier::new(encoder.clone(), options)?, Samples::new(encoder)))
    }

    /// Learns the people in `samples`, as [`enroll`](Self::enroll) would.
    pub fn train(samples: Samples, options: Options) -> Result<Self> {
        Self::train_with(samples, None, options, SILENT)
    }

    /// As [`train`](Self::train), with a [cohort](Self::set_cohort) and progress reports.
    pub fn train_with(
        samples: Samples,
        cohort: Option<Samples>,
        options: Options,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let mut recognizer = Self::new(samples.encoder().clone(), options)?;
        recognizer.set_cohort(cohort)?;
        recognizer.add(samples, Admission::Checked, progress)?;
        Ok(recognizer)
    }

    /// The rule around a classifier, with nothing measured yet.
    pub(crate) fn around(classifier: Classifier, cohort: Samples) -> Self {
        let mut recognizer = Self {
            scorer: Scorer { scoring: classifier.profile.scoring, origin: None },
            classifier,
            cohort,
            measured: Measured::default(),
            floor: None,
            format: crate::persist::VERSION,
            member_roster: Roster::default(),
            cohort_roster: Roster::default(),
            left_out: Vec::new(),
        };
        recognizer.make_rosters();
        recognizer
    }

    /// A model of the members' samples at `chosen`, with the same rule and cohort, for trials.
    pub(crate) fn subset(&self, chosen: &[usize]) -> Result<Self> {
        let mut subset = Self::around(self.classifier.subset(chosen)?, self.cohort.clone());
        subset.floor = self.floor;
        subset.measure();
        Ok(subset)
    }

    fn make_rosters(&mut self) {
        self.scorer.origin = self.classifier.fit.as_ref().map(|fit| fit.space.origin.clone());
        self.member_roster = Roster::new(&self.scorer, self.members());
        self.cohort_roster = Roster::new(&self.scorer, &self.cohort);
    }

    /// The closed-set model within, which ranks the members.
    pub fn classifier(&self) -> &Classifier {
        &self.classifier
    }

    /// The closed-set model alone.
    pub fn into_classifier(self) -> Classifier {
        self.classifier
    }

    /// An empty set of samples with this model's encoder, to fill and [`enroll`](Self::enroll).
    pub fn samples(&self) -> Samples {
        Samples::new(self.encoder().clone())
    }

    /// What turns inputs into this model's features.
    pub fn encoder(&self) -> &Encoder {
        self.classifier.encoder()
    }

    /// The options that the model was made with, or has been set to.
    pub fn options(&self) -> &Options {
        self.classifier.options()
    }

    /// The members, in the order of enrolment.
    pub fn names(&self) -> &[String] {
        self.members().names()
    }

    /// The members' samples, in the order of enrolment.
    pub fn members(&self) -> &Samples {
        self.classifier.samples()
    }

    pub(crate) fn person(&self, name: &str) -> Result<usize> {
        self.members().person(name).ok_or_else(|| Error::NoSuchPerson(name.to_owned()))
    }

    fn template(&self, member: usize) -> &Template {
        self.member_roster.template(member, &self.scorer, self.members())
    }

    fn photos_of(&self, member: usize) -> Vec<&[f32]> {
        self.members().rows(&self.member_roster.people[member])
    }
}

impl fmt::Debug for Recognizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recognizer")
            .field("classifier", &self.classifier)
            .field("cohort", &self.cohort)
            .finish_non_exhaustive()
    }
}
