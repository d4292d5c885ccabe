//! Cyclic coordinate descent on the working set (Friedman, Hastie and Tibshirani 2010).

use super::anderson::Anderson;
use super::model::Model;
use crate::storage::Vector;
use crate::{Cancel, SimdLevel};

/// An atom at zero whose correlation was under this share of its bound is left out of most sweeps.
const IDLE: f64 = 0.8;

/// One atom's part of the problem.
#[derive(Clone, Copy, Debug)]
pub(super) struct Coordinate {
    /// Its value when the round began, and its correlation there, less the ridge's pull.
    pub start: f64,
    pub correlation: f64,
    /// λ·w.
    pub bound: f64,
    pub ridge: f64,
    pub is_idle: bool,
}

/// What a sweep did.
#[derive(Clone, Copy, Default)]
pub(super) struct Sweep {
    /// The largest breach of the optimality conditions that it met.
    pub breach: f64,
    /// How many atoms joined or left, and how many are in the support.
    pub changes: usize,
    pub support: usize,
    /// In entries read.
    pub cost: f64,
    pub visited_all: bool,
}

#[derive(Debug, Default)]
pub(super) struct Sweeps {
    pub model: Model,
    pub coordinates: Vec<Coordinate>,
    pub values: Vector<f64>,
    /// −1, or 0 in non-negative mode.
    pub mirror: f64,
    image: Vector<f32>,
    moved: Vector<f64>,
    anderson: Anderson,
    change: Vector<f64>,
    change_image: Vector<f32>,
}

impl Sweeps {
    /// Starts from the `coordinates`.
    pub fn begin(&mut self) {
        self.values.collect(self.coordinates.iter().map(|coordinate| coordinate.start));
        self.moved.resize(self.values.len());
        self.image.clear();
        self.image.resize(self.model.image_len());
        self.anderson.reset(self.values.len(), self.image.len());
    }

    /// Minimises along each coordinate in turn, by soft thresholding.
    pub fn sweep(&mut self, simd: SimdLevel, visits_idle: bool, cancel: Cancel) -> Sweep {
        let step = self.values.iter().zip(&self.coordinates).map(|(x, at)| x - at.start);
        if self.model.switch_to_gram(simd, step, &mut self.image, cancel) {
            self.anderson.reset(self.values.len(), self.image.len());
        }
        let (model, image) = (&self.model, self.image.padded_mut());
        let visits_idle = visits_idle || model.uses_gram();
        let (mut sweep, mut read, mut updates) = (Sweep::default(), 0, 0);
        self.moved.fill(0.0);
        let entries = self.values.iter_mut().zip(self.moved.iter_mut());
        for (place, (at, (value, moved))) in self.coordinates.iter_mut().zip(entries).enumerate() {
            if at.is_idle && !visits_idle {
                continue;
            }
            read += 1;
            let lost = f64::from(model.product(simd, place, image));
            let pull = at.correlation + at.ridge * at.start + *value - lost;
            let size = pull.max(pull * self.mirror);
            at.is_idle = size < IDLE * at.bound;
            if size <= at.bound && *value == 0.0 {
                continue;
            }
            let new = (size - at.bound).max(0.0).copysign(pull) / (1.0 + at.ridge);
            *moved = new - *value;
            model.add(simd, place, *moved as f32, image);
            sweep.breach = sweep.breach.max(moved.abs() * (1.0 + at.ridge));
            sweep.changes += usize::from(new * *value <= 0.0);
            sweep.support += usize::from(new != 0.0);
            (*value, updates) = (new, updates + 1);
        }
        Sweep { cost: self.model.count_sweep(read, updates), visited_all: visits_idle, ..sweep }
    }

    /// An upper bound on how far the residual has moved since the round began.
    pub fn distance(&self, simd: SimdLevel) -> f64 {
        let step = self.values.iter().zip(&self.coordinates).map(|(x, at)| x - at.start);
        self.model.distance(simd, step, &self.image)
    }

    /// Jumps to the extrapolated point, within the present signs, if its objective is lower.
    pub fn extrapolate(&mut self, simd: SimdLevel) {
        let Self { model, values, image, change, change_image, .. } = self;
        if !self.anderson.extrapolate(simd, (values, &self.moved, image), change, change_image) {
            return;
        }
        let mut growth = 0.0;
        let entries = values.iter().zip(change.iter_mut()).zip(&self.coordinates);
        for (place, ((&value, change), at)) in entries.enumerate() {
            if *change != 0.0 && (value + *change) * value <= 0.0 {
                model.add(simd, place, -(value + *change) as f32, change_image.padded_mut());
                *change = -value;
            }
            let ridge = at.ridge * (value - at.start + 0.5 * *change);
            growth += *change * (at.bound.copysign(value) - at.correlation + ridge);
        }
        if growth + model.growth(simd, image, change, change_image) < 0.0 {
            simd.add(values.padded_mut(), 1.0, change.padded());
            simd.add(image.padded_mut(), 1.0, change_image.padded());
        }
    }
}
