//! A call's argument list. RCP finds sizes and agents by their places in it, so a memory call gets all
//! of its parameters even if the arguments were not recorded.

use crate::rcp::memory::{self, DIRECTIONS, Role};
use crate::rcp::{UNRECORDED, entities};
use crate::trace::{Argument, Catalogue, Direction, Record};
use crate::{AgentId, Name};

/// What a call's details and its copy say.
#[derive(Default)]
pub(super) struct Facts<'a> {
    arguments: &'a [Argument],
    bytes: Option<u64>,
    source: Option<AgentId>,
    destination: Option<AgentId>,
    direction: Direction,
    rectangle: Option<[u32; 3]>,
}

impl<'a> Facts<'a> {
    pub(super) fn new(records: &'a [Record], catalogue: &Catalogue) -> Self {
        let kind = |id: Option<AgentId>| {
            id.and_then(|id| catalogue.agent(id)).map(|agent| agent.kind).unwrap_or_default()
        };
        records.iter().fold(Self::default(), |facts, record| match record {
            Record::CallDetails(details) => Self {
                arguments: &details.arguments,
                bytes: details.bytes,
                source: details.source,
                destination: details.destination,
                direction: Direction::between(kind(details.source), kind(details.destination)),
                rectangle: None,
            },
            Record::Copy(copy) => Self {
                bytes: Some(copy.bytes),
                source: Some(copy.source),
                destination: Some(copy.destination),
                direction: copy.direction,
                rectangle: copy.rectangle,
                ..facts
            },
            _ => facts,
        })
    }

    fn value(&self, role: Role, agent: impl FnMut(AgentId) -> String) -> Option<String> {
        match role {
            Role::Bytes => self.bytes.map(|bytes| bytes.to_string()),
            Role::BytesOut => self.bytes.map(|bytes| format!("[{bytes}]")),
            Role::Words => self.bytes.map(|bytes| (bytes / 4).to_string()),
            // RCP writes `[{x,y,z}]`, which its own reader takes for no bytes.
            Role::Extent => {
                let extent = self
                    .rectangle
                    .map(|sides| sides.map(u64::from))
                    .or(self.bytes.map(|bytes| [bytes, 1, 1]));
                extent.map(|[x, y, z]| format!("{{{x},{y},{z}}}"))
            }
            Role::Source => self.source.map(agent),
            Role::Copier if self.direction != Direction::HostToDevice => self.source.map(agent),
            Role::Destination | Role::Copier => self.destination.map(agent),
            Role::Direction => {
                DIRECTIONS.iter().find(|named| named.1 == self.direction).map(|named| named.0.into())
            }
        }
    }
}

/// The arguments as `name=value;name=value`, with agents as `agent` writes them.
pub(super) fn list(function: &Name, facts: &Facts<'_>, mut agent: impl FnMut(AgentId) -> String) -> String {
    let value = |argument: &Argument| entities::encode(&argument.value, ";\"");
    let parameters: Vec<_> = memory::parameters(function.as_bytes()).collect();
    if parameters.is_empty() {
        let pair = |each: &Argument| format!("{}={}", entities::encode(&each.name, ";="), value(each));
        return Vec::from_iter(facts.arguments.iter().map(pair)).join(";");
    }
    let is_whole = facts.arguments.len() == parameters.len();
    let pairs = parameters.iter().enumerate().map(|(place, &(name, role))| {
        let recorded = if is_whole {
            facts.arguments.get(place)
        } else {
            facts.arguments.iter().find(|each| each.name == name)
        };
        let known = role.and_then(|role| facts.value(role, &mut agent)).or_else(|| recorded.map(value));
        format!("{name}={}", known.as_deref().unwrap_or(UNRECORDED))
    });
    Vec::from_iter(pairs).join(";")
}
