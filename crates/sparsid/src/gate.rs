//! The score that a probe needs.

use serde::{Deserialize, Serialize};
use sparsid_classifier::Calibration;

use crate::fit::{Fit, Roster};
use crate::trials::{Budget, Trials};
use crate::vector::quantile;
use crate::{Features, Options, ProjectionKind, Result};

/// The share of held-out members that may pass as one another when there is no cohort.
const FAR_WITHOUT_COHORT: f64 = 0.01;
/// With fewer people, held-out faces say less than the built-in threshold does.
const FEWEST_TO_HOLD_OUT: usize = 6;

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
}

impl Gate {
    pub fn calibrate(roster: Roster<'_>, options: &Options, fit: &Fit) -> Result<Self> {
        let (features, uses_cohort) = (roster.features(), !roster.cohort.is_empty());
        let vectors = matches!(features, Features::Vectors { .. });
        let mut floor = if uses_cohort {
            0.0
        } else {
            built_in(roster, options)
        };
        let few = !uses_cohort && !vectors && roster.classes() < FEWEST_TO_HOLD_OUT;
        if few || options.threshold.is_some() {
            return Ok(Self {
                uses_cohort,
                strangers: None,
                floor,
            });
        }
        let budget = match uses_cohort {
            true => Budget {
                folds: 6,
                people: 72,
                samples: 576,
            },
            false => Budget {
                folds: 4,
                people: 40,
                samples: if vectors { 400 } else { 200 },
            },
        };
        let kept = fit
            .space
            .projection
            .as_ref()
            .filter(|_| options.projection.is_compressive());
        let mut trials = Trials::run(roster, options, kept, budget)?;
        let low = quantile(&mut trials.members, 0.1).filter(|_| trials.members.len() >= 4);
        let strangers = trials.calibration(features);
        if vectors && !uses_cohort {
            // A new class may be nearer than the known ones are to each other, so a sample must
            // also be nearly as close to its class as the class's own are.
            floor = match low {
                Some(low) => (1.0 - 1.5 * (1.0 - low)).max(low / 1.5).min(0.9999),
                None if roster.classes() >= FEWEST_TO_HOLD_OUT && strangers.is_some() => 0.0,
                None => floor,
            };
        }
        if strangers.is_none() && uses_cohort {
            floor = built_in(roster, options);
        }
        Ok(Self {
            uses_cohort,
            strangers,
            floor,
        })
    }

    pub fn threshold(&self, options: &Options, people: usize) -> f32 {
        let far = if self.uses_cohort {
            options.far
        } else {
            FAR_WITHOUT_COHORT
        };
        let calibrated = self
            .strangers
            .as_ref()
            .map(|scores| scores.threshold(people, far));
        // An enrolled photo scores 1 only up to rounding.
        options
            .threshold
            .unwrap_or(calibrated.unwrap_or(0.0).min(0.9999).max(self.floor))
    }
}

/// The threshold that kept strangers out of groups of this size on public sets of faces.
fn built_in(roster: Roster<'_>, options: &Options) -> f32 {
    let people = roster.classes() as f32;
    let whitened = options.projection == ProjectionKind::Whiten;
    match roster.features() {
        Features::Gabor if whitened => 0.42 - 0.14 / people,
        Features::Gabor => 0.65,
        Features::Pixels { .. } if whitened => 0.8,
        Features::Pixels { .. } => 0.93,
        Features::Embedding { .. } => 0.5,
        Features::Vectors { .. } => 0.95,
    }
}
