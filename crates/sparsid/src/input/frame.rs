//! A camera's frame, which may come with a box around its face.

use sparsid_features::{Gray, Rect};

use crate::error::check_setting;
use crate::{Encoded, Encoder, Result};

impl Encoder {
    /// The features of the face in a camera's frame. A detector searches only within `face`.
    ///
    /// Without a detector the box is the face, and is needed: a whole frame would be recognised by
    /// its background.
    pub fn encode_frame(&self, frame: Gray<'_>, face: Option<Rect>) -> Result<Encoded> {
        let detects = self.detector().is_some();
        let Some(face) = face else {
            check_setting("the box of the face", detects, "given, as this model has no detector")?;
            return self.encode(frame);
        };
        #[cfg(feature = "vision")]
        if detects {
            return self.encode_found(&frame.into(), |detector, photo| {
                detector.subjects_within(photo, face)
            });
        }
        let mut encoded = self.encode(frame.crop(face)?)?;
        encoded.entry.looks_whole = false;
        Ok(encoded)
    }
}
