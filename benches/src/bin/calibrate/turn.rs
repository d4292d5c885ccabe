//! How far the nose swings in prints and in heads that turn: what `watch/turn.rs` is set from.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use sparsid::datasets::{Asset, list_photos, read_image};
use sparsid::vision::{Detector, Network, Threads};
use sparsid::{Admission, Encoder, Options, Photo, Recognizer, SILENT};
use sparsid_benches::faces::{network, path, sface};

pub fn run() -> Result<()> {
    let encoder = sface()?;
    let detector = Detector::new(Network::open(network(&Asset::YUNET)?, &Threads::new(0))?)?;
    let live = list_photos(path("nuaa/live")?)?.photos;
    let print = |frames: &Vec<PathBuf>| {
        let theirs = live.iter().filter(|photo| person(photo) == person(&frames[0])).step_by(5);
        noses(&encoder, &detector, theirs, frames)
    };
    // These turn from profile to frontal, so the last two are what a member would enrol.
    let head =
        |frames: &Vec<PathBuf>| noses(&encoder, &detector, frames.iter().rev().take(2), frames);
    let prints = sequences("nuaa/print")?.par_iter().map(print).collect::<Result<Vec<_>>>()?;
    let heads = sequences("umist")?.par_iter().map(head).collect::<Result<Vec<_>>>()?;

    println!("The nose's swing in radians, in frames that match the member.");
    for (name, all) in [("NUAA's prints", prints), ("UMIST's heads", heads)] {
        let mut spans = Vec::from_iter(all.iter().map(|noses| span(noses)));
        spans.sort_by(f32::total_cmp);
        println!("{name}: {spans:.2?}");
    }
    Ok(())
}

/// The frames of each folder of a set.
fn sequences(set: &str) -> Result<Vec<Vec<PathBuf>>> {
    let photos = list_photos(path(set)?)?.photos;
    Ok(photos.chunk_by(|a, b| a.parent() == b.parent()).map(<[_]>::to_vec).collect())
}

/// The first four digits of the name of a frame's folder.
fn person(frame: &Path) -> Option<&str> {
    frame.parent()?.file_name()?.to_str()?.get(..4)
}

/// The nose's angle in each of the `frames` that match the `enrolled` photos.
fn noses<'a>(
    encoder: &Encoder,
    detector: &Detector,
    enrolled: impl Iterator<Item = &'a PathBuf>,
    frames: &[PathBuf],
) -> Result<Vec<f32>> {
    let mut model = Recognizer::new(encoder.clone(), Options::default())?;
    let mut samples = model.samples();
    for photo in enrolled {
        samples.push("member", &encoder.encode_file(photo)?)?;
    }
    model.add(samples, Admission::Forced, SILENT)?;
    let mut noses = Vec::new();
    for frame in frames {
        let frame = Photo::from(read_image(frame)?);
        if model.identify(&encoder.encode_photo(&frame)?)?.is_accepted() {
            noses.push(detector.subjects(&frame)?[0].nose_angle());
        }
    }
    Ok(noses)
}

fn span(noses: &[f32]) -> f32 {
    let [least, most] = [f32::min, f32::max].map(|pick| noses.iter().copied().reduce(pick));
    most.zip(least).map_or(0.0, |(most, least)| most - least)
}
