//! The text of a configuration file, however an editor saved it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(crate) const MAX_FILE: usize = 1 << 20;
/// Text without a file travels in a variable, which Linux limits to 128 KiB.
pub(crate) const MAX_TEXT: usize = 100 << 10;

pub(crate) fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE {
        return Err(io::Error::other(format!("it is longer than {} KiB", MAX_FILE >> 10)));
    }
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // What is not UTF-8 is most likely Latin-1, in a comment or in "µs".
        _ => String::from_utf8(bytes)
            .unwrap_or_else(|error| error.as_bytes().iter().map(|&byte| char::from(byte)).collect()),
    };
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " "))
}
