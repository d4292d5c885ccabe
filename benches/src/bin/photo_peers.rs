//! Compares landmarks, and the time from a 12-megapixel JPEG to a name, with OpenCV's.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sparsid::vision::{Detector, Network, Point, Threads};
use sparsid::{Encoder, Options, Recognizer, Samples};
use sparsid_benches::opencv::{Photos, Timed, ask, on_threads};
use sparsid_datasets::read_image;

fn main() -> Result<()> {
    let [Some(_), Some(models)] =
        ["SPARSID_DATA", "SPARSID_MODELS"].map(|name| env::var_os(name).map(PathBuf::from))
    else {
        eprintln!("photos: skipped, as SPARSID_DATA or SPARSID_MODELS is not set");
        return Ok(());
    };
    let yunet = models.join("face_detection_yunet_2023mar.onnx");
    let sface = models.join("face_recognition_sface_2021dec_int8bq.onnx");
    let [gallery, probes] = Photos::split("lfw", "first:1:4")?;
    compare_landmarks(&yunet, &probes)?;

    let scratch = tempfile::tempdir()?;
    let large =
        probes.pick((0..16).step_by(4)).as_jpegs(&scratch.path().join("large"), Some(0.25))?;
    println!("\nA 12-megapixel JPEG to a name with SFace, one photo at a time, in ms\n");
    println!(
        "| Threads | sparsid, every face | sparsid, the most prominent | OpenCV | OpenCV, decoding at ¼ |"
    );
    println!("|---|---|---|---|---|");
    for threads in [1, 2] {
        let ours = on_threads(threads, || time_ours(&yunet, &sface, &gallery, &large))?;
        let job = json!({
            "gallery": gallery.paths, "labels": gallery.labels, "probes": large.paths,
            "yunet": yunet, "sface": sface, "threads": threads,
        });
        print!("| {threads} |");
        for timed in ours.iter().chain(ask::<BTreeMap<String, Timed>>("photos", &job)?.values()) {
            print!(" {:.0} |", 1e3 * timed.checked(&large, 1.0)?.0);
        }
        println!();
    }
    Ok(())
}

fn compare_landmarks(yunet: &Path, photos: &Photos) -> Result<()> {
    let detector = Detector::new(Network::open(yunet, &Threads::new(0))?)?;
    let theirs: Vec<Vec<f32>> = ask("landmarks", &json!({"yunet": yunet, "probes": photos.paths}))?;
    let mut largest = 0.0f32;
    for (path, theirs) in photos.paths.iter().zip(theirs) {
        let image = read_image(path)?;
        let faces =
            detector.single_pass(&image.view().into(), image.width().max(image.height()))?;
        let ours = faces.first().with_context(|| format!("{}: no face", path.display()))?.landmarks;
        let gap = |(a, b): (&Point, &Point)| (a[0] - b[0]).hypot(a[1] - b[1]);
        largest = ours.iter().zip(theirs.as_chunks().0).map(gap).fold(largest, f32::max);
    }
    println!(
        "\nLandmarks in {} photos are within {largest:.4} px of OpenCV's.",
        photos.paths.len()
    );
    ensure!(largest <= 0.5, "the landmarks differ from OpenCV's");
    Ok(())
}

fn time_ours(yunet: &Path, sface: &Path, gallery: &Photos, probes: &Photos) -> Result<[Timed; 2]> {
    let encoder = Encoder::embedding(sface)?.detecting(yunet)?;
    let mut samples = Samples::new(encoder.clone());
    for (path, label) in gallery.paths.iter().zip(&gallery.labels) {
        samples.push(&label.to_string(), &encoder.encode_file(path)?)?;
    }
    let model = Recognizer::train(samples, Options::default())?;
    let every = |path| {
        let sightings = model.identify_faces_in_files(&[path]).remove(0)?;
        Ok(sightings.into_iter().next().context("no face")?.identification)
    };
    let prominent = |path| Ok(model.identify(&encoder.encode_file(path)?)?);
    Ok([
        Timed::ours(|| probes.paths.iter().map(every).collect())?,
        Timed::ours(|| probes.paths.iter().map(prominent).collect())?,
    ])
}
