//! Pairs each call with the line of times that has its place in the other section, on disk if need be.

use std::collections::HashMap;

use hsalab_abi::sys::hsa_status_t;

use super::File;
use super::arguments::{self, Arguments};
use super::line::{Line, excerpt, number, split_once, words};
use crate::rcp::{entities, memory};
use crate::sort::Sorter;
use crate::trace::{Call, CallDetails, Copy, Direction, Domain, Returns, Work};
use crate::{AgentId, Error, Span, ThreadId};

/// The width of the column of names. A longer name runs into the start time.
const NAME_WIDTH: usize = 45;
/// Statuses whose names HSA does not have get codes from here on.
const FIRST_UNKNOWN_STATUS: u64 = 1 << 32;

#[derive(Default)]
pub(super) struct Calls {
    /// By thread, place and section.
    lines: Sorter<3, Line>,
    counts: HashMap<ThreadId, [u64; 2]>,
}

impl Calls {
    pub(super) fn add_call(
        &mut self,
        thread: ThreadId,
        line: &Line,
        file: &mut File<'_>,
    ) -> Result<(), Error> {
        let Entry { function, list, .. } = Entry::parse(line)?;
        if memory::starts_copy(function) {
            arguments::define_agents(function, list, file)?;
        }
        self.add(thread, 0, line, file)
    }

    pub(super) fn add_times(
        &mut self,
        thread: ThreadId,
        line: &Line,
        file: &mut File<'_>,
    ) -> Result<(), Error> {
        let Times { function, copy, .. } = Times::parse(line)?;
        file.is_truncated |= !line.has_end && copy.is_none() && memory::starts_copy(function);
        self.add(thread, 1, line, file)
    }

    fn add(
        &mut self,
        thread: ThreadId,
        section: usize,
        line: &Line,
        file: &mut File<'_>,
    ) -> Result<(), Error> {
        if !self.counts.contains_key(&thread) {
            file.builder.definitions(file.process).charge(&[])?;
        }
        let count = &mut self.counts.entry(thread).or_default()[section];
        *count += 1;
        self.lines.push([thread.0.into(), *count, section as u64], line)
    }

    pub(super) fn finish(self, file: &mut File<'_>) -> Result<(), Error> {
        let (mut lines, mut statuses) = (self.lines.finish()?.peekable(), Statuses::default());
        while let Some(([thread, place, section], line)) = lines.next().transpose()? {
            let partner = lines
                .next_if(|next| matches!(next, Ok((key, _)) if *key == [thread, place, 1]))
                .transpose()?;
            let (entry, times) = match &partner {
                Some((_, times)) => (Entry::parse(&line)?, Times::parse(times)?),
                None if section == 0 => (Entry::parse(&line)?, Times::default()),
                None => Times::parse(&line)
                    .map(|times| (Entry { function: times.function, ..Entry::default() }, times))?,
            };
            file.is_truncated |= partner.is_none();
            if let Some((_, other)) = partner.as_ref().filter(|_| entry.function != times.function) {
                let (called, timed) = (excerpt(entry.function), excerpt(times.function));
                return Err(
                    other.refuse(&format!("times {timed}, but its call on line {} is {called}", line.number))
                );
            }
            push(ThreadId(thread as u32), &entry, &times, &mut statuses, file)?;
        }
        Ok(())
    }
}

/// `RESULT = FUNCTION ( LIST )`, without the result if the function returns none.
#[derive(Default)]
struct Entry<'a> {
    result: &'a [u8],
    function: &'a [u8],
    list: &'a [u8],
}

impl<'a> Entry<'a> {
    fn parse(line: &'a Line) -> Result<Self, Error> {
        let parts = line.text.trim_ascii().strip_suffix(b")").and_then(|text| split_once(text, b'('));
        let (head, list) =
            parts.ok_or_else(|| line.refuse("is not a call with its arguments in parentheses"))?;
        let (result, function) = split_once(head, b'=').unwrap_or((b"", head));
        Ok(Self { result: result.trim_ascii(), function: function.trim_ascii(), list: list.trim_ascii() })
    }
}

/// `NUMBER FUNCTION START END`, and then the start and end of a copy.
#[derive(Default)]
struct Times<'a> {
    function: &'a [u8],
    span: Span,
    copy: Option<Span>,
}

