//! Text that came from the traced program.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use crate::wire::{self, Field, Malformed};

/// Bytes that are usually UTF-8: a kernel's name, a marker's text, a path. Cheap to clone.
///
/// `Display` gives one line that cannot drive a terminal, and that differs for different names.
///
/// ```
/// let name = hsalab_formats::Name::from(&b"caf\xc3\xa9\x1b[2J\xff"[..]);
/// assert_eq!(name.to_string(), r"café\u{1b}[2J\xff");
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<[u8]>);

impl Name {
    /// The bytes as they were recorded.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether there are no bytes, which in most fields means "not known".
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text for formats that do their own escaping: intact, with invalid bytes as `\xNN`.
    pub fn to_text(&self) -> Cow<'_, str> {
        if let Ok(text) = str::from_utf8(&self.0) {
            return text.into();
        }
        let pieces = self.0.utf8_chunks();
        pieces.map(|piece| format!("{}{}", piece.valid(), piece.invalid().escape_ascii())).collect()
    }
}

/// Whether a terminal or editor would act on `c`: controls, line breaks and direction overrides.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::with_capacity(self.0.len());
        for piece in self.0.utf8_chunks() {
            for c in piece.valid().chars() {
                if c == '\\' || is_unprintable(c) {
                    text.extend(c.escape_default());
                } else {
                    text.push(c);
                }
            }
            write!(text, "{}", piece.invalid().escape_ascii())?;
        }
        f.pad(&text)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.to_string().replace('"', "\\\""))
    }
}

macro_rules! from_bytes {
    ($($type:ty => |$value:ident| $bytes:expr;)*) => {$(
        impl From<$type> for Name {
            fn from($value: $type) -> Self {
                Self(Arc::from($bytes))
            }
        }
    )*};
}

from_bytes! {
    &[u8] => |bytes| bytes;
    Vec<u8> => |bytes| bytes;
    &str => |text| text.as_bytes();
    String => |text| text.into_bytes();
    &OsStr => |text| text.as_bytes();
    &Path => |path| path.as_os_str().as_bytes();
}

impl PartialEq<&str> for Name {
    fn eq(&self, text: &&str) -> bool {
        self.as_bytes() == text.as_bytes()
    }
}

impl Field for Name {
    fn put(&self, out: &mut Vec<u8>) {
        (self.0.len() as u64).put(out);
        out.extend_from_slice(&self.0);
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        wire::take_sized(input).map(Self::from)
    }
}
