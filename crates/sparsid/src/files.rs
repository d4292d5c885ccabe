//! Samples and answers straight from files.

use std::path::Path;

use sparsid_datasets::{Dataset, read_image_reduced};

use crate::{Encoded, Encoder, Error, Identification, Progress, Recognizer, Result, Samples};

impl Encoder {
    /// The features of a photo, which is shrunk as it is read.
    pub fn encode_file(&self, path: impl AsRef<Path>) -> Result<Encoded> {
        #[cfg(feature = "vision")]
        if self.uses_networks() {
            return self.encode_photo_file(path.as_ref());
        }
        let image = read_image_reduced(path.as_ref(), self.features().min_side().unwrap_or(1))?;
        self.encode(&image).map_err(|error| error.at(path))
    }
}

impl Samples {
    /// Reads every image of a data set on all threads.
    pub fn from_dataset(
        encoder: &Encoder,
        dataset: &(impl Dataset + ?Sized),
        progress: Progress<'_>,
    ) -> Result<Self> {
        let least = encoder.features().min_side().filter(|_| !encoder.uses_networks());
        let min_side = least.unwrap_or(usize::MAX);
        Self::from_fn(encoder, dataset.len(), progress, |i| {
            let encoded = encoder.encode(&dataset.image_reduced(i, min_side)?)?;
            Ok::<_, Error>((dataset.labels().name_of(i), encoded))
        })
    }
}

impl Recognizer {
    /// Identifies photos on all threads, and answers in their order. A bad file spoils only its
    /// own answer.
    pub fn identify_files(&self, paths: &[impl AsRef<Path> + Sync]) -> Vec<Result<Identification>> {
        let read = |i: usize| self.encoder().encode_file(&paths[i]);
        let answers = self.explain_each(paths.len(), 0, &read).0.into_iter();
        answers.map(|answer| Ok(answer?.identification)).collect()
    }
}
