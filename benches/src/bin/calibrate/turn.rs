//! How far the nose swings in prints and in heads that turn: what `watch/turn.rs` is set from.

use std::path::{Path, PathBuf};

use anyhow::Result;
use image::{GrayImage, Luma, imageops};
use rayon::prelude::*;
use sparsid::datasets::{Asset, list_photos};
use sparsid::vision::{Detector, Network, Patch, Threads};
use sparsid::{Admission, Encoder, Options, Photo, Recognizer, SILENT};
use sparsid_benches::faces::{network, path, sface};

/// The nose's angle in a frame, and how the face looks there.
type Pose = (f32, Patch);

pub fn run() -> Result<()> {
    let encoder = sface()?;
    let detector = Detector::new(Network::open(network(&Asset::YUNET)?, &Threads::new(0))?)?;
    let live = list_photos(path("nuaa/live")?)?.photos;
    let print = |frames: &Vec<PathBuf>| {
        let theirs = live.iter().filter(|photo| person(photo) == person(&frames[0])).step_by(5);
        matching(&encoder, &detector, theirs, &open(frames)?)
    };
    let tilt = |photos: &Vec<PathBuf>| {
        let photo = image::open(&photos[0])?.into_luma8();
        let frames = Vec::from_iter((-70..=70).step_by(4).map(|by| tilted(&photo, by as f32)));
        matching(&encoder, &detector, photos.iter().take(5), &frames)
    };
    // These turn from profile to frontal, so the last two are what a member would enrol.
    let head = |frames: &Vec<PathBuf>| {
        matching(&encoder, &detector, frames.iter().rev().take(2), &open(frames)?)
    };

    println!("In frames that match the member: the nose's swing in radians, and the planar");
    println!("correlation of its two ends.");
    report("Tilted LFW", "lfw", tilt)?;
    report("UMIST's heads", "umist", head)?;
    report("NUAA's prints", "nuaa/print", print)
}

fn report(
    name: &str,
    set: &str,
    faces: impl Fn(&Vec<PathBuf>) -> Result<Vec<Pose>> + Sync + Send,
) -> Result<()> {
    let all = sequences(set)?.par_iter().map(faces).collect::<Result<Vec<_>>>()?;
    let mut swings = Vec::from_iter(all.into_iter().filter_map(swing));
    swings.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!("{name}: {swings:.2?}");
    Ok(())
}

fn open(frames: &[PathBuf]) -> Result<Vec<GrayImage>> {
    frames.iter().map(|frame| Ok(image::open(frame)?.into_luma8())).collect()
}

/// The picture as a pinhole camera sees it when it is turned about its upright axis.
fn tilted(picture: &GrayImage, degrees: f32) -> GrayImage {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let [middle, level] = [picture.width(), picture.height()].map(|side| side as f32 / 2.0);
    GrayImage::from_fn(picture.width(), picture.height(), |x, y| {
        let (x, y, distance) = (x as f32 - middle, y as f32 - level, 4.0 * middle);
        let across = x * distance / (distance * cos - x * sin);
        let down = y * (distance + across * sin) / distance;
        imageops::interpolate_bilinear(picture, middle + across, level + down)
            .unwrap_or(Luma([100]))
    })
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

/// The face in each of the `frames` that match the `enrolled` photos.
fn matching<'a>(
    encoder: &Encoder,
    detector: &Detector,
    enrolled: impl Iterator<Item = &'a PathBuf>,
    frames: &[GrayImage],
) -> Result<Vec<Pose>> {
    let mut model = Recognizer::new(encoder.clone(), Options::default())?;
    let mut samples = model.samples();
    for photo in enrolled {
        samples.push("member", &encoder.encode_file(photo)?)?;
    }
    model.add(samples, Admission::Forced, SILENT)?;
    let mut faces = Vec::new();
    for frame in frames {
        let (width, height) = (frame.width() as usize, frame.height() as usize);
        let frame = Photo::from(sparsid::GrayImage::new(frame.to_vec(), width, height)?);
        if model.identify(&encoder.encode_photo(&frame)?)?.is_accepted() {
            let face = detector.subjects(&frame)?[0];
            faces.push((face.nose_angle(), Patch::new(&frame, &face)?));
        }
    }
    Ok(faces)
}

fn swing(mut poses: Vec<Pose>) -> Option<(f32, f32)> {
    poses.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (first, last) = poses.first().zip(poses.last())?;
    Some((last.0 - first.0, first.1.planar_correlation(&last.1)))
}
