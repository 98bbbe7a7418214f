//! Reading a model's files, with errors that name them.

use std::fs;
use std::path::{Component, Path};

use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path).map_err(Error::io(path))?;
    refuse_lfs_pointer(path, &bytes)?;
    Ok(bytes)
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&read(path)?).map_err(|cause| Error::damaged(path, cause))
}

/// A clone made without Git LFS has a few lines of text in place of each large file.
pub(crate) fn refuse_lfs_pointer(path: &Path, start: &[u8]) -> Result<()> {
    if start.starts_with(b"version https://git-lfs") {
        return Err(Error::LfsPointer(path.into()));
    }
    Ok(())
}

/// Whether a name from a file or a server can be joined to a folder without leaving it.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let first = Path::new(name).components().next();
    name.chars().all(allowed) && matches!(first, Some(Component::Normal(_)))
}
