//! Device work as roctracer reports it, which is what rocprof v1 and rocmProfileData store.

use std::collections::BTreeMap;

use super::builder::{ProcessId, UNNUMBERED};
use super::{Builder, Source};
use crate::trace::{AgentKind, Barrier, Copy, Direction, Dispatch, Memset, Packet, Work};
use crate::{AgentId, Error, Header, QueueId, rocprofiler};

/// What a piece of device work is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Kernel,
    Copy(AgentKind, AgentKind),
    Fill,
    Barrier,
}

impl Kind {
    /// The kind that roctracer has this word for. A kernel may be called `CopyKernel`, so only whole words count.
    pub(super) fn named(word: &[u8]) -> Option<Self> {
        use AgentKind::{Cpu, Gpu, Unknown};
        Some(match word {
            b"KernelExecution" | b"Task" | b"NativeKernel" | b"hcCommandKernel" => Self::Kernel,
            b"CopyHostToDevice" | b"CopyHostToDevice2D" | b"hcMemcpyHostToDevice" => Self::Copy(Cpu, Gpu),
            b"CopyDeviceToHost" | b"CopyDeviceToHost2D" | b"hcMemcpyDeviceToHost" => Self::Copy(Gpu, Cpu),
            b"CopyDeviceToDevice" | b"CopyDeviceToDevice2D" | b"hcMemcpyDeviceToDevice" => {
                Self::Copy(Gpu, Gpu)
            }
            b"CopyImage" | b"CopyImageToBuffer" | b"CopyBufferToImage" => Self::Copy(Gpu, Gpu),
            b"CopyHostToHost" | b"hcMemcpyHostToHost" => Self::Copy(Cpu, Cpu),
            b"async-copy" => Self::Copy(Unknown, Unknown),
            b"FillBuffer" | b"FillImage" => Self::Fill,
            b"Marker" | b"Barrier" | b"hcCommandMarker" | b"<barrier packet>" => Self::Barrier,
            _ => return None,
        })
    }
}

/// One piece of device work.
pub(super) struct Activity<'a> {
    pub(super) kind: Kind,
    /// A kernel's name.
    pub(super) name: &'a [u8],
    pub(super) device: u32,
    pub(super) queue: u64,
    pub(super) bytes: u64,
    /// Its ids and times, and a kernel's shape.
    pub(super) dispatch: Dispatch,
}

/// The processes of one file, whose rows each name theirs.
pub(super) struct Processes<'a> {
    pub(super) source: &'a Source,
    pub(super) builder: &'a mut Builder,
    known: BTreeMap<u32, ProcessId>,
    /// Each device numbers its queues from 0. This is the first device to use each number.
    queues: BTreeMap<(ProcessId, u64), AgentId>,
}

impl<'a> Processes<'a> {
    pub(super) fn new(source: &'a Source, builder: &'a mut Builder) -> Self {
        Self { source, builder, known: BTreeMap::new(), queues: BTreeMap::new() }
    }

    /// A row that names no process is of the only one.
    pub(super) fn get(&mut self, pid: Option<u32>) -> Result<ProcessId, Error> {
        let only = self.known.keys().next().copied().filter(|_| self.known.len() == 1);
        let pid = pid.or(only).unwrap_or(0);
        if let Some(&process) = self.known.get(&pid) {
            return Ok(process);
        }
        let process = self.builder.add_process(self.source, Header::default().pid(pid))?;
        self.known.insert(pid, process);
        Ok(process)
    }

    /// A file without rows still stands for a process.
    pub(super) fn finish(mut self) -> Result<(), Error> {
        if self.known.is_empty() { self.get(None).map(drop) } else { Ok(()) }
    }

    pub(super) fn add(&mut self, process: ProcessId, activity: &Activity) -> Result<(), Error> {
        let Activity { kind, name, device, queue, bytes, dispatch } = *activity;
        let (work, agent): (Work, _) = (dispatch.work, self.agent(process, AgentKind::Gpu, device)?);
        let first = *self.queues.entry((process, queue)).or_insert(agent);
        let queue = QueueId(if first == agent { queue } else { queue ^ (u64::from(agent.0) + 1) << 32 });
        let packet = Packet { agent, queue, index: UNNUMBERED, batch_ordinal: 0 };
        match kind {
            Kind::Kernel => {
                let kernel = self.builder.definitions(process).kernel(rocprofiler::kernel_name(name))?.id;
                self.builder.push(process, Dispatch { packet, kernel, ..dispatch })
            }
            Kind::Copy(from, to) => {
                let mut end =
                    |kind| if kind == AgentKind::Cpu { self.agent(process, kind, 0) } else { Ok(agent) };
                let (source, destination, direction) = (end(from)?, end(to)?, Direction::between(from, to));
                self.builder
                    .push(process, Copy { work, direction, source, destination, bytes, ..Copy::default() })
            }
            Kind::Fill => self.builder.push(process, Memset { work, packet, bytes }),
            Kind::Barrier => self.builder.push(process, Barrier { work, packet, ..Barrier::default() }),
        }
    }

    fn agent(&mut self, process: ProcessId, kind: AgentKind, index: u32) -> Result<AgentId, Error> {
        let agent = self.builder.definitions(process).agent((kind as u64) << 32 | u64::from(index))?;
        (agent.kind, agent.index) = (kind, index);
        Ok(agent.id)
    }
}
