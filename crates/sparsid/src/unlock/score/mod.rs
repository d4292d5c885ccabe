//! How like a person a probe is, from that person's samples and nothing else.

#[rustfmt::skip]
mod hard_faces;
mod cone;
mod rows;

use std::ops::Range;
use std::sync::LazyLock;

use sparsid_features::cells::{self, Whitening};

use self::cone::Cone;
pub(crate) use self::hard_faces::SFACE_HARD_FACES;
use crate::model::Origin;
use crate::profile::Scoring;
use crate::vector::{add_scaled, dot, dots, highest, mean, normalise};

/// Two samples whose signatures have this cosine show the same pose and light, as a camera's
/// consecutive frames do.
const SAME_VIEW: f32 = 0.9;
/// Past this many distinct views, further samples are taken to be distinct too.
const VIEWS_COMPARED: usize = 32;
/// The most samples that are averaged to meet a probe, where the nearest ones count.
const NEIGHBOURS: usize = 8;
/// Nine in ten random unit vectors of 128 values lie within this along any one axis.
const ORDINARY: f32 = 0.145;
/// A sample has this cosine with its copy, whatever the rounding.
pub(crate) const COPY: f32 = 0.9999;

static WHITENING: LazyLock<Whitening> = LazyLock::new(|| Whitening::new(0.5, 0.5, 0.5));

/// Prepares probes and people for each other.
#[derive(Clone)]
pub(crate) struct Scorer {
    pub scoring: Scoring,
    /// The units of a table's columns, once they are known.
    pub origin: Option<Origin>,
}

/// A probe, ready to be scored.
pub(crate) struct Probe {
    /// A vector of at most unit length, whose inner product with a person's tells roughly how alike they are.
    pub signature: Vec<f32>,
    /// Its whitened cells, its embedding as it came, or its place among a table's rows.
    detail: Vec<f32>,
}

/// One person's samples, ready to meet probes.
pub(crate) struct Template {
    /// How many of the samples differ in more than noise.
    pub views: usize,
    samples: usize,
    kind: Kind,
}

enum Kind {
    Cones(Vec<Cone>),
    /// The samples, one after another, and their sum.
    Mean {
        all: Vec<f32>,
        sum: Vec<f32>,
        hard: &'static [[f32; 128]],
    },
    /// Their signatures, one after another.
    Nearest(Vec<f32>),
    /// Their places, one after another.
    Rows(Vec<f32>),
}

impl Scorer {
    pub fn probe(&self, features: &[f32]) -> Probe {
        let detail = match self.scoring {
            Scoring::Cells => whitened(cells::levelled(features)),
            Scoring::Rows => self.place(features),
            Scoring::Embedding(_) => features.to_vec(),
            Scoring::Gradients(_) => Vec::new(),
        };
        Probe { signature: self.signature(features), detail }
    }

    /// A row in units of the table's spread, which is its lift.
    fn place(&self, row: &[f32]) -> Vec<f32> {
        let mut place =
            self.origin.as_ref().map_or_else(|| row.to_vec(), |origin| origin.measure(row));
        let spread = place.pop().unwrap_or(1.0);
        place.iter_mut().for_each(|value| *value /= spread);
        place
    }

    /// The signature of a person, which is that of their mean sample.
    pub fn person_signature(&self, samples: &[&[f32]]) -> Vec<f32> {
        self.signature(&mean(samples[0].len(), samples.iter().copied()))
    }

    pub fn signature(&self, features: &[f32]) -> Vec<f32> {
        let mut signature = features.to_vec();
        match (self.scoring, &self.origin) {
            (Scoring::Cells, _) => {
                add_scaled(&mut signature, -1.0, &cells::anonymous(features));
                signature = whitened(signature);
                cells::equalise(&mut signature);
                return signature;
            }
            (Scoring::Gradients(width), _) => signature = gradients(features, width),
            (Scoring::Embedding(hard), _) => return softened(signature, hard),
            (Scoring::Rows, Some(origin)) => signature = origin.measure(features),
            (Scoring::Rows, None) => {}
        }
        normalise(&mut signature);
        signature
    }

    pub fn template(&self, samples: &[&[f32]]) -> Template {
        let kind = match self.scoring {
            Scoring::Cells => Kind::Cones(samples.chunks(cone::PHOTOS).map(Cone::new).collect()),
            Scoring::Embedding(hard) => {
                let (all, mut sum) = (samples.concat(), vec![0.0; samples[0].len()]);
                all.chunks(sum.len()).for_each(|sample| add_scaled(&mut sum, 1.0, sample));
                Kind::Mean { all, sum, hard }
            }
            Scoring::Rows => Kind::Rows(samples.iter().flat_map(|row| self.place(row)).collect()),
            Scoring::Gradients(_) => {
                Kind::Nearest(samples.iter().flat_map(|row| self.signature(row)).collect())
            }
        };
        Template { views: self.distinct(samples).len(), samples: samples.len(), kind }
    }

