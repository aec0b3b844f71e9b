//! A doorbell on an intercept queue: calling tools' intercept handlers and markers between the model's steps.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hsalab_abi::Release;
use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::*;
use hsalab_mock_model::packet::Matcher;
use hsalab_mock_model::queues::Interceptor;
use hsalab_mock_model::queues::device_ring::{Attempt, Output};
use hsalab_mock_model::{Caller, CallerKind, Handler, HandlerCall, Marker, Result, RingReason};

use super::lock::{Locked, lock};
use crate::host::ring::Contiguous;
use crate::message;
use crate::process::state::{self, process};
use crate::process::{calling_thread, end};

impl Locked {
    /// Passes an intercept queue's published packets through its handlers, and on to the device.
    pub(crate) fn ring_intercept_queue(&mut self, caller: &Caller, queue: u64) -> Result {
        self.packet_processor(queue).into_iter().for_each(|mut it| it.fetch_for_handlers(caller));
        let Some(interception) = self.queues.interception(queue) else { return Ok(()) };
        // A doorbell from inside a handler, of any queue, is left to the handler thread.
        if !CHAIN.get().is_null() || interception.ringer == Some(calling_thread::id()) {
            self.register_handler(ringing_handler(queue, RingReason::Other));
            return Ok(());
        }
        self.claim_intercept_queue(queue)?;
        self.feed_device(caller, queue, Attempt::Retry)?;
        self.offer_rung_packets(caller, queue)?;
        self.release_intercept_queue(queue);
        self.perform_effects();
        Ok(())
    }

    fn offer_rung_packets(&mut self, caller: &Caller, queue: u64) -> Result {
        let Some(mut left) = self.packet_processor(queue).and_then(|it| it.packets_to_offer()) else {
            return Ok(());
        };
        while left > 0
            && let Some(call) =
                self.packet_processor(queue).and_then(|mut it| it.next_handler_call(caller, left))
            && let Some(packets) =
                self.queues.get(queue).map(|it| it.ring.packets.run(call.index, call.submissions.len()))
        {
            left -= call.submissions.len();
            self.host.unlocked(|| offer(&call, &packets))?;
            self.end_handler_call(&call);
            // Before 6.0, ROCr does not look whether the last write has fitted.
            if !predates_6_0() && self.queues.interception(queue).is_some_and(|it| it.device.has_overflow()) {
                break;
            }
        }
        self.queues.get(queue).into_iter().for_each(|queue| queue.publish_read_index());
        Ok(())
    }

    /// Gives the device as many of the handlers' packets as ROCr would, and calls the markers among them.
    fn feed_device(&mut self, caller: &Caller, queue: u64, attempt: Attempt) -> Result {
        let slots = self.packet_processor(queue).and_then(|mut it| it.reserve_device_slots(caller, attempt));
        let Some(mut slots) = slots else { return Ok(()) };
        while let Some(marker) =
            self.packet_processor(queue).and_then(|mut it| it.fill_device_slots(&mut slots))
        {
            self.host.unlocked(|| call_marker(&marker))?;
        }
        self.perform_effects();
        Ok(())
    }
}

/// Rings an intercept queue's doorbell on the handler thread.
pub(super) fn ringing_handler(queue: u64, reason: RingReason) -> Handler {
    Handler::once(CallerKind::Tool, move || {
        // The only error is a shutdown, which abandons the packets.
        let _ = lock().and_then(|mut runtime| {
            let interception =
                runtime.queues.interception(queue).filter(|_| reason == RingReason::RetryBarrier);
            interception.into_iter().for_each(|interception| interception.device.begin_retry());
            runtime.ring_intercept_queue(&state::caller(), queue)
        });
        end::end_if_failed();
    })
}

/// Packets on their way through the interceptors.
struct HandlerChain<'a> {
    call: &'a HandlerCall,
    matcher: Matcher<'a>,
    /// Those that come after the one that is running.
    remaining: Cell<&'a [Interceptor]>,
    /// Whether a write has returned, so that any further one is some handler's second.
    has_written: Cell<bool>,
}

