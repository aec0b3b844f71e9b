//! A call's arguments, and the size and agents that they give.

use super::File;
use super::line::{number, split_once, unwrapped};
use crate::rcp::memory::{self, DIRECTIONS, Role};
use crate::rcp::{UNRECORDED, entities};
use crate::trace::{Argument, ArgumentKind, CallDetails, Direction};
use crate::{AgentId, Error};

/// What an argument list says.
#[derive(Default)]
pub(super) struct Arguments {
    pub(super) details: CallDetails,
    pub(super) rectangle: Option<[u32; 3]>,
    pub(super) direction: Option<Direction>,
}

/// Defines the agents that a copy's arguments name.
pub(super) fn define_agents(function: &[u8], list: &[u8], file: &mut File<'_>) -> Result<(), Error> {
    for ((_, role), (_, value)) in memory::parameters(function).zip(split(list)) {
        if matches!(role, Some(Role::Source | Role::Destination | Role::Copier)) {
            agent(value, file)?;
        }
    }
    Ok(())
}

pub(super) fn read(function: &[u8], list: &[u8], file: &mut File<'_>) -> Result<Arguments, Error> {
    let (pairs, mut found, mut copier) = (split(list), Arguments::default(), None);
    for ((_, role), &(_, value)) in memory::parameters(function).zip(&pairs) {
        match role {
            _ if value == UNRECORDED.as_bytes() || value == b"NULL" => {}
            Some(Role::Source) => found.details.source = agent(value, file)?,
            Some(Role::Destination) => found.details.destination = agent(value, file)?,
            Some(Role::Copier) => copier = agent(value, file)?,
            Some(Role::Direction) => found.direction = direction(value),
            Some(role) => {
                found.details.bytes = bytes(role, value);
                found.rectangle = if role == Role::Extent { rectangle(value) } else { None };
                if found.details.bytes.is_none() {
                    file.builder.skip(file.source, "sizes that are no 64-bit number");
                }
            }
            None => {}
        }
    }
    if let Some(direction) = found.direction {
        let mut end = |is_host| match is_host {
            true => file.agents.host(file.builder.definitions(file.process)).map(Some),
            false => Ok(copier),
        };
        found.details.source = end(matches!(direction, Direction::HostToHost | Direction::HostToDevice))?;
        found.details.destination =
            end(matches!(direction, Direction::HostToHost | Direction::DeviceToHost))?;
    }
    let recorded = pairs.into_iter().filter(|&(_, value)| value != UNRECORDED.as_bytes());
    found.details.arguments = recorded.map(|(name, value)| argument(name, value)).collect();
    Ok(found)
}

/// Each argument's name, if it has one, and its value, both still encoded.
fn split(list: &[u8]) -> Vec<(&[u8], &[u8])> {
    let (mut pairs, mut start, mut at) = (Vec::new(), 0, 0);
    let (mut is_quoted, has_strings) = (false, list.iter().filter(|&&byte| byte == b'"').count() % 2 == 0);
    while at < list.len() {
        is_quoted ^= has_strings && list[at] == b'"';
        if list[at] == b';' && !is_quoted {
            pairs.push(named(&list[start..at]));
            start = at + 1;
        }
        // An entity ends in the separator.
        at += entities::leading(&list[at..]).map_or(1, |(_, length)| length);
    }
    pairs.extend((start < list.len()).then(|| named(&list[start..])));
    pairs
}

/// Old files give no names, and an `=` inside a value such as `{handle=7}` makes none.
fn named(argument: &[u8]) -> (&[u8], &[u8]) {
    let is_name = |name: &[u8]| name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let pair = split_once(argument, b'=').map(|(name, value)| (name.trim_ascii(), value.trim_ascii()));
    pair.filter(|&(name, _)| is_name(name)).unwrap_or((b"", argument.trim_ascii()))
}

fn argument(name: &[u8], value: &[u8]) -> Argument {
    let holds = |part: &[u8]| value.windows(part.len()).any(|window| window == part);
    let kind = if holds(b"0x") || holds(b"handle") { ArgumentKind::Opaque } else { ArgumentKind::Plain };
    Argument::default().name(name.into()).value(entities::decode(value)).kind(kind)
}

fn agent(value: &[u8], file: &mut File<'_>) -> Result<Option<AgentId>, Error> {
    file.agents.in_argument(value, file.builder.definitions(file.process))
}

fn direction(value: &[u8]) -> Option<Direction> {
    let named = DIRECTIONS.iter().find(|(name, _)| name.as_bytes() == value);
    Some(named.or_else(|| DIRECTIONS.get(usize::try_from(number(value)?).ok()?))?.1)
}

fn bytes(role: Role, value: &[u8]) -> Option<u64> {
    match role {
        Role::Words => number(value)?.checked_mul(4),
        Role::Extent => sides(value)?.into_iter().try_fold(1, u64::checked_mul),
        _ => number(unwrapped(value)),
    }
}

fn sides(value: &[u8]) -> Option<[u64; 3]> {
    unwrapped(value).split(|&byte| byte == b',').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn rectangle(value: &[u8]) -> Option<[u32; 3]> {
    let [x, y, z] = sides(value)?.map(|side| u32::try_from(side).ok());
    Some([x?, y?, z?])
}
