//! Each entry as a line of its section.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::arguments::{self, Facts};
use super::numbering::Numbering;
use super::order::{Entry, Section};
use crate::export::Scanned;
use crate::rcp::{DISPATCH, entities, functions};
use crate::trace::{Call, Catalogue, Dispatch, Record, Returns};
use crate::{AgentId, KernelId, Name, OperationId, Span};

pub(super) struct Lines<'a> {
    scans: &'a [Scanned],
    /// For each process, the first one on its host. They share their agents.
    hosts: Vec<usize>,
    agents: Numbering,
    queues: Numbering,
    kernels: Numbering,
    /// The number and the name of each function met so far.
    functions: BTreeMap<(usize, OperationId), (i32, String)>,
    kernel_names: BTreeMap<(usize, KernelId), String>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(scans: &'a [Scanned]) -> Self {
        let mut firsts = BTreeMap::new();
        let hosts = scans
            .iter()
            .enumerate()
            .map(|(process, scan)| *firsts.entry(&scan.header.host).or_insert(process));
        let (agents, queues, kernels, functions, kernel_names) = Default::default();
        Self { scans, hosts: hosts.collect(), agents, queues, kernels, functions, kernel_names }
    }

    /// Columns are as wide as RCP's, but a space always follows, since its reader needs one.
    pub(super) fn write(&mut self, section: Section, entry: &Entry, out: &mut impl Write) -> io::Result<()> {
        match entry.records.as_slice() {
            [Record::Call(call), more @ ..] if section == Section::Calls => {
                self.call(entry.process, call, more, out)
            }
            [Record::Call(call), copy @ ..] => {
                let (number, name) = self.function(entry.process, call.operation);
                write!(out, "{number:<4} {name:<44} {:<20} ", call.span.start)?;
                match copy.first().and_then(Record::span) {
                    Some(Span { start, end }) => {
                        writeln!(out, "{:<20} {start:<20} {end:<20} ", call.span.end)
                    }
                    None => writeln!(out, "{:<20} ", call.span.end),
                }
            }
            [Record::Dispatch(dispatch)] => self.dispatch(entry.process, dispatch, out),
            [Record::Marker(marker)] => {
                writeln!(
                    out,
                    "clBeginPerfMarker   {:<49} {:<20} Default ",
                    word(&marker.text),
                    marker.span.start
                )
            }
            _ => writeln!(out, "clEndPerfMarker     {:<20} ", entry.end),
        }
    }

    fn catalogue(&self, process: usize) -> &'a Catalogue {
        &self.scans[process].catalogue
    }

    fn function(&mut self, process: usize, id: OperationId) -> &(i32, String) {
        let catalogue = self.catalogue(process);
        self.functions.entry((process, id)).or_insert_with(|| {
            let name = catalogue.operation_name(id);
            (functions::number(name.as_bytes()), or_unknown(entities::encode(&name, "=()")))
        })
    }

    /// An agent's handle and name.
    fn agent(&mut self, process: usize, id: AgentId) -> (u64, String) {
        let catalogue = self.catalogue(process);
        let name = catalogue.agent(id).map(|agent| agent.name.clone()).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| catalogue.agent_name(id).into());
        (self.agents.number(self.hosts[process], id.0.into()), entities::encode(&name, ",;{}"))
    }

    fn call(&mut self, process: usize, call: &Call, more: &[Record], out: &mut impl Write) -> io::Result<()> {
        let catalogue = self.catalogue(process);
        match (catalogue.status(call), catalogue.operation(call.operation).map(|operation| operation.returns))
        {
            (Some(status), _) => write!(out, "{} = ", or_unknown(entities::encode(&status, "=()")))?,
            (_, Some(Returns::Signed)) => write!(out, "{} = ", call.result as i64)?,
            (_, Some(Returns::Unsigned | Returns::Opaque)) => write!(out, "{} = ", call.result)?,
            _ => {}
        }
        let facts = Facts::new(more, catalogue);
        let arguments = arguments::list(&catalogue.operation_name(call.operation), &facts, |id| {
            let (handle, name) = self.agent(process, id);
            format!("{{handle={handle},name={name}}}")
        });
        writeln!(out, "{} ( {arguments} )", self.function(process, call.operation).1)
    }

    fn dispatch(&mut self, process: usize, dispatch: &Dispatch, out: &mut impl Write) -> io::Result<()> {
        let Dispatch {
            work,
            packet,
            kernel,
            grid: [x, y, z],
            workgroup: [wx, wy, wz],
            lds_size,
            scratch_size,
        } = *dispatch;
        let catalogue = self.catalogue(process);
        let (Span { start, end }, index) = (work.span, packet.index);
        let (handle, agent) = self.agent(process, packet.agent);
        let handle = format!("{{{handle}}}");
        let gpu = catalogue.agent(packet.agent).map_or(0, |agent| agent.index);
        let (queue, object) =
            (self.queues.number(process, packet.queue.0), self.kernels.number(process, kernel.0));
        let name = self
            .kernel_names
            .entry((process, kernel))
            .or_insert_with(|| word(&catalogue.demangled_name(kernel)));
        let dimensions = if z > 1 { 3 } else { 1 + u32::from(y > 1) };
        write!(
            out,
            "{name:<49} {object:<#20x} {start:<20} {end:<20} {agent:<63} {handle:<20} {queue:<20} {gpu:<9} "
        )?;
        // Of the packet's header only the type, 2, is recorded.
        writeln!(
            out,
            "{DISPATCH:<34} {index:<20} {{2,{dimensions},{wx},{wy},{wz},0,{x},{y},{z},{scratch_size},{lds_size},{object},0,0,{{0}}}}"
        )
    }
}

fn word(name: &Name) -> String {
    or_unknown(entities::encode(name, ","))
}

/// An empty word would shift the columns after it.
fn or_unknown(word: String) -> String {
    if word.is_empty() { "<Unknown>".into() } else { word }
}
