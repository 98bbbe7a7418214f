//! Downloading one file, so that it appears whole and verified or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use ring::digest::{Context, SHA256};

use super::cache::create;
use super::client::{Client, Remote, failed};
use crate::{Error, Result};

pub(super) fn download(
    client: &Client,
    url: &str,
    remote: &Remote,
    blob: &Path,
    label: &str,
) -> Result<()> {
    if verify(blob, remote).is_ok() {
        return Ok(());
    }
    let partial = blob.with_added_extension("incomplete");
    let mut file = create(&partial, |path| File::options().create(true).append(true).open(path))?;
    let have = file.metadata().map_err(Error::io(&partial))?.len();
    let resumable = remote.size.is_some_and(|size| have < size);
    let (start, body) = client.get(url, if resumable { have } else { 0 })?;
    if start == 0 {
        file = File::create(&partial).map_err(Error::io(&partial))?;
    }

    let bar = progress_bar(label, remote.size, start);
    let copied = io::copy(&mut bar.wrap_read(body.into_reader()), &mut file);
    bar.abandon();
    copied.map_err(|cause| failed(url, format!("{cause}; run again to resume")))?;
    file.sync_all().map_err(Error::io(&partial))?;
    drop(file);

    if let Err(cause) = verify(&partial, remote) {
        fs::remove_file(&partial).map_err(Error::io(&partial))?;
        return Err(failed(url, cause));
    }
    fs::rename(&partial, blob).map_err(Error::io(blob))
}

fn verify(path: &Path, remote: &Remote) -> io::Result<()> {
    let found = fs::metadata(path)?.len();
    if let Some(size) = remote.size.filter(|&size| size != found) {
        return Err(io::Error::other(format!("got {found} bytes in place of {size}")));
    }
    // A large file's ETag is its SHA-256.
    let etag = &remote.etag;
    if etag.len() == 64 {
        let found = sha256(path)?;
        if !found.eq_ignore_ascii_case(etag) {
            return Err(io::Error::other(format!("its SHA-256 is {found}, not {etag}")));
        }
    }
    Ok(())
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hash) = (File::open(path)?, Context::new(&SHA256));
    let mut chunk = vec![0; 1 << 20];
    while let count @ 1.. = file.read(&mut chunk)? {
        hash.update(&chunk[..count]);
    }
    Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn progress_bar(label: &str, size: Option<u64>, start: u64) -> ProgressBar {
    let template = "{msg:24} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new);
    // A log gets no bar, yet should say what the wait is for.
    if bar.is_hidden() {
        match size {
            Some(size) => eprintln!("downloading {label} ({})", indicatif::HumanBytes(size)),
            None => eprintln!("downloading {label}"),
        }
    }
    bar.with_style(style).with_message(label.to_owned()).with_position(start)
}
