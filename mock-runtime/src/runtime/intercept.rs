//! Passing packets through a queue's interceptors, on the thread that rang the doorbell.
//!
//! What the last one writes goes to the device at once and has no limit. So, unlike in ROCr, a full ring
//! never defers interception to another thread, and the read index moves just as on a plain queue.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hsalab_abi::Release;
use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::*;

use super::batch::{Batch, Written};
use super::packets::Submission;
use crate::boundary::caller::{self, Origin};
use crate::boundary::process;
use crate::message;

type Handler =
    unsafe extern "C" fn(*const c_void, u64, u64, *mut c_void, hsa_amd_queue_intercept_packet_writer);

/// A registered `hsa_amd_queue_intercept_handler`.
#[derive(Clone, Copy)]
pub(crate) struct Interceptor {
    pub(crate) handler: Handler,
    /// The address of its user data.
    pub(crate) data: usize,
}

/// Packets on their way through the interceptors.
struct Passage<'a> {
    batch: Batch<'a>,
    /// Those that come after the one that is running.
    remaining: Cell<&'a [Interceptor]>,
    /// Whether a write has returned, so that any further one is some handler's second.
    has_written: Cell<bool>,
}

thread_local! {
    /// The packet writer takes no context, so it finds its passage here.
    static PASSAGE: Cell<*const Passage<'static>> = const { Cell::new(std::ptr::null()) };
}

/// Offers packets to the interceptors in one call, and tells how many at the end never reached the device.
/// The lock must be free.
///
/// The handler sees a copy, so a batch across the ring's end is contiguous, as when ROCr stages it.
pub(super) fn offer(interceptors: &[Interceptor], submissions: &[Submission]) -> usize {
    super::census::count_batch(submissions.len());
    let passage = Passage {
        batch: Batch::new(submissions),
        remaining: Cell::new(interceptors),
        has_written: Cell::new(false),
    };
    let packets = Vec::from_iter(submissions.iter().map(|submission| submission.packet));
    let outer = PASSAGE.replace(std::ptr::from_ref(&passage).cast());
    caller::act_as(Origin::Tool, || passage.pass_on(&packets));
    PASSAGE.set(outer);
    passage.batch.awaited().len()
}

unsafe extern "C" fn write_packets(packets: *const c_void, count: u64) {
    // SAFETY: `offer` keeps the pointer valid for as long as it is set.
    let Some(passage) = (unsafe { PASSAGE.get().as_ref() }) else {
        message::stop("a packet writer was called outside its intercept handler");
    };
    if passage.has_written.get() && predates_6_0() {
        message::stop("an intercept handler called its packet writer twice, which crashes ROCr before 6.0");
    }
    // SAFETY: the tool passes `count` packets, which need not be aligned.
    let read = |index| unsafe { packets.cast::<Packet>().add(index).read_unaligned() };
    let packets = Vec::from_iter((0..count as usize).map(read));
    if catch_unwind(AssertUnwindSafe(|| passage.pass_on(&packets))).is_err() {
        message::stop("a packet writer hit a bug in the mock runtime; please report it");
    }
    passage.has_written.set(true);
}

/// ROCr 6.0 brought markers, and let a handler write more than once.
fn predates_6_0() -> bool {
    process::machine().is_ok_and(|machine| machine.rocm < Release::V6_0)
}

impl Passage<'_> {
    fn pass_on(&self, packets: &[Packet]) {
        let remaining = self.remaining.get();
        let Some((next, rest)) = remaining.split_last() else {
            return packets.iter().for_each(|&packet| self.deliver(packet));
        };
        self.remaining.set(rest);
        let (start, count) = (packets.as_ptr().cast(), packets.len() as u64);
        // SAFETY: the tool registered this handler with this data, and the packets outlive the call.
        unsafe {
            (next.handler)(
                start,
                count,
                self.batch.first().index,
                next.data as *mut c_void,
                Some(write_packets),
            )
        };
        // A handler may write more than once.
        self.remaining.set(remaining);
    }

    fn deliver(&self, packet: Packet) {
        let Ok(mut runtime) = super::lock() else { return };
        let Some(processor) = runtime.queues.active(self.batch.first().block.id()) else { return };
        if is_marker(&packet) && !predates_6_0() {
            let next_on_device = processor.written;
            drop(runtime);
            return self.reach_marker(&packet, next_on_device);
        }
        match self.batch.identify(&packet) {
            Written::Submitted { submission, dropped } => {
                dropped.iter().for_each(|dropped| runtime.skip_slot(dropped));
                runtime.vacate(submission);
                runtime.launch_as(submission, packet);
            }
            Written::Added(neighbour) => runtime.launch_beside(neighbour, packet),
        }
        runtime.wake(super::Cause::Application);
    }

    /// A marker is not for the device. It asks for a call when the packets before it have been written.
    fn reach_marker(&self, packet: &Packet, next_on_device: u64) {
        let marker = std::ptr::from_ref(packet).cast::<amd_aql_intercept_marker_t>();
        // SAFETY: a packet of this format is a marker, whose callback its writer vouches for.
        unsafe {
            if let Some(callback) = (*marker).callback {
                callback(marker, self.batch.first().block.handle(), next_on_device);
            }
        }
    }
}

fn is_marker(packet: &Packet) -> bool {
    matches!(packet.body(), Body::Vendor(format) if u32::from(format) == AMD_AQL_FORMAT_INTERCEPT_MARKER)
}
