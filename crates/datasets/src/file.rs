//! Opening an input.

use std::{fs::File, io::BufReader, path::Path};

use crate::{Error, Result};

/// Opens a file that can be read twice. Opening a pipe could also wait for ever.
pub(crate) fn open(path: &Path) -> Result<BufReader<File>> {
    if !path.metadata().map_err(Error::io(path))?.is_file() {
        return Err(Error::content(path, "a folder, pipe or device, where a file is expected"));
    }
    File::open(path).map(BufReader::new).map_err(Error::io(path))
}
