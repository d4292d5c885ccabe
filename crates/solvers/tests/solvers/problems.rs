//! Seeded problems of the kinds that break solvers, and naive arithmetic to judge the answers.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sparsid_solvers::faer::{Mat, MatRef};
use sparsid_solvers::{Code, Dictionary, Fmp, Homotopy, Omp, Real, Rule, Solver};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Gaussian,
    /// Clusters of atoms with coherence from 0.999 to 0.999999.
    Coherent,
    /// Many large groups of atoms that differ only by rounding errors, as if from `f32`. Not among
    /// [`KINDS`], because a fit that must tell them apart may stall even in `f64`.
    Twins,
    /// Of low rank, with repeated, negated and zero atoms.
    RankDeficient,
    /// Entries of −1, 0 and 1, so that correlations tie.
    Integer,
    /// Atom norms from 1e-4 to 1e4.
    BadlyScaled,
    /// Standardised products of up to three of a few variables that lie far from zero.
    Polynomial,
    /// Wide bumps, far more than the rows can tell apart.
    Smooth,
    /// The first few powers of one variable, as they come.
    Powers,
}

pub const KINDS: [Kind; 5] =
    [Kind::Gaussian, Kind::Coherent, Kind::RankDeficient, Kind::Integer, Kind::BadlyScaled];

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub kind: Kind,
    pub rows: usize,
    pub atoms: usize,
    pub seed: u64,
}

/// Mostly small shapes; some have enough atoms for a working set.
pub fn cases(kinds: &'static [Kind]) -> impl Strategy<Value = Case> {
    let atoms = prop_oneof![2 => 1..12usize, 5 => 12..100usize, 2 => 330..600usize];
    (prop::sample::select(kinds), 1..48usize, atoms, any::<u64>())
        .prop_map(|(kind, rows, atoms, seed)| Case { kind, rows, atoms, seed })
}

/// Checks a property on `count` seeded cases. `PROPTEST_CASES` sets another count.
pub fn for_cases(count: u32, kinds: &'static [Kind], property: impl Fn(Case)) {
    check(count, cases(kinds), property);
}

/// The same with hundreds of rows, tall and wide.
pub fn for_large_cases(count: u32, property: impl Fn(Case)) {
    let kinds = prop::sample::select([&KINDS[..], &[Kind::Gaussian, Kind::Polynomial]].concat());
    let cases = (kinds, 100..400usize, 50..700usize, any::<u64>());
    check(
        count,
        cases.prop_map(|(kind, rows, atoms, seed)| Case { kind, rows, atoms, seed }),
        property,
    );
}

fn check(count: u32, cases: impl Strategy<Value = Case>, property: impl Fn(Case)) {
    let cases_wanted = std::env::var("PROPTEST_CASES").map_or(count, |n| n.parse().unwrap());
    let config = ProptestConfig {
        cases: cases_wanted,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&cases, |case| {
        property(case);
        Ok(())
    });
    outcome.unwrap();
}

pub struct Problem<T: Real> {
    pub atoms: Mat<T>,
    pub signal: Vec<T>,
    pub dictionary: Dictionary<T>,
    /// For the test's own choices.
    pub rng: ChaCha8Rng,
}

pub fn gaussian(rng: &mut ChaCha8Rng, rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

pub fn cast<T: Real>(matrix: MatRef<f64>) -> Mat<T> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| T::of(matrix[(i, j)]))
}

pub fn column<T: Real>(matrix: &Mat<T>, index: usize) -> Vec<T> {
    matrix.col(index).iter().copied().collect()
}

impl Case {
    pub fn gaussian(rows: usize, atoms: usize, seed: u64) -> Self {
        Self { kind: Kind::Gaussian, rows, atoms, seed }
    }

