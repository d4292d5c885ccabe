//! Time, memory and accuracy on a gallery of rendered people.

use std::fs;
use std::time::Instant;

use anyhow::Result;
use sparsid::datasets::Faces;
use sparsid::{Encoder, Options, Recognizer, SILENT, Samples};

/// The probes of members, and again of strangers.
const PROBES: usize = 200;

pub fn run(people: usize, photos: usize) -> Result<()> {
    let faces = Faces::new(people, photos, 0);
    let samples = Samples::from_dataset(&Encoder::gabor(), &faces, SILENT)?;
    let start = Instant::now();
    let mut model = Recognizer::train(samples, Options::default())?;
    println!("train {people} × {photos} from features: {:.2?}", start.elapsed());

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

    let mut new = model.samples();
    (0..photos).try_for_each(|photo| new.push("new", &faces.render(people, photo)))?;
    let start = Instant::now();
    model.enroll(&new)?;
    println!("enrol one more: {:.2?}", start.elapsed());
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    println!("peak memory: {}", peak.map_or("not known on this system", str::trim));
    Ok(())
}
