use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Result, ensure};
use sparsid::{Options, Recognizer};
use sparsid_datasets::{Partition, Split, write_file};

use super::check_output;
use crate::{
    console,
    data::{Data, TableArgs, enrol},
    pipeline::{Cohort, Pipeline},
    report::{Findings, Side},
};

/// Train on some samples and measure accuracy, rejection and speed on others
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("probes").required(true).args(["split", "test"]))]
pub struct Args {
    /// A folder with one sub-folder of photos per person, or a table of labelled vectors
    data: PathBuf,
    /// How each person's samples are divided: first:5, first:32:10 (train, test) or random:0.5
    #[arg(long)]
    split: Option<Split>,
    /// Train on all of DATA and test on this; people who are only here count as strangers
    #[arg(long, value_name = "DATA")]
    test: Option<PathBuf>,
    /// The labels of a test table that has none
    #[arg(long, value_name = "FILE", requires = "test", hide_short_help = true)]
    test_labels: Option<PathBuf>,
    /// Skip the figures on strangers, which take further training
    #[arg(long)]
    closed_set: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page with plots and every error. It holds small photos
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    cohort: Cohort,
    #[command(flatten)]
    pipeline: Pipeline,
    #[command(flatten)]
    table: TableArgs,
}

pub fn run(args: Args) -> Result<()> {
    let options = args.pipeline.options(Options::default())?;
    args.report.as_deref().map(check_page).transpose()?;
    let data = Data::labelled(&args.data, &args.table, None)?;
    let encoder = args.pipeline.encoder(&[&data])?;
    let flags = args.table.with_labels(&args.test_labels);
    let other = args.test.as_ref().map(|path| Data::labelled(path, &flags, Some(&encoder)));
    let other = other.transpose()?;
    let test_data = other.as_ref().unwrap_or(&data);

    let Partition { train, test } = match args.split {
        Some(split) => split.apply(data.labels().ids(), options.seed)?,
        None => {
            Partition { train: (0..data.len()).collect(), test: (0..test_data.len()).collect() }
        }
    };
    let title = match (args.split, &args.test) {
        (Some(split), _) => format!("{}, split {split}", args.data.display()),
        (_, test) => format!(
            "{}, tested on {}",
            args.data.display(),
            test.clone().unwrap_or_default().display()
        ),
    };

    let findings = console::with_progress(|| {
        let cohort = args.cohort.samples(&encoder, &args.table)?;
        let start = Instant::now();
        let gallery = data.samples(&encoder, &train)?;
        let reading = start.elapsed();
        let mut model = Recognizer::new(encoder.clone(), options)?;
        model.set_cohort(cohort)?;
        // An experiment takes its labels as they are.
        let kept = enrol(&mut model, gallery, true, |sample| data.place(train[sample]))?;
        let train = kept.into_iter().map(|sample| train[sample]).collect();
        let learning = start.elapsed() - reading;

        let probes = test_data.samples(&encoder, &test)?;
        let closed = model.evaluate(&probes, &console::progress)?;
        let open = match args.closed_set {
            true => None,
            false => model.evaluate_open_set(&probes, &console::progress)?,
        };
        let (train, test) =
            (Side { data: &data, chosen: train }, Side { data: test_data, chosen: test });
        anyhow::Ok(Findings { title, model, train, test, reading, learning, closed, open })
    })?;

    if let Some(path) = &args.report {
        write_file(path, findings.page()?)?;
        console::note(format_args!("Wrote {}.", path.display()));
    }
    match args.json {
        true => console::say_json(&findings.json()),
        false => Ok(console::say_sections(&findings.sections())?),
    }
}

/// A page may replace a page, but not the data or a model.
fn check_page(path: &Path) -> Result<()> {
    let is_page = path.extension().is_some_and(|ending| ending == "html" || ending == "htm");
    let has_content = path.metadata().is_ok_and(|file| file.len() > 0);
    check_output(path)?;
    ensure!(
        is_page || !has_content,
        "{}: this file exists and is not an .html page",
        path.display()
    );
    Ok(())
}
