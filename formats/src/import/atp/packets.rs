//! The lines of packets, of which only dispatches have times.

use super::File;
use super::line::{Line, split_once, unwrapped, words};
use crate::import::builder::UNNUMBERED;
use crate::rcp::{DISPATCH, entities};
use crate::trace::{Dispatch, Packet, Work};
use crate::{Error, KernelId, QueueId};

const PACKET_TYPE: &[u8] = b"HSA_PACKET_TYPE_";

pub(super) fn read(line: &Line, file: &mut File<'_>) -> Result<(), Error> {
    let all: Vec<_> = words(&line.text).collect();
    // The first word is a name, and may be anything.
    let typed = all.iter().skip(1).position(|word| word.starts_with(PACKET_TYPE));
    let (head, tail) = all.split_at(typed.map_or(all.len(), |place| place + 1));
    if tail.first().is_some_and(|&kind| kind != DISPATCH.as_bytes()) {
        file.builder.skip(file.source, "packets without times");
        return Ok(());
    }
    let mut words = head.iter().copied();
    let name = entities::decode(words.next().unwrap_or_default());
    let object = KernelId(line.number(words.next().unwrap_or_default())?);
    let work = Work::default().span(line.span(&mut words)?);
    let index = tail.get(1).map_or(Ok(UNNUMBERED), |index| line.number(index))?;
    let packet = queue(line, words, file)?.index(index);

    let definitions = file.builder.definitions(file.process);
    // An address is used again once its code is unloaded.
    let is_same = definitions.numbered_kernel(object, name.as_bytes())?.name == name;
    let kernel = if is_same { object } else { definitions.kernel(name.as_bytes())?.id };
    let dispatch = Dispatch::default().work(work).packet(packet).kernel(kernel);
    let dispatch = tail.get(2).map_or(Ok(dispatch), |fields| with_sizes(dispatch, fields, line))?;
    file.builder.push(file.process, dispatch)
}

/// From the agent's name and handle, the queue and, since version 3.2, the GPU's index.
fn queue<'a>(
    line: &Line,
    mut words: impl Iterator<Item = &'a [u8]>,
    file: &mut File<'_>,
) -> Result<Packet, Error> {
    let mut word = || words.next().unwrap_or_default();
    let name = word();
    // A name of 64 characters or more runs into the handle.
    let joined = name.strip_suffix(b"}").and_then(|name| split_once(name, b'{'));
    let (name, handle) = joined.unwrap_or_else(|| (name, unwrapped(word())));
    let (handle, queue) = (line.number(handle)?, QueueId(line.number(unwrapped(word()))?));
    let index = file.has_queue_index.then(|| line.number(word())).transpose()?;
    let agent = file.agents.gpu(handle, name, index, file.builder.definitions(file.process))?;
    Ok(Packet::default().agent(agent).queue(queue))
}

/// From the fields of `hsa_kernel_dispatch_packet_t`.
fn with_sizes(dispatch: Dispatch, fields: &[u8], line: &Line) -> Result<Dispatch, Error> {
    let fields: Vec<_> = unwrapped(fields).split(|&byte| byte == b',').collect();
    let field = |place: usize| line.number::<u32>(fields.get(place).copied().unwrap_or_default());
    Ok(dispatch
        .workgroup([field(2)?, field(3)?, field(4)?])
        .grid([field(6)?, field(7)?, field(8)?])
        .scratch_size(field(9)?)
        .lds_size(field(10)?))
}
