//! A gallery in its space: coding a probe, and scoring it against a class.

use std::cell::RefCell;

use sparsid_classifier::{Classification, Gallery};
use sparsid_projection::{Context, Projection};
use sparsid_solvers::{Solver, Workspace};

use crate::anatomy::anonymous;
use crate::defaults::Shape;
use crate::space::{Point, Space};
use crate::vector::{add_scaled, dot, mean};
use crate::{Features, Options, Residuals, Result, Samples};

thread_local! {
    static WORKSPACE: RefCell<Workspace<f32>> = RefCell::default();
}

/// The samples of a gallery: the cohort's come first, so that members can be appended.
#[derive(Clone, Copy)]
pub(crate) struct Roster<'a> {
    pub cohort: &'a Samples,
    pub members: &'a Samples,
}

impl<'a> Roster<'a> {
    pub fn features(self) -> &'a Features {
        self.members.encoder().features()
    }

    pub fn len(self) -> usize {
        self.cohort.len() + self.members.len()
    }

    pub fn classes(self) -> usize {
        self.cohort.names().len() + self.members.names().len()
    }

    pub fn row(self, atom: usize) -> &'a [f32] {
        match atom.checked_sub(self.cohort.len()) {
            Some(sample) => self.members.features(sample),
            None => self.cohort.features(atom),
        }
    }

    pub fn rows(self) -> Vec<&'a [f32]> {
        (0..self.len()).map(|atom| self.row(atom)).collect()
    }

    pub fn rows_by_class(self) -> Vec<Vec<&'a [f32]>> {
        let mut classes = vec![Vec::new(); self.classes()];
        for (atom, class) in self.labels().into_iter().enumerate() {
            classes[class].push(self.row(atom));
        }
        classes
    }

    pub fn labels(self) -> Vec<usize> {
        let members = self.members.labels().iter().map(|person| person + self.cohort.names().len());
        self.cohort.labels().iter().copied().chain(members).collect()
    }

    /// The member that a class stands for, or `None` for one of the cohort.
    pub fn member(self, class: usize) -> Option<usize> {
        class.checked_sub(self.cohort.names().len())
    }
}

/// Everything that is derived from the samples to answer probes.
pub(crate) struct Fit {
    pub space: Space,
    /// The projected samples, one after another.
    pub atoms: Vec<f32>,
    pub gallery: Gallery<f32>,
    coder: Box<dyn Solver<f32> + Send>,
    residuals: Residuals,
    /// How much of the runner-up's part in a probe is taken off the score.
    rivalry: f32,
}

impl Fit {
    pub fn learn(
        roster: Roster<'_>,
        options: &Options,
        kept: Option<&Projection<f32>>,
        context: Context<'_>,
    ) -> Result<Self> {
        let (rows, labels) = (roster.rows(), roster.labels());
        let samples = (rows.as_slice(), labels.as_slice(), roster.classes());
        let space = Space::fit(roster.features(), options, samples, kept, context)?;
        let atoms = space.project_all(&rows)?;
        Self::new(roster, options, space, atoms)
    }

    pub fn new(
        roster: Roster<'_>,
        options: &Options,
        space: Space,
        atoms: Vec<f32>,
    ) -> Result<Self> {
        let mut gallery = Gallery::new(space.columns(&atoms), &roster.labels())?;
        let coder = coder(roster, options, &space);
        let rivalry = options.rivalry(roster.features());
        Ok(Self { space, atoms, gallery, coder, residuals: options.residuals, rivalry })
    }

    /// Takes in the samples at the roster's end, with the space as it is.
    pub fn catch_up(&mut self, roster: Roster<'_>, options: &Options) -> Result<()> {
        let known = self.gallery.labels().len();
        let atoms = self.space.project_all(&roster.rows()[known..])?;
        self.gallery.append(self.space.columns(&atoms), &roster.labels()[known..])?;
        self.atoms.extend(atoms);
        self.coder = coder(roster, options, &self.space);
        Ok(())
    }

    pub fn classify(
        &self,
        roster: Roster<'_>,
        features: &[f32],
        projected: &[f32],
    ) -> Result<Classification<f32>> {
        let classify = |scratch: &mut _| self.gallery.classify_in(&*self.coder, projected, scratch);
        let mut answer = WORKSPACE.with_borrow_mut(classify)?;
        if self.residuals == Residuals::Full {
            let sample = |atom| self.space.input(roster.row(atom));
            self.gallery.use_full_residuals(&mut answer, &self.space.input(features), sample)?;
        }
        Ok(answer)
    }

    /// A weighted sum of samples.
    pub fn blend(&self, roster: Roster<'_>, terms: impl Iterator<Item = (usize, f32)>) -> Point {
        let (origin, dims) = (&self.space.origin, self.space.dims());
        let mut sum = self.space.zero();
        for (atom, weight) in terms {
            origin.add_measured(&mut sum.measured, weight, roster.row(atom));
            add_scaled(&mut sum.projected, weight, &self.atoms[atom * dims..][..dims]);
        }
        sum
    }

    /// How well the best class rebuilds a probe, from 0 to 1.
    pub fn score(&self, roster: Roster<'_>, probe: &Point, answer: &Classification<f32>) -> f32 {
        let likeness =
            self.space.likeness(probe, &self.rebuilt(roster, answer, answer.best().class));
        let residual = answer.ranked().get(1).map_or(1.0, |second| second.residual as f32);
        // Compressed residuals are shares of the part of the probe that the projection keeps.
        let kept = match self.residuals {
            Residuals::Compressed => {
                dot(&probe.projected, &probe.projected) / self.space.inner(probe, probe)
            }
            Residuals::Full => 1.0,
        };
        let second = ((1.0 - residual * residual) * kept).max(0.0).sqrt();
        (likeness - self.rivalry * second).max(0.0)
    }

    /// How well the best class rebuilds a probe of Gabor features when it is the only one: both are
    /// measured from that person's own anonymous face, and not from the gallery's centre.
    pub fn score_alone(
        &self,
        roster: Roster<'_>,
        mut probe: Point,
        answer: &Classification<f32>,
    ) -> Result<f32> {
        let (class, labels) = (answer.best().class, self.gallery.labels());
        let own = (0..labels.len()).filter(|&atom| labels[atom] == class);
        let centre = anonymous(&mean(probe.measured.len(), own.map(|atom| roster.row(atom))));
        let centre = self.space.point(&centre, &self.space.project(&[&centre])?);
        let mut rebuilt = self.rebuilt(roster, answer, class);
        let terms = self.gallery.terms(answer).filter(|&(atom, _)| labels[atom] == class);
        rebuilt.add_scaled(-terms.map(|(_, weight)| weight).sum::<f32>(), &centre);
        probe.add_scaled(-1.0, &centre);
        Ok(self.space.likeness(&probe, &rebuilt))
    }

    /// The probe as one class's share of the code rebuilds it.
    pub fn rebuilt(&self, roster: Roster<'_>, answer: &Classification<f32>, class: usize) -> Point {
        let labels = self.gallery.labels();
        self.blend(roster, self.gallery.terms(answer).filter(|&(atom, _)| labels[atom] == class))
    }
}

fn coder(roster: Roster<'_>, options: &Options, space: &Space) -> Box<dyn Solver<f32> + Send> {
    let shape = Shape { people: roster.classes(), samples: roster.len(), dims: space.dims() };
    options.coder(roster.features(), shape)
}
