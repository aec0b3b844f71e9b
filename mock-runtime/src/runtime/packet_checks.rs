//! The misuse checks on doorbells and packets.

use std::sync::atomic::Ordering::SeqCst;

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::{hsa_kernel_dispatch_packet_t, hsa_signal_t};

use super::Runtime;
use super::extended_dispatch::{self, Decode};
use super::in_flight::{Submitted, Ticket, Work};
use super::packets::{Submission, awaited};
use crate::Misuse;
use crate::misuse::{self, Object, Site, handles};
use crate::os::queue_block::QueueBlock;
use crate::os::signal_block::{self, block};
use crate::platform::handle::Kind;

/// Every signal that a packet waits for or completes.
fn signals(packet: &Packet) -> impl Iterator<Item = hsa_signal_t> {
    let completion = Some(packet.completion_signal()).filter(|signal| signal.handle != 0);
    awaited(packet).map(|(signal, _)| signal).chain(completion)
}

/// What reports call a signal, if it is one.
#[inline]
fn live(signal: hsa_signal_t) -> Option<Object> {
    signal_block::find(signal).is_ok().then_some(Kind::Signal.object(signal.handle))
}

fn dead_signal(packet: &Packet) -> Option<hsa_signal_t> {
    signals(packet).find(|&signal| signal_block::find(signal).is_err())
}

/// Reports the current call, which rings for a packet in the slot of an `older` one.
#[cold]
fn report_overrun(queue: &QueueBlock, index: u64, older: u64) {
    let (site, queue, size) = (Site::current(), Kind::Queue.object(queue.handle() as u64), index - older);
    let what = format_args!(
        "{site} rings for packet {index} of {queue}, whose {size} slots were full: \
         the device has not read packet {older}"
    );
    misuse::report(Misuse::RingOverrun, site, what);
}

#[inline]
fn submitted(submission: &Submission, by: Site, work: fn(u64, u64) -> Work) -> Submitted {
    Submitted { work: work(submission.block.id(), submission.index), by }
}

impl Runtime {
    /// Notes that the current call has written a queue's doorbell, and checks the index that it wrote.
    #[inline]
    pub(crate) fn check_doorbell(&mut self, id: u64) {
        let Some(queue) = self.queues.by_id.get_mut(id) else { return };
        let Some(processor) = queue.processor.as_mut().filter(|processor| processor.active) else { return };
        processor.rung_by = Site::current();
        let (index, size) = (block(processor.doorbell).load() as u64, u64::from(queue.ring.size()));
        // A value that no producer has reserved tells nothing of what was written.
        if index < queue.block.write_index().load(SeqCst)
            && let Some(older) = index.checked_sub(size)
            && older >= queue.block.read_index().load(SeqCst)
        {
            report_overrun(queue.block, index, older);
        }
    }

    /// Holds what the device needs for a packet that stands for the submitted one, and its queue.
    pub(super) fn hold_for_packet(&mut self, submission: &Submission, packet: &Packet, by: Site) -> Ticket {
        let submitted = submitted(submission, by, |queue, index| Work::Packet { queue, index });
        let mut objects = self.needs_of(packet, submitted);
        objects.push(Kind::Queue.object(submission.block.handle() as u64));
        // A tool that swaps the completion signal completes the original later.
        if let Some(original) = live(submission.packet.completion_signal()) {
            objects.push(original);
        }
        self.in_flight.hold(submitted, objects)
    }

    /// Holds what a packet that a tool added needs. The queue's owner cannot know to wait for that one.
    pub(super) fn hold_for_added_packet(
        &mut self,
        submission: &Submission,
        packet: &Packet,
        by: Site,
    ) -> Ticket {
        let submitted = submitted(submission, by, |queue, index| Work::ToolsPacket { queue, index });
        let objects = self.needs_of(packet, submitted);
        self.in_flight.hold(submitted, objects)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn needs_of(&mut self, packet: &Packet, submitted: Submitted) -> Vec<Object> {
        let mut objects = self.in_flight.new_list();
        let mut need = |object: Option<Object>| object.into_iter().for_each(|object| objects.push(object));
        if let Body::Dispatch(dispatch) = packet.decode() {
            let kernel = self.platform.kernel(dispatch.kernel_object);
            need(live(dispatch.completion_signal));
            need(extended_dispatch::dependency(packet).and_then(live));
            need(kernel.map(|kernel| Kind::Executable.object(kernel.executable)));
            need(self.arguments_of(&dispatch, submitted));
        } else {
            signals(packet).map(live).for_each(need);
        }
        objects
    }

    /// The memory that holds a dispatch's kernel arguments.
    #[inline]
    fn arguments_of(&self, dispatch: &hsa_kernel_dispatch_packet_t, submitted: Submitted) -> Option<Object> {
        let address = dispatch.kernarg_address.addr();
        let object = self.platform.memory.object_at(address);
        if object.is_none() && self.platform.host_address(address, 1).is_none() {
            handles::report_if_freed(
                address,
                submitted.by,
                format_args!("{submitted}, has its arguments in"),
            );
        }
        object
    }

    /// Reports a packet that the device cannot process. It is a tool's mistake if the submitted one was sound.
    pub(super) fn report_packet(&self, submission: &Submission, packet: &Packet, by: Site) {
        let original = &submission.packet;
        let submitted = if self.check_packet(&original.decode()).is_ok() && dead_signal(original).is_none() {
            submitted(submission, by, |queue, index| Work::ToolsPacket { queue, index })
        } else {
            submitted(submission, by, |queue, index| Work::Packet { queue, index })
        };
        if let Body::Dispatch(dispatch) = packet.decode()
            && let Some(kernel) = self.platform.loader.destroyed_kernel(dispatch.kernel_object)
        {
            let (name, executable) = (kernel.name.escape_ascii(), Kind::Executable.object(kernel.executable));
            let destroyer = executable.destroyer().map(|site| format!(" by {site}")).unwrap_or_default();
            let what =
                format_args!("{submitted}, dispatches {name} of {executable} and destroyed{destroyer}");
            misuse::report(Misuse::DestroyedKernel, submitted.by, what);
        } else if let Err(fault) = self.check_packet(&packet.decode()) {
            let what = format_args!("{submitted}, {}", fault.problem);
            misuse::report(Misuse::MalformedPacket, submitted.by, what);
        } else if let Some(signal) = dead_signal(packet) {
            Kind::Signal.object(signal.handle).report_use(submitted.by, format_args!("{submitted}, names"));
        }
    }
}
