//! The three solvers on batches and on single signals.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use faer::Par;
use sparsid_benches::problems::{LAMBDA, Problem, RECIPES, Recipe, cast};
use sparsid_solvers::{Dictionary, Fmp, Homotopy, Omp, Real, Solver, Stop, Workspace};

fn on_problem<T: Real>(criterion: &mut Criterion, recipe: &Recipe, problem: &Problem) {
    let (atoms, signals) = (cast::<_, T>(problem.atoms.as_ref()), cast(problem.signals.as_ref()));
    let name = format!("solvers/{}/{}", recipe.name(), std::any::type_name::<T>());
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).throughput(Throughput::Elements(signals.ncols() as u64));
    let solvers: [(&str, &dyn Solver<T>); 3] = [
        ("lasso", &Homotopy::penalty(LAMBDA)),
        ("omp", &Omp::new(recipe.k)),
        ("fmp", &Fmp::new(recipe.k)),
    ];
    for (name, solver) in solvers {
        group.bench_function(format!("{name}/batch"), |bencher| {
            bencher.iter(|| {
                let dictionary = Dictionary::new(atoms.as_ref()).unwrap();
                let codes = solver.solve_batch(&dictionary, signals.as_ref(), Par::Seq).unwrap();
                assert!(codes.iter().all(|code| code.stop != Stop::Stalled));
            });
        });
        let (dictionary, mut workspace) =
            (Dictionary::new(atoms.as_ref()).unwrap(), Workspace::new());
        group.bench_function(format!("{name}/singly"), |bencher| {
            bencher.iter(|| {
                for signal in (0..signals.ncols()).map(|j| signals.col_as_slice(j)) {
                    let code = solver.solve_in(&dictionary, signal, &mut workspace).unwrap();
                    assert_ne!(code.stop, Stop::Stalled);
                }
            });
        });
    }
}

fn solvers(criterion: &mut Criterion) {
    for recipe in &RECIPES {
        if let Some(problem) = recipe.build().unwrap() {
            on_problem::<f64>(criterion, recipe, &problem);
            on_problem::<f32>(criterion, recipe, &problem);
        }
    }
}

criterion_group!(benches, solvers);
criterion_main!(benches);