    pub fn build<T: Real>(self) -> Problem<T> {
        let Self { kind, rows, atoms: count, seed } = self;
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let noise = gaussian(&mut rng, rows, count);
        let atoms = match kind {
            Kind::Gaussian => noise,
            Kind::Coherent => {
                let clusters = rng.random_range(1..=4);
                let centres = gaussian(&mut rng, rows, clusters);
                let spread = 10f64.powf(rng.random_range(-3.0..-1.5));
                Mat::from_fn(rows, count, |i, j| {
                    centres[(i, j % clusters)] + spread * noise[(i, j)]
                })
            }
            Kind::Twins => {
                let centres = gaussian(&mut rng, rows, rows + 4);
                Mat::from_fn(rows, count, |i, j| {
                    centres[(i, j % (rows + 4))] + 1e-7 * noise[(i, j)]
                })
            }
            Kind::RankDeficient => {
                let rank = rng.random_range(1..=rows.div_ceil(2));
                let full = gaussian(&mut rng, rows, rank) * noise.subrows(0, rank);
                let sign = |j: usize| [1.0, 1.0, 1.0, -1.0, 1.0, 1.0, 0.0][j % 7];
                Mat::from_fn(rows, count, |i, j| sign(j) * full[(i, j - j % 2)])
            }
            Kind::Integer => {
                let least = rng.random_range(-1..=0);
                Mat::from_fn(rows, count, |_, _| f64::from(rng.random_range(least..=1)))
            }
            Kind::Polynomial => {
                let variables = gaussian(&mut rng, rows, 12);
                let factor = |i, v: usize| if v == 0 { 1.0 } else { 8.0 + variables[(i, v % 12)] };
                let terms =
                    (1..).flat_map(|c| (0..=c).flat_map(move |b| (0..=b).map(move |a| [a, b, c])));
                let terms: Vec<[usize; 3]> = terms.take(count).collect();
                let raw = Mat::from_fn(rows, count, |i, j| {
                    terms[j].map(|v| factor(i, v)).iter().product::<f64>()
                });
                let means: Vec<f64> = raw.col_iter().map(|a| a.sum() / rows as f64).collect();
                let centred = Mat::from_fn(rows, count, |i, j| raw[(i, j)] - means[j]);
                let norms: Vec<f64> = centred.col_iter().map(|a| a.norm_l2()).collect();
                Mat::from_fn(rows, count, |i, j| centred[(i, j)] / norms[j])
            }
            Kind::Smooth => {
                let width = rng.random_range(1.0..4.0);
                let offset = |i, j| (i as f64 - (j * rows) as f64 / count as f64) / width;
                Mat::from_fn(rows, count, |i, j| (-0.5 * offset(i, j).powi(2)).exp())
            }
            Kind::Powers => {
                let range = 10f64.powf(rng.random_range(0.0..2.0));
                let points: Vec<f64> = (0..rows).map(|_| rng.random_range(0.0..range)).collect();
                Mat::from_fn(rows, count, |i, j| points[i].powi(j as i32 % 12 + 1))
            }
            Kind::BadlyScaled => {
                let norms: Vec<f64> =
                    (0..count).map(|_| 10f64.powf(rng.random_range(-4.0..4.0))).collect();
                Mat::from_fn(rows, count, |i, j| norms[j] * noise[(i, j)])
            }
        };
        // Half the signals are exact sums of a few atoms; the others have nothing to do with them.
        let mut signal = gaussian(&mut rng, rows, 1);
        if kind == Kind::Integer {
            signal = Mat::from_fn(rows, 1, |i, _| signal[(i, 0)].round());
        }
        if rng.random() {
            let picks: Vec<usize> =
                (0..rows.div_ceil(6)).map(|_| rng.random_range(0..count)).collect();
            signal = Mat::from_fn(rows, 1, |i, _| picks.iter().map(|&j| atoms[(i, j)]).sum());
        }
        let atoms = cast::<T>(atoms.as_ref());
        let dictionary = Dictionary::new(atoms.as_ref()).unwrap();
        Problem { atoms, signal: column(&cast(signal.as_ref()), 0), dictionary, rng }
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

pub fn widen<T: Real>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

impl<T: Real> Problem<T> {
    /// The same atoms, and a signal that has nothing to do with them.
    pub fn with_noise(mut self) -> Self {
        self.signal = column(&cast(gaussian(&mut self.rng, self.signal.len(), 1).as_ref()), 0);
        self
    }

    pub fn atom(&self, index: usize) -> Vec<f64> {
        widen(&column(&self.atoms, index))
    }

    pub fn signal_norm(&self) -> f64 {
        norm(&widen(&self.signal))
    }

    /// ‖Aᵀy‖∞.
    pub fn peak(&self) -> f64 {
        let signal = widen(&self.signal);
        (0..self.atoms.ncols()).map(|j| dot(&self.atom(j), &signal).abs()).fold(0.0, f64::max)
    }

    pub fn residual(&self, code: &Code<T>) -> Vec<f64> {
        let fit = |i| code.iter().map(|(j, x)| self.atoms[(i, j)].into() * x.into()).sum::<f64>();
        self.signal.iter().enumerate().map(|(i, &y)| y.into() - fit(i)).collect()
    }

    /// Σ|xⱼ|·‖aⱼ‖, the scale of the rounding error in anything computed from the code.
    pub fn mass(&self, code: &Code<T>) -> f64 {
        code.iter().map(|(j, x)| norm(&self.atom(j)) * x.into().abs()).sum()
    }

    /// The rounding error to allow in a residual.
    pub fn rounding(&self, code: &Code<T>) -> f64 {
        32.0 * T::epsilon().into() * (self.signal_norm() + self.mass(code))
    }

    pub fn solve(&self, solver: &impl Solver<T>) -> Code<T> {
        let code = solver.solve(&self.dictionary, &self.signal).unwrap();

        let error = (norm(&self.residual(&code)) - code.residual_norm.into()).abs();
        assert!(error <= self.rounding(&code), "the residual norm is off by {error:e}: {code:?}");
        code
    }
}

/// Every solver, with settings that suit unit-scale signals.
pub fn solvers<T: Real>() -> Vec<Box<dyn Solver<T>>> {
    vec![
        Box::new(Homotopy::penalty(1.0)),
        Box::new(Homotopy::residual(1.0).non_negative()),
        Box::new(Homotopy::atoms(9).ridge(0.5)),
        Box::new(Omp::new(8)),
        Box::new(Omp::residual(2.0).rule(Rule::OrderRecursive)),
        Box::new(Fmp::new(10)),
    ]
}

/// Asserts that the code's coefficients are `expected`, to the type's accuracy.
#[track_caller]
pub fn assert_dense<T: Real>(code: &Code<T>, expected: &[f64]) {
    let found = widen(&code.to_dense(expected.len()));
    let error = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(error <= 10.0 * T::ACCURACY * norm(expected), "{code:?} is off by {error:e}");
}
