//! The bytes of a model, as docs/model-format.md lays them out.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use bytemuck::Pod;
use crc32fast::Hasher;
use serde::{Deserialize, Serialize};
use sparsid_projection::Projection;

use crate::fit::Fit;
use crate::gate::Gate;
use crate::origin::Origin;
use crate::recognizer::Learned;
use crate::space::Space;
use crate::{Encoder, Error, Features, Options, Recognizer, Result, Samples};

const MAGIC: &[u8; 8] = b"SPARSID\0";
pub(crate) const VERSION: u32 = 1;
/// The most bytes that a description may decode to.
const DESCRIPTION_LIMIT: usize = 64 << 20;
/// Blocks are checksummed in pieces that are still in the cache.
const PIECE: usize = 128 << 10;
const BLOCKS: usize = 7;

const _: () = assert!(cfg!(target_endian = "little"), "floats are copied as they lie in memory");

/// Everything but the large arrays. Its fields, and those of the types in it, are the format.
#[derive(Serialize, Deserialize)]
struct Description<'a> {
    encoder: Cow<'a, Encoder>,
    options: Cow<'a, Options>,
    names: Cow<'a, [String]>,
    labels: Cow<'a, [usize]>,
    cohort_labels: Cow<'a, [usize]>,
    /// The gate, and the members' samples at the time of the fit.
    learned: Option<(Cow<'a, Gate>, usize)>,
}

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<DESCRIPTION_LIMIT>()
}

/// The start of every format, with a checksum of its own to tell a newer file from a damaged one.
fn preamble(version: u32) -> Vec<u8> {
    let start = [MAGIC.as_slice(), &version.to_le_bytes()].concat();
    [start.as_slice(), &crc32fast::hash(&start).to_le_bytes()].concat()
}

impl Recognizer {
    /// The model as [`save`](Self::save) writes it.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes)?;
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) or [`save`](Self::save) wrote.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let length = bytes.len() as u64;
        Self::read(&mut bytes, length)
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> Result<()> {
        let learned = self.learned.as_ref();
        let description = Description {
            encoder: Cow::Borrowed(self.encoder()),
            options: Cow::Borrowed(&self.options),
            names: self.names().into(),
            labels: self.members.labels().into(),
            cohort_labels: self.cohort.labels().into(),
            learned: learned.map(|learned| (Cow::Borrowed(&learned.gate), learned.samples)),
        };
        let description =
            bincode::serde::encode_to_vec(description, config()).map_err(io::Error::other)?;
        // What could not be loaded again must not replace what can.
        describe(&description).map_err(|_| io::Error::other("the names and labels pass 64 MB"))?;
        let origin = learned.map(|learned| &learned.fit.space.origin);
        let blocks: [&[f32]; BLOCKS] = [
            self.members.values(),
            self.cohort.values(),
            origin.map_or(&[], |origin| &origin.centre),
            origin.map_or(&[], |origin| &origin.scale),
            self.projection().map_or(&[], Projection::weights),
            self.projection().map_or(&[], Projection::offset),
            learned.map_or(&[], |learned| &learned.fit.atoms),
        ];
        let mut checksum = Hasher::new();
        out.write_all(&preamble(VERSION))?;
        for block in [description.as_slice()].into_iter().chain(blocks.map(bytemuck::cast_slice)) {
            for bytes in [&(block.len() as u64).to_le_bytes(), block] {
                checksum.update(bytes);
                out.write_all(bytes)?;
            }
        }
        Ok(out.write_all(&checksum.finalize().to_le_bytes())?)
    }

    /// Reads a model of `length` bytes. Nothing is decoded before the checksum is found right.
    pub(crate) fn read(source: &mut dyn Read, length: u64) -> Result<Self> {
        let mut start = Vec::new();
        source.take(16).read_to_end(&mut start)?;
        if !start.starts_with(MAGIC) {
            return Err(Error::NotAModel);
        }
        let version = start.get(8..12).and_then(|bytes| bytes.try_into().ok());
        match version.map(u32::from_le_bytes).filter(|&version| start == preamble(version)) {
            Some(VERSION) => {}
            Some(version) if version > VERSION => return Err(Error::NewerFormat(version)),
            _ => return Err(Error::Damaged("its header is wrong")),
        }
        let mut reader =
            Reader { source, left: length.saturating_sub(16), checksum: Hasher::new() };
        let description = reader.block::<u8>()?;
        let mut blocks: [Vec<f32>; BLOCKS] = Default::default();
        for block in &mut blocks {
            *block = reader.block()?;
        }
        let checksum = reader.checksum.clone().finalize();
        if reader.values::<u32>(4)? != [checksum] || reader.left > 0 {
            return Err(Error::Damaged("its checksum is wrong"));
        }
        let model = describe(&description).ok().and_then(|found| assemble(found, blocks));
        model.ok_or(Error::Damaged("its parts do not fit together"))
    }
}

