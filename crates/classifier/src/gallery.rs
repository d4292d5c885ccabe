//! Labelled samples, prepared for sparse coding.

use std::collections::BTreeMap;

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, MatRef, Par};
use sparsid_solvers::{Code, Dictionary, Real, Solver, Workspace};

use crate::error::check_length;
use crate::{Candidate, Classification, Result};

/// Labelled samples that probes are coded over.
///
/// Samples and probes are scaled to unit norm, so only their directions count and a solver's
/// penalty or residual bound means the same on any data.
#[derive(Debug)]
pub struct Gallery<T: Real> {
    dictionary: Dictionary<T>,
    norms: Vec<T>,
    labels: Vec<usize>,
    classes: BTreeMap<usize, Vec<usize>>,
    shortlist: usize,
}

impl<T: Real> Gallery<T> {
    /// Takes the columns of `samples`, with one label for each. Labels may be any numbers.
    pub fn new(samples: MatRef<'_, T>, labels: &[usize]) -> Result<Self> {
        check_length("labels", samples.ncols(), labels.len())?;
        let (units, norms) = unit_columns(samples);
        Ok(Self {
            dictionary: Dictionary::new(units.as_ref())?,
            norms,
            labels: labels.to_vec(),
            classes: group(labels),
            shortlist: usize::MAX,
        })
    }

    /// Adds samples of new or known classes. On an error the gallery is unchanged.
    pub fn append(&mut self, samples: MatRef<'_, T>, labels: &[usize]) -> Result<()> {
        check_length("labels", samples.ncols(), labels.len())?;
        let (units, norms) = unit_columns(samples);
        self.dictionary.append(units.as_ref())?;
        self.norms.extend(norms);
        for &label in labels {
            self.classes.entry(label).or_default().push(self.labels.len());
            self.labels.push(label);
        }
        Ok(())
    }

    /// Removes a class's samples; later ones move up. The last class cannot be removed.
    pub fn remove(&mut self, class: usize) -> Result<()> {
        self.dictionary.retain(|sample| self.labels[sample] != class)?;
        let samples = self.labels.iter().zip(&self.norms);
        (self.labels, self.norms) = samples.filter(|(label, _)| **label != class).unzip();
        self.classes = group(&self.labels);
        Ok(())
    }

    /// Codes each probe over only the `size` samples that correlate with it most, or with `None`
    /// over all. In a large gallery that takes one pass over the samples, not one for each step.
    pub fn set_shortlist(&mut self, size: Option<usize>) {
        self.shortlist = size.unwrap_or(usize::MAX).max(1);
    }

    /// The class of each sample.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The number of classes.
    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// The samples at unit norm.
    pub fn dictionary(&self) -> &Dictionary<T> {
        &self.dictionary
    }

    /// Codes `probe` and ranks the classes by their residuals.
    pub fn classify(
        &self,
        solver: &(impl Solver<T> + ?Sized),
        probe: &[T],
    ) -> Result<Classification<T>> {
        self.classify_in(solver, probe, &mut Workspace::new())
    }

    /// As [`classify`](Self::classify), with the solver's scratch memory kept between calls.
    pub fn classify_in(
        &self,
        solver: &(impl Solver<T> + ?Sized),
        probe: &[T],
        workspace: &mut Workspace<T>,
    ) -> Result<Classification<T>> {
        check_length("probe", self.dictionary.rows(), probe.len())?;
        let (unit, norms) = unit_columns(ColRef::from_slice(probe).as_mat());
        let unit_probe = unit.col_as_slice(0);

        let mut cosines = Col::zeros(self.labels.len());
        let atoms = self.dictionary.unit_atoms();
        matmul(&mut cosines, Accum::Replace, atoms.transpose(), unit.col(0), T::ONE, Par::Seq);
        let code = match self.shortlist < self.labels.len() {
            true => self.code_shortlist(solver, unit_probe, cosines.as_ref(), workspace)?,
            false => solver.solve_in(&self.dictionary, unit_probe, workspace)?.clone(),
        };
        let candidates = self.classes.iter().map(|(&class, samples)| {
            let nearer = |a: usize, b: usize| if cosines[b] > cosines[a] { b } else { a };
            let nearest = samples.iter().copied().fold(samples[0], nearer);
            let cosine = cosines[nearest].into();
            Candidate { class, residual: 1.0, weight: 0.0, nearest, cosine }
        });
        let mut answer =
            Classification { code, probe_norm: norms[0], ranked: candidates.collect() };
        let terms: Vec<_> = answer.code.iter().collect();
        self.rank(&mut answer, unit_probe, &terms, |j| self.dictionary.unit_atom(j))?;
        Ok(answer)
    }

