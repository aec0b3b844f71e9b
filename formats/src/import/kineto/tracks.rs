//! Which process, thread, agent and queue a `pid` and `tid` stand for.
//!
//! A device's track does not name its process. It goes with the host events that came last before it,
//! which is right for one process and for files that were joined end to end.

use std::collections::BTreeMap;

use super::{Event, Reader};
use crate::import::builder::ProcessId;
use crate::trace::{Agent, AgentKind};
use crate::{AgentId, Error, Header, Name, QueueId, ThreadId};

/// How many names of tracks are remembered, and how long each may be.
const MAX_TITLES: usize = 1 << 16;
const MAX_TITLE: usize = 256;

#[derive(Default)]
pub(super) struct Tracks {
    processes: BTreeMap<u32, ProcessId>,
    current: Option<ProcessId>,
    /// The names of processes that have had no event yet.
    titles: BTreeMap<u32, Name>,
    /// The thread behind each extra row of an export.
    threads: BTreeMap<(u32, u32), ThreadId>,
    /// The first device to use each stream number.
    streams: BTreeMap<(ProcessId, u64), AgentId>,
}

impl Reader<'_> {
    /// The process of the latest host event, or the one that the first will join.
    pub(super) fn current_process(&mut self) -> Result<ProcessId, Error> {
        self.tracks.current.map_or_else(|| self.add_process(), Ok)
    }

    pub(super) fn host_process(&mut self, event: &Event) -> Result<ProcessId, Error> {
        let pid = event.track("pid");
        let process = match self.tracks.processes.get(&pid) {
            Some(&process) => process,
            None => {
                let is_first = self.tracks.processes.is_empty();
                let process = if is_first { self.current_process()? } else { self.add_process()? };
                self.tracks.processes.insert(pid, process);
                let header = &mut self.builder.process(process).header;
                header.pid = pid;
                self.tracks.titles.remove(&pid).inspect(|title| entitle(header, title));
                process
            }
        };
        Ok(*self.tracks.current.insert(process))
    }

    fn add_process(&mut self) -> Result<ProcessId, Error> {
        let process = self.builder.add_process(self.source, self.metadata.header.clone())?;
        self.builder.process(process).states_parents = self.metadata.is_ours;
        for &index in self.metadata.devices.keys() {
            self.agent(process, AgentKind::Gpu, index)?;
        }
        Ok(*self.tracks.current.insert(process))
    }

    pub(super) fn metadata(&mut self, event: &Event) -> Result<(), Error> {
        let (pid, args) = (event.track("pid"), event.object("args")?);
        let name = args.text("name");
        let has_room = self.tracks.titles.len() + self.tracks.threads.len() < MAX_TITLES;
        match &*event.text("name") {
            b"process_name" if name.len() <= MAX_TITLE => match self.tracks.processes.get(&pid) {
                Some(&process) => entitle(&mut self.builder.process(process).header, &Name::from(&*name)),
                None if has_room => _ = self.tracks.titles.insert(pid, Name::from(&*name)),
                None => {}
            },
            // In an export this begins each process, even one that has nothing but device work.
            b"process_labels" if self.metadata.is_ours && is_host_label(&args.text("labels")) => {
                self.host_process(event)?;
            }
            b"thread_name" if self.metadata.is_ours && has_room => {
                let name = String::from_utf8_lossy(&name);
                if let Some(thread) =
                    name.strip_prefix("thread ").and_then(|rest| rest.split(' ').next()?.parse().ok())
                {
                    self.tracks.threads.insert((pid, event.track("tid")), ThreadId(thread));
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn thread(&self, event: &Event) -> ThreadId {
        let tid = event.track("tid");
        self.tracks.threads.get(&(event.track("pid"), tid)).copied().unwrap_or(ThreadId(tid))
    }

    pub(super) fn agent(
        &mut self,
        process: ProcessId,
        kind: AgentKind,
        index: u32,
    ) -> Result<AgentId, Error> {
        let agent = self.builder.definitions(process).agent((kind as u64) << 32 | u64::from(index))?;
        if agent.kind != kind {
            let known = if kind == AgentKind::Gpu { self.metadata.device(index) } else { Agent::default() };
            *agent = known.id(agent.id).kind(kind).index(index);
        }
        Ok(agent.id)
    }

    /// A queue's id is its stream's number, unless another device has a stream of that number.
    pub(super) fn queue(&mut self, process: ProcessId, agent: AgentId, stream: u64) -> QueueId {
        let first = *self.tracks.streams.entry((process, stream)).or_insert(agent);
        QueueId(if first == agent { stream } else { stream ^ (u64::from(agent.0) + 1) << 32 })
    }
}

fn is_host_label(label: &[u8]) -> bool {
    label == b"CPU" || label.starts_with(b"CPU,")
}

/// Undoes [`Header::title`]; any other title is the program's name.
fn entitle(header: &mut Header, title: &Name) {
    let text = title.to_text();
    let parts = text.strip_suffix(')').and_then(|text| text.rsplit_once(" ("));
    let parts = parts.and_then(|(program, place)| Some((program, place.split_once(' ')?)));
    header.command = vec![match parts.map(|(program, (what, number))| (program, what, number.parse())) {
        Some((program, "rank", Ok(rank))) => {
            header.rank = Some(rank);
            program.into()
        }
        Some((program, "pid", Ok(pid))) => {
            header.pid = pid;
            program.into()
        }
        _ => title.clone(),
    }];
}
