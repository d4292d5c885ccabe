//! Members and strangers accepted by random groups, with members, cohort and strangers disjoint.

use anyhow::Result;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sparsid::{Encoder, Options, Recognizer, SILENT, Samples};

use crate::{read, split};

/// The people in a cohort: a third of either set.
const COHORT: usize = 13;
/// The most samples in a cohort, and the most probes of each kind for one group.
const MOST: usize = 300;
/// The confidence at which Shen et al. (2014) accept.
const PAPER_THRESHOLD: f32 = 0.16;

/// The shares of members and of strangers accepted, by our verdict and then by the paper's rule.
type Rates = [[f64; 2]; 2];

pub fn run(groups: u64) -> Result<()> {
    let (att, yale) = (read("att", &Encoder::gabor())?, read("yaleb", &Encoder::gabor())?);
    println!("Members / strangers accepted, %, over {groups} groups of each size.\n");
    println!("| Data | Setting | Group of 1 | Group of 3 | Group of 10 |\n|---|---|---|---|---|");
    for (data, all, rule, other) in
        [("AT&T", &att, "first:5", &yale), ("Yale B", &yale, "random:0.5", &att)]
    {
        for (setting, cohort) in
            [("no cohort", None), ("own cohort", Some(all)), ("other set as cohort", Some(other))]
        {
            let mean = |size| {
                let trial = |seed| trial(all, rule, cohort, size, seed);
                let rates = (0..groups).into_par_iter().map(trial).collect::<Result<Vec<_>>>()?;
                let percent = |by: usize, of: usize| {
                    100.0 * rates.iter().map(|rates| rates[by][of]).sum::<f64>() / groups as f64
                };
                Ok([0, 1].map(|by| format!("{:.1} / {:.2}", percent(by, 0), percent(by, 1))))
            };
            let cells = [1, 3, 10].map(mean).into_iter().collect::<Result<Vec<_>>>()?;
            let row =
                |by: usize| cells.iter().map(|cell| &*cell[by]).collect::<Vec<_>>().join(" | ");
            println!("| {data} | {setting} | {} |", row(0));
            if cohort.is_none() {
                println!("| {data} | the paper's confidence at {PAPER_THRESHOLD} | {} |", row(1));
            }
        }
    }
    Ok(())
}

fn trial(
    all: &Samples,
    rule: &str,
    cohort: Option<&Samples>,
    size: usize,
    seed: u64,
) -> Result<Rates> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(size as u64);
    let mut people: Vec<_> = (0..all.names().len()).collect();
    people.shuffle(&mut rng);
    let (members, others) = people.split_at(size);
    let (outsiders, strangers) = others.split_at(COHORT);
    let mut of = |samples: &Samples, people: &[usize], most| {
        let mut theirs: Vec<_> =
            (0..samples.len()).filter(|&i| people.contains(&samples.labels()[i])).collect();
        theirs.shuffle(&mut rng);
        theirs.truncate(most);
        theirs.sort_unstable();
        samples.select(&theirs)
    };
    let (train, test) = split(all, rule, seed)?;
    let (enrolled, probes) = (of(&train, members, usize::MAX), of(&test, members, MOST));
    let strangers = of(all, strangers, MOST);
    let first: Vec<_> = (0..COHORT).collect();
    let cohort =
        cohort.map(|set| of(set, if std::ptr::eq(set, all) { outsiders } else { &first }, MOST));
    let model = Recognizer::train_with(
        enrolled,
        cohort,
        Options { far: 0.01, ..Options::default() },
        SILENT,
    )?;

    let mut rates = Rates::default();
    for (kind, probes) in [probes, strangers].iter().enumerate() {
        let encoded: Vec<_> = (0..probes.len()).map(|i| probes.encoded(i)).collect();
        let inputs: Vec<_> = encoded.iter().map(Into::into).collect();
        for (i, answer) in model.explain_many(&inputs, 0).into_iter().enumerate() {
            let answer = answer?;
            let counts = kind == 1 || answer.identification.best == probes.name_of(i);
            let accepted =
                [answer.identification.is_accepted(), answer.confidence >= PAPER_THRESHOLD];
            for (rates, accepted) in rates.iter_mut().zip(accepted) {
                rates[kind] += f64::from(counts && accepted) / probes.len() as f64;
            }
        }
    }
    Ok(rates)
}
