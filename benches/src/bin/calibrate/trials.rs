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
use sparsid_benches::conditions::Condition;
use sparsid_benches::faces::{enrolled, is_usable, network, read, read_changed, read_lfw, sface};
use sparsid_benches::utkface::Half;

pub const KINDS: [&str; 4] = ["gabor", "sface", "pixels", "unaligned"];
pub const GROUP_SIZES: [usize; 4] = [1, 3, 10, 30];
/// The photos of each person that are enrolled, as far as the set leaves a third for probes.
const PHOTOS: [usize; 5] = [1, 3, 5, 7, 16];
const ADVISED_PHOTOS: usize = 5;
/// The random groups of each size, and of the spoilt sets, whose few look-alikes set the bar.
const GROUPS: usize = 120;
const SPOILT_GROUPS: usize = 1000;

/// What a set can show.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Several photos of each person, as the set has them: every number of the rule.
    Plain,
    /// Photos that are all spoilt alike: how high the bar must be.
    Spoilt,
    /// One photo each: the same, for a lone member. A few people appear twice, and pass any bar.
    Population,
}

impl Role {
    /// The sizes of the groups that count. With one stranger left to a group of LFW, a single photo
    /// would be more than the rate.
    pub fn sizes(self) -> &'static [usize] {
        match self {
            Self::Plain => &GROUP_SIZES,
            Self::Spoilt => &GROUP_SIZES[..3],
            Self::Population => &GROUP_SIZES[..1],
        }
    }

    /// Whether there is a trial with so many `photos`, if the set has `each` of a person.
    fn enrols(self, photos: usize, each: usize) -> bool {
        match self {
            Self::Plain => 3 * photos <= 2 * each,
            Self::Spoilt => photos == ADVISED_PHOTOS,
            Self::Population => photos == 1,
        }
    }

    /// The share of strangers that may pass. Spoilt photos get half as much again: the few people of
    /// LFW who look alike when blurred would otherwise set the bar for every camera.
    pub fn rate(self) -> f64 {
        Bar::DEFAULT_FAR * if self == Self::Spoilt { 1.5 } else { 1.0 }
    }
}

/// One set, with so many photos of each person enrolled.
pub struct Trial {
    pub set: String,
    pub role: Role,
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
    let mut sets = match kind {
        "gabor" => crops(&Encoder::gabor(), 1)?,
        "pixels" => crops(&Encoder::new(Features::PIXELS)?, 2)?,
        "sface" => crops(&sface()?, 4)?,
        "unaligned" => crops(&Encoder::embedding(network(&Asset::SFACE)?)?, 4)?,
        _ => bail!("the kinds are {}", KINDS.join(", ")),
    };
    if kind == "gabor" {
        let encoder = Encoder::gabor().detecting(network(&Asset::YUNET)?)?;
        sets.push(("lfw".into(), Role::Plain, read("lfw", &encoder)?));
    }
    if kind == "sface" {
        let encoder = sface()?;
        sets.push(("lfw".into(), Role::Plain, read("lfw", &encoder)?));
        for condition in Condition::SPOILING {
            let name = format!("lfw, {}", condition.name());
            sets.push((name, Role::Spoilt, read_lfw(&encoder, condition)?));
        }
        let populations = Half::Calibration.populations(&encoder)?.into_iter();
        sets.extend(populations.map(|(name, samples)| (name, Role::Population, samples)));
    }
    let mut trials = Vec::new();
    for (set, role, all) in sets {
        let samples = all.select(&Vec::from_iter((0..all.len()).filter(|&i| is_usable(&all, i))));
        let each = samples.len() / samples.names().len();
        for photos in PHOTOS.into_iter().filter(|&photos| role.enrols(photos, each)) {
            trials.push(Trial { set: set.clone(), role, photos, probes: score(&samples, photos)? });
        }
    }
    Ok(trials)
}

/// The four sets of crops, with every `step`th photo of Yale B.
fn crops(encoder: &Encoder, step: usize) -> Result<Vec<(String, Role, Samples)>> {
    let read = |(set, step): (&str, usize)| {
        Ok((set.to_owned(), Role::Plain, read_changed(set, encoder, step, |image, _| image)?))
    };
    [("att", 1), ("gt", 1), ("umist", 1), ("yaleb", step)].into_iter().map(read).collect()
}

fn score(samples: &Samples, photos: usize) -> Result<Vec<Probe>> {
    let chosen: Vec<_> =
        samples.by_person().iter().flat_map(|theirs| enrolled(samples, theirs, photos)).collect();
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
        let usual = if self.role == Role::Spoilt { SPOILT_GROUPS } else { GROUPS };
        let groups = usual * 10 / people.checked_sub(size).filter(|&left| left > 0)?.min(10);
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
