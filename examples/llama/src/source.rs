use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::gguf::Gguf;
use crate::hub::Repo;
use crate::{Error, Hub, Result};

/// Where a model's files come from: a folder, a GGUF file, or a Hugging Face repository through its cache.
pub struct Source {
    name: String,
    place: Place,
}

enum Place {
    Folder,
    Gguf(Arc<Gguf>),
    Hub(Box<Repo>),
}

impl Source {
    /// The folder or the GGUF file `name` if there is one, else the model of that name on [`Hub::from_env`].
    pub fn find(name: &str) -> Result<Self> {
        if Path::new(name).is_dir() {
            return Ok(Self { name: name.into(), place: Place::Folder });
        }
        if Gguf::is_named_by(Path::new(name)) {
            return Ok(Self {
                name: name.into(),
                place: Place::Gguf(Gguf::open(Path::new(name))?.into()),
            });
        }
        if Path::new(name).exists() {
            return Err(Error::BadName(name.into()));
        }
        Self::on_hub(Hub::from_env()?, name)
    }

    /// The model `name` on `hub`. Nothing is downloaded until a file is needed.
    pub fn on_hub(hub: Hub, name: &str) -> Result<Self> {
        Ok(Self { name: name.into(), place: Place::Hub(Repo::new(hub, name)?.into()) })
    }

    /// The path or the name that it was asked for by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path of a file that the model must have, downloaded if need be.
    pub fn file(&self, file: &str) -> Result<PathBuf> {
        self.first_of(&[file])
    }

    /// The path of a file that the model may lack.
    pub fn optional_file(&self, file: &str) -> Result<Option<PathBuf>> {
        match self.fetch(file) {
            // Another program may have filled the cache without noting which files do not exist.
            Err(error @ Error::Unreachable { .. }) => {
                eprintln!("warning: going on without an optional file: {error}");
                Ok(None)
            }
            result => result,
        }
    }

    pub(crate) fn gguf(&self) -> Option<&Arc<Gguf>> {
        if let Place::Gguf(file) = &self.place { Some(file) } else { None }
    }

    /// The first of `files` that exists, trying the disk for all before the network for any.
    pub(crate) fn first_of(&self, files: &[&str]) -> Result<PathBuf> {
        if let Some(path) = files.iter().find_map(|file| self.on_disk(file)) {
            return Ok(path);
        }
        for file in files {
            if let Some(path) = self.fetch(file)? {
                return Ok(path);
            }
        }
        Err(Error::MissingFile { model: self.name.clone(), file: files.join(" or ") })
    }

    fn on_disk(&self, file: &str) -> Option<PathBuf> {
        match &self.place {
            Place::Hub(repo) => repo.cached(file),
            Place::Gguf(_) => None,
            Place::Folder => Some(Path::new(&self.name).join(file)).filter(|path| path.exists()),
        }
    }

    fn fetch(&self, file: &str) -> Result<Option<PathBuf>> {
        match (self.on_disk(file), &self.place) {
            (None, Place::Hub(repo)) => repo.download(file),
            (path, _) => Ok(path),
        }
    }
}
