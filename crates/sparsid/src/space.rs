//! Where probes are coded, and where they are scored.

use faer::{Mat, MatRef, Par};
use rayon::prelude::*;
use sparsid_projection::{Context, Error::NoVariation, Projection};

use crate::origin::Origin;
use crate::vector::{add_scaled, dot};
use crate::{Features, Options, ProjectionKind, Result};

/// The samples projected in one matrix product.
const BLOCK: usize = 64;

/// What a model has learned about features.
#[derive(Clone, Debug)]
pub(crate) struct Space {
    pub origin: Origin,
    pub projection: Option<Projection<f32>>,
    codes_centred: bool,
    /// What each projected coordinate adds to an inner product of whole vectors. Whitening has
    /// orthogonal rows, so a row of norm g adds 1 − 1/g². Other projections add nothing.
    excess: Vec<f32>,
}

/// A vector in both of its forms.
#[derive(Clone)]
pub(crate) struct Point {
    pub measured: Vec<f32>,
    pub projected: Vec<f32>,
}

impl Point {
    pub fn add_scaled(&mut self, factor: f32, term: &Self) {
        add_scaled(&mut self.measured, factor, &term.measured);
        add_scaled(&mut self.projected, factor, &term.projected);
    }
}

impl Space {
    pub fn new(
        features: &Features,
        options: &Options,
        origin: Origin,
        projection: Option<Projection<f32>>,
    ) -> Self {
        let whitening =
            projection.as_ref().filter(|_| options.projection == ProjectionKind::Whiten);
        let rows = whitening.iter().flat_map(|map| map.weights().chunks(map.input_dim()));
        let excess = rows.map(|row| 1.0 - dot(row, row).recip()).collect();
        Self { origin, projection, codes_centred: options.codes_centred(features), excess }
    }

    /// Learns from `rows`, of `people` classes. A `kept` projection is used as it is.
    pub fn fit(
        features: &Features,
        options: &Options,
        (rows, labels, people): (&[&[f32]], &[usize], usize),
        kept: Option<&Projection<f32>>,
        context: Context<'_>,
    ) -> Result<Self> {
        let mut space = Self::new(features, options, Origin::fit(features, rows, people), None);
        let projection = match (kept, options.projector(features, people)) {
            (None, Some(projector)) => {
                match projector.fit_with(space.inputs(rows).as_ref(), labels, context) {
                    // Samples that are all alike need no projection.
                    Err(NoVariation) => None,
                    fitted => Some(fitted?),
                }
            }
            _ => kept.cloned(),
        };
        space = Self::new(features, options, space.origin, projection);
        Ok(space)
    }

    /// The length of a projected vector.
    pub fn dims(&self) -> usize {
        self.projection.as_ref().map_or(self.origin.dim(), Projection::output_dim)
    }

    /// What the projection is applied to.
    pub fn input(&self, features: &[f32]) -> Vec<f32> {
        if self.codes_centred { self.origin.measure(features) } else { features.to_vec() }
    }

    fn inputs(&self, rows: &[&[f32]]) -> Mat<f32> {
        let mut inputs = Mat::zeros(self.origin.dim(), rows.len());
        for (j, row) in rows.iter().enumerate() {
            inputs.col_as_slice_mut(j).copy_from_slice(&self.input(row));
        }
        inputs
    }

    /// The projected rows, one after another, from one matrix product on this thread.
    pub fn project(&self, rows: &[&[f32]]) -> Result<Vec<f32>> {
        let mut images = self.inputs(rows);
        if let Some(projection) = &self.projection {
            images = projection.apply_batch(images.as_ref(), Par::Seq)?;
        }
        Ok((0..rows.len()).flat_map(|j| images.col_as_slice(j)).copied().collect())
    }

    /// As [`project`](Self::project), for any number of rows on all threads.
    pub fn project_all(&self, rows: &[&[f32]]) -> Result<Vec<f32>> {
        let blocks = rows.par_chunks(BLOCK).map(|rows| self.project(rows));
        Ok(blocks.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Rows in both of their forms.
    pub fn points(&self, rows: &[Vec<f32>]) -> Result<Vec<Point>> {
        let projected = self.project_all(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let points = rows.iter().zip(projected.chunks(self.dims()));
        Ok(points.map(|(row, projected)| self.point(row, projected)).collect())
    }

    pub fn point(&self, features: &[f32], projected: &[f32]) -> Point {
        Point { measured: self.origin.measure(features), projected: projected.to_vec() }
    }

    pub fn zero(&self) -> Point {
        Point { measured: vec![0.0; self.origin.dim()], projected: vec![0.0; self.dims()] }
    }

    pub fn columns<'a>(&self, projected: &'a [f32]) -> MatRef<'a, f32> {
        MatRef::from_column_major_slice(projected, self.dims(), projected.len() / self.dims())
    }

    /// The inner product over all features. What the projection drops still counts, for that is
    /// the very part that exposes a stranger.
    pub fn inner(&self, a: &Point, b: &Point) -> f32 {
        let projected = self.excess.iter().zip(&a.projected).zip(&b.projected);
        dot(&a.measured, &b.measured) + projected.map(|((e, a), b)| e * a * b).sum::<f32>()
    }

    /// The cosine of [`inner`](Self::inner), or 0 if it is negative or undefined.
    pub fn likeness(&self, a: &Point, b: &Point) -> f32 {
        let cosine = self.inner(a, b) / (self.inner(a, a).sqrt() * self.inner(b, b).sqrt());
        if cosine.is_finite() { cosine.clamp(0.0, 1.0) } else { 0.0 }
    }
}
