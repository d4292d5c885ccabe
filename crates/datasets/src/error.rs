//! What can go wrong, each naming its file or argument.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::Split;

/// The result of reading or splitting data.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why data could not be read or split. The message is complete without a source.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// The operating system refused.
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    /// A file is damaged, ambiguous or of the wrong kind.
    #[error("{path}: {reason}")]
    Content { path: PathBuf, reason: String },
    /// A file is past one of the [`limits`](crate::limits).
    #[error("{path}: more than {limit} {what}, which is the limit")]
    TooLarge { path: PathBuf, what: &'static str, limit: usize },
    /// A folder has no photo at any depth.
    #[error("{0}: no photos in this folder")]
    NoPhotos(PathBuf),
    /// Nothing tells whose the photos are.
    #[error("{0}: expected a folder with one sub-folder of photos per person")]
    NoPeople(PathBuf),
    /// A download failed, or brought something else.
    #[error("could not fetch {url}: {reason}")]
    Download { url: String, reason: String },
    /// The user has no home folder.
    #[error("there is no cache folder to download to; name one in SPARSID_CACHE")]
    NoCache,
    /// A split is misspelt or out of range.
    #[error("`{0}` is not a split; write first:5, first:32:10 (train, test) or random:0.5")]
    BadSplit(String),
    /// A split trains on every sample.
    #[error("the split {split} leaves nothing to test: the largest class has {largest} sample(s)")]
    NothingToTest { split: Split, largest: usize },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn content(path: &Path, reason: impl ToString) -> Self {
        Self::Content { path: path.to_owned(), reason: reason.to_string() }
    }
}
