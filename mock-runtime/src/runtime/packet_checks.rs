//! The misuse checks on doorbells and packets.

use std::sync::atomic::Ordering::SeqCst;

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::{hsa_kernel_dispatch_packet_t, hsa_signal_t};

use super::Runtime;
use super::in_flight::{Submitted, Ticket, Work};
use super::packets::{Submission, awaited};
use crate::Misuse;
use crate::misuse::{self, Object, Site, handles};
use crate::os::signal_block::{self, block};
use crate::platform::handle::Kind;

/// Every signal that a packet waits for or completes.
fn signals(packet: &Packet) -> Vec<hsa_signal_t> {
    let completion = Some(packet.completion_signal()).filter(|signal| signal.handle != 0);
    awaited(&packet.body()).map(|(signal, _)| signal).chain(completion).collect()
}

fn dead_signal(packet: &Packet) -> Option<hsa_signal_t> {
    signals(packet).into_iter().find(|&signal| signal_block::find(signal).is_err())
}

impl Runtime {
    /// Notes that the current call has written a queue's doorbell, and checks the index that it wrote.
    pub(crate) fn check_doorbell(&mut self, id: u64) {
        let Some(queue) = self.queues.by_id.get_mut(&id) else { return };
        let Some(processor) = queue.processor.as_mut().filter(|processor| processor.active) else { return };
        let site = Site::current();
        processor.rung_by = site;
        let (index, size) = (block(processor.doorbell).load() as u64, u64::from(queue.ring.size()));
        // A value that no producer has reserved tells nothing of what was written.
        if index < queue.block.write_index().load(SeqCst)
            && let Some(older) = index.checked_sub(size)
            && older >= queue.block.read_index().load(SeqCst)
        {
            let queue = Kind::Queue.object(queue.block.handle() as u64);
            let what = format_args!(
                "{site} rings for packet {index} of {queue}, whose {size} slots were full: \
                 the device has not read packet {older}"
            );
            misuse::report(Misuse::RingOverrun, site, what);
        }
    }

    /// Holds what the device needs for a packet that stands for the submitted one, and its queue.
    pub(super) fn hold_for_packet(&mut self, submission: &Submission, packet: &Packet) -> Ticket {
        let submitted = self.submitted(submission, |queue, index| Work::Packet { queue, index });
        let mut objects = self.needs_of(packet, submitted);
        objects.push(Kind::Queue.object(submission.block.handle() as u64));
        // A tool that swaps the completion signal completes the original later.
        let original = submission.packet.completion_signal();
        objects.extend(signal_block::find(original).ok().map(|_| Kind::Signal.object(original.handle)));
        self.in_flight.hold(submitted, objects)
    }

    /// Holds what a packet that a tool added needs. The queue's owner cannot know to wait for that one.
    pub(super) fn hold_for_added_packet(&mut self, submission: &Submission, packet: &Packet) -> Ticket {
        let submitted = self.submitted(submission, |queue, index| Work::ToolsPacket { queue, index });
        let objects = self.needs_of(packet, submitted);
        self.in_flight.hold(submitted, objects)
    }

    fn submitted(&self, submission: &Submission, work: fn(u64, u64) -> Work) -> Submitted {
        let id = submission.block.id();
        let processor = self.queues.by_id.get(&id).and_then(|queue| queue.processor.as_ref());
        Submitted { work: work(id, submission.index), by: processor.map_or(Site::Runtime, |it| it.rung_by) }
    }

    fn needs_of(&self, packet: &Packet, submitted: Submitted) -> Vec<Object> {
        let live = signals(packet).into_iter().filter(|&signal| signal_block::find(signal).is_ok());
        let mut objects = Vec::from_iter(live.map(|signal| Kind::Signal.object(signal.handle)));
        if let Body::Dispatch(dispatch) = packet.body() {
            let kernel = self.platform.kernel(dispatch.kernel_object);
            objects.extend(kernel.map(|kernel| Kind::Executable.object(kernel.executable)));
            objects.extend(self.arguments_of(&dispatch, submitted));
        }
        objects
    }

    /// The memory that holds a dispatch's kernel arguments.
    fn arguments_of(&self, dispatch: &hsa_kernel_dispatch_packet_t, submitted: Submitted) -> Option<Object> {
        let address = dispatch.kernarg_address.addr();
        if self.platform.host_address(address, 1).is_none() {
            handles::report_if_freed(
                address,
                submitted.by,
                format_args!("{submitted}, has its arguments in"),
            );
        }
        self.platform.memory.reachable(address)?.object()
    }

    /// Reports a packet that the device cannot process. It is a tool's mistake if the submitted one was sound.
    pub(super) fn report_packet(&self, submission: &Submission, packet: &Packet) {
        let original = &submission.packet;
        let submitted = if self.check_packet(&original.body()).is_ok() && dead_signal(original).is_none() {
            self.submitted(submission, |queue, index| Work::ToolsPacket { queue, index })
        } else {
            self.submitted(submission, |queue, index| Work::Packet { queue, index })
        };
        if let Body::Dispatch(dispatch) = packet.body()
            && let Some(kernel) = self.platform.loader.destroyed_kernel(dispatch.kernel_object)
        {
            let (name, executable) = (kernel.name.escape_ascii(), Kind::Executable.object(kernel.executable));
            let destroyer = executable.destroyer().map(|site| format!(" by {site}")).unwrap_or_default();
            let what =
                format_args!("{submitted}, dispatches {name} of {executable} and destroyed{destroyer}");
            misuse::report(Misuse::DestroyedKernel, submitted.by, what);
        } else if let Err(fault) = self.check_packet(&packet.body()) {
            let what = format_args!("{submitted}, {}", fault.problem);
            misuse::report(Misuse::MalformedPacket, submitted.by, what);
        } else if let Some(signal) = dead_signal(packet) {
            Kind::Signal.object(signal.handle).report_use(submitted.by, format_args!("{submitted}, names"));
        }
    }
}
