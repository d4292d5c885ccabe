use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use sparsid::{Identification, Verdict};
use sparsid_datasets::clean_name;

use crate::{
    REJECTED,
    console::say,
    data::{Data, TableArgs},
};

/// Decide whether to let a face in: exit 0 if accepted, 1 if rejected, 2 on an error
///
/// Of several faces, the most prominent is judged. There is no liveness check: a photo of a member is accepted as the member.
#[derive(clap::Args)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// One photo, or a table of one row
    image: PathBuf,
    /// Accept only this person [default: anyone in the model]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let model = super::load_ready(&args.model)?;
    let data = Data::unlabelled(&args.image, &TableArgs::default(), Some(model.encoder()))?;
    ensure!(
        data.len() == 1,
        "{}: {} inputs, but verify judges one",
        args.image.display(),
        data.len()
    );
    let (probe, name) = (data.encode(model.encoder(), 0)?, args.name.as_deref().map(clean_name));
    let answer = model.verify(&probe, name.as_deref());
    let Identification { best, score, verdict, .. } =
        answer.context(args.model.display().to_string())?;

    let outcome = match verdict {
        Verdict::Accepted => format!("accepted: {best}"),
        Verdict::NoFace => "rejected: no face".into(),
        Verdict::SomeoneElse => "rejected: someone else".into(),
        _ => format!("rejected: {verdict}"),
    };
    // The exit code is the answer, whether or not anybody reads the line.
    _ = say!("{outcome} (score {score:.3}, threshold {:.3})", model.threshold());
    Ok(if verdict == Verdict::Accepted { ExitCode::SUCCESS } else { ExitCode::from(REJECTED) })
}
