//! OMP and FMP against naive versions that fit by Gram–Schmidt from scratch.

use rand::RngExt;
use sparsid_solvers::{Fmp, Omp, Real, Rule, Stop};

use crate::in_both_types;
use crate::problems::{Case, KINDS, Kind, Problem, assert_dense, dot, for_cases, norm, widen};

in_both_types!(
    omp_chooses_the_best_atom_by_each_rule,
    omp_fits_by_least_squares_and_says_why_it_stopped,
    non_negative_omp_fits_its_support_and_leaves_no_better_atom,
    fmp_says_why_it_stopped,
    both_recover_a_sparse_signal,
);

/// The least-squares coefficients of `signal` on `atoms`, and the residual.
fn least_squares(atoms: &[Vec<f64>], signal: &[f64]) -> (Vec<f64>, Vec<f64>) {
    // Each vector carries its coefficients behind its entries.
    let rows = signal.len();
    let mut basis: Vec<Vec<f64>> = Vec::new();
    let reduce = |basis: &[Vec<f64>], entries: &[f64], own: Option<usize>| {
        let tail = (0..atoms.len()).map(|i| f64::from(Some(i) == own));
        let mut vector: Vec<f64> = entries.iter().copied().chain(tail).collect();
        for q in basis.iter().chain(basis) {
            let along = dot(&q[..rows], &vector) / dot(&q[..rows], q);
            vector.iter_mut().zip(q).for_each(|(v, q)| *v -= along * q);
        }
        vector
    };
    for (i, atom) in atoms.iter().enumerate() {
        basis.push(reduce(&basis, atom, Some(i)));
    }
    let reduced = reduce(&basis, signal, None);
    (reduced[rows..].iter().map(|x| -x).collect(), reduced[..rows].to_vec())
}

fn unit_atoms<T: Real>(problem: &Problem<T>, support: &[usize]) -> Vec<Vec<f64>> {
    let unit = |atom: Vec<f64>| atom.iter().map(|x| x / norm(&atom).max(1e-300)).collect();
    support.iter().map(|&j| unit(problem.atom(j))).collect()
}

fn omp_chooses_the_best_atom_by_each_rule<T: Real>() {
    for_cases(25, &[Kind::Gaussian, Kind::BadlyScaled], |case| {
        let problem = Case { rows: case.rows + 8, atoms: case.atoms.min(60), ..case }.build::<T>();
        let signal = widen(&problem.signal);
        for rule in [Rule::Correlation, Rule::OrderRecursive] {
            // An exact fit can zero an early choice, so each is read from the solve that ends on it.
            let newest = |k| {
                let code = problem.solve(&Omp::new(k).rule(rule));
                code.support.last().copied().filter(|_| code.steps == k)
            };
            let choices: Vec<usize> = (1..=5).map_while(newest).collect();
            assert_eq!(choices.len(), problem.solve(&Omp::new(5).rule(rule)).steps);
            for (step, &chosen) in choices.iter().enumerate() {
                let before = unit_atoms(&problem, &choices[..step]);
                let residual = least_squares(&before, &signal).1;
                let score = |j| {
                    let atom = &unit_atoms(&problem, &[j])[0];
                    let free = norm(&least_squares(&before, atom).1).max(1e-6);
                    dot(atom, &residual).abs() / if rule == Rule::Correlation { 1.0 } else { free }
                };
                let best = (0..problem.atoms.ncols()).map(score).fold(0.0, f64::max);
                assert!(best - score(chosen) <= T::ACCURACY * norm(&signal), "{rule:?}, {step}");
            }
        }
    });
}

/// The largest correlation of the residual with the unit `atoms`, in units of what is acceptable.
fn unfitted<T: Real>(
    problem: &Problem<T>,
    code: &sparsid_solvers::Code<T>,
    atoms: &[usize],
) -> f64 {
    let residual = problem.residual(code);
    let worst =
        unit_atoms(problem, atoms).iter().map(|a| dot(a, &residual).abs()).fold(0.0, f64::max);
    let rounding = 16.0 * T::epsilon().into() * problem.mass(code);
    worst / (T::ACCURACY * problem.signal_norm() + rounding).max(1e-300)
}

fn omp_fits_by_least_squares_and_says_why_it_stopped<T: Real>() {
    for_cases(300, &KINDS, |case| {
        let mut problem = case.build::<T>();
        let k = problem.rng.random_range(0..=case.rows + 2);
        let bound = problem.signal_norm() * 10f64.powf(problem.rng.random_range(-6.0..0.1));
        let rule = if problem.rng.random() { Rule::Correlation } else { Rule::OrderRecursive };
        let code = problem.solve(&Omp::residual(bound).max_atoms(k).rule(rule));
        assert!(code.support.len() <= k.min(case.rows));
        let all: Vec<usize> = (0..case.atoms).collect();

        match code.stop {
            Stop::Atoms => assert_eq!(code.steps, k),
            Stop::Residual => assert!(code.residual_norm.into() <= bound + problem.rounding(&code)),
            Stop::LeastSquares => assert!(unfitted(&problem, &code, &all) <= 1.0, "{code:?}"),
            other => {
                assert!(other == Stop::Stalled && size_of::<T>() == 4, "{code:?}");
                return;
            }
        }
        assert!(unfitted(&problem, &code, &code.support) <= 1.0, "{rule:?}: {code:?}");
    });
}

