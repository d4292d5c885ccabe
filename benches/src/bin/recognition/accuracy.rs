//! Rank-1 accuracy on public data sets.

use anyhow::Result;
use sparsid::datasets::{Occlusion, Split, Table};
use sparsid::{
    Admission, Encoder, Features, Options, ProjectionKind, Recognizer, SILENT, Samples, SolverKind,
};
use sparsid_benches::faces::{path, read, read_changed};

/// The seeds of a random split.
const SEEDS: u64 = 5;

/// The default pipeline, on clean probes and on covered ones.
pub fn defaults() -> Result<()> {
    println!(
        "| Data | Split | Clean | A picture over half | Lowest 40% black |\n|---|---|---|---|---|"
    );
    let gabor = Encoder::gabor();
    for (set, rules) in [
        ("att", &["first:5", "first:1"][..]),
        ("yaleb", &["random:0.5"]),
        ("gt", &["first:7"]),
        ("umist", &["first:6"]),
    ] {
        let mut probes = vec![read(set, &gabor)?];
        for occlusion in ["block:0.5", "rows:0.6-1"] {
            let occlusion: Occlusion = occlusion.parse()?;
            probes.push(read_changed(set, &gabor, 1, |image, i| occlusion.apply(&image, 0, i))?);
        }
        for rule in rules {
            println!("| {set} | `{rule}` | {} |", rank1(&probes, rule, &Options::default())?);
        }
    }
    Ok(())
}

/// A table, and the papers' pipelines.
pub fn others() -> Result<()> {
    println!("\n| Data | Split | Pipeline | Rank 1, % |\n|---|---|---|---|");
    let row = |data: &str, all: &[Samples], rule: &str, pipeline: &str, options: Options| {
        println!("| {data} | `{rule}` | {pipeline} | {} |", rank1(all, rule, &options)?);
        anyhow::Ok(())
    };
    row("isolet", &[isolet()?], "random:0.5", "defaults", Options::default())?;
    let (yale, att) =
        ([read("yaleb", &Encoder::gabor())?], [read("att", &Encoder::new(Features::PIXELS)?)?]);
    let with =
        |projection, dims, solver| Options { projection, dims, solver, ..Options::default() };
    for &solver in SolverKind::ALL {
        row(
            "yaleb",
            &yale,
            "random:0.5",
            &format!("Gabor, slpp, {solver}"),
            with(ProjectionKind::Slpp, None, solver),
        )?;
        row(
            "att",
            &att,
            "first:5",
            &format!("pixels, tabu 100, {solver}"),
            with(ProjectionKind::Tabu, Some(100), solver),
        )?;
    }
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

/// Trains on the first version of a set, and gives a cell for the probes of each version.
fn rank1(versions: &[Samples], rule: &str, options: &Options) -> Result<String> {
    let split: Split = rule.parse()?;
    let mut found = vec![Vec::new(); versions.len()];
    for seed in 0..if split.is_random() { SEEDS } else { 1 } {
        let parts = split.apply(versions[0].labels(), seed)?;
        let mut model =
            Recognizer::new(versions[0].encoder().clone(), Options { seed, ..options.clone() })?;
        model.add(versions[0].select(&parts.train), Admission::Forced, SILENT)?;
        for (found, version) in found.iter_mut().zip(versions) {
            found.push(100.0 * model.evaluate(&version.select(&parts.test), SILENT)?.rank1);
        }
    }
    let cell = |found: &Vec<f64>| {
        let mean = found.iter().sum::<f64>() / found.len() as f64;
        let least = found.iter().copied().fold(mean, f64::min);
        if found.len() > 1 { format!("{mean:.2} (least {least:.2})") } else { format!("{mean:.1}") }
    };
    Ok(Vec::from_iter(found.iter().map(cell)).join(" | "))
}
