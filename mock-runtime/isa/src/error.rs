//! Why a code object was refused.

use std::fmt;

/// Why a code object cannot be read or loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The file is not a linked ELF file for AMD GPUs under HSA.
    NotACodeObject,
    /// The code object has this version, which is not 3 to 6.
    UnsupportedVersion(u16),
    /// The header names a processor by this unknown number.
    UnknownProcessor(u8),
    /// The file is truncated, inconsistent or beyond a limit, in the way described.
    Corrupt(String),
    /// The code needs this symbol, which nothing defines.
    Undefined(Vec<u8>),
}

impl Error {
    pub(crate) fn corrupt(cause: impl fmt::Display) -> Self {
        Self::Corrupt(cause.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotACodeObject => write!(f, "not a linked AMDGPU code object"),
            Self::UnsupportedVersion(version) => {
                write!(f, "code object version {version} is not supported; versions 3 to 6 are")
            }
            Self::UnknownProcessor(number) => write!(f, "code object for unknown processor {number:#x}"),
            Self::Corrupt(cause) => write!(f, "corrupt code object: {cause}"),
            Self::Undefined(name) => write!(f, "undefined symbol \"{}\"", name.escape_ascii()),
        }
    }
}

impl std::error::Error for Error {}
