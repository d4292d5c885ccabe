//! Factorisations of the support's Gram matrix that follow it as atoms come and go.

mod block_inverse;
mod cholesky;
mod inverse_root;

pub(crate) use block_inverse::Inverse;
pub(crate) use cholesky::Cholesky;
pub(crate) use inverse_root::InverseRoot;
