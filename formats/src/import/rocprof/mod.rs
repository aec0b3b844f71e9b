//! The `results.json` of rocprofv3, which holds one or more processes.
//!
//! The file is read twice, first for the tables and then for the records that refer to them, so the
//! order of its keys does not matter.

mod records;
mod tables;

use records::Records;
use tables::Tables;

use super::json::{Ending, Stream};
use super::{Builder, Source, refusal};
use crate::{Error, Header};

pub(super) fn read(source: &Source, builder: &mut Builder) -> Result<(), Error> {
    let (mut processes, mut size) = (Vec::new(), 0);
    each_process(source, |stream| {
        processes.push(Tables::new(builder.add_process(source, Header::default())?));
        let last = processes.len() - 1;
        stream.members(|stream, key| processes[last].member(stream, key, builder, &mut size))
    })?;
    if processes.is_empty() {
        return Err(refusal("rocprofv3 JSON without a process in it"));
    }
    let mut processes = processes.into_iter();
    let ending = each_process(source, |stream| {
        let tables = processes.next().ok_or_else(|| refusal("the file changed while it was read"))?;
        let mut records = Records { source, builder, tables };
        stream.members(|stream, key| match key {
            b"buffer_records" | b"callback_records" => {
                stream.members(|stream, kind| match stream.peek()? {
                    b'[' => stream.elements(|stream| records.read(stream, kind)),
                    _ => stream.skip(),
                })
            }
            _ => stream.skip(),
        })
    })?;
    if ending != Ending::Whole {
        builder.truncated(source);
    }
    Ok(())
}

fn each_process(
    source: &Source,
    mut read: impl FnMut(&mut Stream) -> Result<(), Error>,
) -> Result<Ending, Error> {
    Stream::read(source, |stream| {
        stream.members(|stream, key| match (key, stream.peek()?) {
            (b"rocprofiler-sdk-tool", b'{') => read(stream),
            (b"rocprofiler-sdk-tool", _) => stream.elements(&mut read),
            _ => stream.skip(),
        })
    })
}
