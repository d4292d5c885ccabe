//! The score that a probe needs.

use serde::{Deserialize, Serialize};
use sparsid_classifier::Calibration;

use crate::cameras;
use crate::fit::{Fit, Roster};
use crate::trials::{Budget, Trials};
use crate::vector::{dot, quantile};
use crate::{Features, Options, ProjectionKind, Result, Samples};

/// The share of held-out members that may pass as one another when there is no cohort.
const FAR_WITHOUT_COHORT: f64 = 0.005;
/// How much farther from its class a row may be than nine in ten of the class's own.
const SLACK: f32 = 1.25;
/// With fewer classes than this, a table's own say too little about how near a new one may be.
const FEW_CLASSES: usize = 16;
/// What a lone member needs on top: with nobody to compete, a like pose or background can pass.
const LONE_MARGIN: f32 = 0.09;
/// The centre of a small group says little, so a look-alike can stand out from it as a member does.
/// There every member needs this share of the threshold for a group of one as well.
const SECOND_OPINION: f32 = 0.45;
/// The share of its built-in threshold that trials may bring a weaker pipeline down to.
const RELIEF: f32 = 0.82;
/// Photos whose features have this cosine show the same light and pose.
const SAME_VIEW: f32 = 0.99;
/// Further photos barely move the threshold, so they are not compared.
const ENOUGH_VIEWS: usize = 10;
/// An enrolled sample scores 1 only up to rounding.
const HIGHEST: f32 = 0.9999;
/// With fewer people, held-out faces say less than the built-in threshold does.
pub(crate) const FEWEST_TO_HOLD_OUT: usize = 6;

/// Where a model's threshold comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThresholdSource {
    /// There is no cohort, so it is a conservative one.
    Conservative,
    /// It is calibrated on the cohort.
    Cohort,
    /// The cohort is unlike the members and is set aside, so it is a conservative one.
    ForeignCohort,
    /// The user chose it.
    Chosen,
}

impl std::fmt::Display for ThresholdSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Conservative => "conservative, with no cohort",
            Self::Cohort => "calibrated on the cohort",
            Self::ForeignCohort => "conservative, because the cohort is unlike the members",
            Self::Chosen => "chosen by the user",
        })
    }
}

/// What trials showed, from which the threshold follows for a group of any size.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Gate {
    /// Whether the cohort is in the gallery.
    pub uses_cohort: bool,
    strangers: Option<Calibration>,
    /// The least threshold, whatever the strangers scored.
    floor: f32,
    /// The members who must also pass as a group of one.
    pub strays: Vec<usize>,
}

impl Gate {
    pub fn calibrate(roster: Roster<'_>, options: &Options, fit: &Fit) -> Result<Self> {
        let (features, uses_cohort) = (roster.features(), !roster.cohort.is_empty());
        let vectors = matches!(features, Features::Vectors { .. });
        let floor = without_cohort(roster, options);
        let mut gate = Self {
            uses_cohort,
            strangers: None,
            floor,
            strays: cameras::strays(roster, &fit.space)?,
        };
        let enough = roster.classes() >= FEWEST_TO_HOLD_OUT;
        if options.threshold.is_some() || !(enough || vectors) {
            return Ok(gate);
        }
        let budget = match uses_cohort {
            true => Budget { folds: 6, people: 72, samples: 576 },
            false => Budget { folds: 4, people: 40, samples: if vectors { 600 } else { 200 } },
        };
        let kept = fit.space.projection.as_ref().filter(|_| options.projection.is_compressive());
        let mut trials = Trials::run(roster, options, kept, budget)?;
        let low = quantile(&mut trials.members, 0.1).filter(|_| trials.members.len() >= 4);
        let high = quantile(&mut trials.members, 0.75).filter(|_| roster.classes() < FEW_CLASSES);
        gate.strangers = trials.calibration(features);
        let weaker = match features {
            Features::Gabor => options.projection != ProjectionKind::Whiten,
            _ => matches!(features, Features::Pixels { .. }),
        };
        gate.floor = match low {
            _ if uses_cohort && gate.strangers.is_some() => 0.0,
            // A new class may be nearer than the known ones are to each other, so a row must also
            // be nearly as close to its class as the class's own are.
            // Where a few classes are loose, only their closest rows are safe to accept.
            Some(low) if vectors => {
                let near = (SLACK * low.acos().tan()).atan().cos();
                near.max(high.unwrap_or(0.0).min(floor)).min(HIGHEST)
            }
            None if vectors && enough && gate.strangers.is_some() => 0.0,
            // The built-in thresholds of the weaker pipelines suit the hardest lighting. Trials tell
            // whether this gallery has it.
            _ if gate.strangers.is_some() && weaker => RELIEF * floor,
            _ => floor,
        };
        Ok(gate)
    }

