//! Which of several photos show someone else than the rest.
//!
//! The question is not whether a photo would unlock, but whether it could be the same person at
//! all. So it is put to the loose score, against a bar far below the threshold.

use std::collections::BTreeMap;
use std::ops::Range;

use super::score::{Probe, Template};
use crate::Recognizer;
use crate::vector::{dot, highest, quantile, spread};

/// The most of a person's photos that others are checked against.
pub(super) const COMPARED: usize = 32;
/// Fewer photos than this may agree by chance, and so cannot show that a person is steady.
const FEWEST_STEADY: usize = 5;
/// The photos that a folder needs to be judged as a whole.
const FEWEST_IN_FOLDER: usize = 3;

/// How a person's new photos stand among all of theirs.
#[derive(Default)]
pub(super) struct Findings {
    /// Each one's loose score against the others, if there are any.
    pub scores: Vec<Option<f32>>,
    /// The places of those that plainly show someone else.
    pub outsiders: Vec<usize>,
}

impl Recognizer {
    pub(super) fn examine<'a>(&self, enrolled: &[&'a [f32]], new: &[&'a [f32]]) -> Findings {
        if new.is_empty() || enrolled.len() + new.len() < 2 {
            return Findings::default();
        }
        let (bar, probes) =
            (self.bar(), Vec::from_iter(new.iter().map(|photo| self.scorer.probe(photo))));
        // A newcomer is whoever the photo nearest to the mean of all shows.
        let mean = self.scorer.person_signature(new);
        let nearness = probes.iter().map(|probe| dot(&probe.signature, &mean));
        let central = enrolled.is_empty().then(|| highest(nearness.enumerate(), 1)[0].0);
        let known = central.map_or(enrolled.to_vec(), |place| vec![new[place]]);
        let unlinked = self.unlinked(known, new, &probes, bar.unlike);

        let linked =
            (0..new.len()).filter(|place| !unlinked.contains(place)).map(|place| new[place]);
        let kept = spread(&Vec::from_iter(enrolled.iter().copied().chain(linked)), COMPARED);
        let template = self.scorer.template(&kept);
        let score = |photo: &[f32], probe: &Probe| {
            let place = kept.iter().position(|kept| std::ptr::eq(*kept, photo));
            self.loose_score(&template, probe, place.map_or(0..0, |place| place..place + 1))
        };
        let scores: Vec<_> =
            new.iter().zip(&probes).map(|(photo, probe)| score(photo, probe)).collect();
        let is_low = |place: usize| {
            Some(place) != central && scores[place].is_some_and(|score| score < bar.unlike)
        };
        let mut outsiders = Vec::from_iter(
            (0..new.len()).filter(|place| unlinked.contains(place) || is_low(*place)),
        );

        // Among photos that vary much anyway, an odd one may just be another pose.
        if !outsiders.is_empty() && bar.steady > 0.0 {
            let old = spread(enrolled, COMPARED)
                .into_iter()
                .map(|photo| score(photo, &self.scorer.probe(photo)));
            let mut all: Vec<_> = old.chain(scores.iter().copied()).flatten().collect();
            let is_steady = all.len() - outsiders.len().min(all.len()) >= FEWEST_STEADY
                && quantile(&mut all, 0.25) >= Some(bar.steady);
            outsiders.retain(|_| is_steady);
        }
        Findings { scores, outsiders }
    }

    /// The places of the photos whose folder, on the whole, shows someone else than the fullest
    /// does. That tells a folder of people from one of years, even where single photos cannot.
    pub(super) fn foreign_folders(
        &self,
        photos: &[&[f32]],
        folders: impl Iterator<Item = impl Ord>,
    ) -> Vec<usize> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        folders
            .enumerate()
            .for_each(|(place, folder)| places.entry(folder).or_default().push(place));
        let mut folders =
            Vec::from_iter(places.into_values().filter(|all| all.len() >= FEWEST_IN_FOLDER));
        folders.sort_by_key(Vec::len);
        let Some(fullest) = folders.pop().filter(|_| !folders.is_empty()) else {
            return Vec::new();
        };
        let some = |places: &[usize]| {
            Vec::from_iter(spread(places, COMPARED).into_iter().map(|place| photos[place]))
        };
        let template = self.scorer.template(&some(&fullest));
        let is_foreign = |places: &Vec<usize>| {
            let score = |photo| self.loose_score(&template, &self.scorer.probe(photo), 0..0);
            let mut scores: Vec<_> = some(places).into_iter().filter_map(score).collect();
            quantile(&mut scores, 0.5) < Some(self.bar().unlike)
        };
        folders.into_iter().filter(is_foreign).flatten().collect()
    }

    /// The places of the `photos` that no chain of likeness joins to the `known` ones. A turning
    /// head is one person, though its first view is nothing like its last.
    pub(super) fn unlinked<'a>(
        &self,
        mut known: Vec<&'a [f32]>,
        photos: &[&'a [f32]],
        probes: &[Probe],
        level: f32,
    ) -> Vec<usize> {
        let mut left = Vec::from_iter(0..photos.len());
        loop {
            let template = self.scorer.template(&spread(&known, COMPARED));
            let is_near =
                |&place: &usize| self.loose_score(&template, &probes[place], 0..0) >= Some(level);
            let (near, far): (Vec<_>, Vec<_>) = left.into_iter().partition(is_near);
            if near.is_empty() || far.is_empty() {
                return far;
            }
            known.extend(near.into_iter().map(|place| photos[place]));
            left = far;
        }
    }

    fn loose_score(&self, template: &Template, probe: &Probe, out: Range<usize>) -> Option<f32> {
        let views = template.views_without(&out);
        Some(self.bar().own_score(template.loose_fit(probe, out)?, views))
    }
}
