use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use sparsid::{Identification, Input, Recognizer, Verdict};

use crate::{
    FAILED,
    console::{self, printable},
    data::{Data, Place, TableArgs},
    is_closed_pipe,
};

/// The inputs answered at a time, so that results flow and a closed pipe ends the work.
const BATCH: usize = 512;

/// Name the person in each photo, or the class of each row
///
/// Prints the input, the name and the score, separated by tabs. A face that is not accepted gets
/// (unknown), (ambiguous) or (blank) for a name. An input that cannot be read is named on stderr,
/// the rest are answered, and the exit code is 2.
#[derive(clap::Args)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// Photos, folders of photos, or tables of vectors
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Always name the best match, even for a stranger
    #[arg(long)]
    closed_set: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableArgs,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    place: Place,
    label: Option<&'a str>,
    best: &'a str,
    score: f32,
    verdict: Verdict,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let model = Recognizer::load(&args.model)?;
    ensure!(
        !model.names().is_empty(),
        "{}: nobody is enrolled",
        args.model.display()
    );
    let mut failed = false;
    let mut fail = |error: anyhow::Error| {
        console::error(format_args!("{error:#}"));
        failed = true;
    };

    let mut inputs = Vec::new();
    for path in &args.inputs {
        match (
            Data::unlabelled(path, &args.table, Some(model.encoder())),
            inputs.last_mut(),
        ) {
            // Photos from separate arguments share batches, and so the cores.
            (Ok(Data::Photos { paths: more, .. }), Some(Data::Photos { paths, .. })) => {
                paths.extend(more)
            }
            (Ok(data), _) => inputs.push(data),
            (Err(error), _) => fail(error),
        }
    }

    let (total, mut done) = (inputs.iter().map(Data::len).sum::<usize>(), 0);
    let printed = console::with_progress(|| {
        for data in &inputs {
            for first in (0..data.len()).step_by(BATCH) {
                console::progress("identifying", done as f64 / total as f64);
                let mut text = Vec::new();
                for (answer, sample) in answers(&model, data, first).into_iter().zip(first..) {
                    match answer {
                        Ok(answer) => args.write(&mut text, data.place(sample), &answer)?,
                        Err(error) => fail(error),
                    }
                    done += 1;
                }
                console::say_beside_progress(&text)?;
            }
        }
        Ok(())
    });
    printed.or_else(|error| {
        if is_closed_pipe(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })?;
    Ok(if failed {
        ExitCode::from(FAILED)
    } else {
        ExitCode::SUCCESS
    })
}

/// The answers for one batch.
fn answers(model: &Recognizer, data: &Data, first: usize) -> Vec<Result<Identification>> {
    let batch = first..data.len().min(first + BATCH);
    match data {
        Data::Photos { paths, .. } => model
            .identify_files(&paths[batch])
            .into_iter()
            .map(|answer| Ok(answer?))
            .collect(),
        Data::Table { table, .. } => {
            let rows: Vec<Input> = batch.clone().map(|row| table.row(row).into()).collect();
            let answers = model.identify_many(&rows).into_iter().zip(batch);
            answers
                .map(|(answer, row)| answer.with_context(|| data.place(row)))
                .collect()
        }
    }
}

impl Args {
    fn write(
        &self,
        out: &mut Vec<u8>,
        place: Place,
        answer: &Identification,
    ) -> std::io::Result<()> {
        let Identification {
            best,
            score,
            verdict,
            ..
        } = answer;
        let label = if self.closed_set {
            Some(best.as_str())
        } else {
            answer.label()
        };
        if self.json {
            let line = Line {
                place,
                label,
                best,
                score: *score,
                verdict: *verdict,
            };
            serde_json::to_writer(&mut *out, &line)?;
            return writeln!(out);
        }
        let name = label.map_or_else(|| format!("({verdict})"), str::to_owned);
        writeln!(out, "{}\t{name}\t{score:.3}", printable(place))
    }
}
