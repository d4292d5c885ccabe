//! Whole photos: finding faces, and describing them with an embedding network.

#[cfg(feature = "files")]
mod aligned;
#[cfg(feature = "fetch")]
mod fetch;
#[cfg(feature = "files")]
mod files;
mod networks;

use rayon::prelude::*;
use serde::Serialize;
use sparsid_features::{Gabor, Rect};
use sparsid_vision::{Detector, Face, Framing, Photo, Track};

pub(crate) use self::networks::Networks;
use super::Entry;
use super::blank::shows_something;
use crate::{Doubt, Encoded, Encoder, Identification, Recognizer, Result};

/// How faces are cut out for Gabor and pixel features. Stored models depend on it.
const INNER_FACE: Framing = Framing::inner_face(2 * Gabor::SIDE, 2 * Gabor::SIDE);

/// One face in a photo, and who it is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sighting {
    /// Its left, top, width and height, in pixels of the upright photo.
    #[serde(rename = "box")]
    pub bounds: [usize; 4],
    /// Who it is.
    #[serde(flatten)]
    pub identification: Identification,
    /// Its features, to ask [`why`](Recognizer::why) or to enrol it.
    #[serde(skip)]
    pub encoded: Encoded,
}

/// Which faces of a photo are wanted, such as [`Detector::faces`] or [`Detector::subjects`].
pub(super) trait Search:
    FnOnce(&Detector, &Photo<'_>) -> sparsid_vision::Result<Vec<Face>>
{
}

impl<F: FnOnce(&Detector, &Photo<'_>) -> sparsid_vision::Result<Vec<Face>>> Search for F {}

impl Encoder {
    /// The features of a grey or colour photo: of its most prominent face if this encoder
    /// detects, and otherwise of all of it.
    pub fn encode_photo(&self, photo: &Photo<'_>) -> Result<Encoded> {
        self.encode_found(photo, Detector::subjects)
    }

    /// As [`encode_photo`](Self::encode_photo) for a camera's consecutive frames, and faster: the
    /// face is first looked for where `track` saw it last.
    pub fn follow(&self, frame: &Photo<'_>, track: &mut Track) -> Result<Encoded> {
        self.encode_found(frame, |detector, frame| detector.follow(frame, track))
    }

    pub(super) fn encode_found(
        &self,
        photo: &Photo<'_>,
        search: impl Search + Send,
    ) -> Result<Encoded> {
        self.networks.run(|| self.encode_subject(photo, &self.search(photo, search)?))
    }

    /// Without a detector, the photo is the face, and stands as `None`.
    fn search(&self, photo: &Photo<'_>, search: impl Search) -> Result<Vec<Option<Face>>> {
        Ok(match self.open_detector()? {
            Some(detector) => search(detector, photo)?.into_iter().map(Some).collect(),
            None => vec![None],
        })
    }

    fn encode_subject(&self, photo: &Photo<'_>, subjects: &[Option<Face>]) -> Result<Encoded> {
        let Some((first, rivals)) = subjects.split_first() else {
            let entry = Entry { blank: true, doubt: Some(Doubt::NoFace), ..Entry::default() };
            return Ok(self.encoded(vec![0.0; self.features().dim()], entry));
        };
        let mut encoded = self.encode_face(photo, first)?;
        encoded.entry.doubt = (!rivals.is_empty()).then_some(Doubt::TossUp);
        Ok(encoded)
    }

    fn encode_face(&self, photo: &Photo<'_>, face: &Option<Face>) -> Result<Encoded> {
        let embedder = self.open_embedder()?;
        let framing = embedder.map_or(INNER_FACE, |embedder| embedder.framing());
        let cut = face.map(|face| framing.cut(photo, &face)).transpose()?;
        let crop = cut.as_ref().unwrap_or(photo);
        let gray = crop.to_gray();
        let Some(embedder) = embedder else {
            return self.encode_cropped(gray.view().into());
        };
        let entry = Entry { blank: !shows_something(gray.view()), ..Entry::default() };
        Ok(self.encoded(embedder.embed(crop)?, entry))
    }
}

impl Recognizer {
    /// Names every face in a photo, most prominent first. A photo with no face gives none, and a
    /// model of cropped faces takes the whole photo for one.
    pub fn identify_faces(&self, photo: &Photo<'_>) -> Result<Vec<Sighting>> {
        self.name_faces(photo, &self.encoder().search(photo, Detector::faces)?, photo.size())
    }

    /// `size` is that of the photo before it was shrunk.
    fn name_faces(
        &self,
        photo: &Photo<'_>,
        faces: &[Option<Face>],
        size: (usize, usize),
    ) -> Result<Vec<Sighting>> {
        let name = |face: &Option<Face>| {
            let whole = Rect { x: 0, y: 0, width: size.0, height: size.1 };
            let rect = face.map_or(whole, |face| face.rescaled(photo.size(), size).rect(size));
            let encoded = self.encoder().encode_face(photo, face)?;
            Ok(Sighting {
                bounds: [rect.x, rect.y, rect.width, rect.height],
                identification: self.identify(&encoded)?,
                encoded,
            })
        };
        self.encoder().networks.run(|| faces.par_iter().map(name).collect())
    }
}
