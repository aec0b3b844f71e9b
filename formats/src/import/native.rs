//! hsalab's own files, when they are compressed or come through a pipe.

use std::fs::File;
use std::io;

use super::source::{Source, copy_all};
use crate::container::{Reader, Schema};
use crate::folder::Converted;
use crate::{Error, ErrorKind, trace, truth};

/// Makes `source` one of the files of `converted`.
pub(super) fn unpack(source: &Source, converted: &mut Converted) -> Result<(), Error> {
    if source.is_plain() {
        converted.keep(source.path());
        return Ok(());
    }
    // Damage is found now, while the error can name the user's file.
    match verify::<trace::Record>(source) {
        Err(error) if matches!(error.kind(), ErrorKind::WrongContent(_)) => verify::<truth::Record>(source),
        Err(error) if matches!(error.kind(), ErrorKind::Headerless) => Ok(()),
        outcome => outcome,
    }
    .map_err(|error| source.blame(error))?;
    let copy = File::create_new(converted.add(source.path()));
    copy.and_then(|mut copy| copy_all(&mut source.bytes().map_err(io::Error::other)?, &mut copy))
        .map_err(Converted::no_room)
}

fn verify<R: Schema>(source: &Source) -> Result<(), Error> {
    Reader::<R, _>::new(source.bytes()?)?.try_for_each(|record| record.map(drop))
}
