//! The trace file of RCP and CodeXL.

mod agents;
mod arguments;
mod calls;
mod line;
mod markers;
mod packets;

use agents::Agents;
use calls::Calls;
use line::{Line, Lines};
use markers::Markers;

use super::builder::ProcessId;
use super::{Builder, Source, refusal};
use crate::rcp::{self, RULE, entities};
use crate::{CorrelationId, Error, Header, Name, ThreadId};

/// Whether a file whose text begins with `head` is one.
pub(super) fn recognises(head: &[u8]) -> bool {
    head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).any(|line| {
        line.starts_with(b"TraceFileVersion")
            || heading(line).is_some_and(|name| Section::named(name) != Section::Other)
    })
}

/// Reads one file, which is one process.
pub(super) fn read(source: &Source, builder: &mut Builder) -> Result<(), Error> {
    let process = builder.add_process(source, Header::default())?;
    let (agents, is_truncated, last_id) = Default::default();
    let mut file = File { source, builder, process, agents, has_queue_index: true, is_truncated, last_id };
    let (mut calls, mut markers) = (Calls::default(), Markers::default());
    let (mut lines, mut block) = (Lines::new(source.text()?), Block::new(Section::Header));
    while let Some(line) = lines.next()? {
        let text = line.text.trim_ascii();
        let outcome = match (heading(text), block.section) {
            (Some(name), _) => {
                file.is_truncated |= !block.is_complete();
                block = Block::new(Section::named(name));
                if block.section == Section::Other {
                    file.builder.skip(source, [b"section ", name].concat());
                }
                Ok(())
            }
            _ if line.is_cut(block.section) => Err(line.refuse("is cut short")),
            (_, Section::Header) => file.read_header(&line),
            (_, Section::Other) => Ok(()),
            _ => block.place(&line, &mut file).and_then(|thread| match (thread, block.section) {
                (None, _) => Ok(()),
                (Some(thread), Section::Calls) => calls.add_call(thread, &line, &mut file),
                (Some(thread), Section::Times) => calls.add_times(thread, &line, &mut file),
                (Some(thread), Section::Markers) => markers.read(thread, &line, &mut file),
                _ => packets::read(&line, &mut file),
            }),
        };
        match outcome {
            Err(_) if !line.has_end => file.is_truncated = true,
            outcome => outcome?,
        }
    }
    if block.section == Section::Header {
        return Err(refusal("the .atp file ends in its header, before any section"));
    }
    file.is_truncated |= !block.is_complete();
    file.agents.complete(file.builder.definitions(process));
    markers.close(&mut file)?;
    calls.finish(&mut file)?;
    file.builder.process(process).is_truncated = file.is_truncated;
    Ok(())
}

/// What the readers of all sections share.
struct File<'a> {
    source: &'a Source,
    builder: &'a mut Builder,
    process: ProcessId,
    agents: Agents,
    /// False before version 3.2.
    has_queue_index: bool,
    is_truncated: bool,
    /// The format has no correlation ids, so calls and markers are counted.
    last_id: u64,
}

impl File<'_> {
    fn read_header(&mut self, line: &Line) -> Result<(), Error> {
        let Some((key, value)) = line::split_once(&line.text, b'=') else { return Ok(()) };
        let (value, header) = (value.trim_ascii(), &mut self.builder.process(self.process).header);
        match key.trim_ascii() {
            b"TraceFileVersion" => {
                let (major, minor) = line::split_once(value, b'.').unwrap_or((value, b"0"));
                self.has_queue_index = (line.number::<u32>(major)?, line.number::<u32>(minor)?) >= (3, 2);
            }
            b"Application" if !value.is_empty() && header.command.is_empty() => {
                header.command = limited([value].into_iter());
            }
            b"ApplicationArgs" if header.command.len() == 1 => {
                header.command.extend(limited(line::words(value)))
            }
            _ => {}
        }
        Ok(())
    }

    fn next_id(&mut self) -> CorrelationId {
        self.last_id += 1;
        CorrelationId(self.last_id)
    }
}

/// As many words of a command as a header keeps.
fn limited<'a>(words: impl Iterator<Item = &'a [u8]>) -> Vec<Name> {
    let mut room = 32_usize << 10;
    let fits = |word: &&[u8]| room.checked_sub(word.len() + 1).map(|left| room = left).is_some();
    words.take_while(fits).map(entities::decode).collect()
}

fn heading(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(RULE.as_bytes())?.strip_suffix(RULE.as_bytes())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Header,
    Calls,
    Times,
    Packets,
    Markers,
    /// OpenCL's calls or stack traces, for example.
    Other,
}

impl Section {
    /// Older files have a product's name before the section's.
    fn named(name: &[u8]) -> Self {
        let name = name.trim_ascii().to_ascii_lowercase();
        let known = [
            (rcp::CALLS, Self::Calls),
            (rcp::TIMES, Self::Times),
            (rcp::PACKETS, Self::Packets),
            (rcp::MARKERS, Self::Markers),
        ];
        let found = known.iter().find(|(end, _)| name.ends_with(end.to_ascii_lowercase().as_bytes()));
        found.map_or(Self::Other, |&(_, section)| section)
    }
}

/// Where the reader is in a section: blocks of a thread's id, a count and that many entries.
struct Block {
    section: Section,
    thread: Option<ThreadId>,
    /// How many entries are still to come, once the count has been read.
    left: Option<u64>,
}

impl Block {
    fn new(section: Section) -> Self {
        Self { section, thread: (section == Section::Packets).then_some(ThreadId(0)), left: None }
    }

    fn is_complete(&self) -> bool {
        self.left.map_or(self.thread.is_none() || self.section == Section::Packets, |left| left == 0)
    }

    /// The thread that the line is an entry of, or `None` if it is no entry.
    fn place(&mut self, line: &Line, file: &mut File<'_>) -> Result<Option<ThreadId>, Error> {
        let text = line.text.trim_ascii();
        // RCP counts the packets that it leaves out, and writes an empty line for each.
        if text.is_empty() {
            self.left = self.left.map(|left| left.saturating_sub((self.section == Section::Packets).into()));
            return Ok(None);
        }
        if !text.iter().all(u8::is_ascii_digit) {
            let left = self.left.ok_or_else(|| line.refuse("has no count of entries above it"))?;
            self.left = Some(left.saturating_sub(1));
            return Ok(self.thread);
        }
        file.is_truncated |= self.left.is_some_and(|left| left > 0);
        if self.section == Section::Packets || (self.thread.is_some() && self.left.is_none()) {
            self.left = Some(line.number(text)?);
        } else {
            (self.thread, self.left) = (Some(ThreadId(line.number(text)?)), None);
        }
        Ok(None)
    }
}
