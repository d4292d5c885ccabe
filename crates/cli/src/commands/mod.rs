//! One module for each command: its arguments, and `run`.

pub mod completions;
pub mod demo;
pub mod enroll;
pub mod eval;
pub mod fetch;
pub mod forget;
pub mod identify;
pub mod info;
pub mod train;
pub mod verify;

use std::path::Path;

use anyhow::{Result, ensure};

/// Refuses, before any long work, a file that has nowhere to go.
fn check_output(path: &Path) -> Result<()> {
    ensure!(
        !path.is_dir(),
        "{}: a folder, where a file's name is expected",
        path.display()
    );
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    ensure!(
        folder.is_none_or(Path::is_dir),
        "{}: its folder does not exist",
        path.display()
    );
    Ok(())
}
