//! A dictionary that grows and shrinks equals one built at once.

use sparsid_solvers::faer::Mat;
use sparsid_solvers::{Dictionary, Error};

use crate::agreement::{POLICIES, problem_and_signals};
use crate::problems::{assert_dense, solvers};

#[track_caller]
fn assert_solves_like(dictionary: &Dictionary<f64>, atoms: &Mat<f64>) {
    let signal: Vec<f64> = (0..30).map(|i| f64::from(i).sin()).collect();
    let fresh = Dictionary::new(atoms.as_ref()).unwrap();
    assert_eq!((dictionary.unit_atoms(), dictionary.norms()), (fresh.unit_atoms(), fresh.norms()));
    for solver in solvers() {
        let expected = solver.solve(&fresh, &signal).unwrap().to_dense(atoms.ncols());
        assert_dense(&solver.solve(dictionary, &signal).unwrap(), &expected);
    }
}

#[test]
fn append_and_retain_match_a_rebuild() {
    let atoms = problem_and_signals::<f64>(750, 0).0.atoms;
    for policy in POLICIES {
        let mut dictionary = Dictionary::with_gram(atoms.subcols(0, 21), policy).unwrap();
        assert_solves_like(&dictionary, &atoms.subcols(0, 21).to_owned());
        dictionary.append(atoms.subcols(21, 729)).unwrap();
        assert_solves_like(&dictionary, &atoms);
        dictionary.retain(|atom| atom % 3 == 1).unwrap();
        assert_solves_like(&dictionary, &Mat::from_fn(30, 250, |i, j| atoms[(i, 3 * j + 1)]));
    }
}

#[test]
fn a_refused_change_leaves_the_dictionary_as_it_was() {
    let atoms = problem_and_signals::<f64>(40, 0).0.atoms;
    let spoilt = Mat::from_fn(30, 3, |_, j| if j == 2 { f64::NAN } else { 1.0 });
    for policy in POLICIES {
        let mut dictionary = Dictionary::with_gram(atoms.as_ref(), policy).unwrap();
        let refusal = dictionary.append(spoilt.as_ref());
        assert_eq!(refusal, Err(Error::NotFinite { argument: "atoms", index: 2 }));
        assert!(matches!(dictionary.append(atoms.subrows(0, 5)), Err(Error::Length { .. })));
        assert_eq!(dictionary.retain(|_| false), Err(Error::NoAtoms));
        assert_solves_like(&dictionary, &atoms);
    }
}
