//! Stands in for `networks.rs` in a build without them.

use sparsid::{Encoded, Encoder, Gray};

use crate::exception::{Exception, Result};

#[derive(Clone, Copy, Default)]
pub struct Track {}

pub fn encoder(_: &str, _: Option<&str>) -> Result<Encoder> {
    Err(Exception::no_vision())
}

pub fn encoder_from_bytes(_: Vec<u8>, _: Option<Vec<u8>>) -> Result<Encoder> {
    Err(Exception::no_vision())
}

pub fn open(_: &Encoder, _: &str) -> Result<()> {
    Err(Exception::no_vision())
}

pub fn open_from_bytes(_: &Encoder, _: Vec<u8>, _: Option<Vec<u8>>) -> Result<()> {
    Err(Exception::no_vision())
}

pub fn follow(_: &Encoder, _: Gray<'_>, _: &mut Track) -> Result<Encoded> {
    Err(Exception::no_vision())
}
