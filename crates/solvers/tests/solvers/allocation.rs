//! A warm solve allocates nothing.

use sparsid_solvers::{Dictionary, Workspace};

use crate::agreement::{POLICIES, problem_and_signals};
use crate::problems::{column, solvers};

#[test]
fn after_one_solve_new_signals_allocate_nothing() {
    for atoms in [50, 700] {
        let (problem, signals) = problem_and_signals::<f64>(atoms, 20);
        let signals: Vec<Vec<f64>> = (0..20).map(|j| column(&signals, j)).collect();
        for policy in POLICIES {
            for (index, solver) in solvers().into_iter().enumerate() {
                let dictionary = Dictionary::with_gram(problem.atoms.as_ref(), policy).unwrap();
                let mut workspace = Workspace::new();
                let mut allocations = |signals: &[Vec<f64>]| {
                    let solve =
                        |y: &Vec<f64>| _ = solver.solve_in(&dictionary, y, &mut workspace).unwrap();
                    allocation_counter::measure(|| signals.iter().for_each(solve)).count_total
                };
                assert!(allocations(&signals[..1]) > 0);
                assert_eq!(
                    allocations(&signals[1..]),
                    0,
                    "solver {index}, {atoms} atoms, {policy:?}"
                );
            }
        }
    }
}
