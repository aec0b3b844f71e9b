//! Reads the calls that a killed process has left in its journal.

use std::fs::File;
use std::io::ErrorKind::{NotFound, UnexpectedEof};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::{array, fs};

use super::JOURNAL_EXTENSION;
use super::slot::{DETAILS, HEAD_WORDS, Half, Head, LARGEST, MAGIC, Marks};
use crate::container::Leftovers;
use crate::trace::call::CallDetails;
use crate::trace::packed_calls::Previous;
use crate::wire::{Field, Malformed};
use crate::{Error, ErrorKind};

/// Appends the frames that the trace lacks of the journal's next slot. False if there is no such slot.
pub(in crate::trace) fn next_slot(
    trace: &Path,
    at: &mut Leftovers,
    out: &mut Vec<u8>,
) -> Result<bool, Error> {
    let path = trace.with_extension(JOURNAL_EXTENSION);
    let slot = match read_slot(&path, at) {
        Err(Failure::Io(error)) if matches!(error.kind(), NotFound | UnexpectedEof) => None,
        Err(Failure::Io(error)) => return Err(Error::at(&path, error)),
        Err(Failure::Size) => return Err(corrupt(&path, at, Malformed("a slot has an impossible size"))),
        Ok(slot) => slot,
    };
    // A process that still runs uses a slot again only after it has added to its trace.
    let Some(slot) = slot.filter(|_| fs::metadata(trace).is_ok_and(|now| now.len() == at.length)) else {
        return Ok(false);
    };
    unsaved(&slot, at.chunks, out).map_err(|reason| corrupt(&path, at, reason))?;
    at.offset += slot.len() as u64;
    Ok(true)
}

enum Failure {
    Io(std::io::Error),
    Size,
}

fn corrupt(path: &Path, at: &Leftovers, Malformed(reason): Malformed) -> Error {
    Error::at(path, ErrorKind::Corrupt { offset: at.offset, reason })
}

fn words(head: &[u8]) -> [u64; HEAD_WORDS] {
    array::from_fn(|word| u64::from_le_bytes(array::from_fn(|byte| head[word * 8 + byte])))
}

/// `None` for a slot that was being made, and for the journal of an earlier trace of the same name.
fn read_slot(path: &Path, at: &Leftovers) -> Result<Option<Vec<u8>>, Failure> {
    if !path.is_file() {
        return Ok(None);
    }
    let (file, mut slot) = (File::open(path).map_err(Failure::Io)?, vec![0; size_of::<Head>()]);
    file.read_exact_at(&mut slot, at.offset).map_err(Failure::Io)?;
    let [magic, trace, size, ..] = words(&slot);
    if magic != MAGIC || trace != at.created {
        return Ok(None);
    }
    if !(2 * size_of::<Head>() as u64..=LARGEST as u64).contains(&size) {
        return Err(Failure::Size);
    }
    slot.resize(size as usize, 0);
    let rest = at.offset + size_of::<Head>() as u64;
    file.read_exact_at(&mut slot[size_of::<Head>()..], rest).map_err(Failure::Io)?;
    Ok(Some(slot))
}

fn unsaved(slot: &[u8], chunks: u32, out: &mut Vec<u8>) -> Result<(), Malformed> {
    let [_, _, _, marks @ ..] = words(slot);
    let split = |half: Half| {
        let unsaved = Marks::unsaved(array::from_fn(|word| marks[3 * half as usize + word]), chunks);
        let filled = slot[half.extent(slot.len())].get(..unsaved.end);
        Ok(filled.ok_or(Malformed("a slot holds more than it has room for"))?.split_at(unsaved.start))
    };
    let ((mut saved, run), (_, details)) = (split(Half::Calls)?, split(Half::Details)?);
    let mut previous = Previous::default();
    while !saved.is_empty() && !run.is_empty() {
        previous.take_call(&mut saved)?;
    }
    // The reader would blame the trace for a bad frame.
    let mut frames = details;
    while let Some(&code) = frames.split_off_first() {
        (code == DETAILS).then_some(()).ok_or(Malformed("a slot holds a frame of the wrong kind"))?;
        CallDetails::take(&mut frames)?;
    }
    out.extend_from_slice(details);
    previous.put_rest_of_run(run, out, Some(&mut |_| {}))
}
