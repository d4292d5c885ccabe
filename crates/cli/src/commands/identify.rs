use std::{
    fs,
    io::Write,
    ops::Range,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use sparsid::{Identification, Input, Recognizer, Sighting, Verdict};

use crate::{
    FAILED,
    annotate::annotate,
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
///
/// A model that detects faces prints a line for each, most prominent first, that ends with its box:
/// left, top, width and height. A photo with none gets (no-face).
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
    /// Write a copy of each photo to this folder, with boxes and names. No file is replaced
    #[arg(long, value_name = "DIR")]
    annotate: Option<PathBuf>,
    #[command(flatten)]
    table: TableArgs,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    place: Place,
    label: Option<&'a str>,
    best: Option<&'a str>,
    score: f32,
    verdict: Verdict,
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    bounds: Option<[usize; 4]>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let model = super::load_ready(&args.model)?;
    ensure!(!model.names().is_empty(), "{}: nobody is enrolled", args.model.display());
    let detects = model.encoder().detector().is_some();
    if let Some(folder) = &args.annotate {
        ensure!(detects, "--annotate needs a model that detects faces; train it with --detect");
        fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    }
    let batch = if detects { 4 * rayon::current_num_threads() } else { BATCH };
    let mut failed = false;
    let mut fail = |error: anyhow::Error| {
        console::error(format_args!("{error:#}"));
        failed = true;
    };

    let mut inputs = Vec::new();
    for path in &args.inputs {
        match (Data::unlabelled(path, &args.table, Some(model.encoder())), inputs.last_mut()) {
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
            for first in (0..data.len()).step_by(batch) {
                console::progress("identifying", done as f64 / total as f64);
                let mut text = Vec::new();
                let answers = args.answers(&model, data, first..data.len().min(first + batch));
                for (answer, sample) in answers.into_iter().zip(first..) {
                    match answer {
                        Ok(faces) if faces.is_empty() => {
                            args.write(&mut text, data.place(sample), None)?
                        }
                        Ok(faces) => faces.iter().try_for_each(|face| {
                            args.write(&mut text, data.place(sample), Some(face))
                        })?,
                        Err(error) => fail(error),
                    }
                    done += 1;
                }
                console::say_beside_progress(&text)?;
            }
        }
        Ok(())
    });
    printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    Ok(if failed { ExitCode::from(FAILED) } else { ExitCode::SUCCESS })
}

/// Who a face or a row is, and the box if it was detected.
type Answer = (Identification, Option<[usize; 4]>);

impl Args {
    /// The answers for each input of one batch.
    fn answers(
        &self,
        model: &Recognizer,
        data: &Data,
        batch: Range<usize>,
    ) -> Vec<Result<Vec<Answer>>> {
        match data {
            Data::Photos { paths, .. } if model.encoder().detector().is_some() => {
                let found = model.identify_faces_in_files(&paths[batch.clone()]);
                let photos = found.into_par_iter().zip(&paths[batch]);
                photos.map(|(faces, path)| self.annotated(path, faces?)).collect()
            }
            Data::Photos { paths, .. } => {
                let answers = model.identify_files(&paths[batch]).into_iter();
                answers.map(|answer| Ok(vec![(answer?, None)])).collect()
            }
            Data::Table { table, .. } => {
                let rows: Vec<Input> = batch.clone().map(|row| table.row(row).into()).collect();
                let answers = model.identify_many(&rows).into_iter().zip(batch);
                answers
                    .map(|(answer, row)| Ok(vec![(answer.with_context(|| data.place(row))?, None)]))
                    .collect()
            }
        }
    }

    fn annotated(&self, photo: &Path, faces: Vec<Sighting>) -> Result<Vec<Answer>> {
        if let Some(folder) = &self.annotate {
            let captions: Vec<_> =
                faces.iter().map(|face| (face.bounds, self.label(&face.identification))).collect();
            annotate(photo, &captions, folder)?;
        }
        Ok(faces.into_iter().map(|face| (face.identification, Some(face.bounds))).collect())
    }

    fn label<'a>(&self, answer: &'a Identification) -> Option<&'a str> {
        answer.label().or(self.closed_set.then_some(&answer.best))
    }

    /// Writes one line. A photo with no face has no answer.
    fn write(
        &self,
        out: &mut Vec<u8>,
        place: Place,
        answer: Option<&Answer>,
    ) -> std::io::Result<()> {
        let who = answer.map(|(who, _)| who);
        let line = Line {
            place,
            label: who.and_then(|who| self.label(who)),
            best: who.map(|who| who.best.as_str()),
            score: who.map_or(0.0, |who| who.score),
            verdict: who.map_or(Verdict::NoFace, |who| who.verdict),
            bounds: answer.and_then(|&(_, bounds)| bounds),
        };
        if self.json {
            serde_json::to_writer(&mut *out, &line)?;
            return writeln!(out);
        }
        let name = line.label.map_or_else(|| format!("({})", line.verdict), str::to_owned);
        write!(out, "{}\t{name}\t{:.3}", printable(line.place), line.score)?;
        match line.bounds {
            Some([x, y, width, height]) => writeln!(out, "\t{x},{y},{width},{height}"),
            None => writeln!(out),
        }
    }
}
