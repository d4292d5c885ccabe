//! Within-class whitening.

use std::collections::BTreeMap;

use faer::{Mat, MatRef};

use crate::eigen::{check_axes, decompose, principal_axes};
use crate::error::{check_length, check_samples, check_setting};
use crate::matrix::{cast, centre, gram, product, scale_columns};
use crate::{Context, Error, Projection, Projector, Real, Result};

/// The least ridge, as a share of the samples' mean square. Without it, the rounding errors between
/// copies of one sample would count as variation.
const LEAST_RIDGE: f64 = 1e-4;

/// Keeps the samples' principal directions, and shrinks those in which each class varies.
///
/// Within the kept subspace the map is (I + S/ρ)^(−½), for the within-class scatter S and a ridge
/// ρ. The rows are orthogonal, and a direction in which no class varies keeps its length. So the
/// map extends to the whole space: whatever it drops can be counted at its own length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Whitening {
    /// The most directions to keep. There are fewer if the samples span fewer.
    pub dims: usize,
    /// ρ, as a share of the mean non-zero eigenvalue of S. Smaller values whiten harder.
    pub ridge: f64,
    /// The factor by which directions between the whitened class means are then stretched.
    pub emphasis: f64,
    /// Whether to subtract the samples' mean. Turn it off to keep an origin of your own.
    pub centre: bool,
}

impl Whitening {
    /// At most `dims` directions about the mean, with a ridge of 0.3 and no emphasis.
    pub fn new(dims: usize) -> Self {
        Self { dims, ridge: 0.3, emphasis: 1.0, centre: true }
    }
}

impl<T: Real> Projector<T> for Whitening {
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        labels: &[usize],
        context: Context<'_>,
    ) -> Result<Projection<T>> {
        let positive = |value: f64| value > 0.0 && value.is_finite();
        check_setting("dims", self.dims > 0, "at least 1")?;
        check_axes(samples.shape(), self.dims)?;
        check_samples(samples)?;
        check_length("labels", samples.ncols(), labels.len())?;
        check_setting("ridge", positive(self.ridge), "finite and above 0")?;
        check_setting("emphasis", positive(self.emphasis), "finite and above 0")?;
        let par = context.par;
        let centred = self.centre.then(|| centre(samples));
        let samples = centred.as_ref().map_or(samples, |(_, centred)| centred.as_ref());

        let basis = principal_axes(samples, self.dims, par)?.vectors;
        if basis.ncols() == 0 {
            return Err(Error::NoVariation);
        }
        (context.progress)(0.7);
        let mut within: Mat<f64> = cast(product(basis.transpose(), samples, par).as_ref());
        let means = subtract_class_means(&mut within, labels);
        let scatter = decompose(gram(within.transpose(), par).as_ref(), par)?;

        let rank = (samples.ncols() - means.ncols()).clamp(1, basis.ncols());
        let total = samples.squared_norm_l2().widen();
        let ridge = (self.ridge * within.squared_norm_l2() / rank as f64)
            .max(LEAST_RIDGE * total / samples.ncols() as f64);
        let mut map = scatter.vectors;
        scale_columns(&mut map, |j| (1.0 + scatter.values[j].max(0.0) / ridge).sqrt().recip());
        if self.emphasis != 1.0 {
            map = emphasised(map.as_ref(), means.as_ref(), self.emphasis, context)?;
        }
        let rows = product(basis.as_ref(), cast(map.as_ref()).as_ref(), par);
        (context.progress)(1.0);
        Projection::new(rows.transpose(), centred.as_ref().map(|(mean, _)| mean.as_slice()))
    }
}

/// Centres each class's columns on their mean, and returns the means.
fn subtract_class_means(samples: &mut Mat<f64>, labels: &[usize]) -> Mat<f64> {
    let mut classes = BTreeMap::<usize, Vec<usize>>::new();
    for (sample, &label) in labels.iter().enumerate() {
        classes.entry(label).or_default().push(sample);
    }
    let mut means = Mat::zeros(samples.nrows(), classes.len());
    for (mut mean, members) in means.col_iter_mut().zip(classes.values()) {
        members.iter().for_each(|&j| mean += samples.col(j));
        mean /= members.len() as f64;
        for &j in members {
            let mut sample = samples.col_mut(j);
            sample -= &mean;
        }
    }
    means
}

/// Stretches the outputs of `map`, whose columns are directions, between the class means.
fn emphasised(
    map: MatRef<'_, f64>,
    means: MatRef<'_, f64>,
    emphasis: f64,
    Context { par, .. }: Context<'_>,
) -> Result<Mat<f64>> {
    let (_, spread) = centre(product(map.transpose(), means, par).as_ref());
    let between = principal_axes(spread.as_ref(), means.ncols() - 1, par)?.vectors;
    let along = product(map, between.as_ref(), par);
    let stretched = map + (emphasis - 1.0) * product(along.as_ref(), between.transpose(), par);
    // The same distances from orthogonal directions.
    let mut axes = decompose(gram(stretched.transpose(), par).as_ref(), par)?;
    scale_columns(&mut axes.vectors, |j| axes.values[j].max(0.0).sqrt());
    Ok(axes.vectors)
}
