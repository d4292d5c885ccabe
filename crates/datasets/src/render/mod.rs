//! Synthetic faces: a shaded 3-D head per identity, under varied light and slight pose.
//!
//! Only `+ − × ÷ √` are used, so every CPU renders the same bytes.

mod camera;
mod field;
mod head;

use std::path::Path;

use image::{
    ExtendedColorType, ImageEncoder,
    codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding},
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sparsid_features::GrayImage;

use crate::{Dataset, Error, Labels, Result, write_file};
use head::{Expression, Head};

/// A set of rendered 96×112 faces, named `person-1`, `person-2` and so on.
///
/// A picture depends only on the seed, the person and the photo's number, so a larger set
/// contains every smaller one. They show nobody real, and are easier than real faces: use them for
/// tests and timing, never for accuracy.
#[derive(Clone, Debug)]
pub struct Faces {
    seed: u64,
    photos_each: usize,
    labels: Labels,
}

impl Faces {
    /// A set of `people × photos_each` faces. Nothing is rendered until it is asked for.
    pub fn new(people: usize, photos_each: usize, seed: u64) -> Self {
        let name = |sample| format!("person-{}", sample / photos_each + 1);
        Self { seed, photos_each, labels: (0..people * photos_each).map(name).collect() }
    }

    /// One photo of one person, counted from 0. Numbers past the set give strangers and new photos.
    pub fn render(&self, person: usize, photo: usize) -> GrayImage {
        let stream = |draw: u64| {
            let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
            rng.set_stream((person as u64) << 32 | draw);
            rng
        };
        let (mut identity, mut occasion) = (stream(0), stream(photo as u64 + 1));
        let head = Head::random(&mut identity, Expression::random(&mut occasion));
        camera::photograph(&head, &mut occasion)
    }

    /// Writes the set as `root/person-1/1.pgm` and so on.
    pub fn save(&self, root: impl AsRef<Path> + Sync) -> Result<()> {
        (0..self.len()).into_par_iter().try_for_each(|sample| {
            let folder = root.as_ref().join(self.labels.name_of(sample));
            let path = folder.join(format!("{}.pgm", sample % self.photos_each + 1));
            let image = self.image(sample)?;
            let (width, height) = (image.width() as u32, image.height() as u32);
            let mut bytes = Vec::new();
            PnmEncoder::new(&mut bytes)
                .with_subtype(PnmSubtype::Graymap(SampleEncoding::Binary))
                .write_image(image.pixels(), width, height, ExtendedColorType::L8)
                .map_err(|error| Error::content(&path, error))?;
            std::fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
            write_file(&path, bytes)
        })
    }
}

impl Dataset for Faces {
    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn origin(&self, sample: usize) -> String {
        format!("{}/{}", self.labels.name_of(sample), sample % self.photos_each + 1)
    }

    fn image_reduced(&self, sample: usize, _min_side: usize) -> Result<GrayImage> {
        Ok(self.render(sample / self.photos_each, sample % self.photos_each))
    }
}
