//! The checks that photos pass before they are enrolled.

use rayon::prelude::*;

use super::outsiders::COMPARED;
use super::roster::Signatures;
use super::score::{COPY, Template};
use crate::input::mostly_whole;
use crate::vector::{copies, spread};
use crate::{Bar, Doubt, Error, Recognizer, Result, Samples};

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
        if !self.classifier.profile.photos {
            return Ok(doubts);
        }
        let checked = admission != Admission::Forced;
        let presumed = self.encoder().presumes_crops && samples.encoder().presumes_crops;
        if checked && presumed && mostly_whole(entries.iter().map(|e| e.looks_whole)) {
            return Err(Error::WholePhotos);
        }
        let mut people = self.applicants(samples);
        for person in
            people.iter().filter(|person| !person.new.is_empty() && admission != Admission::Frames)
        {
            match person.new.iter().map(|&i| doubts[i]).collect::<Option<Vec<_>>>() {
                Some(all) if all.iter().all(|&doubt| doubt == Doubt::Blank) => {
                    return Err(Error::NoUsablePhoto(person.name.into()));
                }
                Some(_) => return Err(Error::NoClearFace(person.name.into())),
                None => {}
            }
        }
        self.mark_copies(samples, checked, &mut doubts)?;
        for person in &mut people {
            person.new.retain(|&i| doubts[i].is_none());
            if admission == Admission::Frames && !person.new.is_empty() {
                let distinct = self.scorer.distinct(&person.rows(samples));
                let is_repeat = |place: usize| !distinct.contains(&(person.enrolled.len() + place));
                let repeats = person.new.iter().enumerate().filter(|&(place, _)| is_repeat(place));
                repeats.for_each(|(_, &i)| doubts[i] = Some(Doubt::Repeat));
                person.new.retain(|&i| doubts[i].is_none());
            }
        }
        people.retain(|person| !(person.enrolled.is_empty() && person.new.is_empty()));
        if checked && self.classifier.profile.calibrated {
            let outsiders = self.check_faces(samples, &mut people)?;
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
    fn check_faces(&self, samples: &Samples, people: &mut [Applicant<'_>]) -> Result<Vec<usize>> {
        let count = people.len();
        let examine = |person: &Applicant| {
            let (new, folder) =
                (samples.rows(&person.new), |&i: &usize| &samples.entries[i].folder);
            let mut found = self.examine(&person.enrolled, &new);
            found.outsiders.extend(self.foreign_folders(&new, person.new.iter().map(folder)));
            found.outsiders.sort_unstable();
            found.outsiders.dedup();
            found
        };
        let findings: Vec<_> = people.par_iter().map(examine).collect();
        let threshold = self.bar().threshold(count, Bar::DEFAULT_FAR);
        let (mut outsiders, mut weak, mut divided) = (Vec::new(), Vec::new(), None);
        for (index, (person, found)) in people.iter_mut().zip(findings).enumerate() {
            let scores = person.new.iter().zip(found.scores);
            weak.extend(
                scores
                    .filter(|(_, score)| score.is_some_and(|score| score < threshold))
                    .map(|(&i, _)| (index, i)),
            );
            // With no majority, the one who is kept might as well be the stranger.
            if person.enrolled.is_empty() && 2 * found.outsiders.len() >= person.new.len() {
                divided = divided.or(Some(Error::SeveralPeople(person.name.into())));
            }
            outsiders.extend(found.outsiders.iter().rev().map(|&place| person.new.remove(place)));
        }
        let rows: Vec<_> = people.iter().map(|person| person.rows(samples)).collect();
        let signatures = Signatures::new(&self.scorer, &rows);
        let template = |person: usize| self.scorer.template(&spread(&rows[person], COMPARED));

        // Someone under a second name.
        let changed = Vec::from_iter((0..count).filter(|&person| !people[person].new.is_empty()));
        let nearest = signatures
            .nearest(changed.len(), |i| (signatures.of(changed[i]).to_vec(), Some(changed[i])));
        let twins = changed.par_iter().zip(nearest).filter_map(|(&person, other)| {
            let (new, other) = (samples.rows(&people[person].new), other?);
            self.are_of(&new, &template(other), changed.len() * count).then_some((person, other))
        });
        if let Some((person, other)) = twins.max() {
            return Err(clash(people[person].name, people[other].name, "the face".into()));
        }

        // One photo under the wrong name.
        let signature =
            |i: usize| (self.scorer.signature(samples.features(weak[i].1)), Some(weak[i].0));
        let tries = count * rows.iter().map(Vec::len).sum::<usize>();
        let misfiled = weak.par_iter().zip(signatures.nearest(weak.len(), signature)).filter_map(
            |(&(person, i), other)| {
                let (photo, other) = ([samples.features(i)], other?);
                self.are_of(&photo, &template(other), tries).then_some((i, person, other))
            },
        );
        match (misfiled.min(), divided) {
            (Some((i, person, other)), _) => {
                Err(clash(people[person].name, people[other].name, describe(samples, i)))
            }
            (None, Some(error)) => Err(error),
            (None, None) => Ok(outsiders),
        }
    }

    /// Whether half of these photos would be accepted as the person of `template`, at the bar that
    /// keeps the default rate over so many `tries`.
    pub(super) fn are_of(&self, photos: &[&[f32]], template: &Template, tries: usize) -> bool {
        let polled = spread(photos, POLLED);
        let needed = polled.len().div_ceil(2);
        let level = match self.classifier.profile.calibrated {
            true => self.bar().threshold(1, Bar::DEFAULT_FAR / tries as f64),
            false => COPY,
        };
        let passes = |photo: &&&[f32]| self.own_score(template, &self.scorer.probe(photo)) >= level;
        polled.iter().filter(passes).nth(needed - 1).is_some()
    }
}

impl<'a> Applicant<'a> {
    fn rows(&self, samples: &'a Samples) -> Vec<&'a [f32]> {
        [self.enrolled.clone(), samples.rows(&self.new)].concat()
    }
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
