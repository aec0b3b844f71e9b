//! Words as a POSIX shell reads them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use hsalab_formats::Name;

/// `word`, in quotes if it needs them.
pub(super) fn quote(word: &OsStr) -> Vec<u8> {
    let bytes = word.as_bytes();
    if !bytes.is_empty()
        && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-+./:,@".contains(byte))
    {
        return bytes.to_vec();
    }
    let parts: Vec<_> = bytes.split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&br#"'"'"'"#[..])[..], b"'"].concat()
}

/// `word` for a command that a message suggests. It cannot drive the terminal.
pub(super) fn display(word: &OsStr) -> String {
    let quoted = quote(word);
    match str::from_utf8(&quoted) {
        Ok(text) if !text.contains(char::is_control) => text.to_owned(),
        _ => Name::from(quoted.as_slice()).to_string(),
    }
}
