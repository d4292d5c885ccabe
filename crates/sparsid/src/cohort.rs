//! Who belongs in a cohort.

use std::collections::HashSet;

use crate::{Features, Samples};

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
