//! Downloads from Hugging Face into the cache that its Python library uses.

mod blob;
mod cache;
mod client;
mod settings;

use std::path::PathBuf;

use crate::files::is_plain_name;
use crate::{Error, Result};
use cache::Cache;
use client::{Client, Lookup};
pub use settings::Hub;

/// One model on a hub. The first download fixes the commit, so files of two versions never mix.
pub(crate) struct Repo {
    hub: Hub,
    name: String,
    cache: Cache,
}

impl Repo {
    pub(crate) fn new(hub: Hub, name: &str) -> Result<Self> {
        if name.split('/').count() > 2 || !name.split('/').all(is_plain_name) {
            return Err(Error::BadName(name.into()));
        }
        Ok(Self { cache: Cache::new(&hub.cache, name), name: name.into(), hub })
    }

    pub(crate) fn cached(&self, file: &str) -> Option<PathBuf> {
        let path = self.cache.snapshot(&self.cache.commit()?, file);
        path.exists().then_some(path)
    }

    /// Gives `None` if the model has no such file.
    pub(crate) fn download(&self, file: &str) -> Result<Option<PathBuf>> {
        let commit = self.cache.commit();
        if commit.as_ref().is_some_and(|commit| self.cache.is_absent(commit, file)) {
            return Ok(None);
        }
        let (model, endpoint) = (self.name.clone(), self.hub.endpoint.clone());
        let revision = commit.as_deref().unwrap_or("main");
        let url = format!("{}/{model}/resolve/{revision}/{file}", endpoint.trim_end_matches('/'));
        if self.hub.offline {
            return Err(Error::Unreachable { url, cause: "HF_HUB_OFFLINE is set".into() });
        }

        let client = Client::new(self.hub.token.as_deref());
        match (client.look_up(&url)?, commit) {
            (Lookup::Found(remote), _) => {
                let _lock = self.cache.lock(&remote.etag)?;
                blob::download(&client, &url, &remote, &self.cache.blob(&remote.etag), file)?;
                self.cache.link(&remote.commit, file, &remote.etag).map(Some)
            }
            (Lookup::Absent, Some(commit)) => self.cache.mark_absent(&commit, file).map(|()| None),
            (Lookup::Absent, None) => {
                Err(Error::UnknownModel { model, endpoint, file: file.into() })
            }
            (Lookup::Refused(status), _) => Err(Error::Refused { model, endpoint, status }),
        }
    }
}
