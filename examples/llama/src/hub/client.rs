//! The hub's HTTP protocol.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, Uri};
use ureq::tls::{Certificate, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use crate::files::is_plain_name;
use crate::{Error, Result};

const MAX_REDIRECTS: usize = 10;

pub(super) struct Client {
    agent: Agent,
    authorization: Option<String>,
}

pub(super) enum Lookup {
    Found(Remote),
    Absent,
    Refused(u16),
}

/// What the hub says of a file.
pub(super) struct Remote {
    pub commit: String,
    pub etag: String,
    pub size: Option<u64>,
}

impl Client {
    pub(super) fn new(token: Option<&str>) -> Self {
        // The system's certificates, or those that SSL_CERT_FILE and SSL_CERT_DIR name.
        let certs = rustls_native_certs::load_native_certs().certs;
        let roots = certs.iter().map(|der| Certificate::from_der(der).to_owned());
        #[allow(deprecated, reason = "ring lacks post-quantum keys, but is a far smaller build")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(roots.into())
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(20)))
            // Generous, since a mirror may fetch a whole file before it answers.
            .timeout_per_read(Some(Duration::from_secs(300)));
        Self {
            agent: config.build().into(),
            authorization: token.map(|token| format!("Bearer {token}")),
        }
    }

    /// Follows redirects only within the hub: one to its storage already describes the file.
    pub(super) fn look_up(&self, url: &str) -> Result<Lookup> {
        let mut next = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let request = self.agent.head(&next).config().max_redirects(0).build();
            let response = self.send(request).map_err(|cause| Error::Unreachable {
                url: url.into(),
                cause: cause.to_string(),
            })?;
            match (response.status().as_u16(), header(&response, "location")) {
                (300..=399, Some(path)) if path.starts_with('/') => next = with_path(url, path)?,
                (200..=399, _) => return describe(url, &response).map(Lookup::Found),
                (404, _) => return Ok(Lookup::Absent),
                (status @ (401 | 403), _) => return Ok(Lookup::Refused(status)),
                _ => return Err(failed(url, format!("HTTP {}", response.status()))),
            }
        }
        Err(failed(url, format!("more than {MAX_REDIRECTS} redirects")))
    }

    /// Asks for the bytes from `start` on. Also gives where the body does start, as a server may
    /// send the whole file.
    pub(super) fn get(&self, url: &str, start: u64) -> Result<(u64, Body)> {
        let mut request = self.agent.get(url);
        if start > 0 {
            request = request.header("range", format!("bytes={start}-"));
        }
        let response = self.send(request).map_err(|cause| failed(url, cause))?;
        match response.status().as_u16() {
            200 => Ok((0, response.into_body())),
            206 => Ok((start, response.into_body())),
            _ => Err(failed(url, format!("HTTP {}", response.status()))),
        }
    }

    fn send(&self, request: RequestBuilder<WithoutBody>) -> Result<Response<Body>, ureq::Error> {
        match &self.authorization {
            Some(value) => request.header("authorization", value).call(),
            None => request.call(),
        }
    }
}

pub(super) fn failed(url: &str, cause: impl Display) -> Error {
    Error::Download { url: url.into(), cause: cause.to_string() }
}

fn describe(url: &str, response: &Response<Body>) -> Result<Remote> {
    let get = |name| header(response, name);
    // Both become file names in the cache.
    let name = |what: &str, value: Option<&str>| match value {
        Some(value) if is_plain_name(value) => Ok(value.to_owned()),
        Some(value) => Err(failed(url, format!("the server gave the unusable {what} `{value}`"))),
        None => Err(failed(url, format!("the server gave no {what}; is it a Hugging Face hub?"))),
    };
    let etag = get("x-linked-etag").or(get("etag"));
    let length = get("content-length").filter(|_| response.status().is_success());
    Ok(Remote {
        commit: name("commit", get("x-repo-commit"))?,
        etag: name("ETag", etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"')))?,
        size: get("x-linked-size").or(length).and_then(|size| size.parse().ok()),
    })
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn with_path(url: &str, path: &str) -> Result<String> {
    let uri = url.parse::<Uri>().map_err(|cause| failed(url, cause))?;
    match (uri.scheme(), uri.authority()) {
        (Some(scheme), Some(host)) => Ok(format!("{scheme}://{host}{path}")),
        _ => Err(failed(url, "the address has no host")),
    }
}
