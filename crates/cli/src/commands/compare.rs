use std::path::PathBuf;

use anyhow::Result;
use sparsid::{Comparison, EncoderChoice};

use crate::Status;
use crate::console::{self, say};

/// Say whether two photos show one person: exit 0 if they do, 1 if not, 2 on an error
///
/// Of several faces, the largest is taken. A photo with no face is an error.
#[derive(clap::Args)]
pub struct Args {
    /// A photo
    a: PathBuf,
    /// Another photo
    b: PathBuf,
    /// Find and align the faces [default: unless both are from AT&T, Yale B or AR]
    #[arg(long)]
    detect: bool,
    /// Take the photos to be cut down to the face
    #[arg(long, conflicts_with = "detect")]
    cropped: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let detect = (args.detect || args.cropped).then_some(args.detect);
    let choice = EncoderChoice { detect, ..EncoderChoice::default() };
    let whole = sparsid::look_uncropped(&[&args.a, &args.b]);
    let encoder = console::with_progress(|| crate::pipeline::chosen(&choice, whole))?;
    let (a, b) = (encoder.encode_file(&args.a)?, encoder.encode_file(&args.b)?);
    let comparison @ Comparison { same, score, threshold } = sparsid::compare(&encoder, &a, &b)?;

    let who = if same { "one person" } else { "two people" };
    // The exit code is the answer, whether or not anybody reads the line.
    _ = match args.json {
        true => say!("{}", serde_json::to_string(&comparison)?),
        false => say!("{who} (score {score:.3}, threshold {threshold:.3})"),
    };
    Ok(if same { Status::Success } else { Status::Rejected })
}
