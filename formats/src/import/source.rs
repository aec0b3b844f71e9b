//! One of the user's files, as the bytes or text in it.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use tempfile::{NamedTempFile, TempPath};

use crate::Error;
use crate::folder::Converted;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Beyond its first [`FREE_EXPANSION`] bytes, gzip may expand this many times. Traces reach 10 to 50.
const MAX_EXPANSION: u64 = 400;
const FREE_EXPANSION: u64 = 16 << 20;
const BUFFER: usize = 64 << 10;

/// A file that can be read any number of times, one reader after another.
pub(super) struct Source {
    path: PathBuf,
    /// What came through the pipe, if it is one.
    spool: Option<NamedTempFile>,
    is_gzip: bool,
    unpacked: OnceCell<TempPath>,
    was_cut: Rc<Cell<bool>>,
}

impl Source {
    pub(super) fn of_file(path: &Path) -> Result<Self, Error> {
        Self::new(path, None)
    }

    /// Keeps all that `pipe` gives in a temporary file.
    pub(super) fn of_pipe(path: &Path, pipe: &mut dyn Read) -> Result<Self, Error> {
        let mut spool = NamedTempFile::with_prefix("hsalab-import-").map_err(Converted::no_room)?;
        copy_all(pipe, spool.as_file_mut()).map_err(|error| Error::at(path, error))?;
        Self::new(path, Some(spool))
    }

    fn new(path: &Path, spool: Option<NamedTempFile>) -> Result<Self, Error> {
        let mut source = Self {
            path: path.to_owned(),
            spool,
            is_gzip: false,
            unpacked: OnceCell::new(),
            was_cut: Rc::default(),
        };
        let mut magic = Vec::new();
        source.bytes()?.take(2).read_to_end(&mut magic).map_err(|error| source.blame(error))?;
        source.is_gzip = magic == GZIP_MAGIC;
        Ok(source)
    }

    /// The user's name for it.
    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether opening [`path`](Self::path) gives its [`bytes`](Self::bytes).
    pub(super) fn is_plain(&self) -> bool {
        !self.is_gzip && self.spool.is_none()
    }

    /// Whether a reader has found that the gzip stream stops early, which it takes as the end.
    pub(super) fn was_cut(&self) -> bool {
        self.was_cut.get()
    }

    /// Names this file in an error that names none.
    pub(super) fn blame(&self, error: impl Into<Error>) -> Error {
        let error = error.into();
        if error.path().is_some() { error } else { Error::at(&self.path, error) }
    }

    /// A file that holds its [`bytes`](Self::bytes), for a reader that must seek.
    pub(super) fn unpacked(&self) -> Result<&Path, Error> {
        if !self.is_gzip {
            return Ok(self.spool.as_ref().map_or(self.path(), NamedTempFile::path));
        }
        if let Some(copy) = self.unpacked.get() {
            return Ok(copy);
        }
        let mut copy = NamedTempFile::with_prefix("hsalab-import-").map_err(Converted::no_room)?;
        copy_all(&mut self.bytes()?, copy.as_file_mut()).map_err(|error| self.blame(error))?;
        Ok(self.unpacked.get_or_init(|| copy.into_temp_path()))
    }

    /// The content from its start, decompressed.
    pub(super) fn bytes(&self) -> Result<Box<dyn Read>, Error> {
        let stored = self.spool.as_ref().map_or(self.path(), NamedTempFile::path);
        let file = File::open(stored).map_err(|error| self.blame(error))?;
        if !self.is_gzip {
            return Ok(Box::new(file));
        }
        let decoder = MultiGzDecoder::new(BufReader::with_capacity(BUFFER, file));
        Ok(Box::new(Gunzip { decoder, produced: 0, allowed: 0, was_cut: Rc::clone(&self.was_cut) }))
    }

    /// The content without a byte-order mark, and as UTF-8 if that said UTF-16. Invalid UTF-8 passes.
    pub(super) fn text(&self) -> Result<impl BufRead + use<>, Error> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.bytes()?);
        Ok(BufReader::with_capacity(BUFFER, text))
    }
}

pub(super) fn copy_all(from: &mut dyn Read, to: &mut File) -> io::Result<()> {
    io::copy(from, to).map(drop)
}

struct Gunzip {
    decoder: MultiGzDecoder<BufReader<File>>,
    produced: u64,
    /// How much may be produced from the input that had been read when last asked.
    allowed: u64,
    was_cut: Rc<Cell<bool>>,
}

impl Gunzip {
    fn limit_expansion(&mut self) -> io::Result<()> {
        if self.produced > self.allowed {
            let consumed = self.decoder.get_mut().stream_position()?;
            self.allowed = consumed.saturating_mul(MAX_EXPANSION).saturating_add(FREE_EXPANSION);
        }
        if self.produced > self.allowed {
            return Err(io::Error::other(format!(
                "the gzip data expands over the limit of {MAX_EXPANSION} times; if it is a trace, unpack it first"
            )));
        }
        Ok(())
    }
}

impl Read for Gunzip {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(bytes) {
            Ok(count) => {
                self.produced += count as u64;
                self.limit_expansion().map(|()| count)
            }
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.was_cut.set(true);
                Ok(0)
            }
            Err(error) if error.raw_os_error().is_some() => Err(error),
            Err(error) => Err(io::Error::other(format!("the gzip data is damaged ({error})"))),
        }
    }
}
