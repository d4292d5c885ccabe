use std::path::PathBuf;

use anyhow::Result;
use sparsid::{Features, Info, Recognizer, ThresholdSource};

use crate::console::{self, Section, count};

/// Show who is in a model, and how it was made
#[derive(clap::Args)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let info = Recognizer::load(&args.model)?.info();
    if args.json {
        return console::say_json(&info);
    }
    let people = info.people.iter().map(|(name, samples)| (name, samples.to_string()));
    let sections =
        [Section::new(headcount(&info), people), Section::new("Pipeline", pipeline(&info))];
    Ok(console::say_sections(&sections)?)
}

/// "3 people, 15 photos, threshold 0.130 (conservative)".
pub fn summary(model: &Recognizer) -> String {
    let info = model.info();
    match info.people.is_empty() {
        true => "nobody is enrolled".into(),
        false => format!("{}, threshold {}", headcount(&info), threshold(&info)),
    }
}

/// "3 people, 15 photos" or "3 classes, 15 rows".
pub fn headcount(info: &Info) -> String {
    let classes = match info.features {
        Features::Vectors { .. } => count(info.people.len(), "class", "classes"),
        _ => count(info.people.len(), "person", "people"),
    };
    format!("{classes}, {}", samples(info.samples, &info.features))
}

/// "15 photos" or "15 rows".
pub fn samples(number: usize, features: &Features) -> String {
    match features {
        Features::Vectors { .. } => count(number, "row", "rows"),
        _ => count(number, "photo", "photos"),
    }
}

pub fn pipeline(info: &Info) -> Vec<(&'static str, String)> {
    vec![
        (
            "features",
            match &info.detector {
                Some(detector) => format!("{}, of faces found by {}", info.features, detector.file),
                None => info.features.to_string(),
            },
        ),
        ("projection", format!("{}, {} dimensions", info.options.projection, info.dims)),
        ("solver", info.options.solver.to_string()),
        ("threshold", threshold(info)),
    ]
}

fn threshold(info: &Info) -> String {
    let source = match info.threshold_source {
        ThresholdSource::Chosen => "set with --threshold".into(),
        ThresholdSource::Conservative => "conservative".into(),
        ThresholdSource::ForeignCohort => {
            "conservative: the cohort is too unlike the members".into()
        }
        ThresholdSource::Cohort => {
            let far = (100.0 * info.options.far) as f32;
            format!("for {far}% false accepts, by a cohort of {}", info.cohort)
        }
    };
    format!("{:.3} ({source})", info.threshold)
}
