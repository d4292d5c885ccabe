//! Training, enrolling and forgetting.

use std::collections::HashSet;
use std::fmt;

use faer::Par;
use sparsid_classifier::Calibration;
use sparsid_projection::{Context, Projection};

use crate::fit::{Fit, Roster};
use crate::gate::{FEWEST_TO_HOLD_OUT, Gate};
use crate::{Encoder, Error, Options, Progress, Result, SILENT, Samples, Stage, cameras, cohort};

/// Enrolment fits anew once the members or their samples have grown by this factor. Fits then cost a
/// constant share of all enrolments, and no map lags far behind its gallery.
const GROWTH: f64 = 1.125;

/// Names the people that it was taught, and refuses everybody else.
///
/// It keeps each sample's features, so it can learn and forget without the photos. Any call that
/// fails leaves it as it was.
pub struct Recognizer {
    pub(crate) options: Options,
    pub(crate) members: Samples,
    pub(crate) cohort: Samples,
    /// `None` while nobody is enrolled.
    pub(crate) learned: Option<Learned>,
    /// Stands in for a cohort that is set aside.
    pub(crate) nobody: Samples,
}

pub(crate) struct Learned {
    pub fit: Fit,
    pub gate: Gate,
    /// The members' samples at the time of the fit.
    pub samples: usize,
}

impl Learned {
    fn is_outgrown(&self, members: &Samples) -> bool {
        let people = members.labels().iter().take(self.samples).max().map_or(0, |last| last + 1);
        let grown = |now: usize, then: usize| now as f64 >= GROWTH * then as f64;
        grown(members.len(), self.samples) || grown(members.names().len(), people)
    }
}

impl Recognizer {
    /// A model with nobody in it.
    pub fn new(encoder: Encoder, options: Options) -> Result<Self> {
        options.check()?;
        let nobody = Samples::new(encoder);
        Ok(Self { options, members: nobody.clone(), cohort: nobody.clone(), learned: None, nobody })
    }

    /// Learns the people in `samples`, with a conservative threshold.
    pub fn train(samples: Samples, options: Options) -> Result<Self> {
        Self::train_with(samples, None, options, SILENT)
    }

    /// Learns the people in `samples`. A `cohort` of other people calibrates the threshold to
    /// [`Options::far`]; it stays in the model, without its names.
    pub fn train_with(
        samples: Samples,
        cohort: Option<Samples>,
        options: Options,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let mut recognizer = Self::new(samples.encoder().clone(), options)?;
        recognizer.check_new(&samples)?;
        if let Some(cohort) = cohort {
            let same = samples.encoder().features().check_same(cohort.encoder().features());
            same.map_err(|error| error.at("the cohort"))?;
            recognizer.cohort =
                cohort::anonymous(&cohort, &cohort::shared_people(&cohort, &samples));
            let (far, found) = (recognizer.options.far, recognizer.cohort.names().len());
            let needed = Calibration::people_needed(far).max(FEWEST_TO_HOLD_OUT);
            if found < needed {
                return Err(Error::CohortTooSmall { far, needed, found });
            }
        }
        recognizer.learned = recognizer.learn(&samples, &recognizer.cohort, None, progress)?;
        recognizer.members = samples;
        Ok(recognizer)
    }

    /// Adds new people, or more samples of known ones. Start from [`samples`](Self::samples).
    pub fn enroll(&mut self, samples: &Samples) -> Result<()> {
        self.enroll_with(samples, SILENT)
    }

    /// As [`enroll`](Self::enroll), with progress reports.
    pub fn enroll_with(&mut self, samples: &Samples, progress: Progress<'_>) -> Result<()> {
        self.encoder().features().check_same(samples.encoder().features())?;
        self.check_new(samples)?;
        let mut joined = cohort::shared_people(&self.cohort, samples);
        if let Some(Learned { fit, gate, .. }) = &self.learned {
            joined.extend(cohort::recognised_people(
                self.roster(gate),
                &self.options,
                fit,
                samples,
            )?);
        }
        let before = self.members.len();
        self.members.append(samples)?;

        self.take_in(&joined, progress).inspect_err(|_| self.members.truncate(before))
    }

    /// Removes a person: their samples, their name, and their share of all that was learned.
    /// Returns how many samples they had.
    pub fn forget(&mut self, name: &str) -> Result<usize> {
        self.forget_with(name, SILENT)
    }

    /// As [`forget`](Self::forget), with progress reports.
    pub fn forget_with(&mut self, name: &str, progress: Progress<'_>) -> Result<usize> {
        let gone = self.person(name)?;
        let others = self.members.select_people(|person| person != gone);
        self.learned = self.learn(&others, &self.cohort, None, progress)?;
        let before = std::mem::replace(&mut self.members, others);
        Ok(before.len() - self.members.len())
    }

