//! Simultaneous OMP against a naive one, and the group lasso against its duality gap.

use rand::RngExt;
use sparsid_solvers::faer::{Mat, Par};
use sparsid_solvers::{
    Code, Csc, Dictionary, Error, GroupLasso, Homotopy, Omp, Options, Real, Rule, Solver, Somp,
    Stop, Workspace,
};

use crate::in_both_types;
use crate::problems::{
    Case, KINDS, Kind, Problem, assert_dense, cast, column, dot, for_cases, gaussian, norm, widen,
};

in_both_types!(
    somp_makes_the_naive_choices,
    somp_s_residuals_are_true_and_never_rise,
    a_group_lasso_code_has_a_small_duality_gap,
);

fn frobenius<T: Real>(codes: &[Code<T>]) -> f64 {
    norm(&codes.iter().map(|code| code.residual_norm.into()).collect::<Vec<f64>>())
}

fn somp_makes_the_naive_choices<T: Real>() {
    for_cases(60, &[Kind::Gaussian, Kind::BadlyScaled], |case| {
        let mut problem = case.build::<T>();
        let (count, k) = (problem.rng.random_range(1..20), case.rows.min(case.atoms).div_ceil(2));
        let signals = cast::<T>(gaussian(&mut problem.rng, case.rows, count).as_ref());
        for rule in [Rule::Correlation, Rule::OrderRecursive] {
            let codes =
                Somp(Omp::new(k).rule(rule)).solve(&problem.dictionary, signals.as_ref()).unwrap();
            assert!(codes.iter().all(|code| code.support == codes[0].support));
            assert_eq!((codes[0].support.len(), codes[0].stop), (k, Stop::Atoms));
            // Atoms and signals, with the chosen atoms taken out of them.
            let mut atoms: Vec<_> = (0..case.atoms).map(|j| problem.atom(j)).collect();
            let norms: Vec<_> = atoms.iter().map(|atom| norm(atom)).collect();
            let mut residuals: Vec<_> = (0..count).map(|j| widen(&column(&signals, j))).collect();
            for (step, &chosen) in codes[0].support.iter().enumerate() {
                let score = |j: usize| {
                    let length = if rule == Rule::Correlation { norms[j] } else { norm(&atoms[j]) };
                    residuals.iter().map(|r| (dot(r, &atoms[j]) / length).powi(2)).sum::<f64>()
                };
                let others = (0..case.atoms).filter(|j| !codes[0].support[..step].contains(j));
                assert!(score(chosen) >= 0.999 * others.map(score).fold(0.0, f64::max));
                let direction = atoms[chosen].clone();
                for vector in atoms.iter_mut().chain(&mut residuals) {
                    let part = dot(vector, &direction) / dot(&direction, &direction);
                    vector.iter_mut().zip(&direction).for_each(|(v, d)| *v -= part * d);
                }
            }
            for (code, residual) in codes.iter().zip(&residuals) {
                assert!((code.residual_norm.into() - norm(residual)).abs() < 10.0 * T::ACCURACY);
            }
        }
    });
}

fn somp_s_residuals_are_true_and_never_rise<T: Real>() {
    const ALL: [Kind; 5] =
        [Kind::Coherent, Kind::Twins, Kind::RankDeficient, Kind::Integer, Kind::Polynomial];
    for_cases(60, &ALL, |case| {
        let mut problem = Case { rows: case.rows + 1, ..case }.build::<T>();
        let signals = cast::<T>(gaussian(&mut problem.rng, case.rows + 1, 3).as_ref());
        let size = signals.norm_l2().into();
        for rule in [Rule::Correlation, Rule::OrderRecursive] {
            let mut least = size;
            for k in [0, 1, 2, 5, 12, 30, usize::MAX] {
                let solver = Somp(Omp::new(k).rule(rule));
                let codes = solver.solve(&problem.dictionary, signals.as_ref()).unwrap();
                assert!(frobenius(&codes) <= 1.02 * least + T::ACCURACY * size, "k = {k}");
                least = least.min(frobenius(&codes));
                for (index, code) in codes.iter().enumerate() {
                    problem.signal = column(&signals, index);
                    let error = norm(&problem.residual(code)) - code.residual_norm.into();
                    assert!(error.abs() <= problem.rounding(code));
                }
            }
        }
    });
}

