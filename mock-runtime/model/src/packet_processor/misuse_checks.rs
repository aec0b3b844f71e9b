//! The misuse checks on doorbells and packets.

use hsalab_abi::Release;
use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::{hsa_kernel_dispatch_packet_t, hsa_signal_t};
use hsalab_mock_config::Misuse;

use super::PacketProcessor;
use crate::host_memory::{HostMemory, Ring};
use crate::misuse::Caller;
use crate::misuse::in_flight::{HoldId, Submitted, WorkName};
use crate::object::{Object, ObjectKind};
use crate::packet::fields::{awaited, decode, dispatch_dependency};
use crate::packet::{DevicePacket, PacketError, Submission, validate};
use crate::queues;

/// Every signal that a packet waits for or completes.
fn signals_of(packet: &Packet, release: Release) -> impl Iterator<Item = hsa_signal_t> {
    let completion = Some(packet.completion_signal()).filter(|signal| signal.handle != 0);
    awaited(packet, release).map(|(signal, _)| signal).chain(completion)
}

impl<M: HostMemory> PacketProcessor<'_, M> {
    /// Notes that a call has written the doorbell, and checks the index that it wrote.
    #[inline]
    pub(crate) fn check_doorbell(&mut self, caller: &Caller) {
        self.queue.rung_by = caller.site;
        let (ring, index) = (&self.queue.ring, self.signals.memory.value(self.queue.doorbell) as u64);
        // A value that no producer has reserved tells nothing of what was written.
        if index < ring.write_index()
            && let Some(older) = index.checked_sub(ring.size().into())
            && older >= ring.read_index()
        {
            report_overrun(caller, ring.handle(), index, older);
        }
    }

    /// Notes the objects that the device needs for a packet, so that destroying one too soon is reported.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn hold_needs(
        &mut self,
        DevicePacket { submission, packet, is_added }: &DevicePacket,
    ) -> HoldId {
        let submitted = self.name_packet(submission, *is_added);
        let mut objects = self.in_flight.new_list();
        let mut need = |object: Option<Object>| object.into_iter().for_each(|object| objects.push(object));
        if let Body::Dispatch(dispatch) = decode(packet, self.release()) {
            let kernel = self.platform.loader.kernel(dispatch.kernel_object);
            need(self.signals.live_object(dispatch.completion_signal));
            need(dispatch_dependency(packet, self.release()).and_then(|it| self.signals.live_object(it)));
            need(kernel.map(|kernel| ObjectKind::Executable.object(kernel.executable)));
            need(self.arguments_of(&dispatch, &submitted));
        } else {
            signals_of(packet, self.release()).for_each(|signal| need(self.signals.live_object(signal)));
        }
        // The queue's owner cannot know to wait for a packet that a tool has added.
        if !is_added {
            need(Some(queues::object(self.queue.ring.handle())));
            // A tool that swaps the completion signal completes the original later.
            need(self.signals.live_object(submission.packet.completion_signal()));
        }
        self.in_flight.hold(submitted, objects)
    }

    #[inline]
    fn name_packet(&self, submission: &Submission, is_tools: bool) -> Submitted {
        let (queue, index) = (self.queue.id, submission.index);
        let work =
            if is_tools { WorkName::AddedPacket { queue, index } } else { WorkName::Packet { queue, index } };
        Submitted { work, by: submission.by }
    }

    /// The memory that holds a dispatch's kernel arguments.
    #[inline]
    fn arguments_of(&self, dispatch: &hsa_kernel_dispatch_packet_t, submitted: &Submitted) -> Option<Object> {
        let address = dispatch.kernarg_address.addr();
        let object = self.platform.memory.object_at(address);
        if object.is_none() && self.platform.memory.host_address(address, 1).is_none() {
            let user = format_args!("{submitted}, has its arguments in");
            self.process.caller(submitted.by).report_if_freed(address, &user);
        }
        object
    }

    /// Reports a packet that the device cannot process. It is a tool's mistake if the submitted one was sound.
    #[cold]
    pub(super) fn report_packet(&self, submission: &Submission, packet: &Packet) {
        let was_sound =
            self.validate(&submission.packet).is_ok() && self.dead_signal(&submission.packet).is_none();
        let (submitted, caller) =
            (self.name_packet(submission, was_sound), self.process.caller(submission.by));
        if let Body::Dispatch(dispatch) = decode(packet, self.release())
            && let Some(kernel) = self.platform.loader.destroyed_kernel(dispatch.kernel_object)
        {
            let (name, object) =
                (kernel.name.escape_ascii(), ObjectKind::Executable.object(kernel.executable));
            let executable = caller.reports.name(object);
            let destroyer =
                caller.reports.destroyer(object).map(|site| format!(" by {site}")).unwrap_or_default();
            let what =
                format_args!("{submitted}, dispatches {name} of {executable} and destroyed{destroyer}");
            caller.report(Misuse::DestroyedKernel, what);
        } else if let Err(error) = self.validate(packet) {
            caller.report(Misuse::MalformedPacket, format_args!("{submitted}, {}", error.problem));
        } else if let Some(signal) = self.dead_signal(packet) {
            caller.report_use(ObjectKind::Signal.object(signal.handle), &format_args!("{submitted}, names"));
        }
    }

    fn validate(&self, packet: &Packet) -> Result<(), PacketError> {
        validate::check(&decode(packet, self.release()), &self.queue.agent, &self.platform.loader)
    }

    fn dead_signal(&self, packet: &Packet) -> Option<hsa_signal_t> {
        signals_of(packet, self.release()).find(|&signal| self.signals.find(signal).is_none())
    }
}

/// Reports a call that rings for a packet in the slot of an `older` one.
#[cold]
fn report_overrun(caller: &Caller, queue: u64, index: u64, older: u64) {
    let (site, queue, size) = (caller.site, caller.reports.name(queues::object(queue)), index - older);
    let what = format_args!(
        "{site} rings for packet {index} of {queue}, whose {size} slots were full: \
         the device has not read packet {older}"
    );
    caller.report(Misuse::RingOverrun, what);
}
