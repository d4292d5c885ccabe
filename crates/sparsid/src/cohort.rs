//! Who belongs in a cohort.

use std::collections::{HashMap, HashSet};

use crate::fit::{Fit, Roster};
use crate::{Features, Options, Result, Samples, gate};

/// The people of the cohort who have a photo in common with a member, and so are that member.
pub(crate) fn shared_people(cohort: &Samples, members: &Samples) -> HashSet<usize> {
    if cohort.is_empty() {
        return HashSet::new();
    }
    let bytes = |samples, i| -> &[u8] { bytemuck::cast_slice(Samples::features(samples, i)) };
    let known: HashSet<_> = (0..members.len()).map(|i| bytes(members, i)).collect();
    let shared =
        (0..cohort.len()).filter(|&i| !cohort.is_blank(i) && known.contains(bytes(cohort, i)));
    // Rows of a table may be equal by chance.
    let vectors = matches!(cohort.encoder().features(), Features::Vectors { dim, .. } if *dim < 32);
    shared.filter(|_| !vectors).map(|i| cohort.labels()[i]).collect()
}

/// The people of the cohort whom half of someone's `new` photos would unlock as, and so are taken
/// to be that person. Left in the cohort, they would compete with them and outlive a `forget`.
pub(crate) fn recognised_people(
    roster: Roster<'_>,
    options: &Options,
    fit: &Fit,
    new: &Samples,
) -> Result<HashSet<usize>> {
    if roster.cohort.is_empty() || matches!(roster.features(), Features::Vectors { .. }) {
        return Ok(HashSet::new());
    }
    let threshold = gate::without_cohort(roster, options);
    let (mut photos, mut votes) = (vec![0; new.names().len()], HashMap::new());
    for (i, &person) in new.labels().iter().enumerate() {
        let (row, projected) = (new.features(i), fit.space.project(&[new.features(i)])?);
        let answer = fit.classify(roster, row, &projected)?;
        let (class, score) =
            (answer.best().class, fit.score(roster, &fit.space.point(row, &projected), &answer));
        photos[person] += 1;
        if roster.member(class).is_none() && score >= threshold {
            *votes.entry((person, class)).or_insert(0) += 1;
        }
    }
    let convincing = votes.into_iter().filter(|&((person, _), count)| 2 * count >= photos[person]);
    Ok(convincing.map(|((_, class), _)| class).collect())
}

/// The cohort with numbers for names, less its blank frames and the people in `without`.
pub(crate) fn anonymous(cohort: &Samples, without: &HashSet<usize>) -> Samples {
    let mut kept = Samples::new(cohort.encoder().clone());
    let mut numbers = vec![None; cohort.names().len()];
    for (i, &person) in cohort.labels().iter().enumerate() {
        if !cohort.is_blank(i) && !without.contains(&person) {
            let number = numbers[person].get_or_insert_with(|| kept.names().len().to_string());
            kept.push_values(number, cohort.features(i), false);
        }
    }
    kept
}
