//! Face detection and embeddings, or the news that this build has none.

use sparsid::Encoder;

use crate::exception::{Exception, Result};

#[cfg(feature = "vision")]
pub fn encoder(detector: &str, embedder: Option<&str>) -> Result<Encoder> {
    let encoder = embedder.map_or(Ok(Encoder::gabor()), Encoder::embedding);
    let encoder = encoder.and_then(|encoder| encoder.detecting(detector));
    encoder.map_err(Exception::io)
}

#[cfg(feature = "vision")]
pub fn open(encoder: &Encoder, folder: &str) -> Result<()> {
    encoder.open_networks(folder).map_err(Exception::io)
}

#[cfg(not(feature = "vision"))]
pub fn encoder(_detector: &str, _embedder: Option<&str>) -> Result<Encoder> {
    Err(Exception::no_vision())
}

#[cfg(not(feature = "vision"))]
pub fn open(_: &Encoder, _folder: &str) -> Result<()> {
    Err(Exception::no_vision())
}
