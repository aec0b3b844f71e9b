//! Each record as a row of its table, and a row of `rocpd_event` with its ids.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::definitions::Definitions;
use super::tables::{Cell, extdata, insert};
use crate::export::omissions::Omissions;
use crate::trace::{
    Allocation, AllocationKind, Call, CallDetails, CodeObjectEvent, Copy, Dispatch, Marker, MarkerKind,
    Record, Work,
};
use crate::{CorrelationId, Error, ExternalId, KernelId, Span, ThreadId, rocprofiler};

const MARKERS: &str = "MARKER_CORE_RANGE_API";

/// Writes the records of one process.
pub(super) struct Records<'a, 'db> {
    known: Definitions<'a, 'db>,
    omissions: &'a mut Omissions,
    /// Details wait for their calls, which follow soon.
    details: HashMap<CorrelationId, CallDetails>,
    dispatches: u64,
}

/// What an event's `stack_id`, `parent_stack_id` and `correlation_id` hold.
struct Ids(Option<CorrelationId>, Option<CorrelationId>, Option<ExternalId>);

impl Ids {
    /// As in rocprofv3, device work goes by the id of the call that submitted it.
    fn of(work: &Work) -> Self {
        Self(work.parent, work.parent, work.external)
    }
}

impl<'a, 'db> Records<'a, 'db> {
    pub(super) fn new(known: Definitions<'a, 'db>, omissions: &'a mut Omissions) -> Self {
        Self { known, omissions, details: HashMap::new(), dispatches: 0 }
    }

