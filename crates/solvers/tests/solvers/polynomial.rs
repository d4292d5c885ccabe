//! Polynomial features, whose Gram matrix is far too ill-conditioned for `f32`.

use sparsid_solvers::{Fmp, Homotopy, Omp, Real, Rule, Solver, Stop};

use crate::in_both_types;
use crate::problems::{Case, Kind, Problem, norm, widen};

in_both_types!(greedy_residuals_never_rise, small_penalties_reach_the_optimum_or_stall);

fn problem<T: Real>(seed: u64) -> Problem<T> {
    Case { kind: Kind::Polynomial, rows: 300, atoms: 160, seed }.build::<T>().with_noise()
}

fn greedy_residuals_never_rise<T: Real>() {
    for (seed, rule) in [(0, Rule::Correlation), (1, Rule::Correlation), (2, Rule::OrderRecursive)]
    {
        let (problem, wide) = (problem::<T>(seed), problem::<f64>(seed));
        let mut last = problem.signal_norm();
        for k in (1..170).step_by(6) {
            let (code, wide) =
                (problem.solve(&Omp::new(k).rule(rule)), wide.solve(&Omp::new(k).rule(rule)));
            let residual = norm(&problem.residual(&code));
            assert!(residual <= last * (1.0 + 1e-6), "k = {k}: {residual} after {last}");
            assert!(code.stop == Stop::Stalled || residual <= 1.05 * wide.residual_norm, "k = {k}");
            last = residual;
            assert!(norm(&problem.residual(&problem.solve(&Fmp::new(k)))) < problem.signal_norm());
        }
    }
}

fn small_penalties_reach_the_optimum_or_stall<T: Real>() {
    let problem = problem::<T>(3);
    let atoms = sparsid_solvers::faer::Mat::from_fn(300, 160, |i, j| problem.atoms[(i, j)].into());
    for share in [1e-3, 1e-5, 1e-6, 1e-7, 1e-9, 0.0] {
        let (lambda, solver) = (share * problem.peak(), Homotopy::penalty(share * problem.peak()));
        let objective = |residual: f64, values: &[f64]| {
            0.5 * residual * residual + lambda * values.iter().map(|x| x.abs()).sum::<f64>()
        };
        let (code, best) = (
            problem.solve(&solver),
            solver.solve_borrowed(atoms.as_ref(), &widen(&problem.signal)).unwrap(),
        );
        let found = objective(norm(&problem.residual(&code)), &widen(&code.values));
        let ratio = found / objective(best.residual_norm, &best.values);
        assert!(code.stop == Stop::Stalled && share < 1e-3 || ratio < 1.001, "{share}: {ratio}");
        assert!(found < 0.5 * problem.signal_norm().powi(2));
    }
}
