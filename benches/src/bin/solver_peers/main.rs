//! Times the solvers beside SPAMS, scikit-learn and celer, and prints the ratios as Markdown.
//! An argument keeps only the problems whose names hold it.

mod ours;
mod theirs;

use anyhow::{Result, ensure};
use faer::Par;
use ours::{Method, Ours};
use sparsid_benches::problems::{Problem, RECIPES, Recipe};
use sparsid_benches::timing::geometric_mean;
use sparsid_solvers::{Rule, SimdLevel};
use theirs::Theirs;

const SPAMS_OMP: Method = Method::Omp(Rule::OrderRecursive);
const TEXTBOOK_OMP: Method = Method::Omp(Rule::Correlation);
const HEADINGS: &str = "Problem | µs a signal | Batch, f64 | Batch, f32 | Batch, two threads \
    | Our two threads ÷ one | Fresh, SPAMS | Fresh, best other | Prepared";

/// A problem's name, our time for a batch in `f64`, and ratios.
type Row = (String, f64, Vec<f64>);

fn main() -> Result<()> {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let mut kernels = sparsid_benches::peers::blas_kernels();
    let (mut lasso, mut omp, mut fmp) = (Vec::new(), Vec::new(), Vec::new());
    for recipe in RECIPES.iter().filter(|recipe| recipe.name().contains(&filter)) {
        let Some(problem) = recipe.build()? else {
            eprintln!("{}: skipped, as SPARSID_DATA is not set", recipe.name());
            continue;
        };
        eprintln!("{}", recipe.name());
        // Some peers build a whole Gram matrix for each single signal, so large problems get few.
        let gram_flops = recipe.rows * recipe.atoms * recipe.atoms;
        let singles = (2_000_000_000 / gram_flops).clamp(1, 32);
        let theirs = run_peers(*recipe, &problem, singles, &mut kernels)?;
        lasso.push(compare(recipe, &problem, &theirs, singles, Method::Lasso)?);
        omp.push(compare(recipe, &problem, &theirs, singles, SPAMS_OMP)?);
        let time = |method| Ours::<f64>::new(&problem, method, recipe.k).batch(Par::Seq);
        let seconds = time(Method::Fmp)?.seconds;
        let shares =
            [seconds / time(TEXTBOOK_OMP)?.seconds, seconds / time(Method::Lasso)?.seconds];
        fmp.push((recipe.name(), seconds, shares.to_vec()));
    }
    ensure!(!lasso.is_empty(), "no problem to run has `{filter}` in its name");
    println!("\nSIMD level: {}", SimdLevel::default().name());
    let lasso_headings = format!("{HEADINGS} | Prepared, SPAMS given AᵀA");
    print("Lasso: times faster than the peers", &lasso_headings, &lasso);
    print("OMP: times faster than the peers", HEADINGS, &omp);
    print("FMP's time as a share of our others'", "Problem | µs a signal | OMP | Lasso", &fmp);
    Ok(())
}

fn run_peers(
    recipe: Recipe,
    problem: &Problem,
    singles: usize,
    kernels: &mut Vec<Option<&'static str>>,
) -> Result<Theirs> {
    let mut theirs = Theirs::new(recipe, problem, singles)?;
    let batches = ["lasso-float64", "omp-float64"];
    let mut best = (f64::INFINITY, None);
    for &kernel in kernels.iter() {
        let seconds = theirs.run(kernel, 1, &batches)?;
        best = if seconds < best.0 { (seconds, kernel) } else { best };
    }
    eprintln!("  SPAMS's best BLAS kernel: {}", best.1.unwrap_or("its own choice"));
    if recipe.rows * recipe.atoms > 1_000_000 {
        // From here on BLAS dominates, and a slow kernel would take minutes to lose again.
        *kernels = vec![best.1];
    }
    theirs.run(best.1, 2, &batches)?;
    theirs.run(
        best.1,
        1,
        &["lasso-float32", "omp-float32", "lasso-spams", "lasso-gram", "omp-spams"],
    )?;
    theirs.run(None, 1, &["lasso-others", "omp-others"])?;
    Ok(theirs)
}

fn compare(
    recipe: &Recipe,
    problem: &Problem,
    theirs: &Theirs,
    singles: usize,
    method: Method,
) -> Result<Row> {
    let is_lasso = method == Method::Lasso;
    let tasks = ["float64", "float32", "spams", "gram", "others"]
        .map(|kind| format!("{}-{kind}", if is_lasso { "lasso" } else { "omp" }));
    let [double, single, spams, gram, others] = tasks.each_ref().map(String::as_str);
    let ours = Ours::<f64>::new(problem, method, recipe.k);
    let (one, two) = (ours.batch(Par::Seq)?, ours.batch(Par::rayon(2))?);
    let narrow = Ours::<f32>::new(problem, method, recipe.k).batch(Par::Seq)?;
    let fresh = ours.fresh(singles)?;
    let against_others = if is_lasso {
        let ratio = |peer| theirs.ratio(&fresh, peer, 1, &[others]);
        ratio("scikit-learn")?.min(ratio("celer")?)
    } else {
        let textbook = Ours::<f64>::new(problem, TEXTBOOK_OMP, recipe.k).fresh(singles)?;
        theirs.ratio(&textbook, "scikit-learn", 1, &[others])?
    };
    let prepared = ours.prepared(singles)?;
    let mut ratios = vec![
        theirs.ratio(&one, "SPAMS", 1, &[double])?,
        theirs.ratio(&narrow, "SPAMS", 1, &[double, single])?,
        theirs.ratio(&two, "SPAMS", 2, &[double])?,
        one.seconds / two.seconds,
        theirs.ratio(&fresh, "SPAMS", 1, &[spams])?,
        against_others,
        theirs.ratio(&prepared, "SPAMS", 1, &[spams])?,
    ];
    if is_lasso {
        ratios.push(theirs.ratio(&prepared, "SPAMS", 1, &[spams, gram])?);
    }
    Ok((recipe.name(), one.seconds, ratios))
}

fn print(title: &str, headings: &str, rows: &[Row]) {
    let short = |x: f64| format!("{x:.*}", [2.0, 20.0].iter().filter(|&&edge| x < edge).count());
    let cells = |ratios: &[f64]| ratios.iter().map(|&x| short(x)).collect::<Vec<_>>().join(" | ");
    println!("\n{title}\n\n| {headings} |\n|{}", "---|".repeat(headings.split('|').count()));
    for (name, seconds, ratios) in rows {
        println!("| {name} | {} | {} |", short(seconds * 1e6), cells(ratios));
    }
    let mean = |column| geometric_mean(&rows.iter().map(|row| row.2[column]).collect::<Vec<_>>());
    let means: Vec<f64> = (0..rows[0].2.len()).map(mean).collect();
    println!("| **Geometric mean** | | {} |", cells(&means));
}
