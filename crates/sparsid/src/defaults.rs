//! From options and the shape of a gallery to a projector and a solver.

use sparsid_projection::{Duarte, Elad, Greedy, Pca, Projector, Random, Slpp, Tabu, Whitening};
use sparsid_solvers::{Fmp, Homotopy, Omp, Solver};

use crate::{Features, Options, ProjectionKind, SolverKind};

/// What the defaults follow.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub people: usize,
    pub samples: usize,
    /// The length of the vectors that are coded.
    pub dims: usize,
}

impl ProjectionKind {
    /// Whether the rows are, or start as, random ones: they say little about who was there.
    pub(crate) fn is_compressive(self) -> bool {
        matches!(self, Self::Random | Self::Greedy | Self::Tabu | Self::Elad | Self::Duarte)
    }

    /// Whether the projection stays as it is when people are enrolled.
    pub(crate) fn is_fixed(self) -> bool {
        matches!(self, Self::Random | Self::Greedy | Self::Tabu)
    }
}

impl Options {
    pub(crate) fn projector(
        &self,
        features: &Features,
        people: usize,
    ) -> Option<Box<dyn Projector<f32>>> {
        let (kind, seed) = (self.projection, self.seed);
        // A fixed projection cannot follow a gallery that grows.
        let dims = if kind.is_compressive() { 128 } else { (people / 2).clamp(256, 512) };
        let dims = self.dims.unwrap_or(dims);
        Some(match kind {
            ProjectionKind::None => return None,
            ProjectionKind::Random => Box::new(Random { seed, ..Random::new(dims) }),
            ProjectionKind::Greedy => Box::new(Greedy { seed, ..Greedy::new(dims) }),
            ProjectionKind::Tabu => Box::new(Tabu { seed, ..Tabu::new(dims) }),
            ProjectionKind::Elad => Box::new(Elad { seed, ..Elad::new(dims) }),
            ProjectionKind::Duarte => Box::new(Duarte::new(dims)),
            ProjectionKind::Pca => Box::new(Pca::new(dims)),
            ProjectionKind::Slpp => Box::new(Slpp::new(dims)),
            ProjectionKind::Whiten => {
                let (ridge, emphasis) = match features {
                    Features::Gabor | Features::Pixels { .. } => (0.1, 1.0),
                    Features::Vectors { .. } => (2.0, 2.0),
                    Features::Embedding { .. } => (30.0, 1.0),
                };
                Box::new(Whitening { dims, ridge, emphasis, centre: false })
            }
        })
    }

    /// Whether samples are coded about the gallery's centre. Compressed pixels are not, as in the
    /// papers: light adds up, so one person's photos span the others under any lighting.
    pub(crate) fn codes_centred(&self, features: &Features) -> bool {
        let plain = self.projection.is_compressive() || self.projection == ProjectionKind::None;
        !(plain && matches!(features, Features::Pixels { .. }))
    }

    /// A stranger tends to resemble two people a little, and a member one. Only whitened Gabor
    /// features set people far enough apart for the second one's part to tell.
    pub(crate) fn rivalry(&self, features: &Features) -> f32 {
        if *features == Features::Gabor && self.projection == ProjectionKind::Whiten {
            0.5
        } else {
            0.0
        }
    }

    fn fits_loosely(&self, features: &Features) -> bool {
        self.codes_centred(features) && !self.projection.is_compressive()
    }

    pub(crate) fn coder(&self, features: &Features, shape: Shape) -> Box<dyn Solver<f32> + Send> {
        // A code of nearly as many samples as dimensions fits any probe with any samples.
        let usual = shape.samples.div_ceil(shape.people).clamp(5, 32).min((shape.dims / 4).max(2));
        let k = self.sparsity.unwrap_or(usual).min(shape.samples);
        let bound = self.residual_bound;
        match self.solver {
            SolverKind::Homotopy => Box::new(self.homotopy(features, shape)),
            SolverKind::Omp => match (bound, self.sparsity) {
                (Some(bound), None) => Box::new(Omp::residual(bound)),
                _ => Box::new(Omp::residual(bound.unwrap_or(0.0)).max_atoms(k)),
            },
            SolverKind::Fmp => Box::new(Fmp::new(k).residual(bound.unwrap_or(0.0))),
        }
    }

    fn homotopy(&self, features: &Features, shape: Shape) -> Homotopy {
        // A tight fit helps only while the samples far outnumber the dimensions.
        let tight = (0.05 * shape.dims as f64 / shape.samples as f64).clamp(0.005, 0.05);
        let centred = self.codes_centred(features);
        let loose = self.fits_loosely(features);
        let mut homotopy = match self.residual_bound {
            Some(bound) => Homotopy::residual(bound),
            None => Homotopy::penalty(self.penalty.unwrap_or(if loose { 0.05 } else { tight })),
        };
        let unasked = self.penalty.is_none() && self.residual_bound.is_none();
        // Later atoms only fit noise, and in a large gallery each one is costly.
        if let Some(k) = self.sparsity.or((loose && unasked).then_some(32)) {
            homotopy = homotopy.max_atoms(k.min(shape.samples));
        }
        // About the centre, the opposite of a sample is evidence against its person.
        if centred { homotopy.non_negative() } else { homotopy }
    }
}
