//! Opening an input, and writing an output so that it is never seen half written.

use std::{
    fs::{self, File},
    io::{self, BufReader, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Opens a file that can be read twice. Opening a pipe could also wait for ever.
pub(crate) fn open(path: &Path) -> Result<BufReader<File>> {
    if !path.metadata().map_err(Error::io(path))?.is_file() {
        return Err(Error::content(path, "a folder, pipe or device, where a file is expected"));
    }
    File::open(path).map(BufReader::new).map_err(Error::io(path))
}

/// Writes a file atomically: after a full disk or a kill it is whole, or as it was before.
///
/// A link is written through, and a file that is replaced keeps its permissions.
pub fn write_file(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    let (path, content) = (path.as_ref(), content.as_ref());
    let write = || match path.metadata() {
        // A pipe or a device has nothing to lose, and must not be replaced.
        Ok(old) if !old.is_file() => fs::write(path, content),
        Ok(old) => {
            let path = path.canonicalize()?;
            let draft = draft_beside(&path, content, Some(old.permissions()))?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(path).map(drop)?)
        }
        Err(_) => Ok(draft_beside(path, content, None)?.persist(path).map(drop)?),
    };
    write().map_err(Error::io(path))
}

/// As [`write_file`], but replaces nothing: if `a.jpg` is taken it writes `a-2.jpg`, and so on.
/// Returns the path that it wrote.
pub fn write_new_file(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
    let path = path.as_ref();
    let mut draft = draft_beside(path, content.as_ref(), None).map_err(Error::io(path))?;
    let (mut target, mut number) = (path.to_owned(), 1);
    while let Err(failure) = draft.persist_noclobber(&target) {
        if failure.error.kind() != ErrorKind::AlreadyExists {
            return Err(Error::io(&target)(failure.error));
        }
        (draft, number) = (failure.file, number + 1);
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        target.set_file_name(name);
        target.add_extension(path.extension().unwrap_or_default());
    }
    Ok(target)
}

/// A hidden file with the content, in the folder of `path`. It is removed unless it is persisted.
fn draft_beside(
    path: &Path,
    content: &[u8],
    permissions: Option<fs::Permissions>,
) -> io::Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    // Created as any other file is: a temporary one would be for its owner's eyes only.
    let create = |name: &Path| File::create_new(name);
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.as_file_mut().write_all(content)?;
    Ok(draft)
}
