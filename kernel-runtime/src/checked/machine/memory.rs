//! Buffers, shared arrays and tables.

use super::Job;
use super::program::Kind;
use super::shadow::Shadow;
use crate::checked::Space;

pub enum Bytes<'a> {
    Fixed(&'a [u8]),
    Lent(&'a mut [u8]),
    Own(Vec<u8>),
}

pub struct Memory<'a> {
    /// As the kernel reaches it. That of a shared array has `[]` where each index goes.
    pub spelling: &'a str,
    /// `None` for a table, which a GPU keeps with the code.
    pub space: Option<Space>,
    /// Where a view starts in its buffer.
    pub start: u64,
    pub bytes: Bytes<'a>,
    pub shadow: Option<Shadow>,
}

impl<'a> Memory<'a> {
    pub fn all(job: Job<'a>, mut buffers: impl Iterator<Item = Bytes<'a>>) -> Vec<Self> {
        let memories = job.program.memories.iter().enumerate().map(|(index, declaration)| {
            let (name, space, start, bytes) = match &declaration.kind {
                Kind::Buffer => {
                    let (name, start) =
                        (job.launch.kernel.slot(index).name, job.launch.buffers[index].offset);
                    (name, Some(Space::Global), start, buffers.next().unwrap_or(Bytes::Fixed(&[])))
                }
                Kind::Shared { name, bytes, .. } => {
                    (*name, Some(Space::Shared), 0, Bytes::Own(vec![0; *bytes]))
                }
                Kind::Table(bytes) => ("", None, 0, Bytes::Fixed(bytes)),
            };
            let shadow = match &bytes {
                Bytes::Fixed(_) => None,
                Bytes::Lent(bytes) => Some(Shadow::new(bytes.len(), declaration)),
                Bytes::Own(bytes) => Some(Shadow::new(bytes.len(), declaration)),
            };
            Self { spelling: name, space, start, bytes, shadow }
        });
        memories.collect()
    }

    pub fn name(&self) -> String {
        self.spelling.replace("[]", "")
    }

    #[inline]
    pub fn contents(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Fixed(bytes) => bytes,
            Bytes::Lent(bytes) => bytes,
            Bytes::Own(bytes) => bytes,
        }
    }

    #[inline]
    pub fn read(&self, address: u64, bytes: u64) -> u64 {
        match self.contents()[address as usize..][..bytes as usize] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref others => others.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        }
    }

    #[inline]
    pub fn write(&mut self, address: u64, bytes: u64, bits: u64) {
        let contents = match &mut self.bytes {
            Bytes::Fixed(_) => return,
            Bytes::Lent(bytes) => bytes,
            Bytes::Own(bytes) => &mut bytes[..],
        };
        contents[address as usize..][..bytes as usize]
            .copy_from_slice(&bits.to_le_bytes()[..bytes as usize]);
    }
}
