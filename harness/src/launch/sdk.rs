//! The rocprofiler-sdk that a program gets.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::library::{exports, locate_to_preload};
use crate::{Error, Libraries};

/// What stands for hsalab's own library where a path could.
const OURS: &str = "hsalab";
const FOLDERS: [&str; 3] = ["", "lib", "lib64"];
const FILES: [&str; 2] = ["librocprofiler-sdk.so", "librocprofiler-sdk.so.1"];

/// A rocprofiler-sdk library. It displays as `hsalab's rocprofiler-sdk`, or with its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sdk {
    path: PathBuf,
    is_embedded: bool,
    is_ours: bool,
}

impl Sdk {
    pub(super) fn embedded(libraries: &Libraries) -> Self {
        Self { path: libraries.sdk(), is_embedded: true, is_ours: true }
    }

    /// The library that a value of `--sdk` stands for: `hsalab`, a file, or a ROCm folder.
    pub fn named(name: &Path) -> Result<Self, Error> {
        let libraries = Libraries::unpack()?;
        if name.as_os_str() == OURS || name.parent() == Some(&libraries.sdk_folder()) {
            return Ok(Self::embedded(&libraries));
        }
        Self::at(name).map_err(|cause| Error::Sdk { path: name.to_owned(), cause })
    }

    fn at(name: &Path) -> io::Result<Self> {
        let mut candidates = FOLDERS.iter().flat_map(|folder| FILES.map(|file| name.join(folder).join(file)));
        let file = if name.is_dir() { candidates.find(|path| path.exists()) } else { Some(name.to_owned()) };
        let missing = || io::Error::other(format!("there is no {} in it, nor in its lib or lib64", FILES[0]));
        let path = locate_to_preload(&file.ok_or_else(missing)?)?;
        match exports(&path, ["rocprofiler_set_api_table", "HSA_AMD_TOOL_PRIORITY"]) {
            [true, is_ours] => Ok(Self { path, is_embedded: false, is_ours }),
            _ => Err(io::Error::other("it does not export rocprofiler_set_api_table")),
        }
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is hsalab's or a copy of that, which any runtime loads as an HSA tool. AMD's needs the handshake of ROCm 6.1
    /// and later.
    pub fn is_ours(&self) -> bool {
        self.is_ours
    }

    /// The value of `--sdk` that names it from any working folder.
    pub fn name(&self) -> &OsStr {
        if self.is_embedded { OURS.as_ref() } else { self.path.as_os_str() }
    }
}

impl fmt::Display for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_embedded {
            true => f.write_str("hsalab's rocprofiler-sdk"),
            false => write!(f, "the rocprofiler-sdk at {}", hsalab_os::shell::display(self.path.as_os_str())),
        }
    }
}
