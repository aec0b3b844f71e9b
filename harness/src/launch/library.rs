//! The libraries that the user names: where they are, and what they export.

use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use object::elf::{FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian, ReadCache, StringTable};

use crate::Error;

/// The library's path from any working folder. The loader and the runtime both go on without a missing one.
pub(super) fn locate(library: &Path) -> io::Result<PathBuf> {
    match fs::metadata(library)?.is_file() {
        true => fs::File::open(library).and_then(|_| path::absolute(library)),
        false => Err(io::Error::other("it is not a file")),
    }
}

pub(super) fn locate_tool(tool: &Path) -> Result<PathBuf, Error> {
    locate(tool).map_err(|cause| Error::Tool { path: tool.to_owned(), cause })
}

/// As [`locate`], for `LD_PRELOAD`.
pub(super) fn locate_to_preload(library: &Path) -> io::Result<PathBuf> {
    let path = locate(library)?;
    match path.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte)) {
        true => Err(io::Error::other("LD_PRELOAD cannot name a path with a space or a colon")),
        false => Ok(path),
    }
}

/// Whether a library defines each of these dynamic symbols. A file that is no 64-bit library defines none.
pub(super) fn exports<const N: usize>(library: &Path, names: [&str; N]) -> [bool; N] {
    let read = || {
        // Opening a pipe would wait.
        let file = &ReadCache::new(fs::File::open(Some(library).filter(|path| path.is_file())?).ok()?);
        let sections = FileHeader64::parse(file).ok()?.sections(LittleEndian, file).ok()?;
        let symbols = sections.symbols(LittleEndian, file, SHT_DYNSYM).ok()?;
        // In one piece, or each name would be a read of its own.
        let text = sections.section(symbols.string_section()).ok()?.data(LittleEndian, file).ok()?;
        let text = StringTable::new(text, 0, text.len() as u64);
        let defined = || symbols.iter().filter(|symbol| !symbol.is_undefined(LittleEndian));
        Some(names.map(|name| defined().any(|it| it.name(LittleEndian, text) == Ok(name.as_bytes()))))
    };
    read().unwrap_or([false; N])
}

/// Which way a tool library gets to see a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ToolKind {
    /// The runtime calls its `OnLoad`. A library that is no tool counts as this too, and the mock says what it lacks.
    Hsa,
    /// rocprofiler-sdk calls its `rocprofiler_configure`.
    Sdk,
    /// It has both, and is an HSA tool unless an SDK is named.
    Either,
}

impl ToolKind {
    pub(crate) fn of(library: &Path) -> Self {
        match exports(library, ["rocprofiler_configure", "OnLoad"]) {
            [true, true] => Self::Either,
            [true, false] => Self::Sdk,
            [false, _] => Self::Hsa,
        }
    }
}
