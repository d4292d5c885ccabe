//! The checks that photos pass before they are enrolled.

use rayon::prelude::*;

use super::Recognizer;
use super::majority::Candidate;
use super::roster::Signatures;
use super::score::{COMPARED, COPY, Person};
use crate::doubt::Doubt;
use crate::error::{Error, Result};
use crate::input::Samples;
use crate::kinds::Bar;
use crate::vector::{copies, spread};

/// The photos that are polled to tell whether two people are one.
const POLLED: usize = 8;

/// Which photos an enrolment lets through. Blank ones, and those with no clear face, never pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Admission {
    /// Those that neither repeat a photo nor plainly show someone else.
    #[default]
    Checked,
    /// All but repeats, on the user's word. Two names for one face are both refused as ambiguous,
    /// and nobody else is affected.
    Forced,
    /// As `Checked`, for a camera's frames: those that add no new view are left out too, and it is
    /// no error if all are. See [`Recognizer::photos_wanted`].
    Frames,
}

/// A sample that was not enrolled.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftOut {
    /// Its index among the samples that were given.
    pub sample: usize,
    /// The name of its file, if it came from one.
    pub file: Option<String>,
    /// Why it was left out.
    pub doubt: Doubt,
    /// The same in words, with what is wrong with a file that cannot be decoded.
    pub reason: String,
}

impl LeftOut {
    pub(super) fn new(samples: &Samples, sample: usize, doubt: Doubt) -> Self {
        let damage = samples.entries[sample].damage.as_deref();
        let reason = damage.map_or_else(|| doubt.to_string(), |(_, reason)| reason.clone());
        Self { sample, file: samples.file_name(sample).map(str::to_owned), doubt, reason }
    }
}

/// Someone's photos, old and new.
struct Applicant<'a> {
    name: &'a str,
    enrolled: Vec<&'a [f32]>,
    /// The new samples that are still in the running.
    new: Vec<usize>,
}

impl Recognizer {
    /// Why each sample must be left out, if it must.
    pub(super) fn screen(
        &self,
        samples: &Samples,
        admission: Admission,
    ) -> Result<Vec<Option<Doubt>>> {
        let entries = &samples.entries;
        let mut doubts: Vec<_> =
            entries.iter().map(|e| e.doubt.or(e.blank.then_some(Doubt::Blank))).collect();
        if !self.profile().photos {
            return Ok(doubts);
        }
        let checked = admission != Admission::Forced;
        if admission != Admission::Frames {
            samples
                .by_person()
                .iter()
                .try_for_each(|theirs| check_usable(samples, theirs, &doubts))?;
        }
        self.mark_copies(samples, checked, &mut doubts)?;
        let mut people = self.applicants(samples);
        for person in &mut people {
            person.new.retain(|&i| doubts[i].is_none());
            if admission == Admission::Frames && !person.new.is_empty() {
                let distinct = self.scorer.distinct(&person.rows(samples));
                let mut places = person.enrolled.len()..;
                let is_repeat =
                    |_: &mut usize| places.next().is_some_and(|place| !distinct.contains(&place));
                person.new.extract_if(.., is_repeat).for_each(|i| doubts[i] = Some(Doubt::Repeat));
            }
        }
        people.retain(|person| !(person.enrolled.is_empty() && person.new.is_empty()));
        if checked && self.profile().calibrated {
            let outsiders = self.check_faces(samples, &mut people, admission)?;
            outsiders.into_iter().for_each(|i| doubts[i] = Some(Doubt::SomeoneElse));
        }
        Ok(doubts)
    }

    /// The members, and then the newcomers.
    fn applicants<'a>(&'a self, samples: &'a Samples) -> Vec<Applicant<'a>> {
        let member = |(member, name): (usize, &'a String)| Applicant {
            name,
            enrolled: self.photos_of(member),
            new: Vec::new(),
        };
        let mut people: Vec<_> = self.names().iter().enumerate().map(member).collect();
        for (name, new) in samples.names().iter().zip(samples.by_person()) {
            match self.members().person(name) {
                Some(member) => people[member].new = new,
                None => people.push(Applicant { name, enrolled: Vec::new(), new }),
            }
        }
        people
    }

    /// A photo that its person has already is a repeat, and one that another has is a clash.
    fn mark_copies(
        &self,
        samples: &Samples,
        checked: bool,
        doubts: &mut [Option<Doubt>],
    ) -> Result<()> {
        let (members, usable) =
            (self.members(), (0..samples.len()).filter(|&i| doubts[i].is_none()));
        let all: Vec<_> =
            (0..members.len()).map(|i| (members, i)).chain(usable.map(|i| (samples, i))).collect();
        let name = |place: usize| all[place].0.name_of(all[place].1);
        for group in copies(&all.iter().map(|(set, i)| set.features(*i)).collect::<Vec<_>>()) {
            for (rank, &place) in
                group.iter().enumerate().filter(|(_, place)| **place >= members.len())
            {
                let sample = all[place].1;
                if group[..rank].iter().any(|&earlier| name(earlier) == name(place)) {
                    doubts[sample] = Some(Doubt::Repeat);
                } else if checked && rank > 0 {
                    return Err(clash(name(place), name(group[0]), describe(samples, sample)));
                }
            }
        }
        Ok(())
    }

