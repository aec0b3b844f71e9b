//! Kernels, copies, fills and barriers.

use super::event::{dimensions, work_items};
use super::{Event, Reader};
use crate::import::builder::{ProcessId, UNNUMBERED};
use crate::import::json::Object;
use crate::trace::{AgentKind, Barrier, BarrierKind, Copy, Direction, Dispatch, Memset, Packet, Work};
use crate::{AgentId, CorrelationId, Error, QueueId};

/// What is read alike of all device work.
struct Activity<'a> {
    process: ProcessId,
    args: Object<'a>,
    work: Work,
    device: u32,
    stream: u64,
}

impl Reader<'_> {
    pub(super) fn dispatch(&mut self, event: &Event) -> Result<(), Error> {
        let activity @ Activity { process, work, .. } = self.activity(event)?;
        let (packet, args) = (self.packet(&activity)?, &activity.args);
        let kernel = self.builder.definitions(process).kernel(&event.text("name"))?;
        kernel.vgprs = kernel.vgprs.or(args.optional("registers per thread")?);
        let workgroup = dimensions(args, "block")?.unwrap_or_default();
        let groups = dimensions(args, "grid")?.unwrap_or_default();
        let dispatch = Dispatch {
            work,
            packet,
            kernel: kernel.id,
            grid: dimensions(args, "work-items")?.unwrap_or(work_items(groups, workgroup)),
            workgroup,
            lds_size: args.number("shared memory")?,
            scratch_size: args.number("scratch memory")?,
        };
        self.builder.push(process, dispatch)
    }

    pub(super) fn copy(&mut self, event: &Event) -> Result<(), Error> {
        let activity = self.activity(event)?;
        let (from, to) = route(&event.text("name"));
        let is_queued = activity.args.get("queue").is_some();
        let copy = Copy {
            work: activity.work,
            direction: Direction::between(from, to),
            source: self.end(&activity, from, ["from", "fromDevice"])?,
            destination: self.end(&activity, to, ["to", "toDevice"])?,
            bytes: activity.args.number("bytes")?,
            packet: is_queued.then(|| self.packet(&activity)).transpose()?,
            ..Copy::default()
        };
        self.builder.push(activity.process, copy)
    }

    pub(super) fn memset(&mut self, event: &Event) -> Result<(), Error> {
        let activity = self.activity(event)?;
        let (packet, bytes) = (self.packet(&activity)?, activity.args.number("bytes")?);
        self.builder.push(activity.process, Memset { work: activity.work, packet, bytes })
    }

    pub(super) fn barrier(&mut self, event: &Event) -> Result<(), Error> {
        let activity = self.activity(event)?;
        let kind = match &*event.text("name") {
            b"Barrier Sync (and)" => BarrierKind::And,
            b"Barrier Sync (or)" => BarrierKind::Or,
            b"Barrier Sync (value)" => BarrierKind::Value,
            _ => BarrierKind::Unknown,
        };
        let packet = self.packet(&activity)?;
        self.builder.push(activity.process, Barrier { work: activity.work, packet, kind })
    }

    fn activity<'a>(&mut self, event: &Event<'a>) -> Result<Activity<'a>, Error> {
        let args = event.object("args")?;
        let id = self.stated(&args, "id")?;
        let work = Work {
            id: id.unwrap_or_default(),
            // An export gives work that has no call its own id here.
            parent: args.optional("correlation")?.map(CorrelationId).filter(|&parent| Some(parent) != id),
            external: self.external(&args)?,
            span: event.span(&args)?,
            stream: self.stream(&args)?,
            ..Work::default()
        };
        let device = args.optional("device")?.unwrap_or_else(|| event.track("pid"));
        let stream = args.optional("stream")?.unwrap_or_else(|| event.track("tid").into());
        Ok(Activity { process: self.current_process()?, args, work, device, stream })
    }

    fn packet(&mut self, activity: &Activity) -> Result<Packet, Error> {
        let agent = self.agent(activity.process, AgentKind::Gpu, activity.device)?;
        let stated = |key| if self.metadata.is_ours { activity.args.optional(key) } else { Ok(None) };
        let (queue, index) = (stated("queue")?, stated("packet")?.unwrap_or(UNNUMBERED));
        let queue = queue.map_or_else(|| self.queue(activity.process, agent, activity.stream), QueueId);
        Ok(Packet { agent, queue, index, batch_ordinal: 0 })
    }

    /// One end of a copy, which an export gives as `gpu1` and Kineto, between two GPUs, as `1`.
    fn end(
        &mut self,
        activity: &Activity,
        kind: AgentKind,
        [ours, theirs]: [&str; 2],
    ) -> Result<AgentId, Error> {
        let name = activity.args.text(ours);
        let named = [AgentKind::Cpu, AgentKind::Gpu].into_iter().find_map(|kind| {
            Some((kind, str::from_utf8(&name).ok()?.strip_prefix(&kind.to_string())?.parse().ok()?))
        });
        let (kind, index) = match (named, kind) {
            (Some(named), _) => named,
            (None, AgentKind::Cpu) => (kind, 0),
            (None, _) => (AgentKind::Gpu, activity.args.optional(theirs)?.unwrap_or(activity.device)),
        };
        self.agent(activity.process, kind, index)
    }
}

/// The ends of `Memcpy HtoD (...)`. Arrays and peers are on a device.
fn route(name: &[u8]) -> (AgentKind, AgentKind) {
    let kind = |letter| match letter {
        b'H' => AgentKind::Cpu,
        b'D' | b'A' | b'P' => AgentKind::Gpu,
        _ => AgentKind::Unknown,
    };
    match name.strip_prefix(b"Memcpy ").unwrap_or(name) {
        [from, b't', b'o', to, ..] => (kind(*from), kind(*to)),
        b"CopyHostToDevice" => (AgentKind::Cpu, AgentKind::Gpu),
        b"CopyDeviceToHost" => (AgentKind::Gpu, AgentKind::Cpu),
        b"CopyDeviceToDevice" => (AgentKind::Gpu, AgentKind::Gpu),
        _ => Default::default(),
    }
}
