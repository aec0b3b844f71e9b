//! Passing a run of packets through a queue's intercept handlers, and on to the device's ring.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hsalab_abi::Release;
use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::*;

use super::batch::Batch;
use super::device_ring::Output;
use super::packets::Submission;
use crate::boundary::caller::{self, Origin};
use crate::boundary::process;
use crate::message;
use crate::os::ring::Contiguous;

type Handler =
    unsafe extern "C" fn(*const c_void, u64, u64, *mut c_void, hsa_amd_queue_intercept_packet_writer);

/// A registered `hsa_amd_queue_intercept_handler`.
#[derive(Clone, Copy)]
pub(crate) struct Interceptor {
    pub(crate) handler: Handler,
    /// The address of its user data.
    pub(crate) data: usize,
}

/// The packets of one call of the handlers.
pub(super) struct Run {
    pub(super) interceptors: Arc<[Interceptor]>,
    /// One for each packet, and at least one.
    pub(super) submissions: Vec<Submission>,
    /// The first packet's index in the ring.
    pub(super) index: u64,
    pub(super) packets: Contiguous,
}

/// Packets on their way through the interceptors.
struct Passage<'a> {
    batch: Batch<'a>,
    index: u64,
    /// Those that come after the one that is running.
    remaining: Cell<&'a [Interceptor]>,
    /// Whether a write has returned, so that any further one is some handler's second.
    has_written: Cell<bool>,
}

thread_local! {
    /// The packet writer takes no context, so it finds its passage here.
    static PASSAGE: Cell<*const Passage<'static>> = const { Cell::new(std::ptr::null()) };
}

/// Whether an intercept handler of any queue is running on this thread.
pub(super) fn is_in_handler() -> bool {
    !PASSAGE.get().is_null()
}

/// Offers packets to the interceptors in one call. The lock must be free.
pub(super) fn offer(run: &Run) {
    if !run.interceptors.is_empty() {
        super::census::count_batch(run.submissions.len());
    }
    let passage = Passage {
        batch: Batch::new(&run.submissions),
        index: run.index,
        remaining: Cell::new(&run.interceptors),
        has_written: Cell::new(false),
    };
    let outer = PASSAGE.replace(std::ptr::from_ref(&passage).cast());
    // SAFETY: the run has this many packets, and nobody may destroy a queue while its doorbell rings.
    caller::act_as(Origin::Tool, || unsafe { passage.pass_on(run.packets.as_ptr(), run.submissions.len()) });
    PASSAGE.set(outer);
}

unsafe extern "C" fn write_packets(packets: *const c_void, count: u64) {
    // SAFETY: `offer` keeps the pointer valid for as long as it is set.
    let Some(passage) = (unsafe { PASSAGE.get().as_ref() }) else {
        message::stop("a packet writer was called outside its intercept handler");
    };
    if passage.has_written.get() && predates_6_0() {
        message::stop("an intercept handler called its packet writer twice, which crashes ROCr before 6.0");
    }
    // SAFETY: the tool passes `count` packets.
    if catch_unwind(AssertUnwindSafe(|| unsafe { passage.pass_on(packets.cast(), count as usize) })).is_err()
    {
        message::stop("a packet writer hit a bug in the mock runtime; please report it");
    }
    passage.has_written.set(true);
}

/// ROCr 6.0 brought markers, and let a handler write more than once.
fn predates_6_0() -> bool {
    process::machine().is_ok_and(|machine| machine.rocm < Release::V6_0)
}

impl Passage<'_> {
    /// # Safety
    /// There must be `count` packets, which need not be aligned.
    unsafe fn pass_on(&self, packets: *const Packet, count: usize) {
        let remaining = self.remaining.get();
        let Some((next, rest)) = remaining.split_last() else {
            // SAFETY: the caller's promise.
            return self.deliver((0..count).map(|index| unsafe { packets.add(index).read_unaligned() }));
        };
        self.remaining.set(rest);
        let data = next.data as *mut c_void;
        // SAFETY: the tool registered this handler with this data, and the packets outlive the call.
        unsafe { (next.handler)(packets.cast(), count as u64, self.index, data, Some(write_packets)) };
        // A handler may write more than once.
        self.remaining.set(remaining);
    }

    fn deliver(&self, packets: impl Iterator<Item = Packet>) {
        let output = |packet| match is_marker(&packet) && !predates_6_0() {
            true => Output::Marker(packet),
            false => Output::Packet(self.batch.identify(packet)),
        };
        let (queue, write) = (self.batch.first().block.id(), packets.map(output).collect());
        // The only error is a shutdown, which abandons the packets.
        let _ = super::lock().and_then(|mut runtime| runtime.write_to_device(queue, write));
    }
}

fn is_marker(packet: &Packet) -> bool {
    matches!(packet.body(), Body::Vendor(format) if u32::from(format) == AMD_AQL_FORMAT_INTERCEPT_MARKER)
}