impl<'a> Times<'a> {
    fn parse(line: &'a Line) -> Result<Self, Error> {
        let mut words = words(&line.text).skip(1);
        let word = words.next().unwrap_or_default();
        let digits = word.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let rest: Vec<_> = words.collect();
        let runs_on = word.len() - digits >= NAME_WIDTH && digits > 0 && rest.len() == 1;
        let (function, start) = word.split_at(word.len() - if runs_on { digits } else { 0 });
        let mut times = runs_on.then_some(start).into_iter().chain(rest.iter().copied());
        let span = line.span(&mut times)?;
        // A single further number is RCP's own id of a copy that it never timed.
        let copy = (rest.len() >= 4 && memory::starts_copy(function)).then(|| line.span(&mut times));
        Ok(Self { function, span, copy: copy.transpose()? })
    }
}

fn push(
    thread: ThreadId,
    entry: &Entry<'_>,
    times: &Times<'_>,
    statuses: &mut Statuses,
    file: &mut File<'_>,
) -> Result<(), Error> {
    let (id, (returns, result)) = (file.next_id(), result(entry, statuses, file)?);
    let operation =
        file.builder.definitions(file.process).operation(entities::decode(entry.function).as_bytes())?;
    if operation.group.is_empty() {
        (operation.domain, operation.group) = (Domain::Hsa, group(entry.function).into());
    }
    if matches!(operation.returns, Returns::Nothing | Returns::Unsigned) && returns != Returns::Nothing {
        operation.returns = returns;
    }
    let call = Call::default().id(id).thread(thread).operation(operation.id).span(times.span).result(result);
    file.builder.push(file.process, call)?;

    let arguments = arguments::read(entry.function, entry.list, file)?;
    if let Some(span) = times.copy {
        match copy(&arguments, file) {
            Some(copy) => {
                file.builder.push(file.process, copy.work(Work::default().parent(Some(id)).span(span)))?
            }
            None => file.builder.skip(file.source, "copies whose agents are not given"),
        }
    }
    if arguments.details != CallDetails::default() {
        file.builder.push(file.process, arguments.details.call(id))?;
    }
    Ok(())
}

fn copy(Arguments { details, rectangle, direction }: &Arguments, file: &mut File<'_>) -> Option<Copy> {
    let (source, destination) = details.source.zip(details.destination)?;
    let agents = file.builder.definitions(file.process).agents();
    let kind = |id: AgentId| agents[id.0 as usize].kind;
    let direction = direction.unwrap_or(Direction::between(kind(source), kind(destination)));
    let copy = Copy::default().direction(direction).source(source).destination(destination);
    Some(copy.bytes(details.bytes.unwrap_or(0)).rectangle(*rectangle))
}

/// The codes of the statuses met so far, which the file has by name.
type Statuses = HashMap<Vec<u8>, u64>;

fn result(entry: &Entry<'_>, statuses: &mut Statuses, file: &mut File<'_>) -> Result<(Returns, u64), Error> {
    let text = entry.result;
    Ok(match (text, number(text.strip_prefix(b"-").unwrap_or(text))) {
        ([], _) => (Returns::Nothing, 0),
        ([b'-', ..], Some(magnitude)) => (Returns::Signed, magnitude.wrapping_neg()),
        ([b'0', b'x', ..], Some(code)) => (Returns::Status, code),
        (_, Some(value)) if entry.function.starts_with(b"hsa_signal_") => (Returns::Signed, value),
        (_, Some(value)) => (Returns::Unsigned, value),
        _ if text == Call::UNKNOWN_STATUS_NAME.as_bytes() => (Returns::Status, Call::UNKNOWN_STATUS),
        (_, None) => {
            if !statuses.contains_key(text) {
                let known = hsa_status_t::ALL.iter().find(|(_, name)| name.as_bytes() == text);
                let code =
                    known.map_or(FIRST_UNKNOWN_STATUS + statuses.len() as u64, |(status, _)| status.0.into());
                file.builder.definitions(file.process).status(
                    Domain::Hsa,
                    code,
                    entities::decode(text).as_bytes(),
                )?;
                statuses.insert(text.into(), code);
            }
            (Returns::Status, statuses[text])
        }
    })
}

fn group(function: &[u8]) -> &'static str {
    let groups = [
        ("hsa_amd_", "amd"),
        ("hsa_ven_amd_", "amd"),
        ("hsa_ext_program_", "finalizer"),
        ("hsa_ext_", "image"),
    ];
    groups.iter().find(|(prefix, _)| function.starts_with(prefix.as_bytes())).map_or("core", |found| found.1)
}
