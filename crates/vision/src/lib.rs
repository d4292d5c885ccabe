#![doc = include_str!("../README.md")]

mod align;
mod depthwise;
mod detector;
mod embedder;
mod error;
mod face;
mod network;
mod onnx;
mod photo;
mod tone;
mod yunet;

pub use align::Framing;
pub use detector::Detector;
pub use embedder::Embedder;
pub use error::{Error, Result};
pub use face::{Face, Point};
pub use network::{Digest, Network, Threads};
pub use photo::Photo;
