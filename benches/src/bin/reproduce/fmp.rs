//! Abdel-Sayed et al., figures 3 to 6: three solvers on Gabor features and SLPP.

use anyhow::Result;
use faer::Par;
use sparsid_benches::timing::fastest;
use sparsid_classifier::Gallery;
use sparsid_datasets::Split;
use sparsid_features::Gabor;
use sparsid_projection::{Context, Projector, Slpp};
use sparsid_solvers::{Fmp, Homotopy, Omp, Solver, Workspace};

use crate::faces::{Faces, Trial, unit_columns};
use crate::figure::Figure;
use crate::opti_src::DIMS_LABEL;
use crate::scores::{CORRECT, percent_correct};

/// The number of random halves. The paper takes ten, but they differ little.
const RUNS: u64 = 3;
const TIMED_PROBES: usize = 200;
const DIMS: [usize; 5] = [25, 50, 100, 200, 500];

/// Accuracy and time against dimension.
pub fn solvers(faces: &Faces) -> Result<Vec<Figure>> {
    let all = faces.features(&Gabor::default())?;
    let atoms = all.labels.len() / 2;
    let dims = &DIMS[..DIMS.partition_point(|&dims| dims < atoms).max(1)];
    let x = (DIMS_LABEL, dims);
    let mut accuracy = Figure::new("solver-accuracy", "solvers on Gabor + SLPP", x, CORRECT);
    let mut time =
        Figure::new("solver-time", "solvers on Gabor + SLPP", x, ("µs a solve", 1)).logarithmic();

    // The paper's sparsity is the number of training photos of a person.
    let k = atoms.div_ceil(faces.people());
    let solvers: [(&str, &dyn Solver<f32>); 4] = [
        ("homotopy, λ = 0.01", &Homotopy::penalty(0.01)),
        ("homotopy, λ = 0.1", &Homotopy::penalty(0.1)),
        ("OMP", &Omp::new(k)),
        ("FMP", &Fmp::new(k)),
    ];
    for seed in 0..RUNS {
        let trial = all.split(&Split::Random(0.5).apply(&all.labels, seed)?);
        let (train, context) = (&trial.train, Context::new(Par::rayon(0)));
        // The directions come best first, so one fit serves every dimension.
        let slpp =
            Slpp::new(dims[dims.len() - 1]).fit_with(train.view(), &train.labels, context)?;
        let projected = trial.project(&slpp)?;
        for (point, &dims) in dims.iter().enumerate() {
            let trial = projected.first_dims(dims.min(slpp.output_dim()));
            let gallery = Gallery::new(trial.train.view(), &trial.train.labels)?;
            for (name, solver) in solvers {
                accuracy.record(name, point, percent_correct(&trial, &gallery, solver)?);
                if seed == 0 {
                    time.record(name, point, microseconds(&trial, &gallery, solver)?);
                }
            }
        }
    }
    Ok(vec![accuracy, time])
}

/// The mean time of a solve, one unit probe a call, on one thread.
fn microseconds(trial: &Trial, gallery: &Gallery<f32>, solver: &dyn Solver<f32>) -> Result<f64> {
    let test = &trial.test;
    let some = (0..test.labels.len()).step_by(test.labels.len().div_ceil(TIMED_PROBES));
    let probes = unit_columns(test.select(&Vec::from_iter(some)).columns);
    let mut workspace = Workspace::new();
    let (seconds, solved) = fastest(|| {
        (0..probes.ncols()).try_for_each(|j| {
            let probe = probes.col_as_slice(j);
            solver.solve_in(gallery.dictionary(), probe, &mut workspace).map(drop)
        })
    });
    solved?;
    Ok(1e6 * seconds / probes.ncols() as f64)
}