#[test]
fn unnormalised_omp_chooses_the_largest_product() {
    for_cases(25, &[Kind::Gaussian, Kind::BadlyScaled], |case| {
        let problem = Case { rows: case.rows + 8, ..case }.build::<f64>().with_noise();
        let choices = problem.solve(&Omp::new(6).unnormalised()).support;
        assert_eq!(choices.len(), case.atoms.min(6));
        for (step, &chosen) in choices.iter().enumerate() {
            let residual =
                least_squares(&unit_atoms(&problem, &choices[..step]), &problem.signal).1;
            let score = |j| dot(&problem.atom(j), &residual).abs();
            let others = (0..case.atoms).filter(|j| !choices[..step].contains(j));
            assert!(score(chosen) >= 0.999_999 * others.map(score).fold(0.0, f64::max));
        }
    });
}

fn non_negative_omp_fits_its_support_and_leaves_no_better_atom<T: Real>() {
    for_cases(300, &KINDS, |case| {
        let mut problem = case.build::<T>();
        let k = problem.rng.random_range(0..=case.rows + 2);
        let bound = problem.signal_norm() * 10f64.powf(problem.rng.random_range(-3.0..0.1));
        let code = problem.solve(&Omp::residual(bound).max_atoms(k).non_negative());
        assert!(code.support.len() <= k && code.values.iter().all(|&value| value > T::ZERO));
        let residual = problem.residual(&code);
        let helpful = (0..case.atoms).filter(|&j| dot(&problem.atom(j), &residual) > 0.0);
        match code.stop {
            Stop::Atoms => assert_eq!(code.support.len(), k),
            Stop::Residual => assert!(code.residual_norm.into() <= bound + problem.rounding(&code)),
            Stop::LeastSquares => {
                assert!(unfitted(&problem, &code, &Vec::from_iter(helpful)) <= 1.0)
            }
            other => return assert!(other == Stop::Stalled && size_of::<T>() == 4, "{code:?}"),
        }
        assert!(unfitted(&problem, &code, &code.support) <= 1.0, "{code:?}");
    });
}

fn fmp_says_why_it_stopped<T: Real>() {
    for_cases(300, &KINDS, |case| {
        let mut problem = case.build::<T>();
        let k = problem.rng.random_range(0..=case.rows + 2);
        let bound = problem.signal_norm() * 10f64.powf(problem.rng.random_range(-6.0..0.1));
        let code = problem.solve(&Fmp::new(k).residual(bound).min_gain(0.0));
        assert!(code.support.len() <= k.min(case.rows) && code.steps <= k);
        assert!(code.residual_norm.into() <= problem.signal_norm() * (1.0 + 1e-5));
        let all: Vec<usize> = (0..case.atoms).collect();
        match code.stop {
            Stop::Iterations => assert_eq!(code.steps, k),
            Stop::Residual => assert!(code.residual_norm.into() <= bound + problem.rounding(&code)),
            Stop::LeastSquares => assert!(unfitted(&problem, &code, &all) <= 1.0, "{code:?}"),
            Stop::Plateau => {}
            other => return assert!(other == Stop::Stalled && size_of::<T>() == 4, "{code:?}"),
        }
        assert!(unfitted(&problem, &code, &code.support) <= 1.0, "{code:?}");
    });
}

/// Every iteration of the paper's algorithm, with each fit made from scratch.
#[test]
fn fmp_matches_the_paper_step_for_step() {
    for seed in 0..12 {
        let kind = if seed % 2 == 0 { Kind::Gaussian } else { Kind::Coherent };
        let mut problem = Case { kind, rows: 70, atoms: 150, seed }.build::<f64>();
        problem.signal.iter_mut().for_each(|entry| *entry += problem.rng.random_range(-1.0..1.0));
        let (k, signal) = (16, problem.signal.clone());
        let atoms = unit_atoms(&problem, &(0..150).collect::<Vec<_>>());
        let (mut kept, mut residual) = (Vec::<(usize, f64)>::new(), signal.clone());
        let mut best = (norm(&signal), kept.clone());
        let code = problem.solve(&Fmp::new(k).min_gain(0.0));
        for _ in 0..code.steps {
            let mut support: Vec<usize> = kept.iter().map(|entry| entry.0).collect();
            let mut ranked: Vec<usize> = (0..150).filter(|j| !support.contains(j)).collect();
            let size = |&j: &usize| dot(&atoms[j], &residual).abs();
            ranked.sort_by(|a, b| size(b).total_cmp(&size(a)));
            support.extend(ranked[..k / 4].iter().filter(|j| size(j) >= 0.7 * size(&ranked[0])));
            let fit = least_squares(&unit_atoms(&problem, &support), &signal).0;
            kept = support.into_iter().zip(fit).collect();
            kept.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            kept.truncate(k);
            let entry =
                |i: usize| signal[i] - kept.iter().map(|&(j, x)| x * atoms[j][i]).sum::<f64>();
            residual = (0..70).map(entry).collect();
            if norm(&residual) < best.0 {
                best = (norm(&residual), kept.clone());
            }
        }
        let mut expected = vec![0.0; 150];
        let support: Vec<usize> = best.1.iter().map(|entry| entry.0).collect();
        let fit = least_squares(&unit_atoms(&problem, &support), &signal).0;
        support.iter().zip(fit).for_each(|(&j, x)| expected[j] = x / norm(&problem.atom(j)));
        assert_dense(&code, &expected);
    }
}

fn both_recover_a_sparse_signal<T: Real>() {
    for seed in 0..10 {
        let mut problem = Case::gaussian(128, 300, seed).build::<T>();
        let mut expected = vec![0.0; 300];
        (0..16).for_each(|i| expected[i * 17] = problem.rng.random_range(-2.0..2.0));
        let entry = |i| (0..300).map(|j| problem.atoms[(i, j)].into() * expected[j]).sum();
        problem.signal = (0..128).map(|i| T::of(entry(i))).collect();
        assert_dense(&problem.solve(&Omp::new(20)), &expected);
        assert_dense(&problem.solve(&Fmp::new(16)), &expected);
    }
}
