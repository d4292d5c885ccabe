//! Model files that survive kills, full disks and other writers.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;
use std::thread;
use std::time::Duration;

use tempfile::TempPath;

use crate::error::{Error, Result};
use crate::stamp::Stamp;
use crate::unlock::Recognizer;

/// How often a rename is tried, and the pause between two tries.
const RENAMES: (usize, Duration) = (if cfg!(windows) { 100 } else { 1 }, Duration::from_millis(50));

impl Recognizer {
    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let load = |path: &Path| {
            let mut file = File::open(path)?;
            let about = file.metadata()?;
            if !about.is_file() {
                return Err(not_a_file());
            }
            let model = Self::read(&mut file, about.len())?;
            *model.file() = Some(Stamp::new(path, &about));
            Ok(model)
        };
        load(path.as_ref()).map_err(|error| error.at(&path))
    }

    /// Reads the model again if it [is stale](Self::is_stale), and tells whether it did. Networks
    /// that are open and still the same stay open.
    ///
    /// A program that runs for long calls this before each answer, and accepts nobody while it fails.
    /// Otherwise it would go on admitting someone who was forgotten.
    pub fn refresh(&mut self) -> Result<bool> {
        let Some(stamp) = self.file().clone().filter(|stamp| !stamp.is_current()) else {
            return Ok(false);
        };
        #[cfg_attr(not(feature = "vision"), expect(unused_variables))]
        let old = std::mem::replace(self, Self::load(stamp.path)?);
        #[cfg(feature = "vision")]
        self.classifier.samples.share_networks(old.encoder());
        Ok(true)
    }

    /// Writes a model file. Whatever happens meanwhile, the file is the old model or the new one.
    ///
    /// On Unix only its owner can read a new one, and one that is replaced keeps its mode, owner
    /// and group.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let save = |path| Lock::take(path)?.replace(self, path);
        save(path.as_ref()).map_err(|error| error.at(&path))
    }

    /// Loads, changes and saves a model file while other writers wait, so that no change is lost.
    ///
    /// `change` gets `None` if there is no file yet. If it fails, the file stays as it was. It must
    /// not itself save to the same path.
    pub fn update<E: From<Error>>(
        path: impl AsRef<Path>,
        change: impl FnOnce(Option<Self>) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let path = path.as_ref();
        let lock = Lock::take(path).map_err(|error| error.at(path))?;
        let old = lock.model.exists().then(|| Self::load(path)).transpose()?;
        let new = change(old)?;
        lock.replace(&new, path).map_err(|error| error.at(path))?;
        Ok(new)
    }
}

fn not_a_file() -> Error {
    io::Error::new(ErrorKind::InvalidInput, "not a regular file").into()
}

/// The sole right to write one model file. The system gives it up if the process dies.
struct Lock {
    model: PathBuf,
    _held: File,
    _turn: Option<Turn>,
}

/// A thread's turn among the writers of this process.
type Turn = MutexGuard<'static, ()>;

impl Lock {
    fn take(path: &Path) -> Result<Self> {
        // A link is written through, and every way to one file leads to one lock.
        let model = match fs::canonicalize(path) {
            Ok(model) if !model.is_file() => return Err(not_a_file()),
            Ok(model) => model,
            Err(_) if path.file_name().is_none() => return Err(not_a_file()),
            // The model may be on a disk that is not mounted, and a new one would hide it.
            Err(_) if path.is_symlink() => {
                return Err(io::Error::new(ErrorKind::NotFound, "a link to nothing").into());
            }
            Err(_) => std::path::absolute(path)?,
        };
        let lock = hidden_beside(&model, "lock");
        loop {
            let held = File::options().create(true).append(true).read(true).open(&lock)?;
            let turn = lock_exclusively(&held)?;
            // The last holder may have removed the file while this one waited.
            if is_at(&held, &lock)? {
                return Ok(Self { model, _held: held, _turn: turn });
            }
        }
    }

