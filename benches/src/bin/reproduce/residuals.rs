//! Shen et al. (2014), sections III-B and V-C2: class residuals after the projection, or before it.

use anyhow::Result;
use sparsid_benches::timing::fastest;
use sparsid_classifier::{Classification, Gallery};
use sparsid_projection::Pool;
use sparsid_solvers::{Homotopy, Workspace};

use crate::faces::{Faces, Trial};
use crate::figure::Figure;
use crate::opti_src::{DIMS, DIMS_LABEL, new_pool, tabu_rows};
use crate::scores::TIGHT;

/// The time of each kind of residual and how often the two agree, for random and for tabu rows.
pub fn compare(faces: &Faces) -> Result<Vec<Figure>> {
    let full = faces.unit_pixels()?;
    let pool = new_pool(&full, Pool::default_size(DIMS[DIMS.len() - 1]), 0)?;
    let mut figures = for_rows("random", &full, &pool, |dims| Ok((0..dims).collect()))?;
    figures.extend(for_rows("tabu", &full, &pool, |dims| tabu_rows(&pool, dims))?);
    Ok(figures)
}

fn for_rows(
    method: &str,
    full: &Trial,
    pool: &Pool,
    rows: impl Fn(usize) -> Result<Vec<usize>>,
) -> Result<Vec<Figure>> {
    let title = format!("compressed and full residuals, {method} rows");
    let x = (DIMS_LABEL, &DIMS[..]);
    let figure = |name, y| Figure::new(&format!("residual-{name}-{method}"), &title, x, (y, 1));
    let mut time = figure("time", "µs a probe").logarithmic();
    let mut answers = figure("agreement", "% of probes");

    let (truth, solver) = (&full.test.labels, Homotopy::residual(TIGHT));
    let per_probe = |total: f64| total / truth.len() as f64;
    let percent_same = |a: &[usize], b: &[usize]| {
        per_probe(100.0 * a.iter().zip(b).filter(|(a, b)| a == b).count() as f64)
    };
    for (point, dims) in DIMS.into_iter().enumerate() {
        let short = full.project(&pool.projection(&rows(dims)?)?)?;
        let gallery = Gallery::new(short.train.view(), &short.train.labels)?;
        let mut workspace = Workspace::new();
        let (seconds, codes) = fastest(|| {
            (short.test.iter())
                .map(|(probe, _)| gallery.classify_in(&solver, probe, &mut workspace))
                .collect::<Result<Vec<_>, _>>()
        });
        time.record("solve and compressed", point, 1e6 * per_probe(seconds));

        let mut codes = codes?;
        let mut names_from = |kind, trial| {
            let (seconds, names) = fastest(|| best_classes(&gallery, &mut codes, trial));
            time.record(kind, point, 1e6 * per_probe(seconds));
            names
        };
        let (compressed, full) = (names_from("compressed", &short)?, names_from("full", full)?);
        answers.record("same person", point, percent_same(&compressed, &full));
        answers.record("compressed correct", point, percent_same(&compressed, truth));
        answers.record("full correct", point, percent_same(&full, truth));
    }
    Ok(vec![time, answers])
}

/// The class of least residual for each code, in the space of `trial`'s samples.
fn best_classes(
    gallery: &Gallery<f32>,
    codes: &mut [Classification<f32>],
    trial: &Trial,
) -> Result<Vec<usize>> {
    let best = |(code, (probe, _)): (&mut Classification<f32>, _)| {
        gallery.use_full_residuals(code, probe, |j| trial.train.columns.col_as_slice(j))?;
        Ok(code.best().class)
    };
    codes.iter_mut().zip(trial.test.iter()).map(best).collect()
}
