//! The CSV files that rocprofv3 writes.

mod agents;
mod rows;
mod statistics;
mod table;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rows::Rows;

use super::Exported;
use super::omissions::Omissions;
use crate::file_names::plain_host;
use crate::trace::Reader;
use crate::{Error, Folder, Header, Name};

/// Writes rocprofv3's files into `dir` for each process: `PID_kernel_trace.csv`, `PID_kernel_stats.csv`
/// and so on. A table with no rows gets no file.
///
/// Memory is bounded. A corrupt trace is refused before anything is written.
///
/// ```
/// use hsalab_formats::{Folder, Header, export, trace};
///
/// let (input, output) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// let mut writer = trace::Writer::create_for(input.path(), &Header::default().pid(42))?;
/// writer.write(&trace::Dispatch::default().into())?;
/// writer.finish()?;
///
/// export::csv(&Folder::open(input.path())?, output.path())?;
/// assert!(output.path().join("42_kernel_trace.csv").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn csv(folder: &Folder, dir: &Path) -> Result<Exported, Error> {
    let mut exported = Exported::new(folder);
    let files = folder.trace_files()?;
    let scans = files
        .iter()
        .map(|file| exported.scan(folder, file, &mut |_| Ok(())))
        .collect::<Result<Vec<_>, _>>()?;
    let prefixes = prefixes(dir, &Vec::from_iter(scans.iter().map(|scanned| &scanned.header)));
    let folders: BTreeSet<_> = prefixes.iter().filter_map(|prefix| prefix.parent()).collect();
    for folder in folders.iter() {
        fs::create_dir_all(folder).map_err(|error| Error::at(folder, error))?;
    }

    let (mut omissions, mut written) = (Omissions::default(), BTreeSet::new());
    for ((file, scanned), prefix) in files.iter().zip(&scans).zip(&prefixes) {
        let mut rows = Rows::new(prefix, scanned, &mut omissions);
        Reader::open(file)?.try_for_each(|record| rows.write(&record?))?;
        written.extend(rows.finish()?);
        written.extend(agents::write(prefix, &scanned.catalogue)?);
    }
    exported.warnings.extend(omissions.warning("rocprofv3's CSV"));
    if written.is_empty() {
        exported.warnings.push("no file was written, since the trace has nothing for these tables".into());
    }
    exported.warnings.extend(folders.iter().filter_map(|folder| strangers(folder, &written)));
    Ok(exported)
}

/// What each process's paths begin with. Hosts get folders of their own only if there are several.
fn prefixes(dir: &Path, headers: &[&Header]) -> Vec<PathBuf> {
    let is_one_host = headers.iter().all(|header| header.host == headers[0].host);
    let mut taken = BTreeSet::new();
    let prefix = |header: &&Header| {
        let folder = if is_one_host { dir.join("") } else { dir.join(plain_host(header)) };
        let (mut prefix, mut attempt) = (folder.join(header.pid.to_string()), 1);
        while !taken.insert(prefix.clone()) {
            attempt += 1;
            prefix = folder.join(format!("{}-{attempt}", header.pid));
        }
        prefix
    };
    headers.iter().map(prefix).collect()
}

/// Whoever reads the folder would take the tables of an earlier export for part of this one.
fn strangers(folder: &Path, written: &BTreeSet<PathBuf>) -> Option<String> {
    let paths = fs::read_dir(folder).ok()?.filter_map(|entry| Some(entry.ok()?.path()));
    let is_table = |path: &PathBuf| path.as_os_str().as_encoded_bytes().ends_with(b"_trace.csv");
    let first = paths.filter(|path| is_table(path) && !written.contains(path)).min()?;
    Some(format!("the folder also holds tables that are not of this trace, such as {}", Name::from(&*first)))
}