#[test]
fn somp_codes_each_set_as_if_alone() {
    let mut problem = Case::gaussian(20, 70, 1).build::<f64>();
    let sizes = [[3, 0, 1, 120, 7]; 3].concat();
    let mut signals = gaussian(&mut problem.rng, 20, sizes.iter().sum());
    signals.col_mut(3).fill(0.0);
    let solver = Somp(Omp::residual(6.0).max_atoms(9));
    let solve = |signals: &Mat<f64>, sizes: &[usize], par| {
        solver.solve_sets(
            &problem.dictionary,
            signals.as_ref(),
            sizes,
            &Options { par, ..Options::default() },
        )
    };
    let alone = Dictionary::new(problem.atoms.as_ref()).unwrap();
    let (codes, mut first) = (solve(&signals, &sizes, Par::Seq).unwrap(), 0);
    for &size in sizes.iter().filter(|&&size| size > 0) {
        let (set, found) = (signals.subcols(first, size), &codes[first..first + size]);
        for (code, expected) in found.iter().zip(solver.solve(&alone, set).unwrap()) {
            assert_dense(code, &expected.to_dense(70));
        }
        assert_eq!(
            found[0].stop,
            if frobenius(found) <= 6.0 { Stop::Residual } else { Stop::Atoms }
        );
        first += size;
    }
    assert!(solve(&signals, &sizes[1..], Par::Seq).unwrap_err().to_string().contains("`sizes`"));
    signals[(2, 200)] = f64::NAN;
    let not_finite = Error::NotFinite { argument: "signals", index: 200 };
    assert_eq!(solve(&signals, &sizes, Par::Seq), Err(not_finite));
}

/// The objective, and its excess over the dual's at the residual, once that is made feasible.
fn objective_and_gap<T: Real>(
    problem: &Problem<T>,
    code: &Code<T>,
    groups: &[usize],
    penalties: &[f64],
) -> (f64, f64) {
    let (residual, dense) = (problem.residual(code), widen(&code.to_dense(groups.len())));
    let (mut objective, mut shrink) = (dot(&residual, &residual) / 2.0, 1.0_f64);
    for (group, penalty) in penalties.iter().enumerate() {
        let members = || (0..groups.len()).filter(|&atom| groups[atom] == group);
        objective += penalty * norm(&members().map(|atom| dense[atom]).collect::<Vec<_>>());
        let products: Vec<_> = members().map(|j| dot(&problem.atom(j), &residual)).collect();
        shrink = shrink.min(penalty / norm(&products));
    }
    let dual = shrink
        * (dot(&residual, &widen(&problem.signal)) - shrink * dot(&residual, &residual) / 2.0);
    (objective, objective - dual)
}

fn a_group_lasso_code_has_a_small_duality_gap<T: Real>() {
    for_cases(200, &KINDS, |case| {
        let mut problem = case.build::<T>();
        let count = case.atoms.div_ceil([1, 3, 10, 60][problem.rng.random_range(0..4)]);
        let groups: Vec<usize> = (0..case.atoms).map(|atom| atom % count).collect();
        let weights: Vec<f64> = (0..count).map(|_| problem.rng.random_range(0.5..2.0)).collect();
        let lambda = problem.peak().max(1e-3) * 10_f64.powf(problem.rng.random_range(-3.0..0.3));
        let penalties: Vec<_> = weights.iter().map(|weight| lambda * weight).collect();
        let code = problem.solve(&GroupLasso::new(lambda, &groups[..]).weights(weights));
        assert_eq!(code.stop, Stop::Penalty);
        let (objective, gap) = objective_and_gap(&problem, &code, &groups, &penalties);
        // Rounding a code to `f32` hardly changes its objective, but widens this gap.
        let rounding = problem.rounding(&code) * problem.mass(&code) / 8.0;
        assert!(
            gap <= 1.01 * T::ACCURACY * objective + rounding + 1e-14,
            "{gap:e} of {objective:e}"
        );
    });
}

#[test]
fn groups_of_one_are_the_lasso() {
    let problem = Case::gaussian(30, 80, 2).build::<f64>().with_noise();
    let groups: Vec<usize> = (0..80).map(|atom| 1000 - 7 * atom).collect();
    let expected = problem.solve(&Homotopy::penalty(0.5)).to_dense(80);
    assert_dense(&problem.solve(&GroupLasso::new(0.5, groups)), &expected);
}