    pub(super) fn write(&mut self, record: Record) -> Result<(), Error> {
        match record {
            Record::CallDetails(details) => _ = self.details.insert(details.call, details),
            Record::Call(call) => self.call(&call)?,
            Record::Marker(marker) => self.marker(&marker)?,
            Record::Dispatch(dispatch) => self.dispatch(&dispatch, Some(dispatch.kernel), "")?,
            Record::Memset(memset) => {
                let dispatch = Dispatch::default().work(memset.work).packet(memset.packet);
                self.dispatch(&dispatch, None, &format!(r#","memset_size":{}"#, memset.bytes))?
            }
            Record::Copy(copy) => self.copy(&copy)?,
            Record::Allocation(allocation) => self.allocation(&allocation)?,
            Record::CodeObject(code) if code.event == CodeObjectEvent::Load => self.known.load(&code)?,
            Record::CodeObject(_) => self.omissions.add("unloads of code objects"),
            Record::Barrier(_) => self.omissions.add("barriers"),
            _ => {}
        }
        Ok(())
    }

    fn event(&mut self, category: &str, Ids(id, parent, external): Ids, more: Cell) -> Result<u64, Error> {
        let category = self.known.tables.string(category)?;
        insert!(
            self.known.tables, "event",
            category_id: category, stack_id: id.unwrap_or_default().0,
            parent_stack_id: parent.unwrap_or_default().0, correlation_id: external.unwrap_or_default().0,
            extdata: more,
        )
    }

    fn region(&mut self, name: &str, thread: ThreadId, span: Span, event: u64) -> Result<(), Error> {
        let (known, Span { start, end }) = (&mut self.known, span);
        let (tid, name) = (known.thread(thread)?, known.tables.string(name)?);
        insert!(
            known.tables, "region",
            nid: known.nid, pid: known.pid, tid: tid, start: start.0, end: end.0, name_id: name,
            event_id: event,
        )?;
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Result<(), Error> {
        let (catalogue, details) = (self.known.catalogue, self.details.remove(&call.id));
        let mut ours = details.as_ref().map_or(Ok(Value::Null), |details| self.describe(details))?;
        if call.result != 0 {
            ours["result"] = call.result.into();
            ours["status"] = catalogue.status(call).map(|status| status.to_text().into_owned()).into();
        }
        let category = catalogue.operation(call.operation).map_or("UNKNOWN_API", rocprofiler::category);
        let event = self.event(category, Ids(Some(call.id), call.parent, call.external), extdata(ours))?;
        for (position, argument) in (0_u32..).zip(details.iter().flat_map(|details| &details.arguments)) {
            insert!(
                self.known.tables, "arg",
                event_id: event, position: position, type: argument.kind.to_string(), name: &argument.name,
                value: &argument.value,
            )?;
        }
        self.region(&catalogue.operation_name(call.operation).to_text(), call.thread, call.span, event)
    }

    fn describe(&mut self, details: &CallDetails) -> Result<Value, Error> {
        let known = &mut self.known;
        Ok(json!({
            "size": details.bytes,
            "src_agent_id": details.source.map(|agent| known.agent(agent)).transpose()?,
            "dst_agent_id": details.destination.map(|agent| known.agent(agent)).transpose()?,
            "stream_id": details.stream.map(|stream| known.stream(Some(stream))).transpose()?,
            "kernel_id": details.kernel.map(|kernel| known.kernel(Some(kernel))).transpose()?,
            "abandoned": details.abandoned.map(|cause| cause.to_string()),
        }))
    }

    fn marker(&mut self, marker: &Marker) -> Result<(), Error> {
        let (text, mut ours) = (marker.text.to_text(), json!({ "kind": marker.kind.to_string() }));
        for (key, _) in [("left_open", marker.left_open), ("operator", marker.is_operator)]
            .into_iter()
            .filter(|flag| flag.1)
        {
            ours[key] = true.into();
        }
        if !marker.arguments.is_empty() {
            ours["arguments"] =
                marker.arguments.iter().map(|it| json!([it.name.to_text(), it.value.to_text()])).collect();
        }
        let more = json!({ "message": text, "hsalab": ours }).to_string();
        let event = self.event(MARKERS, Ids(Some(marker.id), marker.parent, marker.external), more.into())?;
        if marker.kind != MarkerKind::Mark || marker.span.start != marker.span.end {
            return self.region(&text, marker.thread, marker.span, event);
        }
        let track = self.known.track(marker.thread, MARKERS)?;
        insert!(
            self.known.tables, "sample",
            track_id: track, timestamp: marker.span.start.0, event_id: event,
        )
        .map(drop)
    }

    /// `more` is further members of our `extdata`, each after a comma.
    fn dispatch(&mut self, dispatch: &Dispatch, kernel: Option<KernelId>, more: &str) -> Result<(), Error> {
        let Dispatch { work, packet, grid, workgroup, .. } = dispatch;
        let (event, known) = (self.event("KERNEL_DISPATCH", Ids::of(work), "{}".into())?, &mut self.known);
        let (tid, agent, kernel) =
            (known.thread(work.thread)?, known.agent(packet.agent)?, known.kernel(kernel)?);
        let (queue, stream, region) =
            (known.queue(packet.queue)?, known.stream(work.stream)?, known.tables.string("")?);
        self.dispatches += 1;
        insert!(
            known.tables, "kernel_dispatch",
            nid: known.nid, pid: known.pid, tid: tid, agent_id: agent, kernel_id: kernel,
            dispatch_id: self.dispatches, queue_id: queue, stream_id: stream, start: work.span.start.0,
            end: work.span.end.0, private_segment_size: dispatch.scratch_size,
            group_segment_size: dispatch.lds_size, workgroup_size_x: workgroup[0],
            workgroup_size_y: workgroup[1], workgroup_size_z: workgroup[2], grid_size_x: grid[0],
            grid_size_y: grid[1], grid_size_z: grid[2], region_name_id: region, event_id: event,
            extdata: format!(r#"{{"hsalab":{{"packet":{}{more}}}}}"#, packet.index),
        )?;
        Ok(())
    }

    fn copy(&mut self, copy: &Copy) -> Result<(), Error> {
        let work = &copy.work;
        let (event, known) = (self.event("MEMORY_COPY", Ids::of(work), "{}".into())?, &mut self.known);
        let (tid, name) =
            (known.thread(work.thread)?, known.tables.string(rocprofiler::copy_name(copy.direction))?);
        let (source, destination, stream) =
            (known.agent(copy.source)?, known.agent(copy.destination)?, known.stream(work.stream)?);
        let (queue, ours) = match copy.packet {
            Some(packet) => (
                Some(known.queue(packet.queue)?),
                json!({ "packet": packet.index, "agent_id": known.agent(packet.agent)? }),
            ),
            None => (None, Value::Null),
        };
        insert!(
            known.tables, "memory_copy",
            nid: known.nid, pid: known.pid, tid: tid, start: work.span.start.0, end: work.span.end.0,
            name_id: name, dst_agent_id: destination, src_agent_id: source, size: copy.bytes, queue_id: queue,
            stream_id: stream, event_id: event, extdata: extdata(ours),
        )?;
        Ok(())
    }

    fn allocation(&mut self, allocation: &Allocation) -> Result<(), Error> {
        let Allocation { parent, thread, span, address, bytes, .. } = *allocation;
        let (event, known) =
            (self.event("MEMORY_ALLOCATION", Ids(parent, None, None), "{}".into())?, &mut self.known);
        let (tid, agent) =
            (known.thread(thread)?, allocation.agent.map(|agent| known.agent(agent)).transpose()?);
        let kind = match allocation.kind {
            AllocationKind::Allocate => Some("ALLOC"),
            AllocationKind::Free => Some("FREE"),
            AllocationKind::Unknown => None,
        };
        insert!(
            known.tables, "memory_allocate",
            nid: known.nid, pid: known.pid, tid: tid, agent_id: agent, type: kind, level: "REAL",
            start: span.start.0, end: span.end.0, address: address.0, size: bytes, event_id: event,
        )?;
        Ok(())
    }
}
