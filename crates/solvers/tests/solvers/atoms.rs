//! Every kind of atoms gives the codes of the dense matrix that it stands for.

use rand::RngExt;
use sparsid_solvers::faer::{Mat, MatRef, Par};
use sparsid_solvers::{
    Code, Csc, Dictionary, Error, Gram, Homotopy, Options, Real, Solver, Workspace, column_major,
    row_major,
};

use crate::agreement::{POLICIES, problem_and_signals};
use crate::in_both_types;
use crate::problems::{Case, assert_dense, cast, column, gaussian, solvers, widen};

in_both_types!(
    sparse_and_centred_atoms_match_dense_ones,
    shared_and_borrowed_atoms_match_a_copy,
    an_implicit_identity_matches_a_stored_one,
    a_mask_matches_the_rows_that_it_keeps,
);

struct Compressed<T>(usize, Vec<usize>, Vec<usize>, Vec<T>);

impl<T: Real> Compressed<T> {
    fn new(matrix: MatRef<T>) -> Self {
        let mut parts = Self(matrix.nrows(), vec![0], Vec::new(), Vec::new());
        for column in matrix.col_iter() {
            for (row, &value) in column.iter().enumerate().filter(|entry| *entry.1 != T::ZERO) {
                parts.2.push(row);
                parts.3.push(value);
            }
            parts.1.push(parts.2.len());
        }
        parts
    }

    fn csc(&self) -> Csc<'_, T> {
        Csc { rows: self.0, starts: &self.1, indices: &self.2, values: &self.3 }
    }
}

/// A fifth of the entries, but for an empty atom, a constant one and a nearly constant one.
fn thinned<T: Real>(rows: usize, atoms: usize) -> Mat<T> {
    let mut problem = Case::gaussian(rows, atoms, 1).build::<T>();
    Mat::from_fn(rows, atoms, |i, j| match j {
        0 => T::ZERO,
        1 => T::of(3.0),
        2 => T::of(20.0) + problem.atoms[(i, j)],
        _ if problem.rng.random_bool(0.2) => problem.atoms[(i, j)] + T::ONE,
        _ => T::ZERO,
    })
}

fn signals<T: Real>(rows: usize) -> Mat<T> {
    cast(gaussian(&mut Case::gaussian(1, 1, 2).build::<T>().rng, rows, 3).as_ref())
}

#[track_caller]
fn assert_solves_like<T: Real>(dictionary: &Dictionary<T>, atoms: MatRef<T>) {
    let (dense, signals) = (Dictionary::new(atoms).unwrap(), signals::<T>(atoms.nrows()));
    for solver in solvers::<T>() {
        let expected = solver.solve_batch(&dense, signals.as_ref(), Par::Seq).unwrap();
        let mut codes = solver.solve_batch(dictionary, signals.as_ref(), Par::Seq).unwrap();
        codes.push(solver.solve(dictionary, &column(&signals, 0)).unwrap());
        for (code, expected) in codes.iter().zip(expected.iter().cycle()) {
            assert_dense(code, &widen(&expected.to_dense(atoms.ncols())));
            assert_eq!(code.stop, expected.stop);
        }
    }
}

fn sparse_and_centred_atoms_match_dense_ones<T: Real>() {
    for (rows, count) in [(64, 90), (600, 400)] {
        let atoms = thinned::<T>(rows, count);
        let parts = Compressed::new(atoms.as_ref());
        let means: Vec<T> = atoms.col_iter().map(|a| a.sum() / T::of(rows as f64)).collect();
        let centred = Mat::from_fn(rows, count, |i, j| atoms[(i, j)] - means[j]);
        for policy in [Gram::default(), Gram::Whole] {
            let sparse = Dictionary::sparse(parts.csc()).unwrap();
            assert_solves_like(&sparse.keeping(policy).unwrap(), atoms.as_ref());
            let implicit = Dictionary::centred(parts.csc(), &means, &vec![T::ONE; rows]).unwrap();
            assert_solves_like(&implicit.keeping(policy).unwrap(), centred.as_ref());
        }
    }
}

fn shared_and_borrowed_atoms_match_a_copy<T: Real>() {
    let atoms = thinned::<T>(61, 400);
    assert_solves_like(&Dictionary::shared(atoms.clone()).unwrap(), atoms.as_ref());
    let (solver, signal) = (Homotopy::penalty(1.0), column(&signals::<T>(61), 0));
    let expected = solver.solve(&Dictionary::new(atoms.as_ref()).unwrap(), &signal).unwrap();
    for view in [atoms.as_ref(), atoms.transpose().to_owned().transpose()] {
        assert_dense(
            &solver.solve_borrowed(view, &signal).unwrap(),
            &widen(&expected.to_dense(400)),
        );
    }
}