#[test]
fn the_group_lasso_takes_any_atoms_units_start_or_mask() {
    let problem = Case::gaussian(12, 20, 3).build::<f64>().with_noise();
    let groups: Vec<usize> = (0..20).map(|atom| atom / 4).collect();
    let solver = GroupLasso::new(1.0, &groups[..]);
    let code = problem.solve(&solver);
    let (expected, signal) = (code.to_dense(20), &problem.signal);

    let starts = Vec::from_iter((0..=20).map(|atom| 12 * atom));
    let indices = Vec::from_iter((0..240).map(|entry| entry % 12));
    for unit in [1.0, 1e-100, 1e100] {
        let values = Vec::from_iter((0..240).map(|k| unit * problem.atoms[(k % 12, k / 12)]));
        let atoms = Csc { rows: 12, starts: &starts, indices: &indices, values: &values };
        let signal: Vec<f64> = signal.iter().map(|entry| unit * entry).collect();
        let solver = GroupLasso::new(unit * unit, &groups[..]);
        assert_dense(
            &solver.solve(&Dictionary::sparse(atoms).unwrap(), &signal).unwrap(),
            &expected,
        );
    }
    assert_eq!(solver.solve_from(&problem.dictionary, signal, &code).unwrap().steps, 0);

    let taller =
        Dictionary::new(Mat::from_fn(13, 20, |i, j| problem.atoms[(i % 12, j)]).as_ref()).unwrap();
    let holed = Mat::from_fn(13, 1, |i, _| signal.get(i).copied().unwrap_or(f64::NAN));
    let (known, mut codes) = (Mat::from_fn(13, 1, |i, _| i < 12), [Code::default()]);
    let options = Options { mask: Some(known.as_ref()), ..Options::default() };
    let workspace = &mut Workspace::new();
    solver.solve_into(&taller, holed.as_ref(), &mut codes, &options, workspace).unwrap();
    assert_dense(&codes[0], &expected);
    let warm = Options { warm: true, ..options };
    solver.solve_into(&taller, holed.as_ref(), &mut codes, &warm, workspace).unwrap();
    assert_eq!(codes[0].steps, 0);
    let cancel = Options { cancel: &|| true, ..options };
    let outcome = solver.solve_into(&taller, holed.as_ref(), &mut codes, &cancel, workspace);
    assert_eq!(outcome, Err(Error::Cancelled));
}

#[test]
fn groups_of_unlike_scales_reach_the_optimum() {
    for seed in 0..24 {
        let mut problem = Case::gaussian(60, 200, seed).build::<f64>();
        problem.signal = (0..60).map(|i| (0..10).map(|j| problem.atoms[(i, j)]).sum()).collect();
        let size = [1, 2, 5][seed as usize % 3];
        // The scale changes with each atom, or with each group.
        for atoms in Vec::from_iter(0..200).chunks([1, size][seed as usize % 2]) {
            let scale = 10_f64.powf(problem.rng.random_range(-2.0..3.0));
            atoms
                .iter()
                .flat_map(|&j| (0..60).map(move |i| (i, j)))
                .for_each(|at| problem.atoms[at] *= scale);
        }
        problem.dictionary = Dictionary::new(problem.atoms.as_ref()).unwrap();
        let groups = Vec::from_iter((0..200).map(|atom| atom / size));
        let code = problem.solve(&GroupLasso::new(6.0, &groups[..]));
        let (objective, gap) = objective_and_gap(&problem, &code, &groups, &vec![6.0; 200 / size]);
        assert!(code.stop == Stop::Penalty && gap <= 2e-8 * objective, "seed {seed}: {gap:e}");
    }
}

#[test]
fn groups_too_large_to_decompose_reach_the_optimum() {
    let problem = Case::gaussian(40, 1560, 6).build::<f64>().with_noise();
    let (groups, lambda) = (Vec::from_iter((0..1560).map(|atom| atom % 3)), problem.peak());
    let code = problem.solve(&GroupLasso::new(lambda, &groups[..]));
    let (objective, gap) = objective_and_gap(&problem, &code, &groups, &[lambda; 3]);
    assert!(code.stop == Stop::Penalty && !code.support.is_empty() && gap <= 2e-8 * objective);
}

#[test]
fn the_group_lasso_names_bad_settings() {
    let problem = Case::gaussian(4, 3, 4).build::<f64>();
    for (name, solver) in [
        ("`penalty`", GroupLasso::new(0.0, [0, 0, 1])),
        ("`groups`", GroupLasso::new(1.0, [0, 0])),
        ("`weights`", GroupLasso::new(1.0, [0, 0, 1]).weights([1.0])),
        ("`weights`", GroupLasso::new(1.0, [0, 0, 1]).weights([1.0, 0.0])),
    ] {
        let error = solver.solve(&problem.dictionary, &problem.signal).unwrap_err();
        assert!(error.to_string().starts_with(name), "{error}");
    }
}

#[test]
fn the_lasso_s_duality_gap_bounds_its_excess() {
    let problem = Case::gaussian(15, 25, 5).build::<f64>().with_noise();
    for (lambda, ridge) in [(1.0, 0.0), (1.0, 2.0), (0.0, 2.0)] {
        let solver = Homotopy::penalty(lambda).ridge(ridge);
        let gap = |code: &Code<f64>| solver.duality_gap(&problem.dictionary, &problem.signal, code);
        let objective = |code: &Code<f64>| {
            let penalty: f64 =
                code.values.iter().map(|x| lambda * x.abs() + ridge / 2.0 * x * x).sum();
            norm(&problem.residual(code)).powi(2) / 2.0 + penalty
        };
        let best = problem.solve(&solver);
        let worse = Code { values: best.values.iter().map(|x| 0.9 * x).collect(), ..best.clone() };
        assert!(gap(&best).unwrap() < 1e-7);
        assert!(gap(&worse).unwrap() >= objective(&worse) - objective(&best));
    }
}
