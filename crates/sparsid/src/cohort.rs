//! Who belongs in a cohort, and whether it can stand for the strangers that members will meet.

use std::collections::HashSet;

use crate::fit::{Fit, Roster};
use crate::space::Point;
use crate::vector::add_scaled;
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
    shared
        .filter(|_| !vectors)
        .map(|i| cohort.labels()[i])
        .collect()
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

/// Whether the members lie farther from the cohort than so many of its own people would.
///
/// Against a cohort from another camera, anyone in front of the members' camera looks like a member.
pub(crate) fn is_foreign(roster: Roster<'_>, fit: &Fit) -> bool {
    let others = roster.cohort.names().len();
    if others < 2 {
        return others > 0;
    }
    let means = fit.class_means(roster);
    let (cohort, members) = means.split_at(others);
    let centre = average(cohort);
    let square = |point: &Point| {
        let inner = |a, b| fit.space.inner(a, b);
        fit.space.inner(point, point) - 2.0 * fit.space.inner(point, &centre)
            + inner(&centre, &centre)
    };
    let variance = cohort.iter().map(square).sum::<f32>() / (others - 1) as f32;
    let expected = variance * (1.0 / members.len() as f32 + 1.0 / others as f32);
    let ratio = square(&average(members)) / expected;
    ratio > 2.5
}

fn average(points: &[Point]) -> Point {
    let mean = |part: fn(&Point) -> &[f32]| {
        let mut sum = vec![0.0; part(&points[0]).len()];
        points
            .iter()
            .for_each(|point| add_scaled(&mut sum, 1.0 / points.len() as f32, part(point)));
        sum
    };
    Point {
        measured: mean(|point| &point.measured),
        projected: mean(|point| &point.projected),
    }
}