    /// `path` is the way by which the user reaches the file.
    fn replace(&self, recognizer: &Recognizer, path: &Path) -> Result<()> {
        // The name is fixed, so that what a killed writer left does not outlive a later `forget`.
        let draft = hidden_beside(&self.model, "tmp");
        let folder = self.model.parent().ok_or_else(not_a_file)?;
        _ = fs::remove_file(&draft);
        let name = draft.file_name().ok_or_else(not_a_file)?;
        let mut draft = tempfile::Builder::new().prefix(name).rand_bytes(0).tempfile_in(folder)?;
        recognizer.write(draft.as_file_mut())?;
        #[cfg(unix)]
        keep_access(&self.model, draft.as_file())?;
        draft.as_file().sync_all()?;
        rename(draft.into_temp_path(), &self.model)?;
        let mut followed = recognizer.file();
        // A backup does not take the place of the file that the model follows.
        if followed
            .as_ref()
            .is_none_or(|stamp| stamp.path.canonicalize().is_ok_and(|it| it == self.model))
        {
            *followed = path.metadata().ok().map(|about| Stamp::new(path, &about));
        }
        // The model is in place; this only hastens the rename to the disk, where that can be done.
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

#[cfg(unix)]
impl Drop for Lock {
    fn drop(&mut self) {
        _ = fs::remove_file(hidden_beside(&self.model, "lock"));
    }
}

/// Gives the `draft` the mode, owner and group of the model that it is to replace, if there is one.
/// Otherwise an administrator's change would lock out the door that reads it.
#[cfg(unix)]
fn keep_access(model: &Path, draft: &File) -> io::Result<()> {
    use std::io::Read;
    use std::os::unix::fs::{MetadataExt, fchown};

    let Ok(mut old) = File::open(model) else {
        return Ok(());
    };
    let mut start = [0; 8];
    if old.read_exact(&mut start).is_err() || start != *super::container::MAGIC {
        return Ok(());
    }
    let (old, new) = (old.metadata()?, draft.metadata()?);
    if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
        let explained = |cause: io::Error| {
            let advice = "its owner and group cannot be kept; change it as its owner, or as root";
            io::Error::new(cause.kind(), format!("{advice} ({cause})"))
        };
        fchown(draft, Some(old.uid()), Some(old.gid())).map_err(explained)?;
    }
    if old.mode() != new.mode() {
        draft.set_permissions(old.permissions())?;
    }
    Ok(())
}

/// Windows refuses to replace a file while a reader that does not share it, such as a virus
/// scanner, has it open. Those readers are soon done. Unlike a plain rename, `persist` clears the
/// attribute by which Windows would keep the model out of replication.
fn rename(mut draft: TempPath, to: &Path) -> io::Result<()> {
    for _ in 1..RENAMES.0 {
        match draft.persist(to) {
            Ok(()) => return Ok(()),
            Err(refused) => draft = refused.path,
        }
        thread::sleep(RENAMES.1);
    }
    draft.persist(to).map_err(|refused| refused.error)
}

fn hidden_beside(model: &Path, extension: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(model.file_name().unwrap_or_default());
    model.with_file_name(name).with_added_extension(extension)
}

/// The standard library does not promise locks on every Unix, and Android must have them.
///
/// Android's shared storage has no `flock`. There a record lock keeps other processes out, if it
/// has those, and a mutex other threads, which share their process's record locks.
#[cfg(unix)]
fn lock_exclusively(file: &File) -> io::Result<Option<Turn>> {
    use std::sync::{Mutex, PoisonError};

    use rustix::fs::{FlockOperation::LockExclusive, fcntl_lock, flock};
    use rustix::io::{Errno, retry_on_intr};
    static WRITERS: Mutex<()> = Mutex::new(());
    let is_missing = |error| [Errno::NOSYS, Errno::NOLCK, Errno::OPNOTSUPP].contains(&error);
    match retry_on_intr(|| flock(file, LockExclusive)) {
        Err(error) if is_missing(error) => {}
        locked => return Ok(locked.map(|()| None)?),
    }
    let turn = WRITERS.lock().unwrap_or_else(PoisonError::into_inner);
    match retry_on_intr(|| fcntl_lock(file, LockExclusive)) {
        Err(error) if !is_missing(error) => Err(error.into()),
        _ => Ok(Some(turn)),
    }
}

#[cfg(not(unix))]
fn lock_exclusively(file: &File) -> io::Result<Option<Turn>> {
    file.lock().map(|()| None)
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        there => Ok(there?.ino() == file.metadata()?.ino()),
    }
}

/// Elsewhere the lock file is never removed.
#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}
