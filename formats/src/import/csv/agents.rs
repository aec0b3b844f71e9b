//! The agents that `agent_info` lists, and those that other tables only name.

use std::collections::BTreeMap;

use super::layout::Column;
use super::table::Cells;
use crate::import::builder::Definitions;
use crate::import::refusal;
use crate::trace::{Agent, AgentKind};
use crate::{AgentId, Error, NodeId, short_sort};

const MAX_LISTED: usize = 1024;
const MAX_NAME: usize = 4096;
/// Marks the key of an agent that is known only by its place among those of its kind.
const BY_KIND: u64 = 1 << 63;

/// The rows of `agent_info`, each with the number by which other tables call it.
#[derive(Default)]
pub(super) struct Listed(Vec<(u64, Agent)>);

impl Listed {
    pub(super) fn add(&mut self, cells: Cells<'_>) -> Result<(), Error> {
        if self.0.len() == MAX_LISTED {
            return Err(refusal(format!("lists over the limit of {MAX_LISTED} agents")));
        }
        if let Some(long) =
            [Column::Name, Column::Product].into_iter().find(|&name| cells.text(name).len() > MAX_NAME)
        {
            return Err(cells.refuse(long, &format!("is over the limit of {MAX_NAME} bytes")));
        }
        let (kind, node) = (kind_named(&cells.word(Column::AgentType)), cells.number(Column::Node)?);
        let agent = Agent::default()
            .kind(kind)
            .node(NodeId(node))
            .index(self.0.iter().filter(|(_, agent)| agent.kind == kind).count() as u32)
            .name(cells.name(Column::Name))
            .product(cells.name(Column::Product))
            .memory(cells.number(Column::Memory)?)
            .compute_units(cells.number(Column::ComputeUnits)?)
            .simds_per_unit(cells.number(Column::SimdsPerUnit)?)
            .waves_per_unit(cells.number(Column::WavesPerUnit)?)
            .wavefront_size(cells.number(Column::WavefrontSize)?)
            .max_workgroup_size(cells.number(Column::MaxWorkgroup)?)
            .lds_size(cells.number::<u32>(Column::LdsKib)?.saturating_mul(1024))
            .clock_mhz(cells.number(if kind == AgentKind::Cpu {
                Column::CpuClock
            } else {
                Column::GpuClock
            })?);
        self.0.push((cells.optional(Column::LogicalNode)?.unwrap_or(node).into(), agent));
        Ok(())
    }

    /// The agent in a cell such as `Agent 4`, `4` or `GPU 0`, which the row implies is of `kind`.
    pub(super) fn agent(
        &self,
        cells: Cells<'_>,
        column: Column,
        kind: AgentKind,
        definitions: &mut Definitions,
    ) -> Result<AgentId, Error> {
        let text = String::from_utf8_lossy(cells.text(column)).to_ascii_lowercase();
        let (label, number) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
        let (kind, key) = match (label, number.trim_start().parse::<u32>()) {
            _ if text.is_empty() => (kind, self.key_by_kind(kind, 0)),
            ("", _) => (kind, cells.number(column)?),
            ("agent", Ok(number)) => (kind, number.into()),
            ("cpu" | "gpu", Ok(index)) => (kind_named(label), self.key_by_kind(kind_named(label), index)),
            _ => return Err(cells.refuse(column, "names no agent")),
        };
        let agent = definitions.agent(key)?;
        // Until `complete`, the index of an agent that is not listed only orders it among its kind.
        (agent.node, agent.index) = (NodeId(u32::try_from(key).unwrap_or(0)), key as u32);
        if agent.kind == AgentKind::Unknown {
            agent.kind = kind;
        }
        Ok(agent.id)
    }

    fn key_by_kind(&self, kind: AgentKind, index: u32) -> u64 {
        let listed = self.0.iter().find(|(_, agent)| agent.kind == kind && agent.index == index);
        listed.map_or(BY_KIND | (kind as u64) << 32 | u64::from(index), |&(key, _)| key)
    }

    /// Defines the listed agents, and numbers the others after them.
    pub(super) fn complete(&self, definitions: &mut Definitions) -> Result<(), Error> {
        let (mut known, mut counts) = (Vec::new(), BTreeMap::<AgentKind, u32>::new());
        for (key, listed) in &self.0 {
            definitions.charge(&[listed.name.as_bytes(), listed.product.as_bytes()])?;
            let agent = definitions.agent(*key)?;
            *agent = listed.clone().id(agent.id);
            known.push(agent.id);
            counts.insert(agent.kind, agent.index + 1);
        }
        let mut others: Vec<_> =
            definitions.agents().iter_mut().filter(|agent| !known.contains(&agent.id)).collect();
        short_sort::by_key(&mut others, |agent| agent.index);
        for agent in others {
            let count = counts.entry(agent.kind).or_default();
            agent.index = *count;
            *count += 1;
        }
        Ok(())
    }
}

fn kind_named(word: &str) -> AgentKind {
    match word {
        "cpu" => AgentKind::Cpu,
        "gpu" => AgentKind::Gpu,
        _ => AgentKind::Unknown,
    }
}
