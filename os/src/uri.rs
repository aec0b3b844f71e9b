//! Paths in URIs.

use std::fmt::Display;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A path as the part of a URI.
pub fn path(path: &Path) -> impl Display {
    percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED)
}