    /// Ranks the classes anew by their residuals before a linear compression: `probe` and
    /// `sample(j)` are the long vectors whose images were classified.
    pub fn use_full_residuals<S: AsRef<[T]>>(
        &self,
        answer: &mut Classification<T>,
        probe: &[T],
        sample: impl Fn(usize) -> S,
    ) -> Result<()> {
        let terms: Vec<_> = self.terms(answer).collect();
        self.rank(answer, probe, &terms, sample)
    }

    /// The samples in an answer's code, with coefficients for the samples and the probe as they
    /// were given rather than at unit norm.
    pub fn terms(&self, answer: &Classification<T>) -> impl Iterator<Item = (usize, T)> {
        (answer.code.iter()).map(|(j, value)| (j, value * answer.probe_norm / self.norms[j]))
    }

    fn code_shortlist(
        &self,
        solver: &(impl Solver<T> + ?Sized),
        probe: &[T],
        cosines: ColRef<'_, T>,
        workspace: &mut Workspace<T>,
    ) -> Result<Code<T>> {
        let size = |j: usize| -> f64 { cosines[j].into().abs() };
        let mut chosen: Vec<_> = (0..self.labels.len()).collect();
        chosen.select_nth_unstable_by(self.shortlist, |&a, &b| size(b).total_cmp(&size(a)));
        let mut atoms = Mat::zeros(probe.len(), self.shortlist);
        for (place, &j) in chosen[..self.shortlist].iter().enumerate() {
            atoms.col_as_slice_mut(place).copy_from_slice(self.dictionary.unit_atom(j));
        }
        let mut code =
            solver.solve_in(&Dictionary::new(atoms.as_ref())?, probe, workspace)?.clone();
        code.support.iter_mut().for_each(|place| *place = chosen[*place]);
        Ok(code)
    }

    /// Works out a residual for each class that has a term, and sorts the classes.
    fn rank<S: AsRef<[T]>>(
        &self,
        answer: &mut Classification<T>,
        probe: &[T],
        terms: &[(usize, T)],
        sample: impl Fn(usize) -> S,
    ) -> Result<()> {
        let mut shares = BTreeMap::<usize, Vec<usize>>::new();
        for (term, &(j, _)) in terms.iter().enumerate() {
            shares.entry(self.labels[j]).or_default().push(term);
        }
        let probe_norm = norm(probe);
        let mut left = probe.to_vec();
        for candidate in &mut answer.ranked {
            let Some(share) = shares.get(&candidate.class) else {
                continue;
            };
            left.copy_from_slice(probe);
            for &term in share {
                let (j, value) = terms[term];
                let sample = sample(j);
                check_length("sample", probe.len(), sample.as_ref().len())?;
                left.iter_mut().zip(sample.as_ref()).for_each(|(left, &x)| *left -= value * x);
            }
            candidate.residual = norm(&left) / probe_norm;
            candidate.weight = share.iter().map(|&i| answer.code.values[i].into().abs()).sum();
        }
        answer.rank();
        Ok(())
    }
}

fn group(labels: &[usize]) -> BTreeMap<usize, Vec<usize>> {
    let mut classes = BTreeMap::<usize, Vec<usize>>::new();
    for (sample, &label) in labels.iter().enumerate() {
        classes.entry(label).or_default().push(sample);
    }
    classes
}

/// The columns at unit norm, and their norms. Zero columns stay zero.
fn unit_columns<T: Real>(columns: MatRef<'_, T>) -> (Mat<T>, Vec<T>) {
    let mut units = columns.to_owned();
    let norms: Vec<T> = units.col_iter().map(|column| column.norm_l2()).collect();
    for (j, &norm) in norms.iter().enumerate().filter(|(_, norm)| **norm > T::ZERO) {
        units.col_as_slice_mut(j).iter_mut().for_each(|x| *x /= norm);
    }
    (units, norms)
}

fn norm<T: Real>(vector: &[T]) -> f64 {
    ColRef::from_slice(vector).norm_l2().into()
}
