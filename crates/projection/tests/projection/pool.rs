use std::cell::RefCell;
use std::collections::BTreeSet;

use faer::{Mat, Par};
use proptest::prelude::*;
use sparsid_projection::{Context, Distribution, Greedy, Pool, Projector, Random, Tabu};

use crate::{cases, photo_like, project, row_coherence};

fn pool(samples: &Mat<f64>, size: usize, distribution: Distribution, seed: u64) -> Pool {
    let context = Context::new(Par::Seq);
    Pool::new(samples.as_ref(), size, distribution, seed, context).unwrap()
}

fn coherence(pool: &Pool, rows: &[usize], samples: &Mat<f64>) -> f64 {
    row_coherence(&pool.projection(rows).unwrap(), samples)
}

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn greedy_starts_from_the_best_pair_and_adds_the_best_row(seed: u64) {
        let samples = photo_like(20, 15, seed);
        let pool = pool(&samples, 25, Distribution::Gaussian, seed);
        let pair = |a, b| coherence(&pool, &[a, b], &samples);
        let rows = pool.greedy(6, Par::Seq)?;
        prop_assert!((0..25).all(|a| (0..a).all(|b| pair(rows[0], rows[1]) <= pair(a, b) + 1e-5)));
        for k in 2..6 {
            let worst = |row| rows[..k].iter().map(|&b| pair(row, b)).fold(0.0, f64::max);
            prop_assert!((0..25).all(|other| worst(rows[k]) <= worst(other) + 1e-5));
        }
    }

    #[test]
    fn tabu_is_never_worse_than_greedy(
        (features, count) in (1..30_usize, 1..30_usize),
        (dims, spare) in (1..20_usize, 0..100_usize),
        distribution in prop::sample::select(&[Distribution::Gaussian, Distribution::Bernoulli]),
        stability_limit in 0..10_usize,
        seed: u64,
    ) {
        let samples = photo_like(features, count, seed);
        let pool = pool(&samples, dims + spare, distribution, seed);
        let greedy = pool.greedy(dims, Par::Seq)?;
        let tabu = pool.tabu(dims, stability_limit, Par::Seq)?;
        prop_assert_eq!(BTreeSet::from_iter(&greedy).len(), dims);
        prop_assert_eq!(BTreeSet::from_iter(&tabu).len(), dims);
        prop_assert!(coherence(&pool, &tabu, &samples) <= coherence(&pool, &greedy, &samples) + 1e-5);
    }
}

#[test]
fn tabu_finds_the_optimum_of_small_pools_where_greedy_does_not() {
    let mut greedy_misses = 0;
    for seed in 0..10 {
        let samples = photo_like(12, 12, seed);
        let pool = pool(&samples, 14, Distribution::Gaussian, seed);
        let optimum = (0..1_u32 << 14)
            .filter(|set| set.count_ones() == 4)
            .map(|set| Vec::from_iter((0..14).filter(|row| set >> row & 1 == 1)))
            .map(|rows| coherence(&pool, &rows, &samples))
            .fold(1.0, f64::min);
        let misses = |rows: Vec<usize>| coherence(&pool, &rows, &samples) > optimum + 1e-5;
        assert!(!misses(pool.tabu(4, 500, Par::Seq).unwrap()), "seed {seed}");
        greedy_misses += usize::from(misses(pool.greedy(4, Par::Seq).unwrap()));
    }
    assert!(greedy_misses >= 3);
}

#[test]
fn projectors_agree_with_their_pool_and_report_progress() {
    let samples = photo_like(20, 30, 1);
    let pool = pool(&samples, Pool::default_size(5), Distribution::Gaussian, 0);
    let of_pool = |rows: Vec<usize>| pool.projection::<f64>(&rows);
    assert_eq!(Random::new(3).generate(20), of_pool(vec![0, 1, 2]));
    let greedy = Greedy::new(5).fit(samples.as_ref(), &[]);
    assert_eq!(greedy, of_pool(pool.greedy(5, Par::Seq).unwrap()));

    let reports = RefCell::new(Vec::new());
    let context = Context { par: Par::Seq, progress: &|done| reports.borrow_mut().push(done) };
    let tabu = Tabu::new(5).fit_with(samples.as_ref(), &[], context);
    assert_eq!(tabu, of_pool(pool.tabu(5, 500, Par::Seq).unwrap()));
    assert!(reports.borrow().is_sorted() && reports.borrow().last() == Some(&1.0));
}

#[test]
fn a_choice_of_very_many_samples_serves_them_all() {
    // The two halves differ, so the first 4,096 samples alone would mislead.
    let source = photo_like(30, 12_000, 1);
    let samples = Mat::from_fn(30, 12_000, |i, j| source[((i + j / 6000 * 15) % 30, j)]);
    let pool = pool(&samples, 300, Distribution::Gaussian, 0);
    let rows = pool.tabu(4, 500, Par::Seq).unwrap();
    assert!(coherence(&pool, &rows, &samples) < 0.15);
}

#[test]
fn rows_that_see_nothing_are_not_picked() {
    // A quarter of all Bernoulli rows map these samples to zero.
    let source = photo_like(2, 10, 1);
    let samples = Mat::from_fn(4, 10, |i, j| source[(i / 2, j)]);
    let pool = pool(&samples, 100, Distribution::Bernoulli, 0);
    let rows = pool.tabu(3, 500, Par::Seq).unwrap();
    let sensing = project(&pool.projection(&rows).unwrap(), &samples);
    assert!(sensing.row_iter().all(|row| row.norm_l2() > 1e-3));
}
