//! One model's part of the standard cache:
//!
//! ```text
//! models--OWNER--NAME/refs/main               the commit
//!                     blobs/ETAG              a file's contents
//!                     snapshots/COMMIT/FILE   a link to its blob
//!                     .no_exist/COMMIT/FILE   an empty note that the model has no such file
//! ```

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::files::is_plain_name;
use crate::{Error, Result};

pub(super) struct Cache {
    root: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub(super) fn new(cache: &Path, model: &str) -> Self {
        let folder = format!("models--{}", model.replace('/', "--"));
        Self { root: cache.join(&folder), locks: cache.join(".locks").join(folder) }
    }

    pub(super) fn commit(&self) -> Option<String> {
        let text = fs::read_to_string(self.root.join("refs/main")).ok()?;
        Some(text.trim().to_owned()).filter(|commit| is_plain_name(commit))
    }

    pub(super) fn blob(&self, etag: &str) -> PathBuf {
        self.root.join("blobs").join(etag)
    }

    pub(super) fn snapshot(&self, commit: &str, file: &str) -> PathBuf {
        self.root.join("snapshots").join(commit).join(file)
    }

    pub(super) fn is_absent(&self, commit: &str, file: &str) -> bool {
        self.absence(commit, file).exists()
    }

    pub(super) fn mark_absent(&self, commit: &str, file: &str) -> Result<()> {
        create(&self.absence(commit, file), |path| fs::write(path, ""))
    }

    /// Keeps other processes from writing a blob until the returned file is dropped.
    pub(super) fn lock(&self, etag: &str) -> Result<File> {
        create(&self.locks.join(format!("{etag}.lock")), |path| {
            let file = File::create(path)?;
            file.lock()?;
            Ok(file)
        })
    }

    /// Makes a finished blob visible as `file`.
    pub(super) fn link(&self, commit: &str, file: &str, etag: &str) -> Result<PathBuf> {
        let path = self.snapshot(commit, file);
        if !path.exists() {
            // A link whose blob is gone does not "exist", yet is in the way.
            fs::remove_file(&path).ok();
            create(&path, |path| {
                symlink(Path::new("../../blobs").join(etag), path)
                    .or_else(|_| fs::rename(self.blob(etag), path))
            })?;
        }
        if self.commit().as_deref() != Some(commit) {
            create(&self.root.join("refs/main"), |path| fs::write(path, commit))?;
        }
        Ok(path)
    }

    fn absence(&self, commit: &str, file: &str) -> PathBuf {
        self.root.join(".no_exist").join(commit).join(file)
    }
}

/// Runs `make` on `path` once its folder exists.
pub(super) fn create<T>(path: &Path, make: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| make(path)).map_err(Error::io(path))
}

#[cfg(unix)]
use std::os::unix::fs::symlink;

/// Links need special rights on Windows, so there the blob itself moves into the snapshot.
#[cfg(not(unix))]
fn symlink(_: PathBuf, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
