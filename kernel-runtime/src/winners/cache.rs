//! The file of winners. `docs/tuning.md` has its format.
//!
//! It only grows, by one appended line at a time, so processes need no lock to share it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::{DeviceInfo, Features};

const FILE: &str = "winners-v1.txt";

/// Of a longer file only the end is read, which is the newest part.
const MOST_BYTES: u64 = 16 << 20;

pub(crate) struct Cache {
    folder: PathBuf,
    device: String,
}

impl Cache {
    pub fn new(folder: &Path, info: &DeviceInfo) -> Self {
        let DeviceInfo { name, backend, driver, features, limits, subgroup_size, .. } = info;
        // The same adapter may be opened with less, and then not run each candidate.
        let lanes = subgroup_size.as_ref().map_or(0, |sizes| *sizes.end());
        let room = [limits.max_buffers, limits.max_shared_bytes, limits.max_workgroup_invocations];
        // No candidate needs it, and stored lines do not name it.
        let features = features.without(Features::INT16);
        let device =
            format!("{name:?} {backend:?} {driver:?} {:?} {lanes} {room:?}", features.to_string());
        Self { folder: folder.into(), device }
    }

    /// This device's keys and winners, from the oldest.
    pub fn read(&self) -> Vec<(String, usize)> {
        let entry = |line: &str| {
            let (text, sum) = line.rsplit_once('\t')?;
            let own = text.strip_prefix(&self.device).filter(|_| sum == checksum(text))?;
            let (key, winner) = own.strip_prefix('\t')?.split_once('\t')?;
            Some((key.into(), winner.parse().ok()?))
        };
        let bytes = self.last_bytes().unwrap_or_default();
        String::from_utf8_lossy(&bytes).lines().filter_map(entry).collect()
    }

    /// Tells whether it worked.
    pub fn append(&self, key: &str, winner: usize) -> bool {
        let text = format!("{}\t{key}\t{winner}", self.device);
        // The line's end comes first, in case the last writer was cut off.
        let line = format!("\n{text}\t{}", checksum(&text));
        let written = fs::create_dir_all(&self.folder).and_then(|()| {
            File::options().create(true).append(true).open(self.path()?)?.write_all(line.as_bytes())
        });
        if let Err(error) = &written {
            log::warn!("cannot add to the tuning cache in {}: {error}", self.folder.display());
        }
        written.is_ok()
    }

    fn last_bytes(&self) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(self.path()?)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_BYTES)))?;
        file.take(MOST_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    }

    /// To open a pipe would wait for its other end, and a link may lead to anyone's file.
    fn path(&self) -> io::Result<PathBuf> {
        let path = self.folder.join(FILE);
        match fs::symlink_metadata(&path) {
            Ok(found) if !found.is_file() => {
                Err(io::Error::other(format!("{FILE} is not a regular file")))
            }
            _ => Ok(path),
        }
    }
}

/// FNV-1a of 32 bits. The standard library's hash may change between its versions.
fn checksum(text: &str) -> String {
    let mix = |sum: u32, byte: u8| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:08x}", text.bytes().fold(0x811c_9dc5, mix))
}

#[cfg(all(test, feature = "cpu"))]
mod tests {
    use super::*;

    #[test]
    fn a_device_keeps_the_name_that_it_had_without_16_bit_integers() {
        let before = crate::Device::cpu().unwrap().info().clone();
        let after = DeviceInfo { features: before.features | Features::INT16, ..before.clone() };
        let [before, after] = [before, after].map(|info| Cache::new(Path::new(""), &info).device);
        assert_eq!(before, after);
    }
}
