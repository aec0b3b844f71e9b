//! The fixed-size parts of a file. All their numbers are little-endian.

use super::{Content, MAX_CHUNK, VERSION};
use crate::ErrorKind;

/// Not text, and changed by any transfer that rewrites line ends.
pub(crate) const MAGIC: [u8; 8] = *b"\x89HSAL\r\n\x1a";

pub(super) const PREAMBLE: usize = 24;
pub(super) const CHUNK_HEAD: usize = 16;

/// The start of a file. `unwritten` is the one thing ever rewritten: a full disk has no room for a
/// record of the loss, but it can still change bytes in place.
pub(super) fn preamble(content: Content, unwritten: u64) -> [u8; PREAMBLE] {
    let mut bytes = [0; PREAMBLE];
    bytes[..8].copy_from_slice(&MAGIC);
    bytes[8..10].copy_from_slice(&VERSION.to_le_bytes());
    bytes[10..12].copy_from_slice(&(content as u16).to_le_bytes());
    bytes[12..20].copy_from_slice(&unwritten.to_le_bytes());
    seal(&mut bytes);
    bytes
}

/// Checks the start of a file, which may be short, and returns its count of unwritten records.
pub(super) fn parse_preamble(bytes: &[u8], expected: Content) -> Result<u64, ErrorKind> {
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(ErrorKind::NotATrace);
    }
    if bytes.len() < PREAMBLE {
        return Err(ErrorKind::Headerless);
    }
    match u16::from_le_bytes(array_at(bytes, 8)) {
        VERSION => {}
        version => return Err(ErrorKind::Version(version)),
    }
    if !is_sealed(bytes) {
        return Err(ErrorKind::Corrupt { offset: 0, reason: "the preamble fails its checksum" });
    }
    if u16::from_le_bytes(array_at(bytes, 10)) != expected as u16 {
        return Err(ErrorKind::WrongContent(expected));
    }
    Ok(u64::from_le_bytes(array_at(bytes, 12)))
}

/// What precedes a chunk's payload. It has its own checksum, so that a damaged length is not
/// mistaken for a file that was cut short.
pub(super) struct ChunkHead {
    pub(super) length: usize,
    checksum: u32,
}

impl ChunkHead {
    pub(super) fn encode(sequence: u32, payload: &[u8]) -> [u8; CHUNK_HEAD] {
        let mut bytes = [0; CHUNK_HEAD];
        bytes[..4].copy_from_slice(&(payload.len() as u32).to_le_bytes());
        bytes[4..8].copy_from_slice(&sequence.to_le_bytes());
        bytes[8..12].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        seal(&mut bytes);
        bytes
    }

    pub(super) fn parse(bytes: &[u8], sequence: u32) -> Result<Self, &'static str> {
        let word = |at| u32::from_le_bytes(array_at(bytes, at));
        if !is_sealed(bytes) {
            Err("a chunk's head fails its checksum")
        } else if word(4) != sequence {
            Err("a chunk is missing, repeated or out of order")
        } else if word(0) as usize > MAX_CHUNK {
            Err("a chunk is over the limit of 16 MiB")
        } else {
            Ok(Self { length: word(0) as usize, checksum: word(8) })
        }
    }

    pub(super) fn matches(&self, payload: &[u8]) -> bool {
        crc32fast::hash(payload) == self.checksum
    }
}

fn array_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}

/// Makes the last four bytes the checksum of the others.
fn seal(bytes: &mut [u8]) {
    let (body, checksum) = bytes.split_at_mut(bytes.len() - 4);
    checksum.copy_from_slice(&crc32fast::hash(body).to_le_bytes());
}

fn is_sealed(bytes: &[u8]) -> bool {
    bytes.split_last_chunk().is_some_and(|(body, checksum)| crc32fast::hash(body).to_le_bytes() == *checksum)
}