    /// An empty set of samples with this model's encoder, to fill and [`enroll`](Self::enroll).
    pub fn samples(&self) -> Samples {
        self.nobody.clone()
    }

    /// What turns inputs into this model's features.
    pub fn encoder(&self) -> &Encoder {
        self.members.encoder()
    }

    /// The options that the model was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The members, in the order of enrolment.
    pub fn names(&self) -> &[String] {
        self.members.names()
    }

    /// The members' samples, in the order of enrolment.
    pub fn members(&self) -> &Samples {
        &self.members
    }

    /// The least score that is accepted.
    pub fn threshold(&self) -> f32 {
        let threshold = |learned: &Learned| {
            learned.gate.threshold(self.encoder().features(), &self.options, self.names().len())
        };
        self.learned.as_ref().map_or(1.0, threshold)
    }

    pub(crate) fn person(&self, name: &str) -> Result<usize> {
        self.members.person(name).ok_or_else(|| Error::NoSuchPerson(name.to_owned()))
    }

    pub(crate) fn roster(&self, gate: &Gate) -> Roster<'_> {
        let cohort = if gate.uses_cohort { &self.cohort } else { &self.nobody };
        Roster { cohort, members: &self.members }
    }

    /// Refuses no samples, and a new person who could never be accepted.
    fn check_new(&self, samples: &Samples) -> Result<()> {
        if samples.is_empty() {
            return Err(Error::NoSamples);
        }
        samples.check_certain()?;
        let mut seen = vec![false; samples.names().len()];
        (0..samples.len()).for_each(|i| seen[samples.labels()[i]] |= !samples.is_blank(i));
        let mut people = samples.names().iter().zip(seen);
        match people.find(|(name, seen)| !seen && self.members.person(name).is_none()) {
            Some((name, _)) => Err(Error::NoUsablePhoto(name.clone())),
            None => Ok(()),
        }
    }

    /// Brings what was learned up to date with the members. Those who `joined` leave the cohort.
    fn take_in(&mut self, joined: &HashSet<usize>, progress: Progress<'_>) -> Result<()> {
        if let Some(learned) = &mut self.learned
            && joined.is_empty()
            && !learned.is_outgrown(&self.members)
        {
            let cohort = if learned.gate.uses_cohort { &self.cohort } else { &self.nobody };
            let roster = Roster { cohort, members: &self.members };
            learned.fit.catch_up(roster, &self.options)?;
            // The fit has changed, so this must not fail: if in doubt, everyone is a stray.
            let everyone = |_| (0..self.members.names().len()).collect();
            learned.gate.strays =
                cameras::strays(roster, &learned.fit.space).unwrap_or_else(everyone);
            return Ok(());
        }
        let cohort = cohort::anonymous(&self.cohort, joined);
        let kept = self.projection().filter(|_| self.options.projection.is_fixed());
        self.learned = self.learn(&self.members, &cohort, kept, progress)?;
        self.cohort = cohort;
        Ok(())
    }

    pub(crate) fn projection(&self) -> Option<&Projection<f32>> {
        self.learned.as_ref()?.fit.space.projection.as_ref()
    }

    pub(crate) fn learn(
        &self,
        members: &Samples,
        cohort: &Samples,
        kept: Option<&Projection<f32>>,
        progress: Progress<'_>,
    ) -> Result<Option<Learned>> {
        if members.is_empty() {
            return Ok(None);
        }
        let par = if rayon::current_num_threads() > 1 { Par::rayon(0) } else { Par::Seq };
        let context = Context { par, progress: &|done| progress(Stage::Fitting, done) };
        progress(Stage::Fitting, 0.0);
        let mut roster = Roster { cohort, members };
        let mut fit = Fit::learn(roster, &self.options, kept, context)?;
        if cameras::cohort_is_foreign(roster, &fit.space)? {
            roster.cohort = &self.nobody;
            fit = Fit::learn(roster, &self.options, kept, context)?;
        }
        progress(Stage::Calibrating, 0.0);
        let gate = Gate::calibrate(roster, &self.options, &fit)?;
        progress(Stage::Calibrating, 1.0);
        Ok(Some(Learned { fit, gate, samples: members.len() }))
    }
}

impl fmt::Debug for Recognizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recognizer")
            .field("features", &format_args!("{}", self.encoder().features()))
            .field("members", &self.members)
            .field("cohort", &self.cohort)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
