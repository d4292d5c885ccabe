//! What `eval` found, as text, as JSON and as a page.

mod json;
mod page;
mod pictures;
mod plots;
mod text;

use sparsid::{Experiment, Outcome, Series, Source, Trial};

use crate::data::{Data, Place};

pub struct Findings<'a> {
    pub title: String,
    pub experiment: Experiment<'a>,
    pub outcome: Outcome,
    pub data: &'a Data,
    /// The same as `data` if that was split.
    pub test: &'a Data,
}

/// A sample in one of its two parts: as a probe it may be occluded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sample {
    Training(usize),
    Probe(usize),
}

impl Sample {
    fn of(trial: &Trial) -> Self {
        if trial.from_training { Self::Training(trial.probe) } else { Self::Probe(trial.probe) }
    }
}

pub fn source(data: &Data) -> Source<'_> {
    match data {
        Data::Photos { paths, labels } => Source::Files(paths, labels),
        Data::Table { path, table } => Source::Table(table, path),
    }
}

impl Findings<'_> {
    /// The runs that the details belong to.
    fn series(&self) -> &Series {
        self.outcome.series.last().expect("an experiment has a series")
    }

    fn locate(&self, sample: Sample) -> (&Data, usize) {
        match sample {
            Sample::Training(index) => (self.data, index),
            Sample::Probe(index) => (self.test, index),
        }
    }

    fn place(&self, sample: Sample) -> Place {
        let (data, index) = self.locate(sample);
        data.place(index)
    }

    /// The members who were refused or the strangers who were admitted, the worst first.
    fn errors(&self, of_members: bool) -> Vec<&Trial> {
        let trials = self.outcome.open.iter().flat_map(|open| &open.trials);
        let mut errors: Vec<_> =
            trials.filter(|trial| trial.member == of_members && trial.is_error()).collect();
        // Someone let in by mistake is worse than someone kept out.
        let badness = |trial: &Trial| match trial.answer.is_accepted() {
            true => trial.answer.score,
            false => -trial.answer.score,
        };
        errors.sort_by(|a, b| badness(b).total_cmp(&badness(a)));
        errors
    }
}
