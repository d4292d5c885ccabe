//! The time of each job at a door, and the memory, for a gallery of rendered people.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use sparsid::datasets::Faces;
use sparsid::{Encoder, Input, Options, Recognizer, SILENT, Samples};

/// The probes of members, and again of strangers.
const PROBES: usize = 200;

pub fn run(people: usize, photos: usize) -> Result<()> {
    let faces = Faces::new(people, photos, 0);
    let samples = Samples::from_dataset(&Encoder::gabor(), &faces, SILENT)?;
    let mut model =
        timed("train, from features", || Recognizer::train(samples, Options::default()))?;

    let member = |i| (i * people / PROBES, photos + i);
    let stranger = |i| (people + i, 0);
    for (kind, who) in [("members", &member as &dyn Fn(usize) -> _), ("strangers", &stranger)] {
        let probes: Vec<_> =
            (0..PROBES).map(who).map(|(p, photo)| (p, faces.render(p, photo))).collect();
        let (start, mut right, mut accepted) = (Instant::now(), 0, 0);
        for (person, photo) in &probes {
            let answer = model.identify(photo)?;
            right += usize::from(model.names().get(*person) == Some(&answer.best));
            accepted += usize::from(answer.is_accepted());
        }
        let each = start.elapsed() / PROBES as u32;
        println!(
            "{PROBES} {kind}: {each:.2?} each, {right} best matches right, {accepted} accepted"
        );
    }
    let frames = Vec::from_iter((0..5).map(|frame| faces.render(0, photos + frame)));
    let why = timed("explain five frames", || {
        model.why(&Vec::from_iter(frames.iter().map(Input::from)), None)
    })?;
    ensure!(why.identification.best == model.names()[0], "{why}");

    let mut new = model.samples();
    (0..photos).try_for_each(|photo| new.push("new", &faces.render(people, photo)))?;
    let file = tempfile::NamedTempFile::new()?.into_temp_path();
    timed("enrol one more", || model.enroll(&new))?;
    timed("rename", || model.rename("new", "newer", false))?;
    timed("set the rate", || model.set_far(0.01))?;
    timed("forget a photo of theirs", || model.forget_photo("newer", 1))?;
    timed("forget them", || model.forget("newer"))?;
    timed("forget the first", || model.forget("person-1"))?;
    let listed = timed("list the photos", || Ok(model.photos()))?;
    ensure!(listed.len() == model.members().len());
    timed("save", || model.save(&file))?;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    drop(model);
    timed("load", || Recognizer::load(&file))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    println!("peak memory: {}", peak.map_or("not known on this system", str::trim));
    Ok(())
}

fn timed<R>(job: &str, work: impl FnOnce() -> sparsid::Result<R>) -> Result<R> {
    let start = Instant::now();
    let result = work()?;
    println!("{job}: {:.2?}", start.elapsed());
    Ok(result)
}
