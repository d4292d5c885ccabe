#![doc = include_str!("../README.md")]

mod decode;
mod error;
mod folder;
mod format;
mod labels;
mod layouts;
pub mod limits;
mod render;
mod split;
mod walk;

pub use decode::{read_image, read_image_reduced};
pub use error::{Error, Result};
pub use folder::Folder;
pub use format::is_photo;
pub use labels::{Labels, clean_name};
pub use render::Faces;
pub use sparsid_features::GrayImage;
pub use split::{Partition, Split};
pub use walk::{Listing, Warning, list_photos};

/// Labelled images in a stable order, decoded on demand.
pub trait Dataset: Sync {
    /// The class of each sample.
    fn labels(&self) -> &Labels;

    /// Where a sample comes from, such as its path, for messages and reports.
    fn origin(&self, sample: usize) -> String;

    /// One sample, which may be shrunk while both its sides stay at least `min_side`.
    fn image_reduced(&self, sample: usize, min_side: usize) -> Result<GrayImage>;

    /// One sample at its full size.
    fn image(&self, sample: usize) -> Result<GrayImage> {
        self.image_reduced(sample, usize::MAX)
    }

    /// The number of samples.
    fn len(&self) -> usize {
        self.labels().ids().len()
    }

    /// Whether there are no samples.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
