//! Times the Python package beside the Rust call and SPAMS, and prints the ratios as Markdown.
//! An argument keeps only the problems whose names hold it.

use anyhow::{Context, Result};
use sparsid_benches::peers::{answer, blas_kernels, script};
use sparsid_benches::problems::{LAMBDA, RECIPES, Recipe};

/// On larger dictionaries the binding's cost is lost in the solver's, and SPAMS takes minutes.
const MOST_ENTRIES: usize = 1_000_000;

/// Seconds per signal.
#[derive(serde::Deserialize)]
struct Times {
    rust: f64,
    batch: f64,
    single: f64,
    spams_batch: f64,
    spams_single: f64,
    /// Only SPAMS's lasso can be handed a Gram matrix.
    spams_with_gram: Option<f64>,
}

fn main() -> Result<()> {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let kernel = best_kernel()?;
    eprintln!("SPAMS's best BLAS kernel: {kernel:?}");
    println!(
        "\n| Problem | Solver | Batch: time ÷ Rust's | Batch: times faster than SPAMS \
         | One signal: µs | One signal: times faster than SPAMS | The same, SPAMS given AᵀA |\n\
         |---|---|---|---|---|---|---|"
    );
    let is_chosen = |r: &&Recipe| r.name().contains(&filter) && r.rows * r.atoms <= MOST_ENTRIES;
    for recipe in RECIPES.iter().filter(is_chosen) {
        let Some(times) = time(recipe, kernel)? else {
            eprintln!("{}: skipped, as SPARSID_DATA is not set", recipe.name());
            continue;
        };
        for (solver, t) in ["lasso", "OMP"].iter().zip(times) {
            let with_gram = t.spams_with_gram.map(|s| format!("{:.1}", s / t.single));
            println!(
                "| {} | {solver} | {:.2} | {:.1} | {:.1} | {:.1} | {} |",
                recipe.name(),
                t.batch / t.rust,
                t.spams_batch / t.batch,
                t.single * 1e6,
                t.spams_single / t.single,
                with_gram.unwrap_or_default()
            );
        }
    }
    Ok(())
}

fn best_kernel() -> Result<Option<&'static str>> {
    let (trial, mut best) = (Recipe::gaussian(128, 512, 8, 16), (f64::INFINITY, None));
    for kernel in blas_kernels() {
        let times = time(&trial, kernel)?.context("the trial needs no data")?;
        let seconds = times.iter().map(|t| t.spams_batch + t.spams_single).sum();
        if seconds < best.0 {
            best = (seconds, kernel);
        }
    }
    Ok(best.1)
}

/// The lasso's times and OMP's, or `None` without the problem's data.
fn time(recipe: &Recipe, kernel: Option<&str>) -> Result<Option<[Times; 2]>> {
    let Some(problem) = recipe.build()? else {
        return Ok(None);
    };
    let folder = problem.save()?;
    let mut command = script("binding.py", 1)?;
    command.envs(kernel.map(|kernel| ("OPENBLAS_CORETYPE", kernel)));
    command.arg(folder.path());
    command.args([recipe.rows as f64, recipe.k as f64, LAMBDA].map(|x| x.to_string()));
    answer(&mut command).map(Some)
}
