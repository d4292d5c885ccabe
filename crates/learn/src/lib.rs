#![doc = include_str!("../README.md")]

mod batch;
mod coding;
mod ksvd;
mod learner;
mod online;
mod replace;
mod reservoir;
mod source;
mod state;
mod survey;

pub use coding::Coding;
pub use faer;
pub use learner::{Learner, Method, Progress};
pub use reservoir::Reservoir;
pub use sparsid_solvers::{Cancel, Error, Real, Result};
pub use state::State;