thread_local! {
    /// The packet writer takes no context, so it finds its chain here.
    static CHAIN: Cell<*const HandlerChain<'static>> = const { Cell::new(std::ptr::null()) };
}

/// Offers packets to the interceptors in one call. The lock must be free.
fn offer(call: &HandlerCall, packets: &Contiguous) {
    let chain = HandlerChain {
        call,
        matcher: Matcher::new(&call.submissions, process().machine.rocm),
        remaining: Cell::new(&call.interceptors),
        has_written: Cell::new(false),
    };
    let outer = CHAIN.replace(std::ptr::from_ref(&chain).cast());
    // SAFETY: there is a packet for each submission, and nobody may destroy a queue while its doorbell rings.
    calling_thread::act_as(CallerKind::Tool, || unsafe {
        chain.pass_on(packets.as_ptr(), call.submissions.len())
    });
    CHAIN.set(outer);
}

unsafe extern "C" fn write_packets(packets: *const c_void, count: u64) {
    // SAFETY: `offer` keeps the pointer valid for as long as it is set.
    let Some(chain) = (unsafe { CHAIN.get().as_ref() }) else {
        message::stop("a packet writer was called outside its intercept handler");
    };
    if chain.has_written.get() && predates_6_0() {
        message::stop("an intercept handler called its packet writer twice, which crashes ROCr before 6.0");
    }
    // SAFETY: the tool passes `count` packets.
    if catch_unwind(AssertUnwindSafe(|| unsafe { chain.pass_on(packets.cast(), count as usize) })).is_err() {
        message::stop("a packet writer hit a bug in the mock runtime; please report it");
    }
    chain.has_written.set(true);
}

/// ROCr 6.0 brought markers, and let a handler write more than once.
fn predates_6_0() -> bool {
    process().machine.rocm < Release::V6_0
}

impl HandlerChain<'_> {
    /// # Safety
    /// There must be `count` packets, which need not be aligned.
    unsafe fn pass_on(&self, packets: *const Packet, count: usize) {
        let remaining = self.remaining.get();
        let Some((next, rest)) = remaining.split_last() else {
            // SAFETY: the caller's promise.
            return self.deliver((0..count).map(|index| unsafe { packets.add(index).read_unaligned() }));
        };
        self.remaining.set(rest);
        let (handler, data) = (next.handler.expect("a null handler is refused"), next.data as *mut c_void);
        // SAFETY: the tool registered this handler with this data, and the packets outlive the call.
        unsafe { handler(packets.cast(), count as u64, self.call.index, data, Some(write_packets)) };
        // A handler may write more than once.
        self.remaining.set(remaining);
    }

    fn deliver(&self, packets: impl Iterator<Item = Packet>) {
        let output = |packet| match is_marker(&packet) && !predates_6_0() {
            true => Output::Marker(packet),
            false => Output::Packet(self.matcher.identify(packet)),
        };
        let (caller, queue, write) = (state::caller(), self.call.queue, packets.map(output).collect());
        // The only error is a shutdown, which abandons the packets.
        let _ = lock().and_then(|mut runtime| {
            let may_go_on =
                runtime.packet_processor(queue).is_some_and(|mut it| it.take_write(&caller, write));
            if may_go_on { runtime.feed_device(&caller, queue, Attempt::First) } else { Ok(()) }
        });
    }
}

fn is_marker(packet: &Packet) -> bool {
    matches!(packet.body(), Body::Vendor(format) if u32::from(format) == AMD_AQL_FORMAT_INTERCEPT_MARKER)
}

fn call_marker(Marker { packet, device_queue, next_index }: &Marker) {
    let marker = std::ptr::from_ref(packet).cast::<amd_aql_intercept_marker_t>();
    // SAFETY: a packet of this format is a marker, whose callback its writer vouches for.
    calling_thread::act_as(CallerKind::Tool, || unsafe {
        if let Some(callback) = (*marker).callback {
            callback(marker, std::ptr::with_exposed_provenance_mut(*device_queue as usize), *next_index);
        }
    });
}
