//! Words as a POSIX shell reads them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// `word`, in quotes if it needs them.
pub fn quote(word: &OsStr) -> Vec<u8> {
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
pub fn display(word: &OsStr) -> String {
    match String::from_utf8(quote(word)) {
        Ok(text) if !text.contains(char::is_control) => text,
        // bash and zsh read escapes in this form, as POSIX now does.
        _ => format!("$'{}'", word.as_bytes().escape_ascii()),
    }
}
