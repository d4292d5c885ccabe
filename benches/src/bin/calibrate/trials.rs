//! Every photo of a public set, scored against every person of it.

use anyhow::{Result, bail};
use rand::SeedableRng;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sparsid::datasets::Asset;
use sparsid::{
    Admission, Bar, Encoder, Features, Likeness, Options, ProjectionKind, Recognizer, SILENT,
    Samples,
};
use sparsid_benches::faces::{
    blurred, by_person, enrolled, is_usable, network, read_changed, sface,
};

pub const KINDS: [&str; 4] = ["gabor", "sface", "pixels", "unaligned"];
pub const GROUP_SIZES: [usize; 4] = [1, 3, 10, 30];
/// The photos of each person that are enrolled, as far as the set leaves a third for probes.
const PHOTOS: [usize; 5] = [1, 3, 5, 7, 16];
/// The random groups of each size.
const GROUPS: usize = 120;

/// One set, with so many photos of each person enrolled.
pub struct Trial {
    pub set: &'static str,
    pub photos: usize,
    probes: Vec<Probe>,
}

struct Probe {
    person: usize,
    is_enrolled: bool,
    likeness: Vec<Likeness>,
}

/// The trials for one kind of feature.
pub fn run(kind: &str) -> Result<Vec<Trial>> {
    let crops = |encoder: &Encoder, step| {
        [("att", 1), ("gt", 1), ("umist", 1), ("yaleb", step)]
            .map(|(set, step)| (set, step, encoder.clone()))
            .to_vec()
    };
    let found = |encoder: Encoder| {
        anyhow::Ok(vec![("lfw", 1, encoder.detecting(network(&Asset::YUNET)?)?)])
    };
    let sets = match kind {
        "gabor" => [crops(&Encoder::gabor(), 1), found(Encoder::gabor())?].concat(),
        "pixels" => crops(&Encoder::new(Features::PIXELS)?, 2),
        "sface" => [
            crops(&sface()?, 4),
            ["lfw", "lfw, blurred"]
                .map(|set| Ok((set, 1, sface()?)))
                .into_iter()
                .collect::<Result<_>>()?,
        ]
        .concat(),
        "unaligned" => crops(&Encoder::embedding(network(&Asset::SFACE)?)?, 4),
        _ => bail!("the kinds are {}", KINDS.join(", ")),
    };
    let mut trials = Vec::new();
    for (set, step, encoder) in sets {
        let (folder, blur) =
            set.split_once(", ").map_or((set, false), |(folder, _)| (folder, true));
        let all =
            read_changed(
                folder,
                &encoder,
                step,
                |image, _| if blur { blurred(image, 5.0) } else { image },
            )?;
        let samples = all.select(&Vec::from_iter((0..all.len()).filter(|&i| is_usable(&all, i))));
        let each = samples.len() / samples.names().len();
        for photos in PHOTOS.into_iter().filter(|photos| 3 * photos <= 2 * each) {
            trials.push(Trial { set, photos, probes: score(&samples, photos)? });
        }
    }
    Ok(trials)
}

fn score(samples: &Samples, photos: usize) -> Result<Vec<Probe>> {
    let chosen: Vec<_> =
        by_person(samples).iter().flat_map(|theirs| enrolled(samples, theirs, photos)).collect();
    // The ranking plays no part, so the cheapest one serves.
    let options =
        Options { projection: ProjectionKind::Random, dims: Some(8), ..Options::default() };
    let mut model = Recognizer::new(samples.encoder().clone(), options)?;
    model.add(samples.select(&chosen), Admission::Forced, SILENT)?;
    let probe = |i: usize| {
        let likeness = model.likeness(&samples.encoded(i))?;
        Ok(Probe { person: samples.labels()[i], is_enrolled: chosen.contains(&i), likeness })
    };
    (0..samples.len()).into_par_iter().map(probe).collect()
}

impl Trial {
    /// Each probe's likeness to each of the other people.
    pub fn strangers(&self) -> impl Iterator<Item = Likeness> {
        self.probes.iter().flat_map(|probe| {
            let others =
                probe.likeness.iter().enumerate().filter(|(person, _)| *person != probe.person);
            others.map(|(_, likeness)| *likeness)
        })
    }

    /// For each person, the loose scores of their photos that are not enrolled.
    pub fn members(&self, bar: &Bar) -> Vec<Vec<f32>> {
        let mut people = vec![Vec::new(); self.probes[0].likeness.len()];
        for Probe { person, likeness, .. } in self.probes.iter().filter(|probe| !probe.is_enrolled)
        {
            people[*person].push(bar.own_score(likeness[*person].loose, likeness[*person].photos));
        }
        people
    }

    /// The scores of members and of strangers before random groups, or `None` if the set is too
    /// small. A stranger gets the score of whichever member suits them best.
    pub fn groups(&self, bar: &Bar, size: usize) -> Option<[Vec<f32>; 2]> {
        let (people, mut rng) = (self.probes[0].likeness.len(), ChaCha8Rng::seed_from_u64(0));
        // With one stranger left to a group, a rate of 0.1% needs more groups than with many.
        let groups = GROUPS * 10 / people.checked_sub(size).filter(|&left| left > 0)?.min(10);
        let (mut members, mut strangers) = (Vec::new(), Vec::new());
        for turn in 0..if size == 1 { people } else { groups } {
            let group =
                if size == 1 { vec![turn] } else { sample(&mut rng, people, size).into_vec() };
            for Probe { person, is_enrolled, likeness } in &self.probes {
                let own =
                    |member: usize| bar.own_score(likeness[member].fit, likeness[member].photos);
                let score = |member: usize| {
                    let others = group.iter().filter(|&&other| other != member);
                    own(member) - bar.penalty(others.map(|&other| likeness[other].rough))
                };
                if !group.contains(person) {
                    let best =
                        group.iter().max_by(|a, b| likeness[**a].fit.total_cmp(&likeness[**b].fit));
                    strangers.extend(best.map(|&member| score(member)));
                } else if !is_enrolled && turn < GROUPS {
                    members.push(score(*person));
                }
            }
        }
        Some([members, strangers])
    }
}