struct Reader<'a> {
    source: &'a mut dyn Read,
    left: u64,
    checksum: Hasher,
}

impl Reader<'_> {
    fn block<T: Pod>(&mut self) -> Result<Vec<T>> {
        let bytes = self.values::<u64>(8)?[0];
        self.values(bytes)
    }

    fn values<T: Pod>(&mut self, bytes: u64) -> Result<Vec<T>> {
        let fits = bytes <= self.left && bytes.is_multiple_of(size_of::<T>() as u64);
        let size = usize::try_from(bytes).ok().filter(|_| fits);
        let size = size.ok_or(Error::Damaged("it is cut short, or a length in it is wrong"))?;
        self.left -= bytes;
        let mut values = bytemuck::try_zeroed_vec(size / size_of::<T>())
            .map_err(|()| io::Error::from(io::ErrorKind::OutOfMemory))?;
        for piece in bytemuck::cast_slice_mut::<T, u8>(&mut values).chunks_mut(PIECE) {
            self.source.read_exact(piece)?;
            self.checksum.update(piece);
        }
        Ok(values)
    }
}

fn describe(bytes: &[u8]) -> Result<Description<'static>, bincode::error::DecodeError> {
    Ok(bincode::serde::decode_from_slice(bytes, config())?.0)
}

/// Checks every size against the others, for a file can be wrong under a right checksum.
fn assemble(description: Description<'_>, blocks: [Vec<f32>; BLOCKS]) -> Option<Recognizer> {
    let Description { encoder, options, names, labels, cohort_labels, learned } = description;
    let [members, cohort, centre, scale, weights, offset, atoms] = blocks;
    let features = encoder.features();
    let encoder = Encoder::new(features.clone()).ok()?.with_detector(encoder.detector().cloned());
    let mut model = Recognizer::new(encoder.clone(), options.into_owned()).ok()?;
    model.members = Samples::from_parts(encoder.clone(), names.into(), labels.into(), members)?;
    let people = cohort_labels.iter().max().map_or(0, |&last| last.min(cohort_labels.len()) + 1);
    let numbers = (0..people).map(|person| person.to_string()).collect();
    model.cohort = Samples::from_parts(encoder, numbers, cohort_labels.into(), cohort)?;
    let Some((gate, samples)) = learned.filter(|_| !model.members.is_empty()) else {
        return model.members.is_empty().then_some(model);
    };

    let scaled = matches!(features, Features::Vectors { .. });
    let origin = Origin { centre, scale };
    let projection = (!weights.is_empty()).then(|| Projection::from_parts(weights, offset));
    let projection = projection.transpose().ok()?;
    let sound = origin.centre.len() == features.dim()
        && origin.scale.len() == if scaled { features.dim() + 1 } else { 0 }
        && projection.as_ref().is_none_or(|map| map.input_dim() == origin.dim());
    let space = sound.then(|| Space::new(features, &model.options, origin, projection))?;
    let roster = model.roster(&gate);
    if roster.len().checked_mul(space.dims()) != Some(atoms.len()) {
        return None;
    }
    let fit = Fit::new(roster, &model.options, space, atoms).ok()?;
    model.learned = Some(Learned { fit, gate: gate.into_owned(), samples });
    Some(model)
}
