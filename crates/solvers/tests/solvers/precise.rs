//! The lasso by an active-set search in 106-bit arithmetic, which shares nothing with the solver.

use sparsid_solvers::faer::fx128 as Wide;

use crate::problems::{Problem, widen};

const ZERO: Wide = Wide::ZERO;

fn dot(a: &[Wide], b: &[Wide]) -> Wide {
    a.iter().zip(b).fold(ZERO, |sum, (&a, &b)| sum + a * b)
}

pub struct Lasso {
    atoms: Vec<Vec<Wide>>,
    signal: Vec<Wide>,
    lambda: Wide,
}

impl Lasso {
    pub fn new<T: sparsid_solvers::Real>(problem: &Problem<T>, lambda: f64) -> Self {
        let wide = |vector: Vec<f64>| vector.into_iter().map(Wide::from_f64).collect();
        let atoms = (0..problem.atoms.ncols()).map(|j| wide(problem.atom(j))).collect();
        Self { atoms, signal: wide(widen(&problem.signal)), lambda: Wide::from_f64(lambda) }
    }

    fn residual(&self, code: &[(usize, Wide)]) -> Vec<Wide> {
        let fit = |i: usize| code.iter().fold(ZERO, |sum, &(j, x)| sum + self.atoms[j][i] * x);
        self.signal.iter().enumerate().map(|(i, &y)| y - fit(i)).collect()
    }

    pub fn objective(&self, code: &[(usize, Wide)]) -> f64 {
        let residual = self.residual(code);
        let l1_norm = code.iter().fold(ZERO, |sum, term| sum + term.1.abs());
        dot(&residual, &residual).0 / 2.0 + (self.lambda * l1_norm).0
    }

    /// The lowest `judge` of the codes that so many steps find from `code`. Each step heads for the
    /// minimum under the present signs, and stops where a coefficient reaches zero. Once none does, the
    /// atom that is furthest over its bound joins.
    pub fn search(
        &self,
        mut code: Vec<(usize, Wide)>,
        steps: usize,
        judge: impl Fn(&[(usize, Wide)]) -> f64,
    ) -> f64 {
        let mut signs: Vec<f64> = code.iter().map(|term| term.1.0.signum()).collect();
        let mut lowest = f64::INFINITY;
        for _ in 0..steps {
            let direction = self.direction(&code, &signs);
            let crosses = |&i: &usize| (code[i].1 + direction[i]).0 * signs[i] < 0.0;
            let crossings = (0..code.len()).filter(crosses).map(|i| (i, -code[i].1 / direction[i]));
            let first = crossings.min_by(|a, b| a.1.0.total_cmp(&b.1.0));
            let length = first.map_or(Wide::ONE, |crossing| crossing.1);
            code.iter_mut().zip(direction).for_each(|(term, change)| term.1 += length * change);
            lowest = lowest.min(judge(&code));
            if let Some((place, _)) = first {
                code.remove(place);
                signs.remove(place);
                continue;
            }
            let residual = self.residual(&code);
            let outside = (0..self.atoms.len()).filter(|&j| code.iter().all(|term| term.0 != j));
            let excesses = outside.map(|j| {
                let (atom, correlation) = (&self.atoms[j], dot(&self.atoms[j], &residual));
                let excess = (correlation.abs() - self.lambda).0 / dot(atom, atom).0.sqrt();
                (j, correlation.0.signum(), excess)
            });
            let over = excesses.filter(|entry| entry.2 > 1e-24 * self.objective(&[]).sqrt());
            let Some((atom, sign, _)) = over.max_by(|a, b| a.2.total_cmp(&b.2)) else {
                break;
            };
            code.push((atom, ZERO));
            signs.push(sign);
        }
        lowest
    }

    /// Solves the normal equations by elimination, with a trace of damping for dependent atoms.
    fn direction(&self, code: &[(usize, Wide)], signs: &[f64]) -> Vec<Wide> {
        let (size, residual) = (code.len(), self.residual(code));
        let mut rows = Vec::new();
        for (i, &(atom, _)) in code.iter().enumerate() {
            let atom = &self.atoms[atom];
            let mut row = Vec::from_iter(code.iter().map(|term| dot(atom, &self.atoms[term.0])));
            row[i] = row[i] + row[i] * Wide::from_f64(1e-28);
            row.push(dot(atom, &residual) - self.lambda * Wide::from_f64(signs[i]));
            rows.push(row);
        }
        for i in 0..size {
            let pivot = rows[i].clone();
            for (_, row) in rows.iter_mut().enumerate().filter(|(other, _)| *other != i) {
                let factor = row[i] / pivot[i];
                (i..=size).for_each(|j| row[j] -= factor * pivot[j]);
            }
        }
        (0..size).map(|i| rows[i][size] / rows[i][i]).collect()
    }
}
