//! From trials to the numbers of the rule.

use anyhow::Result;
use rayon::prelude::*;
use sparsid::Bar;

use crate::trials::{self, GROUP_SIZES, Role, Trial};

/// The share of strangers' likenesses that pass the allowance, and so count against a score.
const REMARKABLE: f64 = 0.01;
/// Where members and strangers overlap by less than this, an unlike photo is plainly someone else
/// however the others vary. So few strangers may then go unnoticed, to spare members' hard photos.
const PLAIN: f64 = 0.015;
/// The share of a steady person's own photos that may be taken for someone else's.
const MISTAKEN: f64 = 0.005;

/// Prints the bar that holds on all sets, and how one chosen without each set does on that set.
pub fn run(kind: &str) -> Result<()> {
    let all = trials::run(kind)?;
    let bar = derive(&Vec::from_iter(&all));
    let Bar { base, per_photo, per_member, per_try, allowance, unlike, steady } = bar;
    println!(
        "\n{kind}: Bar {{ base: {base:.3}, per_photo: {per_photo:.3}, per_member: {per_member:.3}, per_try: {per_try:.3}, allowance: {allowance:.3}, unlike: {unlike:.3}, steady: {steady:.3} }}\n"
    );
    println!("Members / strangers accepted, %, by groups of {GROUP_SIZES:?}.\n");
    println!(
        "| Set | Photos | The bar of all sets | The bar of the other sets |\n|---|---|---|---|"
    );
    let folder = |trial: &Trial| trial.set.split(',').next().map(str::to_owned);
    for set in all.chunk_by(|a, b| folder(a) == folder(b)) {
        let without =
            derive(&Vec::from_iter(all.iter().filter(|trial| folder(trial) != folder(&set[0]))));
        for trial in set {
            println!(
                "| {} | {} | {} | {} |",
                trial.set,
                trial.photos,
                rates(trial, &bar),
                rates(trial, &without)
            );
        }
    }
    Ok(())
}

/// The bar at which no trial admits more than its share of strangers.
fn derive(all: &[&Trial]) -> Bar {
    let trials = Vec::from_iter(all.iter().copied().filter(|trial| trial.role == Role::Plain));
    let unspoilt = Vec::from_iter(all.iter().copied().filter(|trial| trial.role != Role::Spoilt));
    let sets: Vec<_> = trials.chunk_by(|a, b| a.set == b.set).collect();
    let over_sets = |figure: &dyn Fn(&[&Trial]) -> f32| mean(sets.iter().map(|set| figure(set)));
    let rough =
        |trial: &&Trial| quantile(trial.strangers().map(|l| l.rough).collect(), 1.0 - REMARKABLE);
    let mut bar = Bar {
        base: 0.0,
        per_photo: over_sets(&growth_with_photos).max(0.0),
        per_member: 0.0,
        per_try: 0.0,
        allowance: mean(
            unspoilt.chunk_by(|a, b| a.set == b.set).map(|set| mean(set.iter().map(rough))),
        ),
        unlike: 0.0,
        steady: 0.0,
    };
    let strangers = |trial: &Trial, bar: &Bar| {
        Vec::from_iter(trial.strangers().map(|l| bar.own_score(l.fit, l.photos)))
    };
    // The tail's slope, between a rate of 1 in 100 and one of 1 in 10,000.
    let slope = |trial: &&Trial| {
        let [near, far] = [0.99, 0.9999].map(|share| quantile(strangers(trial, &bar), share));
        (far - near) / 100_f32.ln()
    };
    bar.per_try = over_sets(&|set| mean(set.iter().map(slope)));
    // The line in ln(size) that lies above what the worst trial of each size needs.
    let needed = |trials: &[&Trial], size: usize| {
        let needed = |trial: &&Trial| {
            let [_, strangers] = trial.groups(&bar, size)?;
            Some(quantile(strangers, 1.0 - trial.role.rate()))
        };
        let counted = trials.par_iter().filter(|trial| trial.role.sizes().contains(&size));
        counted.filter_map(needed).reduce(|| 0.0, f32::max)
    };
    let [first, .., last] = GROUP_SIZES;
    let rise = needed(&trials, last) - needed(&trials, first);
    let per_member = (rise / (last as f32).ln()).max(0.0);
    let bases = GROUP_SIZES.map(|size| needed(all, size) - per_member * (size as f32).ln());
    bar.per_member = per_member;
    bar.base = bases.into_iter().fold(0.0, f32::max);

    let several: Vec<_> = trials.iter().filter(|trial| trial.photos >= 5).collect();
    let people: Vec<_> = several
        .iter()
        .flat_map(|trial| trial.members(&bar))
        .filter(|scores| !scores.is_empty())
        .collect();
    let (members, strangers) = (
        people.concat(),
        Vec::from_iter(
            several
                .iter()
                .flat_map(|trial| trial.strangers())
                .map(|l| bar.own_score(l.loose, l.photos)),
        ),
    );
    let levels = || (0..1000).map(|level| level as f32 / 1000.0);
    let is_even =
        |&level: &f32| accepted(&strangers, level) <= PLAIN.max(1.0 - accepted(&members, level));
    bar.unlike = levels().find(is_even).unwrap_or(1.0);
    let is_steady = |&level: &f32| {
        let steady = people.iter().filter(|scores| quantile(scores.to_vec(), 0.25) >= level);
        1.0 - accepted(&Vec::from_iter(steady.flatten().copied()), bar.unlike) <= MISTAKEN
    };
    if accepted(&strangers, bar.unlike) <= PLAIN {
        return bar;
    }
    bar.steady = levels().step_by(10).find(is_steady).unwrap_or(1.0);
    bar
}

/// The power of the number of photos by which the strangers' highest fits approach 1.
fn growth_with_photos(set: &[&Trial]) -> f32 {
    let point = |trial: &&Trial| {
        let high = quantile(trial.strangers().map(|l| l.fit).collect(), 1.0 - Bar::DEFAULT_FAR);
        (mean(trial.strangers().map(|l| (l.photos as f32).ln())), -(1.0 - high).ln())
    };
    let points: Vec<_> = set.iter().map(point).collect();
    let centre = mean(points.iter().map(|point| point.0));
    mean(points.iter().map(|(x, y)| (x - centre) * y))
        / mean(points.iter().map(|(x, _)| (x - centre).powi(2)))
}

fn rates(trial: &Trial, bar: &Bar) -> String {
    let cell = |size| {
        let threshold = bar.threshold(size, Bar::DEFAULT_FAR);
        let [members, strangers] =
            trial.groups(bar, size)?.map(|scores| 100.0 * accepted(&scores, threshold));
        Some(format!("{members:.1} / {strangers:.2}"))
    };
    let cells = trial.role.sizes().iter().copied().filter_map(cell);
    Vec::from_iter(cells).join(", ").replace("NaN", "–")
}

fn accepted(scores: &[f32], threshold: f32) -> f64 {
    scores.iter().filter(|&&score| score > threshold).count() as f64 / scores.len() as f64
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) =
        values.fold((0.0, 0.0), |(sum, count), value| (sum + f64::from(value), count + 1.0));
    (sum / count) as f32
}

/// The least of the values that at least this share of them do not exceed.
fn quantile(mut values: Vec<f32>, share: f64) -> f32 {
    let rank = (values.len() as f64 * share).ceil() as usize - 1;
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}