#[test]
fn a_slice_is_a_matrix_in_either_order() {
    let by_rows = row_major(&[1, 2, 3, 4, 5, 6], 2, 3).unwrap();
    assert_eq!((by_rows.shape(), by_rows[(0, 2)]), ((2, 3), 3));
    assert_eq!(by_rows, column_major(&[1, 4, 2, 5, 3, 6], 2, 3).unwrap());
    for (rows, columns) in [(2, 2), (usize::MAX, 2)] {
        assert!(row_major(&[0.0; 6], rows, columns).unwrap_err().to_string().contains("`entries`"));
    }
}

fn an_implicit_identity_matches_a_stored_one<T: Real>() {
    for (rows, count) in [(40, 30), (400, 100)] {
        let atoms = Case::gaussian(rows, count, 4).build::<T>().atoms;
        let entry = |i, j| if j < count { atoms[(i, j)] } else { T::of(f64::from(j == count + i)) };
        let both = Dictionary::new(atoms.as_ref()).unwrap().with_identity().unwrap();
        assert_solves_like(&both, Mat::from_fn(rows, count + rows, entry).as_ref());
    }
}

fn a_mask_matches_the_rows_that_it_keeps<T: Real>() {
    for (rows, count) in [(60, 70), (60, 400), (400, 1400)] {
        let mut problem = Case::gaussian(rows, count, 5).build::<T>();
        let sparse = Dictionary::sparse(Compressed::new(problem.atoms.as_ref()).csc()).unwrap();
        let mask = Mat::from_fn(rows, 3, |_, j| j > 0 && problem.rng.random_bool(0.5));
        let whole = signals::<T>(rows);
        let signals =
            Mat::from_fn(rows, 3, |i, j| if mask[(i, j)] { whole[(i, j)] } else { T::nan() });
        let options = Options { mask: Some(mask.as_ref()), ..Options::default() };
        for solver in solvers::<T>() {
            let alone = |j: usize| {
                let known: Vec<usize> = (0..rows).filter(|&i| mask[(i, j)]).collect();
                let atoms = Mat::from_fn(known.len(), count, |i, j| problem.atoms[(known[i], j)]);
                let signal: Vec<T> = known.iter().map(|&i| signals[(i, j)]).collect();
                widen(&solver.solve_borrowed(atoms.as_ref(), &signal).unwrap().to_dense(count))
            };
            let expected = [vec![0.0; count], alone(1), alone(2)];
            for dictionary in [&problem.dictionary, &sparse] {
                let (mut codes, workspace) = (vec![Code::default(); 3], &mut Workspace::new());
                solver
                    .solve_into(dictionary, signals.as_ref(), &mut codes, &options, workspace)
                    .unwrap();
                codes
                    .iter()
                    .zip(&expected)
                    .for_each(|(code, expected)| assert_dense(code, expected));
            }
        }
    }
}

#[test]
fn changed_atoms_match_a_rebuild() {
    let (old, new) = (thinned::<f64>(30, 60), problem_and_signals::<f64>(9, 0).0.atoms);
    let entry = |i, j| match j {
        20..29 => new[(i, j - 20)],
        _ => old[(i, j)],
    };
    for policy in POLICIES {
        for dictionary in [
            Dictionary::new(old.as_ref()),
            Dictionary::shared(old.clone()),
            Dictionary::sparse(Compressed::new(old.as_ref()).csc()),
        ] {
            let mut dictionary = dictionary.unwrap().keeping(policy).unwrap();
            assert_solves_like(&dictionary, old.as_ref());
            assert!(dictionary.replace(52, new.as_ref()).is_err());
            dictionary.replace(20, new.as_ref()).unwrap();
            dictionary.append(new.subcols(0, 0)).unwrap();
            dictionary.retain(|atom| atom < 59).unwrap();
            assert_solves_like(&dictionary, Mat::from_fn(30, 59, entry).as_ref());
            dictionary.append(old.subcols(59, 1)).unwrap();
            assert_eq!(widen(&dictionary.atom(0)), [0.0; 30]);
            assert_eq!(dictionary.unit_atoms().shape(), (30, 60));
        }
    }
}

#[test]
fn bad_sparse_atoms_are_named() {
    let refusal = |starts: &[i32], indices: &[i32], values: &[f64]| {
        Dictionary::sparse(Csc { rows: 3, starts, indices, values }).unwrap_err()
    };
    for indices in [[0, 2, 1], [0, 1, 1], [0, 1, 3], [0, -1, 2]] {
        assert_eq!(refusal(&[0, 1, 3], &indices, &[1.0; 3]), Error::Indices { index: 1 });
    }
    assert_eq!(refusal(&[0, 1, 4], &[0, 1, 2], &[1.0; 3]), Error::Indices { index: 1 });
    assert_eq!(refusal(&[], &[], &[]), Error::NoAtoms);
    let not_finite = Error::NotFinite { argument: "atoms", index: 0 };
    assert_eq!(refusal(&[0, 1], &[0], &[f64::NAN]), not_finite);
}
