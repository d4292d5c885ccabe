//! Whole photos from files, decoded at no more detail than their faces need.

use std::path::Path;

use rayon::prelude::*;
use sparsid_datasets::Photo as PhotoFile;
use sparsid_vision::{Detector, Face, Photo};

use super::{Search, Sighting};
use crate::{Encoded, Encoder, Recognizer, Result};

/// The pixels across a face below which more detail is decoded, if the file has it.
const SHARP_FACE: f32 = 64.0;

/// A decoded file and the faces in it.
pub(super) struct Scene {
    pub photo: Photo<'static>,
    pub faces: Vec<Option<Face>>,
    full_size: (usize, usize),
}

impl Encoder {
    pub(crate) fn encode_photo_file(&self, file: PhotoFile) -> Result<Encoded> {
        self.networks.run(|| {
            let Scene { photo, faces, .. } = self.read_scene(file, Detector::subjects)?;
            self.encode_subject(&photo, &faces)
        })
    }

    pub(super) fn read_scene(
        &self,
        mut file: PhotoFile,
        search: impl Search + Copy,
    ) -> Result<Scene> {
        let full_size = file.size();
        let shorter = |size: (usize, usize)| size.0.min(size.1);
        let mut read = |min_side: usize| {
            let photo = match self.uses_networks() {
                true => {
                    let rgb = file.rgb(min_side)?;
                    Photo::from_rgb(&rgb, rgb.width() as usize, rgb.height() as usize)?
                }
                false => file.gray(min_side)?.into(),
            };
            Ok(Scene { faces: self.search(&photo, search)?, photo, full_size })
        };
        let scene = read(match self.detector() {
            Some(_) => Detector::SIDE * shorter(full_size) / full_size.0.max(full_size.1).max(1),
            None => self.features().min_side().unwrap_or(Detector::SIDE / 2),
        })?;
        let smallest = scene.faces.iter().flatten().map(Face::side).fold(f32::MAX, f32::min);
        if smallest >= SHARP_FACE || scene.photo.size() == full_size {
            return Ok(scene);
        }
        read((shorter(scene.photo.size()) as f32 * SHARP_FACE / smallest) as usize + 1)
    }
}

impl Recognizer {
    /// [`identify_faces`](Self::identify_faces) for files, on all threads and in their order. A bad
    /// file spoils only its own answer.
    pub fn identify_faces_in_files(
        &self,
        paths: &[impl AsRef<Path> + Sync],
    ) -> Vec<Result<Vec<Sighting>>> {
        let identify = |path: &Path| self.identify_faces_in(PhotoFile::open(path)?);
        let all = || paths.par_iter().map(|path| identify(path.as_ref())).collect();
        self.encoder().networks.run(all)
    }

    /// [`identify_faces`](Self::identify_faces) for a photo that is open, or is bytes in memory.
    pub fn identify_faces_in(&self, file: PhotoFile) -> Result<Vec<Sighting>> {
        let Scene { photo, faces, full_size } = self.encoder().read_scene(file, Detector::faces)?;
        self.name_faces(&photo, &faces, full_size)
    }
}
