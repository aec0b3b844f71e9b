//! The agents of a file, which gives only their handles and names.

use std::collections::BTreeSet;

use super::line::{number, split_once, unwrapped};
use crate::import::builder::Definitions;
use crate::rcp::entities;
use crate::trace::{Agent, AgentKind};
use crate::{AgentId, Error, NodeId, short_sort};

/// The key of the host of a rectangular copy, in a file that names no CPU.
const UNNAMED_HOST: u64 = u64::MAX;
/// RCP's handles are addresses. One below this is a node, as hsalab's are.
const MAX_NODE: u32 = 4096;

#[derive(Default)]
pub(super) struct Agents {
    /// The GPUs whose index a packet gave.
    numbered: BTreeSet<AgentId>,
    host: Option<AgentId>,
}

impl Agents {
    /// The agent that runs a packet.
    pub(super) fn gpu(
        &mut self,
        handle: u64,
        name: &[u8],
        index: Option<u32>,
        definitions: &mut Definitions,
    ) -> Result<AgentId, Error> {
        let agent = define(handle, name, definitions)?;
        agent.kind = AgentKind::Gpu;
        if let Some(index) = index {
            agent.index = index;
            self.numbered.insert(agent.id);
        }
        Ok(agent.id)
    }

    /// The agent in an argument such as `{handle=7,name=gfx900}` or `{7}`.
    pub(super) fn in_argument(
        &self,
        value: &[u8],
        definitions: &mut Definitions,
    ) -> Result<Option<AgentId>, Error> {
        let (handle, name) = split_once(unwrapped(value), b',').unwrap_or((unwrapped(value), b""));
        let Some(handle) = number(handle.strip_prefix(b"handle=").unwrap_or(handle)) else { return Ok(None) };
        Ok(Some(define(handle, name.strip_prefix(b"name=").unwrap_or(name), definitions)?.id))
    }

    /// The first CPU.
    pub(super) fn host(&mut self, definitions: &mut Definitions) -> Result<AgentId, Error> {
        let host =
            self.host.map_or_else(|| define(UNNAMED_HOST, b"Host", definitions).map(|host| host.id), Ok)?;
        Ok(*self.host.insert(host))
    }

    /// Gives an index to each agent that has none, once all have been met.
    pub(super) fn complete(&mut self, definitions: &mut Definitions) {
        let (numbered, mut others): (Vec<_>, Vec<_>) =
            definitions.agents().iter_mut().partition(|agent| self.numbered.contains(&agent.id));
        let taken: BTreeSet<_> = numbered.iter().map(|agent| (agent.kind, agent.index)).collect();
        short_sort::by_key(&mut others, |agent| (agent.kind, agent.node));
        self.host = others.iter().find(|agent| agent.kind == AgentKind::Cpu).map(|agent| agent.id);
        for alike in others.chunk_by_mut(|left, right| left.kind == right.kind) {
            let kind = alike[0].kind;
            let free = (0..).filter(|&index| !taken.contains(&(kind, index)));
            alike.iter_mut().zip(free).for_each(|(agent, index)| agent.index = index);
        }
    }
}

fn define<'a>(handle: u64, name: &[u8], definitions: &'a mut Definitions) -> Result<&'a mut Agent, Error> {
    if definitions.agent(handle)?.name.is_empty() && !name.is_empty() {
        definitions.charge(&[name])?;
        let agent = definitions.agent(handle)?;
        agent.name = entities::decode(name);
        if agent.kind == AgentKind::Unknown {
            agent.kind = kind_of(&agent.name.as_bytes().to_ascii_lowercase());
        }
    }
    let agent = definitions.agent(handle)?;
    agent.node = NodeId(u32::try_from(handle).ok().filter(|&node| node < MAX_NODE).unwrap_or(agent.id.0));
    Ok(agent)
}

/// A GPU is named for its target or, in old releases, by one word such as `Fiji`. A CPU has its brand.
fn kind_of(name: &[u8]) -> AgentKind {
    match name {
        _ if name.starts_with(b"gfx") || name.starts_with(b"gpu") => AgentKind::Gpu,
        _ if name.starts_with(b"<") => AgentKind::Unknown,
        b"host" | b"cpu" => AgentKind::Cpu,
        _ if name.iter().all(u8::is_ascii_alphabetic) => AgentKind::Gpu,
        _ => AgentKind::Cpu,
    }
}
