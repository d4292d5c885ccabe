#![doc = include_str!("../README.md")]

mod eigen;
mod error;
mod matrix;
mod pca;
mod projection;
mod projector;
mod random;

pub use error::{Error, Result};
pub use matrix::Real;
pub use pca::Pca;
pub use projection::Projection;
pub use projector::{Context, Projector};
pub use random::{Distribution, Random};
