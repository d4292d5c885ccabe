//! The flags that choose how a model is made.

use std::{path::PathBuf, str::FromStr};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sparsid::vision::{Channels, Feed, Levels};
use sparsid::{Encoder, EncoderChoice, FeatureKind, Features, Options, Samples};
use sparsid::{ProjectionKind, Residuals, SolverKind};

use crate::console;
use crate::data::{Data, TableArgs};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Pipeline (the defaults need no tuning)")]
pub struct Pipeline {
    /// What describes a photo: sface, gabor, pixels or onnx:FILE [default: sface, or gabor with --cropped]
    #[arg(long, value_name = "KIND")]
    features: Option<FeatureKind>,
    /// The size that `--features pixels` resizes to, such as 84x96
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<(usize, usize)>,
    /// The colour order that onnx:FILE wants: rgb or bgr [default: rgb]
    #[arg(long, value_name = "ORDER", hide_short_help = true)]
    channels: Option<Channels>,
    /// The levels that onnx:FILE wants: bytes (0 to 255), unit (0 to 1), signed (-1 to 1) or
    /// imagenet [default: bytes if it scales them itself, else signed]
    #[arg(long, value_name = "SCALE", hide_short_help = true)]
    levels: Option<Levels>,
    /// Find and align the face in each photo [default: unless they are AT&T, Yale B or AR]
    #[arg(long)]
    detect: bool,
    /// Take each photo to be cut down to the face. Never for whole photos: it would learn the room
    #[arg(long, conflicts_with = "detect")]
    cropped: bool,
    /// How features are compressed [default: whiten]
    #[arg(long, value_name = "KIND", value_parser = one_of::<ProjectionKind>(ProjectionKind::NAMES))]
    projection: Option<ProjectionKind>,
    /// Dimensions after the projection [default: follows the data]
    #[arg(long, value_name = "M", value_delimiter = ',')]
    dims: Vec<usize>,
    /// How the sparse code is found [default: homotopy]
    #[arg(long, value_name = "KIND", value_parser = one_of::<SolverKind>(SolverKind::NAMES))]
    solver: Option<SolverKind>,
    /// Code each probe with a sparse error beside it, for corrupted or covered pixels
    #[arg(long)]
    robust: bool,
    /// The share of strangers that may be accepted, such as 0.01 or 1% [default: 0.1%, or none for a table]
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    far: Option<f64>,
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

impl Pipeline {
    /// `base` with the flags that were given.
    pub fn options(&self, base: Options) -> Result<Options> {
        ensure!(self.dims.len() < 2, "--dims takes a list only in `sparsid eval`");
        let options = Options {
            projection: self.projection.unwrap_or(base.projection),
            dims: self.dims.first().copied().or(base.dims),
            solver: self.solver.unwrap_or(base.solver),
            seed: self.seed.unwrap_or(base.seed),
            penalty: self.penalty.or(base.penalty),
            residual_bound: self.residual_bound.or(base.residual_bound),
            sparsity: self.sparsity.or(base.sparsity),
            residuals: self.residuals.unwrap_or(base.residuals),
            robust: self.robust || base.robust,
            far: self.far.or(base.far),
            threshold: self.threshold.or(base.threshold),
        };
        self.choice().check()?;
        Ok(options.resolved()?)
    }

    /// The list in `--dims`, for a command that tries each.
    pub fn take_dims(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.dims)
    }

    pub fn choice(&self) -> EncoderChoice {
        let detect = (self.detect || self.cropped).then_some(self.detect);
        let feed = Feed {
            channels: self.channels.unwrap_or_default(),
            levels: self.levels.unwrap_or_default(),
        };
        EncoderChoice { features: self.features.clone(), size: self.size, detect, feed }
    }

    /// What turns `inputs`, all photos or all tables, into features.
    pub fn encoder(&self, inputs: &[&Data]) -> Result<Encoder> {
        let choice = self.choice();
        if let Some(Data::Table { table, .. }) = inputs.first() {
            let (dim, columns) =
                (table.columns().count(), table.columns().names().map(<[_]>::to_vec));
            let encoder = Encoder::new(Features::Vectors { dim, columns })?;
            ensure!(
                choice.describes(&encoder)?,
                "--features, --size and --detect are for photos: a table's features are its numbers"
            );
            return Ok(encoder);
        }
        let paths: Vec<_> = inputs.iter().flat_map(|data| data.paths()).collect();
        chosen(&choice, sparsid::look_uncropped(&paths))
    }
}

/// The encoder for photos that are `whole` or not. The user is told what was chosen for them.
pub fn chosen(choice: &EncoderChoice, whole: bool) -> Result<Encoder> {
    let encoder = choice.encoder(whole, console::downloading)?;
    if let Some(note) = choice.note(&encoder) {
        console::note(format_args!("{note}."));
    }
    Ok(encoder)
}

/// The flags that give a cohort.
#[derive(clap::Args)]
#[command(next_help_heading = "Strangers")]
pub struct Cohort {
    /// Other people's samples, from any camera. Likeness to them counts against a probe
    #[arg(long, value_name = "DATA")]
    cohort: Option<PathBuf>,
    /// The labels of a cohort that is a table without any
    #[arg(long, value_name = "FILE", requires = "cohort", hide_short_help = true)]
    cohort_labels: Option<PathBuf>,
}

impl Cohort {
    pub fn is_given(&self) -> bool {
        self.cohort.is_some()
    }

    pub fn samples(&self, encoder: &Encoder, table: &TableArgs) -> Result<Option<Samples>> {
        let table = table.with_labels(&self.cohort_labels);
        let read = |path: &PathBuf| {
            let data = Data::labelled(path, &table, Some(encoder))?;
            let samples = data.all_samples(encoder)?;
            for (sample, doubt) in samples.doubts() {
                console::warn(format_args!("{}: left out: {doubt}", data.place(sample)));
            }
            Ok(samples)
        };
        self.cohort.as_ref().map(read).transpose()
    }
}

fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = sparsid::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

fn parse_size(text: &str) -> Result<(usize, usize), &'static str> {
    let sides = text.split_once(['x', 'X', '×']);
    let size = sides.and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    size.ok_or("expected a width and a height, such as 84x96")
}

pub fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    Ok(number.parse::<f64>().map_err(|_| "expected a share, such as 0.01 or 1%")? / whole)
}
