//! Noticing people who were photographed otherwise than the rest of a gallery.
//!
//! Seen from the gallery's centre, every face before such a person's camera looks like theirs.

use rayon::prelude::*;

use crate::anatomy::framing;
use crate::fit::Roster;
use crate::gate::FEWEST_TO_HOLD_OUT;
use crate::space::{Point, Space};
use crate::vector::{add_scaled, mean, quantile};
use crate::{Features, Result};

/// People from one camera agree by 0.8 to 1.3, and from different ones mostly by less than 0.6.
const LEAST_AGREEMENT: f32 = 0.7;
/// The framings of two people from one camera are nearly always more alike than this.
const LEAST_LIKENESS: f32 = 0.07;
/// How many times the expected squared distance the members may lie from the cohort.
const FARTHEST_GROUP: f32 = 2.0;
/// How many times the usual squared distance a person may lie from the centre.
const FARTHEST_PERSON: f32 = 2.5;

/// Whether the members differ from the cohort more than so many of its own people would.
pub(crate) fn cohort_is_foreign(roster: Roster<'_>, space: &Space) -> Result<bool> {
    let (others, members) = (roster.cohort.names().len(), roster.members.names().len());
    if others < 3 {
        return Ok(false);
    }
    let means = class_means(roster);
    if *roster.features() == Features::Gabor {
        let agreement: f32 =
            agreement(space, &framings(space, &means)?, others)[others..].iter().sum();
        if agreement < LEAST_AGREEMENT * members as f32 {
            return Ok(true);
        }
    }
    let mut means = space.points(&means)?;
    let centre = sum(space, &means[..others]);
    means.iter_mut().for_each(|mean| mean.add_scaled(-1.0 / others as f32, &centre));
    let square = |point: &Point| space.inner(point, point);
    let variance = means[..others].iter().map(square).sum::<f32>() / (others - 1) as f32;
    let distance = square(&sum(space, &means[others..])) / (members * members) as f32;
    Ok(distance > FARTHEST_GROUP * variance * (1.0 / members as f32 + 1.0 / others as f32))
}

/// The members who stand apart from the rest of a gallery of Gabor features.
pub(crate) fn strays(roster: Roster<'_>, space: &Space) -> Result<Vec<usize>> {
    let classes = roster.classes();
    if *roster.features() != Features::Gabor || classes < 2 {
        return Ok(Vec::new());
    }
    let means = class_means(roster);
    let framings = framings(space, &means)?;
    // A few people from two cameras have no majority to stand apart from.
    let unlike = |a| framings.iter().any(|b| space.likeness(a, b) < LEAST_LIKENESS);
    if classes < FEWEST_TO_HOLD_OUT && framings.iter().any(unlike) {
        return Ok((0..roster.members.names().len()).collect());
    }
    if classes < 3 {
        return Ok(Vec::new());
    }
    let agreement = agreement(space, &framings, classes);
    let squares: Vec<_> =
        space.points(&means)?.iter().map(|mean| space.inner(mean, mean)).collect();
    let farthest = FARTHEST_PERSON * quantile(&mut squares.clone(), 0.5).unwrap_or(0.0);
    // A few people are a rough measure of how far people agree.
    let least = LEAST_AGREEMENT * (1.0 - 1.5 / classes as f32);
    let apart = |&class: &usize| agreement[class] < least || squares[class] > farthest;
    Ok((0..classes).filter(apart).filter_map(|class| roster.member(class)).collect())
}

fn class_means(roster: Roster<'_>) -> Vec<Vec<f32>> {
    let dim = roster.features().dim();
    roster.rows_by_class().into_par_iter().map(|rows| mean(dim, rows.into_iter())).collect()
}

fn sum(space: &Space, points: &[Point]) -> Point {
    let mut sum = space.zero();
    points.iter().for_each(|point| sum.add_scaled(1.0, point));
    sum
}

fn framings(space: &Space, faces: &[Vec<f32>]) -> Result<Vec<Point>> {
    let about_centre = |face: &Vec<f32>| {
        let mut framing = framing(face);
        add_scaled(&mut framing, 1.0, &space.origin.centre);
        framing
    };
    space.points(&faces.iter().map(about_centre).collect::<Vec<_>>())
}

/// How far each framing agrees with the other ones among the first `known`, as a multiple of how
/// far those agree with each other. At least three must be known.
fn agreement(space: &Space, framings: &[Point], known: usize) -> Vec<f32> {
    let total = sum(space, &framings[..known]);
    let with_others = |(i, own): (usize, &Point)| {
        space.inner(own, &total) - if i < known { space.inner(own, own) } else { 0.0 }
    };
    let shared: Vec<f32> = framings.iter().enumerate().map(with_others).collect();
    let all_pairs: f32 = shared[..known].iter().sum();
    let agreement = |(i, &shared): (usize, &f32)| {
        let (others, pairs) =
            if i < known { (known - 1, all_pairs - 2.0 * shared) } else { (known, all_pairs) };
        if pairs > 0.0 { shared * (others - 1) as f32 / pairs } else { 0.0 }
    };
    shared.iter().enumerate().map(agreement).collect()
}