    /// Refuses clashes, and gives the photos that plainly show someone who is not there.
    fn check_faces(
        &self,
        samples: &Samples,
        people: &mut [Applicant<'_>],
        admission: Admission,
    ) -> Result<Vec<usize>> {
        let candidate = |&i: &usize| Candidate {
            features: samples.features(i),
            folder: samples.entries[i].folder.as_deref(),
        };
        let divide = |person: &Applicant| {
            self.divide(&person.enrolled, &Vec::from_iter(person.new.iter().map(candidate)))
        };
        let divisions: Vec<_> = people.par_iter().map(divide).collect();
        let threshold = self.bar().threshold(people.len(), Bar::DEFAULT_FAR);
        let (mut outsiders, mut weak, mut refusal) = (Vec::new(), Vec::new(), None);
        for (index, (person, division)) in people.iter_mut().zip(divisions).enumerate() {
            for (&sample, score) in person.new.iter().zip(division.scores) {
                weak.extend(score.filter(|&score| score < threshold).map(|_| (index, sample)));
            }
            let theirs: Vec<_> =
                division.outsiders.iter().map(|&place| person.new[place]).collect();
            person.new.retain(|sample| !theirs.contains(sample));
            if division.is_unclear {
                refusal.get_or_insert(Error::SeveralPeople(person.name.into()));
            } else if person.new.is_empty() && !theirs.is_empty() && admission != Admission::Frames
            {
                refusal.get_or_insert(Error::SomeoneElse(person.name.into()));
            }
            outsiders.extend(theirs);
        }
        // A clash names who the other person is, so it goes first.
        self.check_clashes(samples, people, &weak)?;
        refusal.map_or(Ok(outsiders), Err)
    }

    /// Refuses someone under a second name, and a photo under the wrong one. Only the `weak` photos
    /// can be that: each is a person's place and a sample that fits them badly.
    fn check_clashes(
        &self,
        samples: &Samples,
        people: &[Applicant<'_>],
        weak: &[(usize, usize)],
    ) -> Result<()> {
        let count = people.len();
        let rows: Vec<_> = people.iter().map(|person| person.rows(samples)).collect();
        let signatures = Signatures::new(&self.scorer, &rows);
        let known = |person: usize| self.scorer.person(&spread(&rows[person], COMPARED));

        let changed = Vec::from_iter((0..count).filter(|&person| !people[person].new.is_empty()));
        let signature = |i: usize| (signatures.of(changed[i]).to_vec(), Some(changed[i]));
        let twin = |(&person, other): (&usize, Option<usize>)| {
            let new = samples.rows(&people[person].new);
            self.are_of(&new, &known(other?), changed.len() * count).then_some((person, other?))
        };
        let nearest = signatures.nearest(changed.len(), signature);
        if let Some((person, other)) = changed.par_iter().zip(nearest).filter_map(twin).max() {
            return Err(clash(people[person].name, people[other].name, "the face".into()));
        }

        let signature =
            |i: usize| (self.scorer.signature(samples.features(weak[i].1)), Some(weak[i].0));
        let tries = count * rows.iter().map(Vec::len).sum::<usize>();
        let misfiled = |(&(person, i), other): (&(usize, usize), Option<usize>)| {
            self.are_of(&[samples.features(i)], &known(other?), tries)
                .then_some((i, person, other?))
        };
        let nearest = signatures.nearest(weak.len(), signature);
        match weak.par_iter().zip(nearest).filter_map(misfiled).min() {
            Some((i, person, other)) => {
                Err(clash(people[person].name, people[other].name, describe(samples, i)))
            }
            None => Ok(()),
        }
    }

    /// Whether half of these photos would be accepted as the `person`, at the bar that
    /// keeps the default rate over so many `tries`.
    pub(super) fn are_of(&self, photos: &[&[f32]], person: &Person, tries: usize) -> bool {
        let polled = spread(photos, POLLED);
        let needed = polled.len().div_ceil(2);
        let level = match self.profile().calibrated {
            true => self.bar().threshold(1, Bar::DEFAULT_FAR / tries as f64),
            false => COPY,
        };
        let passes = |photo: &&&[f32]| person.score(&self.scorer.probe(photo)) >= level;
        polled.iter().filter(passes).nth(needed - 1).is_some()
    }
}

impl<'a> Applicant<'a> {
    fn rows(&self, samples: &'a Samples) -> Vec<&'a [f32]> {
        [self.enrolled.clone(), samples.rows(&self.new)].concat()
    }
}

/// Refuses a person none of whose samples can be learned from, and says why.
fn check_usable(samples: &Samples, theirs: &[usize], doubts: &[Option<Doubt>]) -> Result<()> {
    let Some(doubts) = theirs.iter().map(|&i| doubts[i]).collect::<Option<Vec<_>>>() else {
        return Ok(());
    };
    theirs.iter().try_for_each(|&i| samples.entries[i].check_readable())?;
    let name = samples.name_of(theirs[0]).to_owned();
    let all_blank = doubts.iter().all(|&doubt| doubt == Doubt::Blank);
    Err(if all_blank { Error::NoUsablePhoto(name) } else { Error::NoClearFace(name) })
}

fn clash(name: &str, other: &str, what: String) -> Error {
    Error::Clash { name: name.to_owned(), other: other.to_owned(), what }
}

fn describe(samples: &Samples, sample: usize) -> String {
    let earlier =
        samples.labels()[..sample].iter().filter(|&&label| label == samples.labels()[sample]);
    match samples.file_name(sample) {
        Some(file) => format!("the photo {file}"),
        None => format!("new photo {}", earlier.count() + 1),
    }
}
