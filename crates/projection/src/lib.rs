#![doc = include_str!("../README.md")]

mod duarte;
mod eigen;
mod elad;
mod error;
mod greedy;
pub mod limits;
mod matrix;
mod pca;
mod pool;
mod projection;
mod projector;
mod random;
mod slpp;
mod tabu;
mod whitening;

pub use duarte::Duarte;
pub use elad::Elad;
pub use error::{Error, Result};
pub use greedy::Greedy;
pub use matrix::Real;
pub use pca::Pca;
pub use pool::Pool;
pub use projection::Projection;
pub use projector::{Context, Projector};
pub use random::{Distribution, Random};
pub use slpp::Slpp;
pub use tabu::Tabu;
pub use whitening::Whitening;
