//! Features and targets, and the cheapest way from some of their rows to a problem or an error.

use std::borrow::Cow;
use std::slice;

use faer::{MatRef, Par};

use crate::moments::{Columns, Moments};
use crate::problem::Problem;
use crate::samples::{Features, Subset};
use crate::{Cancel, Code, Real, Result, Samples};

/// With this many samples for each column, a Gram matrix's factor is worth having in their place.
const TALL: usize = 2;

pub(crate) struct Table<'a, T> {
    pub samples: Samples<'a, T>,
    pub targets: MatRef<'a, f64>,
    pub cancel: Cancel<'a>,
    intercept: bool,
    /// Subsets whose moments are known, and are used again for any subset that holds them.
    known: Vec<(Subset, Moments)>,
}

impl<'a, T: Real> Table<'a, T> {
    pub fn new(
        samples: &Samples<'a, T>,
        targets: MatRef<'a, f64>,
        intercept: bool,
        cancel: Cancel<'a>,
    ) -> Result<Self> {
        samples.check(targets)?;
        Ok(Self { samples: *samples, targets, cancel, intercept, known: Vec::new() })
    }

    /// Works out the moments of `subsets`, unless their triangles would outgrow the samples.
    pub fn remember(&mut self, subsets: &[Subset], par: Par) -> Result<()> {
        let count = self.targets.nrows();
        let fit = |columns: &Columns<T>| subsets.len() * columns.width() / 2 <= count;
        if let Some(columns) = self.tall_columns(count).filter(fit) {
            let moments = columns.moments(subsets, par, self.cancel)?;
            self.known = subsets.iter().cloned().zip(moments).collect();
        }
        Ok(())
    }

    /// The problem on the samples themselves.
    pub fn problem(&self, subset: &Subset) -> Result<Problem> {
        Problem::new(&self.samples, self.targets, subset, self.intercept)
    }

    /// The problem on their moments if they are tall, or else on the samples themselves.
    pub fn small_problem(&self, subset: &Subset, par: Par) -> Result<Problem> {
        let Some(columns) = self.tall_columns(subset.rows.len()) else {
            return self.problem(subset);
        };
        let (parts, left) = self.split(subset);
        let mut moments = columns.moments(slice::from_ref(&*left), par, self.cancel)?.remove(0);
        parts.into_iter().for_each(|part| moments.add(part));
        Problem::compressed(moments, columns.features.ncols())
            .unwrap_or_else(|| self.problem(subset))
    }

    /// The known moments that lie within `subset`, and the rest of it.
    fn split<'b>(&self, subset: &'b Subset) -> (Vec<&Moments>, Cow<'b, Subset>) {
        if self.known.is_empty() {
            return (Vec::new(), Cow::Borrowed(subset));
        }
        let mut left = vec![0.0; self.targets.nrows()];
        subset.iter().for_each(|(row, weight)| left[row] = weight);
        let mut parts = Vec::new();
        for (part, moments) in &self.known {
            if part.iter().all(|(row, weight)| left[row] == weight) {
                part.rows.iter().for_each(|&row| left[row] = 0.0);
                parts.push(moments);
            }
        }
        (parts, Cow::Owned(Subset::weighted(left)))
    }

    /// Each code's weighted mean squared error on the first target, to the share `accuracy`.
    pub fn errors(
        &self,
        subset: &Subset,
        codes: &[Code<f64>],
        intercepts: &[f64],
        accuracy: f64,
    ) -> Vec<f64> {
        let known = self.known.iter().find(|(known, _)| known == subset);
        if let Some(errors) = known.and_then(|known| known.1.errors(codes, intercepts, accuracy)) {
            return errors;
        }
        let predictions = self.samples.predict(&subset.rows, codes);
        let mut errors = vec![0.0; codes.len()];
        for (place, (&row, share)) in subset.rows.iter().zip(subset.shares()).enumerate() {
            let guesses = predictions.col_as_slice(place).iter().zip(intercepts);
            let actual = self.targets[(row, 0)];
            for (error, (prediction, intercept)) in errors.iter_mut().zip(guesses) {
                *error += share * (prediction + intercept - actual).powi(2);
            }
        }
        errors
    }

    fn tall_columns(&self, rows: usize) -> Option<Columns<'a, T>> {
        let Features::Dense(features) = self.samples.features else {
            return None;
        };
        let columns = Columns { features, targets: self.targets, are_centred: self.intercept };
        (rows >= TALL * columns.width()).then_some(columns)
    }
}
