//! Writes a trace in formats that people and other tools read.
//!
//! ```
//! use hsalab_formats::export::{self, Detail};
//! use hsalab_formats::{Folder, trace};
//!
//! let output = tempfile::tempdir()?;
//! trace::Writer::create(output.path())?.write(&trace::End::default().into())?;
//!
//! let mut text = Vec::new();
//! let exported = export::text(&Folder::open(output.path())?, Detail::Full, &mut text)?;
//! assert!(text.starts_with(b"process 1") && exported.warnings.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod atp;
mod chrome;
mod csv;
mod omissions;
mod ordinals;
mod perfetto;
mod rocpd;
mod text;
mod timeline;

use std::path::Path;

pub use atp::atp;
pub use chrome::chrome;
pub use csv::csv;
pub use perfetto::perfetto;
pub use rocpd::{is_foreign_database, rocpd};
pub use text::{Detail, text};

use crate::trace::{Catalogue, Gaps, Reader, Record};
use crate::{Error, Folder, Header, Name};

/// What an export has to say besides its output.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Exported {
    /// One printable line for each thing that the trace lacks. Show them to the user.
    pub warnings: Vec<String>,
}

impl Exported {
    fn new(folder: &Folder) -> Self {
        Self { warnings: folder.warnings() }
    }

    /// Reads a whole file, noting its gaps.
    fn scan(
        &mut self,
        folder: &Folder,
        file: &Path,
        visit: &mut dyn FnMut(&Record) -> Result<(), Error>,
    ) -> Result<Scanned, Error> {
        let (mut reader, mut gaps) = (Reader::open(file)?, Gaps::default());
        let mut slot = None;
        while let Some(record) = reader.read(&mut slot)? {
            gaps.observe(record);
            visit(record)?;
        }
        let left_out = gaps.left_out(reader.catalogue());
        let (mut gaps, flaws) = (gaps.missing(reader.condition(), reader.catalogue()), gaps.flaws());
        let name = Name::from(folder.source_of(file));
        self.warnings.extend(gaps.iter().chain(&flaws).map(|gap| format!("{name}: {gap}")));
        // The user knows of these. Whoever opens the export may not.
        gaps.extend(left_out);
        gaps.extend(lost_processes(folder, file));
        Ok(Scanned { header: reader.header().clone(), catalogue: reader.into_catalogue(), gaps, flaws })
    }
}

/// A process that left no readable file has no place in an export, so the first process carries a warning about it.
fn lost_processes(folder: &Folder, file: &Path) -> Option<String> {
    let (first, others) = folder.headerless().split_first()?;
    let carrier = folder.processes().iter().find_map(|process| process.trace.as_deref())?;
    let name = Name::from(Path::new(folder.source_of(first).file_name()?));
    let more = if others.is_empty() { String::new() } else { format!(", nor of {} more", others.len()) };
    (carrier == file).then(|| format!("incomplete: nothing is known of the process that left {name}{more}"))
}

/// What is known of a file once it has been read.
struct Scanned {
    header: Header,
    catalogue: Catalogue,
    gaps: Vec<String>,
    flaws: Vec<String>,
}
