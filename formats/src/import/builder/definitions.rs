//! The operations, kernels, agents and queues of one imported process.

use std::collections::{BTreeMap, HashMap};

use super::{MAX_DEFINITIONS, MAX_NAME, refusal};
use crate::trace::{Agent, Domain, Kernel, Operation, Queue, Record, Returns, StatusName};
use crate::{AgentId, Error, KernelId, Name, OperationId, QueueId};

/// About what a definition takes in memory besides its names.
const OVERHEAD: usize = 256;

/// Gives each thing an id when it is first met. What it returns can be filled in at any time.
#[derive(Default)]
pub(in crate::import) struct Definitions {
    operations: Vec<Operation>,
    operation_names: HashMap<Box<[u8]>, usize>,
    statuses: BTreeMap<(Domain, u64), Name>,
    kernels: BTreeMap<KernelId, Kernel>,
    kernel_names: HashMap<Box<[u8]>, KernelId>,
    agents: Vec<Agent>,
    agent_keys: HashMap<u64, usize>,
    queues: BTreeMap<QueueId, AgentId>,
    size: usize,
    limit: usize,
}

impl Definitions {
    /// The operation of this name. A new one has the domain that its name suggests, and returns nothing.
    pub(in crate::import) fn operation(&mut self, name: &[u8]) -> Result<&mut Operation, Error> {
        if let Some(&index) = self.operation_names.get(name) {
            return Ok(&mut self.operations[index]);
        }
        self.charge(&[name, name])?;
        let index = self.operations.len();
        self.operation_names.insert(name.into(), index);
        let operation = Operation::default().id(OperationId(index as u32 + 1)).name(name.into());
        self.operations.push(operation.domain(domain_of(name)).returns(Returns::Nothing));
        Ok(&mut self.operations[index])
    }

    pub(in crate::import) fn status(&mut self, domain: Domain, code: u64, name: &[u8]) -> Result<(), Error> {
        if !self.statuses.contains_key(&(domain, code)) {
            self.charge(&[name])?;
            self.statuses.insert((domain, code), name.into());
        }
        Ok(())
    }

    /// The kernel of this name, for formats that do not number kernels.
    pub(in crate::import) fn kernel(&mut self, name: &[u8]) -> Result<&mut Kernel, Error> {
        let id = match self.kernel_names.get(name) {
            Some(&id) => id,
            None => {
                self.charge(&[name])?;
                let last = self.kernels.iter().next_back().map_or(0, |(id, _)| id.0);
                let free = (last.wrapping_add(1)..=u64::MAX).chain(0..last).map(KernelId);
                let id = free.into_iter().find(|id| !self.kernels.contains_key(id)).unwrap_or_default();
                self.kernel_names.insert(name.into(), id);
                id
            }
        };
        self.numbered_kernel(id, name)
    }

    pub(in crate::import) fn has_kernel(&self, id: KernelId) -> bool {
        self.kernels.contains_key(&id)
    }

    /// The kernel that the other tool calls `id`. Only a new one takes `name`.
    pub(in crate::import) fn numbered_kernel(
        &mut self,
        id: KernelId,
        name: &[u8],
    ) -> Result<&mut Kernel, Error> {
        if !self.kernels.contains_key(&id) {
            self.charge(&[name])?;
        }
        Ok(self.kernels.entry(id).or_insert_with(|| Kernel::default().id(id).name(name.into())))
    }

    /// The agent that the reader knows by `key`, such as a handle. A new one has only its id.
    pub(in crate::import) fn agent(&mut self, key: u64) -> Result<&mut Agent, Error> {
        if let Some(&index) = self.agent_keys.get(&key) {
            return Ok(&mut self.agents[index]);
        }
        self.charge(&[])?;
        let index = self.agents.len();
        self.agent_keys.insert(key, index);
        self.agents.push(Agent::default().id(AgentId(index as u32)));
        Ok(&mut self.agents[index])
    }

    /// All agents so far, by id.
    pub(in crate::import) fn agents(&mut self) -> &mut [Agent] {
        &mut self.agents
    }

    pub(super) fn queue(&mut self, id: QueueId, agent: AgentId) -> Result<(), Error> {
        if !self.queues.contains_key(&id) {
            self.charge(&[])?;
            self.queues.insert(id, agent);
        }
        Ok(())
    }

    /// Counts a thing with these names against the limit. Readers call it for what else they keep.
    pub(in crate::import) fn charge(&mut self, names: &[&[u8]]) -> Result<(), Error> {
        names.iter().try_for_each(|name| limit_name(name))?;
        self.size += OVERHEAD + names.iter().map(|name| name.len()).sum::<usize>();
        if self.size > self.limit {
            let limit = MAX_DEFINITIONS >> 20;
            return Err(refusal(format!(
                "its distinct functions, kernels, agents and queues take over the limit of {limit} MiB"
            )));
        }
        Ok(())
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Lets the definitions grow by `bytes` from now on.
    pub(super) fn allow(&mut self, bytes: usize) {
        self.limit = self.size + bytes;
    }

    pub(super) fn into_records(self) -> impl Iterator<Item = Record> {
        let statuses =
            self.statuses.into_iter().map(|((domain, code), name)| StatusName { domain, code, name });
        let queues = self.queues.into_iter().map(|(id, agent)| Queue::default().id(id).agent(agent));
        (self.operations.into_iter().map(Record::from))
            .chain(statuses.map(Record::from))
            .chain(self.agents.into_iter().map(Record::from))
            .chain(queues.map(Record::from))
            .chain(self.kernels.into_values().map(Record::from))
    }
}

pub(super) fn limit_name(name: &[u8]) -> Result<(), Error> {
    match name.len() {
        0..=MAX_NAME => Ok(()),
        _ => Err(refusal(format!("a name is over the limit of {} KiB", MAX_NAME >> 10))),
    }
}

pub(in crate::import) fn domain_of(name: &[u8]) -> Domain {
    let prefixes = [
        ("hsa_", Domain::Hsa),
        ("hip", Domain::Hip),
        ("__hip", Domain::Hip),
        ("roctx", Domain::Marker),
        ("nccl", Domain::Rccl),
        ("rocDec", Domain::RocDecode),
        ("rocJpeg", Domain::RocJpeg),
    ];
    prefixes
        .iter()
        .find(|(prefix, _)| name.starts_with(prefix.as_bytes()))
        .map_or(Domain::Unknown, |found| found.1)
}