    /// The places of the samples that are not much the same as an earlier one.
    pub fn distinct(&self, samples: &[&[f32]]) -> Vec<usize> {
        let mut views: Vec<Vec<f32>> = Vec::new();
        let is_new = |&place: &usize| {
            if views.len() == VIEWS_COMPARED || self.scoring == Scoring::Rows {
                return true;
            }
            let mut signature = self.signature(samples[place]);
            normalise(&mut signature);
            let is_new = views.iter().all(|view| dot(view, &signature) < SAME_VIEW);
            views.extend(is_new.then_some(signature));
            is_new
        };
        (0..samples.len()).filter(is_new).collect()
    }
}

impl Template {
    /// The cosine between the probe and the best that these samples make of it.
    pub fn fit(&self, probe: &Probe) -> f32 {
        self.fit_without(probe, 0..0).unwrap_or(0.0)
    }

    /// As [`fit`](Self::fit) with some samples held out, or `None` if that leaves none.
    pub fn fit_without(&self, probe: &Probe, out: Range<usize>) -> Option<f32> {
        self.best(probe, out, |cone, usable| cone.fit(&probe.detail, usable).even)
    }

    /// A fit that forgives what unlocking must not: a turned head, a half that does not match, or blur.
    pub fn loose_fit(&self, probe: &Probe, out: Range<usize>) -> Option<f32> {
        if let Kind::Mean { all, sum, .. } = &self.kind {
            let mean = softened(sum_without(all, sum, out.clone()), &[]);
            return (out.len() < self.samples).then(|| dot(&mean, &probe.detail));
        }
        self.best(probe, out, |cone, usable| {
            let mirrored = cone.fit(&cells::mirrored(&probe.detail), usable);
            cone.fit(&probe.detail, usable).whole.max(mirrored.whole)
        })
    }

    /// The views that are left when some samples are held out.
    pub fn views_without(&self, out: &Range<usize>) -> usize {
        self.views.saturating_sub(out.len()).max(1)
    }

    fn best(
        &self,
        probe: &Probe,
        out: Range<usize>,
        to_cone: impl Fn(&Cone, &dyn Fn(usize) -> bool) -> f32,
    ) -> Option<f32> {
        let (place, probe) = (&probe.detail, &probe.signature);
        let cosine = |sum: &[f32]| dot(sum, probe) / dot(sum, sum).sqrt().max(f32::EPSILON);
        let row = |place: usize| place * probe.len()..(place + 1) * probe.len();
        match &self.kind {
            _ if out.len() >= self.samples => None,
            Kind::Cones(cones) => {
                let fits = cones.iter().zip((0..).step_by(cone::PHOTOS));
                let fit = |(cone, first): (&Cone, usize)| {
                    to_cone(cone, &|photo| !out.contains(&(first + photo)))
                };
                fits.map(fit).reduce(f32::max)
            }
            Kind::Mean { all, sum, hard } => {
                Some(dot(&softened(sum_without(all, sum, out), hard), probe))
            }
            Kind::Rows(all) => rows::fit(all, place, out),
            Kind::Nearest(all) => {
                // A held-out sample's copies go with it.
                let stays = |&(place, cosine): &(usize, f32)| {
                    out.is_empty() || !(out.contains(&place) || cosine > 1.0 - 4.0 * f32::EPSILON)
                };
                let cosines = dots(all, probe).into_iter().enumerate().filter(stays);
                let mut sum = vec![0.0; probe.len()];
                let with_next = |(place, _)| {
                    add_scaled(&mut sum, 1.0, &all[row(place)]);
                    cosine(&sum)
                };
                highest(cosines, NEIGHBOURS).into_iter().map(with_next).reduce(f32::max)
            }
        }
    }
}

fn sum_without(all: &[f32], sum: &[f32], out: Range<usize>) -> Vec<f32> {
    let mut rest = sum.to_vec();
    out.for_each(|place| add_scaled(&mut rest, -1.0, &all[place * sum.len()..]));
    rest
}

/// The unit embedding, less whatever it has beyond an ordinary face's share along the axes of `hard`
/// faces. Those point much the same way whoever they show, and would match each other there. What
/// is left of one is not scaled up again, as it says less.
fn softened(mut embedding: Vec<f32>, hard: &[[f32; 128]]) -> Vec<f32> {
    normalise(&mut embedding);
    for axis in hard {
        let along = dot(&embedding, axis);
        add_scaled(&mut embedding, along.clamp(-ORDINARY, ORDINARY) - along, axis);
    }
    embedding
}

fn whitened(mut face: Vec<f32>) -> Vec<f32> {
    WHITENING.apply(&mut face);
    face
}

/// Which way the image brightens at each pixel, but not by how much: that is mostly the lighting.
fn gradients(pixels: &[f32], width: usize) -> Vec<f32> {
    let slope = |i: usize, next: Option<usize>| next.map_or(0.0, |next| pixels[next] - pixels[i]);
    let right = |i: usize| Some(i + 1).filter(|next| next % width != 0);
    let below = |i: usize| Some(i + width).filter(|&next| next < pixels.len());
    let mut slopes: Vec<_> =
        (0..pixels.len()).map(|i| [slope(i, right(i)), slope(i, below(i))]).collect();
    for slope in &mut slopes {
        let length = (slope[0] * slope[0] + slope[1] * slope[1]).sqrt().max(f32::MIN_POSITIVE);
        *slope = slope.map(|part| part / length);
    }
    slopes.into_flattened()
}
