//! The flags that choose how a model is made.

use std::{path::PathBuf, str::FromStr};

use anyhow::{Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sparsid::{Encoder, Features, Options, ProjectionKind, Residuals, Samples, SolverKind};

use crate::console;
use crate::data::{Data, TableArgs};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Pipeline (the defaults need no tuning)")]
pub struct Pipeline {
    /// What describes a photo: gabor, pixels, or onnx:FILE for an embedding network [default: gabor]
    #[arg(long, value_name = "KIND", value_parser = parse_features)]
    features: Option<FeatureKind>,
    /// The size that `--features pixels` resizes to, such as 84x96
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<(usize, usize)>,
    /// Find and align the face in each photo [default: if most are larger than 512 px]
    #[arg(long)]
    detect: bool,
    /// Take each photo to be a cropped face, whatever its size
    #[arg(long, conflicts_with = "detect")]
    cropped: bool,
    /// How features are compressed [default: whiten]
    #[arg(long, value_name = "KIND", value_parser = one_of::<ProjectionKind>(ProjectionKind::NAMES))]
    projection: Option<ProjectionKind>,
    /// Dimensions after the projection [default: follows the data]
    #[arg(long, value_name = "M")]
    dims: Option<usize>,
    /// How the sparse code is found [default: homotopy]
    #[arg(long, value_name = "KIND", value_parser = one_of::<SolverKind>(SolverKind::NAMES))]
    solver: Option<SolverKind>,
    /// The seed of random splits and projections [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Homotopy's penalty λ, for a unit probe [default: follows the data]
    #[arg(long, value_name = "LAMBDA", hide_short_help = true)]
    penalty: Option<f64>,
    /// Stop the solver at this residual norm ε, for a unit probe
    #[arg(long, value_name = "EPSILON", hide_short_help = true)]
    residual_bound: Option<f64>,
    /// The most samples in a sparse code [default: follows the data]
    #[arg(long, value_name = "K", hide_short_help = true)]
    sparsity: Option<usize>,
    /// Rank people by residuals after or before the projection [default: compressed]
    #[arg(long, value_name = "KIND", hide_short_help = true)]
    #[arg(value_parser = one_of::<Residuals>(Residuals::NAMES))]
    residuals: Option<Residuals>,
    /// Accept scores from this one up, in place of the model's own threshold
    #[arg(long, value_name = "SCORE", hide_short_help = true)]
    threshold: Option<f32>,
}

#[derive(Clone, PartialEq)]
enum FeatureKind {
    Gabor,
    Pixels,
    Onnx(PathBuf),
}

impl Pipeline {
    /// `base` with the flags that were given.
    pub fn options(&self, base: Options) -> Result<Options> {
        let options = Options {
            projection: self.projection.unwrap_or(base.projection),
            dims: self.dims.or(base.dims),
            solver: self.solver.unwrap_or(base.solver),
            seed: self.seed.unwrap_or(base.seed),
            penalty: self.penalty.or(base.penalty),
            residual_bound: self.residual_bound.or(base.residual_bound),
            sparsity: self.sparsity.or(base.sparsity),
            residuals: self.residuals.unwrap_or(base.residuals),
            threshold: self.threshold.or(base.threshold),
            ..base
        };
        options.check()?;
        Ok(options)
    }

    /// Whether the flags that were given are true of `encoder`.
    pub fn agrees_with(&self, encoder: &Encoder) -> Result<bool> {
        let contrary = if encoder.detector().is_some() { self.cropped } else { self.detect };
        let chosen = self.features.is_some() || self.size.is_some();
        Ok(!contrary && (!chosen || self.describer()?.features() == encoder.features()))
    }

    /// What turns `data` into features.
    pub fn encoder(&self, data: &Data) -> Result<Encoder> {
        let paths = match data {
            Data::Photos { paths, .. } => paths,
            Data::Table { table, .. } => {
                let (dim, names) = (table.columns().count(), table.columns().names());
                let encoder =
                    Encoder::new(Features::Vectors { dim, columns: names.map(<[_]>::to_vec) })?;
                let why = "a table's features are its numbers";
                ensure!(
                    self.agrees_with(&encoder)?,
                    "--features, --size and --detect are for photos: {why}"
                );
                return Ok(encoder);
            }
        };
        let encoder = self.describer()?;
        if !self.detect {
            if self.cropped || !sparsid::look_uncropped(paths) {
                return Ok(encoder);
            }
            console::note(
                "Detecting faces, as the photos are larger than 512 px; --cropped turns this off.",
            );
        }
        Ok(encoder.fetch_detector(console::downloading)?)
    }

    /// What describes a face once it is cropped.
    fn describer(&self) -> Result<Encoder> {
        Ok(match (&self.features, self.size) {
            (Some(FeatureKind::Pixels), Some((width, height))) => Encoder::pixels(width, height)?,
            (_, Some(_)) => bail!("--size goes with --features pixels"),
            (Some(FeatureKind::Pixels), None) => Encoder::new(Features::PIXELS)?,
            (Some(FeatureKind::Onnx(file)), None) => Encoder::embedding(file)?,
            (Some(FeatureKind::Gabor) | None, None) => Encoder::gabor(),
        })
    }
}

/// The flags that calibrate the threshold.
#[derive(clap::Args)]
#[command(next_help_heading = "Strangers")]
pub struct Cohort {
    /// Other people's samples, to calibrate the threshold on. Without them it is conservative
    #[arg(long, value_name = "DATA")]
    cohort: Option<PathBuf>,
    /// The share of strangers that may be accepted, such as 0.01 or 1% [default: 0.1%]
    #[arg(long, value_name = "RATE", requires = "cohort", value_parser = parse_rate)]
    far: Option<f64>,
    /// The labels of a cohort that is a table without any
    #[arg(long, value_name = "FILE", requires = "cohort", hide_short_help = true)]
    cohort_labels: Option<PathBuf>,
}

impl Cohort {
    /// The default options, with this false-accept rate.
    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options { far: self.far.unwrap_or(defaults.far), ..defaults }
    }

    pub fn samples(&self, encoder: &Encoder, table: &TableArgs) -> Result<Option<Samples>> {
        let table = table.with_labels(&self.cohort_labels);
        let read =
            |path: &PathBuf| Data::labelled(path, &table, Some(encoder))?.all_samples(encoder);
        self.cohort.as_ref().map(read).transpose()
    }
}

fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = sparsid::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

fn parse_features(text: &str) -> Result<FeatureKind, &'static str> {
    match text {
        "gabor" => Ok(FeatureKind::Gabor),
        "pixels" => Ok(FeatureKind::Pixels),
        _ => match text.strip_prefix("onnx:") {
            None | Some("") => Err("expected gabor, pixels or onnx:FILE"),
            Some(file) => Ok(FeatureKind::Onnx(file.into())),
        },
    }
}

fn parse_size(text: &str) -> Result<(usize, usize), &'static str> {
    let sides = text.split_once(['x', 'X', '×']);
    let size = sides.and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    size.ok_or("expected a width and a height, such as 84x96")
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    Ok(number.parse::<f64>().map_err(|_| "expected a share, such as 0.01 or 1%")? / whole)
}
