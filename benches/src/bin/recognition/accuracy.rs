//! Rank-1 accuracy on public data sets.

use anyhow::Result;
use sparsid::datasets::Table;
use sparsid::{
    Encoder, Features, Options, ProjectionKind, Recognizer, SILENT, Samples, SolverKind,
};

use crate::{path, read, split};

pub fn run() -> Result<()> {
    let (att, yale) = (read("att", &Encoder::gabor())?, read("yaleb", &Encoder::gabor())?);
    let default = Options::default();
    println!("| Data | Split | Pipeline | Rank 1, % |\n|---|---|---|---|");
    for rule in ["first:5", "first:2", "first:1"] {
        row("AT&T", &att, rule, "defaults", &default)?;
    }
    for rule in ["first:32:10", "random:0.5"] {
        row("Yale B", &yale, rule, "defaults", &default)?;
    }
    row("ISOLET", &isolet()?, "random:0.5", "defaults", &default)?;
    let att_pixels = read("att", &Encoder::new(Features::PIXELS)?)?;
    let with =
        |projection, dims, solver| Options { projection, dims, solver, ..Options::default() };
    for &solver in SolverKind::ALL {
        let slpp = with(ProjectionKind::Slpp, None, solver);
        row("Yale B", &yale, "random:0.5", &format!("Gabor, slpp, {solver}"), &slpp)?;
        let tabu = with(ProjectionKind::Tabu, Some(100), solver);
        row("AT&T", &att_pixels, "first:5", &format!("pixels, tabu 100, {solver}"), &tabu)?;
    }
    let random = with(ProjectionKind::Random, Some(120), SolverKind::Homotopy);
    let yale_pixels = read("yaleb", &Encoder::pixels(84, 96)?)?;
    row("Yale B", &yale_pixels, "random:0.5", "pixels 84x96, random 120", &random)?;

    let (train, test) = split(&att, "first:5", 0)?;
    let mut grown = Recognizer::new(Encoder::gabor(), default)?;
    for person in (0..train.len()).collect::<Vec<_>>().chunks(5) {
        grown.enroll(&train.select(person))?;
    }
    let rank1 = 100.0 * grown.evaluate(&test, SILENT)?.rank1;
    println!("| AT&T | `first:5` | defaults, enrolled one person at a time | {rank1:.1} |");
    Ok(())
}

fn isolet() -> Result<Samples> {
    let table = Table::open(path("isolet.csv")?, &Default::default())?;
    let mut samples = Samples::new(Encoder::vectors(table.columns().count())?);
    for (i, row) in table.rows().enumerate() {
        samples.push(table.labels().name_of(i), row)?;
    }
    Ok(samples)
}

/// A random split is repeated with ten seeds, which seed the projection too.
fn row(data: &str, all: &Samples, rule: &str, pipeline: &str, options: &Options) -> Result<()> {
    let rank1 = |seed| {
        let (train, test) = split(all, rule, seed)?;
        let model = Recognizer::train(train, Options { seed, ..options.clone() })?;
        Ok(100.0 * model.evaluate(&test, SILENT)?.rank1)
    };
    let seeds = if rule.starts_with("random") { 10 } else { 1 };
    let found = (0..seeds).map(rank1).collect::<Result<Vec<_>>>()?;
    let mean = found.iter().sum::<f64>() / found.len() as f64;
    let least = found.iter().copied().fold(mean, f64::min);
    let range = if seeds > 1 { format!(" (least {least:.2})") } else { String::new() };
    println!("| {data} | `{rule}` | {pipeline} | {mean:.2}{range} |");
    Ok(())
}
