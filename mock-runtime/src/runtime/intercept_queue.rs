//! What a doorbell does on an intercept queue, in each release.
//!
//! The program's ring is not the device's. A doorbell offers its packets to the intercept handlers, and moves the read
//! index past them at once. It stops early only when the [device's ring](super::device_ring) is full, so a program can
//! get two rings ahead of the device.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::Duration;

use hsalab_abi::Release;
use hsalab_abi::aql::Header;

use super::device_ring::{Attempt, DeviceRing};
use super::handlers::Handler;
use super::intercept::{self, Run};
use super::lock::Bell;
use super::packets::Submission;
use super::{Cause, Locked, Runtime, doorbell, injection};
use crate::api::Result;
use crate::boundary::caller::{self, Origin};
use crate::os::task::ThreadId;
use crate::{Fault, Misuse, misuse};

/// How long a thread sleeps before it checks that a queue which it waits for still exists.
const NAP: Duration = Duration::from_millis(10);

/// How many packets ROCr 7.2 has room for when it copies a run that crosses the ring's end.
const STAGING_BUFFER: usize = 256;

pub(super) struct Interception {
    pub(super) device: DeviceRing,
    /// The packets that doorbells have rung for, and that no handler has been offered yet.
    pub(super) rung: VecDeque<Submission>,
    /// The index of the oldest packet that is still in the program's ring.
    pub(super) oldest: u64,
    /// The thread that is passing packets on.
    ringer: Option<ThreadId>,
    /// A fault has given the handlers more or fewer packets in a call than the release does.
    pub(super) is_rebatched: bool,
}

impl Interception {
    pub(super) fn new(device: DeviceRing) -> Box<Self> {
        Box::new(Self { device, rung: VecDeque::new(), oldest: 0, ringer: None, is_rebatched: false })
    }
}

/// Why the handler thread rings a doorbell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Deferral {
    RetryBarrier,
    Other,
}

impl Locked {
    pub(super) fn ring_intercept_queue(&mut self, queue: u64) -> Result {
        let arrivals = self.fetch(queue);
        let Some(interception) = self.interception(queue) else { return Ok(()) };
        interception.rung.extend(arrivals.into_iter().map(|arrival| arrival.submission));
        let me = caller::thread();
        if intercept::is_in_handler() || interception.ringer == Some(me) {
            self.ring_later(queue, Deferral::Other);
            return Ok(());
        }
        while self
            .interception(queue)
            .is_some_and(|interception| *interception.ringer.get_or_insert(me) != me)
        {
            self.turns.end_callers();
            self.sleep(Bell::Turns, NAP)?;
        }
        self.submit_overflow(queue, Attempt::Retry)?;
        self.offer_rung_packets(queue)?;
        self.interception(queue).into_iter().for_each(|interception| interception.ringer = None);
        Bell::Turns.ring();
        self.wake(Cause::Application);
        Ok(())
    }

    /// Has the handler thread ring an intercept queue's doorbell.
    pub(super) fn ring_later(&mut self, queue: u64, deferral: Deferral) {
        self.add_handler(Handler::once(Origin::Tool, move || {
            // The only error is a shutdown, which abandons the packets.
            let _ = super::lock().and_then(|mut runtime| {
                let device = runtime.device_ring(queue).filter(|_| deferral == Deferral::RetryBarrier);
                device.into_iter().for_each(DeviceRing::begin_retry);
                runtime.ring_intercept_queue(queue)
            });
            misuse::end_if_failed();
        }));
    }

    fn offer_rung_packets(&mut self, queue: u64) -> Result {
        let interception =
            self.interception(queue).filter(|interception| !interception.device.has_overflow());
        let Some(mut left) = interception.map(|interception| interception.rung.len()) else { return Ok(()) };
        while left > 0
            && let Some(run) = self.next_run(queue, left)
        {
            left -= run.submissions.len();
            self.unlocked(|| intercept::offer(&run))?;
            run.submissions.iter().filter(|it| it.draw.is_some()).for_each(doorbell::record_if_racing);
            self.vacate(queue, run.submissions.len() as u64);
            // Before 6.0, ROCr does not look whether the last write has fitted.
            if self.machine.rocm >= Release::V6_0
                && self.device_ring(queue).is_some_and(|it| it.has_overflow())
            {
                break;
            }
        }
        if let Some(queue) = self.queues.by_id.get(queue)
            && let Some(processor) = &queue.processor
        {
            queue.block.read_index().store(processor.oldest_in_ring(), Ordering::Release);
        }
        Ok(())
    }
}

impl Runtime {
    /// The state of an intercept queue, while that takes packets.
    pub(super) fn interception(&mut self, queue: u64) -> Option<&mut Interception> {
        self.queues.active(queue)?.interception.as_deref_mut()
    }

    /// What the handlers get in their next call, of the `left` packets that the doorbell has yet to offer.
    fn next_run(&mut self, id: u64, left: usize) -> Option<Run> {
        let (oldest, size) = (self.interception(id)?.oldest, self.queues.by_id.get(id)?.ring.size());
        let usual = if self.machine.rocm >= Release::V7_2 { left } else { 1 };
        if usual > STAGING_BUFFER && oldest % u64::from(size) + usual as u64 > size.into() {
            let what = format_args!(
                "{usual} packets from packet {oldest} on cross the end of intercept queue {id}'s ring of {size} slots; \
                 ROCr copies them into a staging buffer of {STAGING_BUFFER}, and corrupts its heap"
            );
            self.report_ring_defect(id, Misuse::StagingBufferOverrun, what);
        }
        let queue = self.queues.by_id.get_mut(id)?;
        let processor = queue.processor.as_mut()?;
        let interception = processor.interception.as_mut()?;
        let count = count_under_fault(interception.rung.front()?, left, usual);
        interception.is_rebatched |= count != usual;
        Some(Run {
            interceptors: processor.interceptors.clone(),
            submissions: interception.rung.drain(..count).collect(),
            index: oldest,
            packets: queue.ring.run(oldest, count),
        })
    }

    /// Empties the oldest slots of the program's ring, which must come before the read index can pass them.
    fn vacate(&mut self, id: u64, slots: u64) {
        let Some(queue) = self.queues.by_id.get_mut(id) else { return };
        let Some(interception) = queue.processor.as_mut().and_then(|it| it.interception.as_mut()) else {
            return;
        };
        let oldest = interception.oldest;
        (oldest..oldest + slots).for_each(|index| queue.ring.set_header(index, Header::INVALID));
        interception.oldest += slots;
    }
}

/// How many of the `left` packets from `first` on come in one call. A fault may change that for the application's.
fn count_under_fault(first: &Submission, left: usize, usual: usize) -> usize {
    let batching = injection::configured().iter().find_map(|injection| match *injection.fault {
        Fault::BatchedInterception { packets } if first.draw.is_some() => Some((injection, packets as usize)),
        _ => None,
    });
    let Some((injection, most)) = batching else { return usual };
    let (count, queue, index) = (left.min(most), first.block.id(), first.index);
    if count > 1 {
        let last = index + count as u64 - 1;
        let effect = format_args!("packets {index} to {last} of queue {queue} come in one call");
        injection.record(effect, first.by.reference());
    } else if usual > 1 {
        injection.record_once("packets come one at a time");
    }
    count
}
