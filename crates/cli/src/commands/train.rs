use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sparsid::{Error, Options, Recognizer};

use super::{check_output, info};
use crate::{
    console::{self, printable, say},
    data::{Data, TableArgs, enrol},
    pipeline::{Cohort, Pipeline},
};

/// Learn the people in a folder, or the classes in a table, and write a model
#[derive(clap::Args)]
pub struct Args {
    /// A folder with one sub-folder of photos per person, or a table of labelled vectors
    data: PathBuf,
    /// The model file to write. It holds biometric data
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Keep photos that look like someone else, and people who look like each other
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    cohort: Cohort,
    #[command(flatten)]
    pipeline: Pipeline,
    #[command(flatten)]
    table: TableArgs,
}

pub fn run(args: Args) -> Result<()> {
    let options = args.pipeline.options(Options::default())?;
    check_replaceable(&args.output)?;
    let model = console::with_progress(|| {
        let data = Data::labelled(&args.data, &args.table, None)?;
        let encoder = args.pipeline.encoder(&[&data])?;
        let mut model = Recognizer::new(encoder.clone(), options)?;
        model.set_cohort(args.cohort.samples(&encoder, &args.table)?)?;
        enrol(&mut model, data.all_samples(&encoder)?, args.force, |sample| data.place(sample))?;
        anyhow::Ok(model)
    })?;
    model.save(&args.output)?;
    Ok(say!("Wrote {}: {}.", printable(args.output.display()), info::summary(&model))?)
}

/// A slip of the fingers must not put a model in place of a photo or a table.
fn check_replaceable(path: &Path) -> Result<()> {
    check_output(path)?;
    let has_content = path.metadata().is_ok_and(|file| file.len() > 0);
    let foreign = |error: Error| matches!(error.root(), Error::NotAModel);
    ensure!(
        !(has_content && Recognizer::load(path).is_err_and(foreign)),
        "{}: this file exists and is not a sparsid model; choose another name, or delete it",
        path.display()
    );
    Ok(())
}
