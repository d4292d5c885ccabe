//! A fitted map.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColRef, Mat, MatMut, MatRef, Par};

use crate::error::{check_finite, check_length};
use crate::matrix::product;
use crate::{Error, Real, Result};

/// The map x ↦ Φx + offset. The offset is zero unless the projector centres its samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Projection<T> {
    weights: Vec<T>,
    offset: Vec<T>,
}

impl<T: Real> Projection<T> {
    /// Takes over what [`weights`](Self::weights) and [`offset`](Self::offset) gave, with no copy.
    pub fn from_parts(weights: Vec<T>, offset: Vec<T>) -> Result<Self> {
        if weights.is_empty() || offset.is_empty() {
            return Err(Error::Empty("the projection"));
        }
        let whole_rows = weights.len().next_multiple_of(offset.len());
        check_length("weights", whole_rows, weights.len())?;
        check_finite("the projection", ColRef::from_slice(&weights).as_mat())?;
        check_finite("the projection", ColRef::from_slice(&offset).as_mat())?;
        Ok(Self { weights, offset })
    }

    /// The map x ↦ Φ(x − mean), or x ↦ Φx without a mean.
    pub fn new(phi: MatRef<'_, T>, mean: Option<&[T]>) -> Result<Self> {
        let mut offset = vec![T::zero(); phi.nrows()];
        if let Some(mean) = mean {
            check_length("mean", phi.ncols(), mean.len())?;
            let image = product(phi, ColRef::from_slice(mean).as_mat(), Par::Seq);
            offset = image.col(0).iter().map(|&x| -x).collect();
        }
        let mut weights = vec![T::zero(); phi.nrows() * phi.ncols()];
        MatMut::from_row_major_slice_mut(&mut weights, phi.nrows(), phi.ncols()).copy_from(phi);
        Self::from_parts(weights, offset)
    }

    /// The length of the vectors that go in.
    pub fn input_dim(&self) -> usize {
        self.weights.len() / self.offset.len()
    }

    /// The length of the vectors that come out.
    pub fn output_dim(&self) -> usize {
        self.offset.len()
    }

    /// Φ, of `output_dim` × `input_dim`.
    pub fn matrix(&self) -> MatRef<'_, T> {
        MatRef::from_row_major_slice(&self.weights, self.output_dim(), self.input_dim())
    }

    /// The entries of Φ, row after row.
    pub fn weights(&self) -> &[T] {
        &self.weights
    }

    /// The image of the zero vector.
    pub fn offset(&self) -> &[T] {
        &self.offset
    }

    /// Projects one sample into `out`, without allocating.
    pub fn apply(&self, sample: &[T], out: &mut [T]) -> Result<()> {
        check_length("out", self.output_dim(), out.len())?;
        let out = MatMut::from_column_major_slice_mut(out, self.output_dim(), 1);
        self.apply_into(ColRef::from_slice(sample).as_mat(), out, Par::Seq)
    }

    /// Projects every column of `samples` in one matrix product.
    pub fn apply_batch(&self, samples: MatRef<'_, T>, par: Par) -> Result<Mat<T>> {
        let mut out = Mat::zeros(self.output_dim(), samples.ncols());
        self.apply_into(samples, out.as_mut(), par)?;
        Ok(out)
    }

    fn apply_into(&self, samples: MatRef<'_, T>, mut out: MatMut<'_, T>, par: Par) -> Result<()> {
        check_length("a sample", self.input_dim(), samples.nrows())?;
        for mut column in out.as_mut().col_iter_mut() {
            column.copy_from(ColRef::from_slice(&self.offset));
        }
        matmul(&mut out, Accum::Add, self.matrix(), samples, T::one(), par);
        // NaN and infinity reach the output, which is much shorter to check than the input.
        check_finite("a sample", out.as_ref())
    }
}
