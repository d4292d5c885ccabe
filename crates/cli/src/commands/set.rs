use std::path::PathBuf;

use anyhow::Result;

use crate::console;
use crate::data::TableArgs;
use crate::pipeline::{Cohort, parse_rate};

/// Change how strict a model is. With no flag, it is only saved again in the present format
#[derive(clap::Args)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// Accept scores from this one up, whoever is enrolled later
    #[arg(long, value_name = "SCORE", group = "strictness")]
    threshold: Option<f32>,
    /// The share of strangers that may be accepted, such as 0.01 or 1%
    #[arg(long, value_name = "RATE", group = "strictness", value_parser = parse_rate)]
    far: Option<f64>,
    /// Go back to the default rate, and to the threshold that follows from it
    #[arg(long, group = "strictness")]
    default: bool,
    /// Remove the cohort
    #[arg(long, conflicts_with = "cohort")]
    no_cohort: bool,
    #[command(flatten)]
    cohort: Cohort,
    #[command(flatten)]
    table: TableArgs,
}

pub fn run(args: Args) -> Result<()> {
    let now = super::change(&args.model, |model| {
        if args.cohort.is_given() {
            model.encoder().fetch_networks(console::downloading)?;
        }
        if args.cohort.is_given() || args.no_cohort {
            model.set_cohort(args.cohort.samples(model.encoder(), &args.table)?)?;
        }
        // After the cohort, whose rows may be what a table needs to show the rate.
        if args.far.is_some() || args.default {
            model.set_far(args.far)?;
        }
        if args.threshold.is_some() {
            model.set_threshold(args.threshold)?;
        }
        Ok(())
    })?;
    console::say_done(format_args!("{now}."));
    Ok(())
}
