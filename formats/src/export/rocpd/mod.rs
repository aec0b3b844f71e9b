//! The rocpd database of rocprofv3, in schema 3.
//!
//! All processes share one set of tables. What the schema has no column for goes into `extdata`, under `hsalab`, where
//! the import finds it again.

mod definitions;
mod records;
mod schema;
mod tables;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use flate2::read::GzDecoder;
use rusqlite::Connection;
use tempfile::NamedTempFile;

use definitions::Definitions;
use records::Records;
use tables::Tables;

use super::Exported;
use super::omissions::Omissions;
use crate::folder::Converted;
use crate::trace::Reader;
use crate::{Error, Folder, Span};

/// Writes all processes as one SQLite database, with the tables and views of rocprofv3's.
///
/// Memory is bounded. The database is built in a temporary file, so a failure writes nothing to `out`.
pub fn rocpd(folder: &Folder, mut out: impl Write) -> Result<Exported, Error> {
    export(folder, &mut out)
}

/// Whether this file is an SQLite database, gzipped or not, that [`rocpd`] did not write.
#[doc(hidden)]
pub fn is_foreign_database(path: &Path) -> bool {
    let mut header = [0; 72];
    let is_read = File::open(path).and_then(|file| GzDecoder::new(file).read_exact(&mut header)).is_ok()
        || File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    is_read && header.starts_with(b"SQLite format 3\0") && !header.ends_with(&schema::APPLICATION_ID)
}

fn export(folder: &Folder, out: &mut dyn Write) -> Result<Exported, Error> {
    folder.trace_files()?;
    let mut file = NamedTempFile::with_prefix("hsalab-export-").map_err(Converted::no_room)?;
    let connection = Connection::open(file.path()).map_err(tables::failure)?;
    let guid = guid(folder);
    let settings = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; BEGIN;";
    connection.execute_batch(&[settings, &schema::definition(&guid)].concat()).map_err(tables::failure)?;
    let exported = fill(folder, &mut Tables::new(&connection, schema::suffix(&guid)))?;
    connection.execute_batch("COMMIT").map_err(tables::failure)?;
    drop(connection);
    io::copy(file.as_file_mut(), out)?;
    out.flush()?;
    Ok(exported)
}

fn fill(folder: &Folder, tables: &mut Tables) -> Result<Exported, Error> {
    let (mut exported, mut omissions) = (Exported::new(folder), Omissions::default());
    for process in folder.processes() {
        let Some(file) = &process.trace else { continue };
        let mut extent: Option<Span> = None;
        let scanned = exported.scan(folder, file, &mut |record| {
            if let Some(span) = record.span().filter(|span| span.flaw().is_none()) {
                let Span { start, end } = extent.unwrap_or(span);
                extent = Some(Span { start: start.min(span.start), end: end.max(span.end) });
            }
            Ok(())
        })?;
        let definitions = Definitions::new(tables, process, &scanned, extent.unwrap_or_default())?;
        let mut records = Records::new(definitions, &mut omissions);
        Reader::open(file)?.try_for_each(|record| records.write(record?))?;
    }
    exported.warnings.extend(omissions.warning("rocpd"));
    Ok(exported)
}

/// Tells this database from others that it may be merged with. The same trace always gets the same.
fn guid(folder: &Folder) -> String {
    let headers = format!("{:?}", Vec::from_iter(folder.processes().iter().map(|process| &process.header)));
    let path = folder.path().as_os_str().as_encoded_bytes();
    let word =
        |seed: u8| crc32fast::hash(&[&[seed; 4], headers.as_bytes(), &path.repeat(seed.into())].concat());
    let [a, b, c, d] = [1, 2, 3, 4].map(word);
    // Version 8 is for UUIDs that are made in a way of one's own.
    format!("{a:08x}-{:04x}-8{:03x}-8{:03x}-{:04x}{d:08x}", b >> 16, b & 0xfff, c >> 20, c & 0xffff)
}
