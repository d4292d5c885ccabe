//! Supervised locality preserving projections.

use std::collections::BTreeMap;

use faer::{Mat, MatRef, Par};

use crate::eigen::{check_axes, decompose, principal_axes};
use crate::error::{check_length, check_samples, check_setting};
use crate::matrix::{cast, centre, gram, product, scale_columns};
use crate::{Context, Error, Projection, Projector, Real, Result};

/// The search is confined to the principal components, this many more of them than `dims`.
const SPARE_COMPONENTS: usize = 400;
/// The weights of this many samples exist at once, however large their class.
const BLOCK: usize = 256;

/// Keeps similar samples of one class close together while it spreads the samples as a whole.
///
/// Two samples of a class are joined with weight exp(−‖xᵢ − xⱼ‖²/t), where t is the mean of such
/// squared distances. With D the graph's degrees and L its Laplacian, the rows are the vectors a
/// with the smallest aᵀXLXᵀa / aᵀXDXᵀa, scaled so that the numerator is the same for all. A ridge
/// in the numerator keeps directions in which the classes merely happen to agree from winning.
/// The search is among the first `dims` + 400 principal components.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slpp {
    /// The most directions to keep. There are fewer if the samples span fewer.
    pub dims: usize,
    /// The ridge, as a share of the mean eigenvalue of XLXᵀ.
    pub ridge: f64,
}

impl Slpp {
    /// At most `dims` directions.
    pub fn new(dims: usize) -> Self {
        Self { dims, ridge: 1.0 }
    }

    /// The directions, as columns, for centred samples `z`.
    fn directions(&self, z: MatRef<'_, f64>, labels: &[usize], par: Par) -> Result<Mat<f64>> {
        let (mut locality, spread) = graph_scatters(z, labels, par);
        let order = z.nrows();
        let mean_eigenvalue = |a: &Mat<f64>| a.diagonal().column_vector().sum() / order as f64;
        // The second term serves classes of one sample each, for which the method becomes PCA.
        let ridge = self.ridge * mean_eigenvalue(&locality) + 1e-9 * mean_eigenvalue(&spread);
        (0..order).for_each(|i| locality[(i, i)] += ridge);

        // Whitening the one side turns the generalised eigenproblem into an ordinary one.
        let mut white = decompose(locality.as_ref(), par)?;
        scale_columns(&mut white.vectors, |j| (ridge / white.values[j]).sqrt());
        let white = white.vectors.as_ref();
        let spread = product(spread.as_ref(), white, par);
        let best = decompose(product(white.transpose(), spread.as_ref(), par).as_ref(), par)?;
        let best = best.vectors.subcols(0, self.dims.min(order));
        Ok(product(white, best, par))
    }
}

/// ZLZᵀ and ZDZᵀ. Each sample is joined to itself too, so that one alone in its class counts.
fn graph_scatters(z: MatRef<'_, f64>, labels: &[usize], par: Par) -> (Mat<f64>, Mat<f64>) {
    let mut classes = BTreeMap::<usize, Vec<usize>>::new();
    for (j, &label) in labels.iter().enumerate() {
        classes.entry(label).or_default().push(j);
    }
    // L ignores a class's mean, and taking it out avoids cancellation.
    let centred = |members: &Vec<usize>| {
        centre(Mat::from_fn(z.nrows(), members.len(), |i, j| z[(i, members[j])]).as_ref()).1
    };
    let deviations: Vec<Mat<f64>> = classes.values().map(centred).collect();
    let variation: f64 = deviations.iter().map(Mat::squared_norm_l2).sum();
    let freedom = (labels.len() - classes.len()).max(1) as f64;
    let width = (2.0 * variation / freedom).max(f64::MIN_POSITIVE);

    let (mut all, mut laplacian) = (z.to_owned(), z.to_owned());
    let mut degrees = vec![0.0; labels.len()];
    for (members, class) in classes.values().zip(&deviations) {
        let squares: Vec<f64> = class.col_iter().map(|x| x.squared_norm_l2()).collect();
        for start in (0..members.len()).step_by(BLOCK) {
            let block = class.subcols(start, BLOCK.min(members.len() - start));
            let dots = product(class.transpose(), block, par);
            let weights = Mat::from_fn(dots.nrows(), dots.ncols(), |i, j| {
                let distance = squares[i] + squares[start + j] - 2.0 * dots[(i, j)];
                (-distance.max(0.0) / width).exp()
            });
            let pulls = product(class.as_ref(), weights.as_ref(), par);
            for (j, &member) in members[start..].iter().take(BLOCK).enumerate() {
                degrees[member] = weights.col(j).sum();
                for i in 0..z.nrows() {
                    all[(i, member)] = block[(i, j)];
                    laplacian[(i, member)] = degrees[member] * block[(i, j)] - pulls[(i, j)];
                }
            }
        }
    }
    let locality = product(all.as_ref(), laplacian.transpose(), par);
    all.copy_from(z);
    scale_columns(&mut all, |j| degrees[j].sqrt());
    (locality, gram(all.transpose(), par))
}

impl<T: Real> Projector<T> for Slpp {
    fn fit_with(
        &self,
        samples: MatRef<'_, T>,
        labels: &[usize],
        context: Context<'_>,
    ) -> Result<Projection<T>> {
        check_setting("dims", self.dims > 0, "at least 1")?;
        let valid = self.ridge >= 0.0 && self.ridge.is_finite();
        check_setting("ridge", valid, "finite and not negative")?;

        let par = context.par;
        let components = self.dims.saturating_add(SPARE_COMPONENTS);
        check_axes(samples.shape(), components)?;
        check_samples(samples)?;
        check_length("labels", samples.ncols(), labels.len())?;
        let (mean, centred) = centre(samples);
        let axes = principal_axes(centred.as_ref(), components, par)?.vectors;
        if axes.ncols() == 0 {
            return Err(Error::NoVariation);
        }
        (context.progress)(0.8);
        let z = cast(product(axes.transpose(), centred.as_ref(), par).as_ref());
        let directions = cast(self.directions(z.as_ref(), labels, par)?.as_ref());
        let phi = product(axes.as_ref(), directions.as_ref(), par);
        (context.progress)(1.0);
        Projection::new(phi.transpose(), Some(&mean))
    }
}