    pub fn threshold(&self, features: &Features, options: &Options, people: usize) -> f32 {
        let far = match features {
            _ if self.uses_cohort => options.far,
            // Their built-in threshold is the main guard, and a few trials would only add noise.
            Features::Gabor if options.projection == ProjectionKind::Whiten => {
                2.0 * FAR_WITHOUT_COHORT
            }
            // Their scores have the longest tails, which a few trials underestimate.
            Features::Pixels { .. } | Features::Vectors { .. } => FAR_WITHOUT_COHORT / 3.0,
            _ => FAR_WITHOUT_COHORT,
        };
        let calibrated = self.strangers.as_ref().map(|scores| scores.threshold(people, far));
        options.threshold.unwrap_or(calibrated.unwrap_or(0.0).min(HIGHEST).max(self.floor))
    }

    /// What a member must also score as a group of one, if anything.
    pub fn threshold_alone(
        &self,
        options: &Options,
        roster: Roster<'_>,
        person: usize,
    ) -> Option<f32> {
        let features = roster.features();
        let share = match roster.classes() {
            _ if *features != Features::Gabor || options.threshold.is_some() => return None,
            _ if self.strays.contains(&person) => 1.0,
            2..FEWEST_TO_HOLD_OUT => SECOND_OPINION,
            _ => return None,
        };
        let own = shown(roster.members).filter(|&(label, _)| label == person);
        let photos: Vec<_> = own.map(|(_, photo)| photo).collect();
        Some(share * built_in(roster, options, 1, scarcity(&photos)))
    }
}

/// The label and the features of each sample that is not blank.
fn shown(samples: &Samples) -> impl Iterator<Item = (usize, &[f32])> {
    let shown = (0..samples.len()).filter(|&i| !samples.is_blank(i));
    shown.map(|i| (samples.labels()[i], samples.features(i)))
}

fn shown_by_person(samples: &Samples) -> Vec<Vec<&[f32]>> {
    let mut people = vec![Vec::new(); samples.names().len()];
    shown(samples).for_each(|(person, photo)| people[person].push(photo));
    people
}

/// One over the number of a person's photos. Copies, or a camera's consecutive frames, count once.
fn scarcity(photos: &[&[f32]]) -> f32 {
    let mut views = 0;
    for (i, photo) in photos.iter().enumerate() {
        let repeats = |earlier: &&[f32]| dot(earlier, photo) >= SAME_VIEW;
        views += usize::from(views >= ENOUGH_VIEWS || !photos[..i].iter().rev().any(repeats));
    }
    1.0 / views.max(1) as f32
}

/// The built-in threshold for this gallery.
pub(crate) fn without_cohort(roster: Roster<'_>, options: &Options) -> f32 {
    let (people, photos) = (roster.classes(), [roster.cohort, roster.members].map(shown_by_person));
    let total: f32 = photos.iter().flatten().map(|photos| scarcity(photos)).sum();
    let lone = people == 1 && *roster.features() == Features::Gabor;
    built_in(roster, options, people, total / people as f32) + if lone { LONE_MARGIN } else { 0.0 }
}

/// The threshold that kept strangers out of such groups on public sets of faces.
fn built_in(roster: Roster<'_>, options: &Options, people: usize, scarcity: f32) -> f32 {
    let whitened = options.projection == ProjectionKind::Whiten;
    // With few photos, a stranger in the same light and pose comes closer.
    let few_photos = 0.12 * scarcity;
    match roster.features() {
        Features::Gabor if whitened => 0.36 - 0.07 / people.min(5) as f32 + few_photos,
        Features::Gabor => 0.65,
        Features::Pixels { .. } if whitened => 0.74 + 0.12 / people as f32 + few_photos,
        Features::Pixels { .. } => 0.955,
        Features::Embedding { .. } if roster.members.encoder().detector().is_some() => 0.5,
        // To a network, faces that are not aligned as it expects all look alike.
        Features::Embedding { .. } => 0.85,
        Features::Vectors { .. } => 0.95,
    }
}
