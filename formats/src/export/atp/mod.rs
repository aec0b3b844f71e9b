//! The `.atp` trace file of the Radeon Compute Profiler and CodeXL.

mod arguments;
mod lines;
mod numbering;
mod order;

use std::io::{BufWriter, Write};

use lines::Lines;
use order::Order;

use super::Exported;
use super::omissions::Omissions;
use crate::rcp::{RULE, entities};
use crate::{Error, Folder, Header};

/// Writes HSA calls with their sizes and transfers, kernel dispatches and marker ranges as RCP does.
///
/// The format knows one process, so several become the threads and queues of one. Memory is bounded:
/// a large trace is sorted in a temporary file. A corrupt one is refused before anything is written.
///
/// ```
/// use hsalab_formats::{Folder, export, trace};
///
/// let input = tempfile::tempdir()?;
/// trace::Writer::create(input.path())?.finish()?;
///
/// let mut file = Vec::new();
/// export::atp(&Folder::open(input.path())?, &mut file)?;
/// assert!(file.starts_with(b"TraceFileVersion=3.2\n"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn atp(folder: &Folder, mut out: impl Write) -> Result<Exported, Error> {
    export(folder, &mut out)
}

fn export(folder: &Folder, out: &mut dyn Write) -> Result<Exported, Error> {
    let mut exported = Exported::new(folder);
    let files = folder.trace_files()?;
    let scans = files
        .iter()
        .map(|file| exported.scan(folder, file, &mut |_| Ok(())))
        .collect::<Result<Vec<_>, _>>()?;
    let (mut order, mut omissions) = (Order::default(), Omissions::default());
    for (process, (file, scanned)) in files.iter().zip(&scans).enumerate() {
        order.add(process, file, &scanned.catalogue, &mut omissions)?;
    }
    exported.warnings.extend(omissions.warning("an .atp file"));
    if scans.len() > 1 {
        let count = scans.len();
        exported.warnings.push(format!(
            "an .atp file holds one process, so {count} are merged into one; export one trace file to keep it apart"
        ));
    }

    let mut out = BufWriter::with_capacity(64 << 10, out);
    write_header(&scans[0].header, &mut out)?;
    let (blocks, mut entries) = order.finish()?;
    let mut lines = Lines::new(&scans);
    for (section, blocks) in blocks {
        writeln!(out, "{RULE}{}{RULE}", section.name())?;
        for (thread, count) in blocks {
            thread.map_or(Ok(()), |thread| writeln!(out, "{thread}"))?;
            writeln!(out, "{count}")?;
            for entry in entries.by_ref().take(count) {
                lines.write(section, &entry?, &mut out)?;
            }
        }
    }
    out.flush()?;
    Ok(exported)
}

fn write_header(header: &Header, out: &mut impl Write) -> Result<(), Error> {
    let mut words = header.command.iter().map(|word| entities::encode(word, ""));
    let (program, arguments) = (words.next().unwrap_or_default(), Vec::from_iter(words).join(" "));
    let (producer, title) = (env!("CARGO_PKG_VERSION"), header.title());
    Ok(writeln!(
        out,
        "TraceFileVersion=3.2\nProfilerVersion={producer}\nApplication={program}\nApplicationArgs={arguments}\n\
         WorkingDirectory=\nUserTimer=False\nOS Version=Linux\nDisplayName={title}\nHSAExcludedAPIs="
    )?)
}
