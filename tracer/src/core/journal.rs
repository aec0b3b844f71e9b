//! The way of a buffer's calls that passes no other thread: each thread packs them as the trace file has them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering, compiler_fence};

use hsalab_formats::trace::{self, CallDetails, Packer};
use hsalab_formats::{self as formats, ExternalId, Span};
use hsalab_os::{cancellation, errno};

use super::clock::{Lease, SharedTimeline};
use super::raw::RawCall;
use crate::{Call, ThreadId, Times, Timestamp};

/// Keeps a buffer's calls in place of its rings. The sink gets only those that a thread could not pack.
pub(crate) trait Journal: Send + Sync {
    /// A place for a thread's calls, unless there is none. `last` is the size of the one that the thread has filled.
    fn open(&self, thread: ThreadId, last: Option<usize>) -> Option<Packer>;

    /// Takes no more calls. Gives those that `list` finds in progress and that are not in the journal, and the latest
    /// end of those that are.
    fn close(&self, list: &dyn Fn() -> Vec<RawCall>) -> (Vec<RawCall>, Timestamp);
}

/// A call as the file has it.
#[inline(always)]
pub(crate) fn in_file(call: &Call) -> trace::Call {
    trace::Call::default()
        .id(formats::CorrelationId(call.id.get()))
        .parent(call.parent.map(|parent| formats::CorrelationId(parent.get())))
        .external((call.external != 0).then_some(ExternalId(call.external)))
        .thread(formats::ThreadId(call.thread.0))
        .operation(call.operation.id_in_file())
        .span(Span::new(call.times.start.0, call.times.end.0))
        .result(call.result)
}

/// A thread's end of a journal.
pub(crate) struct JournalWriter {
    /// Not 0 while a record is half packed, where a signal handler that was not delayed may make a call.
    busy: AtomicU8,
    lease: Lease,
    /// The lease's end while repeats are allowed, and otherwise 0.
    repeats_end: u64,
    packer: Option<Packer>,
    /// Whether the journal has had no slot for it. Its later calls must not overtake those that went another way.
    is_refused: bool,
    thread: ThreadId,
    journal: Arc<dyn Journal>,
    timeline: SharedTimeline,
}

impl JournalWriter {
    pub(super) fn new(journal: Arc<dyn Journal>, timeline: SharedTimeline, thread: ThreadId) -> Self {
        Self {
            busy: AtomicU8::new(0),
            repeats_end: 0,
            lease: Lease::NONE,
            packer: None,
            is_refused: false,
            thread,
            journal,
            timeline,
        }
    }

    /// The last call that it has taken, without its start.
    #[inline(always)]
    pub(crate) fn last(&self) -> Option<trace::Call> {
        self.packer.as_ref().map(Packer::last)
    }

    /// Lets [`try_repeat`](Self::try_repeat) succeed, until anything else is added.
    #[inline(always)]
    pub(crate) fn allow_repeats(&mut self) {
        self.exclusively(|this| {
            this.repeats_end = if this.packer.is_some() { this.lease.end } else { 0 };
            true
        });
    }

    /// Adds the last call again with the next id and these readings, if that is allowed and takes no lock.
    #[inline(always)]
    pub(crate) fn try_repeat(&mut self, start: u64, end: u64) -> bool {
        self.busily(
            #[inline(always)]
            |Self { packer, lease, repeats_end, .. }| {
                if end >= *repeats_end {
                    return false;
                }
                // SAFETY: repeats are allowed only while there is a packer.
                let packer = unsafe { packer.as_mut().unwrap_unchecked() };
                // The lease was taken before the last call returned, so `start` lies in it too.
                packer.try_repeat(Span::new(lease.at(start), lease.at(end)))
            },
        )
    }

    /// Adds a call, if that takes no lock.
    #[inline(always)]
    pub(crate) fn try_push(&mut self, call: RawCall) -> bool {
        self.exclusively(
            #[inline(always)]
            |Self { packer, lease, thread, .. }| {
                let Some((times, packer)) = lease.convert(call.times).zip(packer.as_mut()) else {
                    return false;
                };
                packer.try_call(&in_file(&Call { times, thread: *thread, ..call }))
            },
        )
    }

    /// Adds a call, which may mean writing the file. False if it has to go another way.
    pub(crate) fn push(&mut self, call: RawCall) -> bool {
        self.exclusively(|this| {
            let times = this.lease.convert(call.times).unwrap_or_else(|| this.convert_anew(call.times));
            let call = in_file(&Call { times, thread: this.thread, ..call });
            this.pack(|packer| packer.try_call(&call))
        })
    }

    /// The same for the details of a call that is yet to be pushed.
    pub(crate) fn push_details(&mut self, details: &CallDetails) -> bool {
        self.exclusively(|this| this.pack(|packer| packer.try_details(details)))
    }

    /// Takes nothing from now on. A forked child shares its parent's journal.
    pub(crate) fn disable(&mut self) {
        self.repeats_end = 0;
        self.busy.fetch_add(1, Ordering::Relaxed);
    }

    /// Gives its slot back. The next call asks for another.
    pub(crate) fn close(&mut self) {
        self.exclusively(|this| {
            (this.packer, this.is_refused) = (None, false);
            true
        });
    }

    fn convert_anew(&mut self, times: Times) -> Times {
        errno::preserve(|| {
            let mut timeline = self.timeline.lock();
            self.lease = timeline.lease();
            timeline.converter()(times)
        })
    }

    /// Tries this slot, and then an empty one.
    #[inline(always)]
    fn pack(&mut self, put: impl Fn(&mut Packer) -> bool) -> bool {
        // As a loop, it has one copy of `put`.
        let mut is_renewed = false;
        while !self.packer.as_mut().is_some_and(&put) {
            if std::mem::replace(&mut is_renewed, true) || self.renew().is_none() {
                return false;
            }
        }
        true
    }

    #[cold]
    fn renew(&mut self) -> Option<&mut Packer> {
        if !self.is_refused {
            let last = self.packer.take().map(|packer| packer.size());
            self.packer = unnoticed(|| self.journal.open(self.thread, last));
            self.is_refused = self.packer.is_none();
        }
        self.packer.as_mut()
    }

    #[inline(always)]
    fn exclusively(&mut self, pack: impl FnOnce(&mut Self) -> bool) -> bool {
        if self.busy.load(Ordering::Relaxed) != 0 {
            return false;
        }
        self.repeats_end = 0;
        self.busily(pack)
    }

    #[inline(always)]
    fn busily(&mut self, pack: impl FnOnce(&mut Self) -> bool) -> bool {
        self.busy.store(self.busy.load(Ordering::Relaxed).wrapping_add(1), Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        let is_packed = pack(self);
        compiler_fence(Ordering::SeqCst);
        self.busy.store(self.busy.load(Ordering::Relaxed).wrapping_sub(1), Ordering::Relaxed);
        is_packed
    }
}

/// Runs code that may write a file on one of the program's threads.
pub(crate) fn unnoticed<T>(code: impl FnOnce() -> T) -> T {
    errno::preserve(|| cancellation::put_off(code))
}
