//! The way of a buffer's calls that passes no other thread: each thread packs them as the trace file has them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, compiler_fence};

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
    /// Set while a record is half packed, where a signal handler that was not delayed may make a call.
    is_busy: AtomicBool,
    lease: Lease,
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
            is_busy: AtomicBool::new(false),
            lease: Lease::NONE,
            packer: None,
            is_refused: false,
            thread,
            journal,
            timeline,
        }
    }

    /// Adds a call that [repeats](Packer::try_repeat) the last, if that takes no lock. The call is fetched late, which
    /// spares registers.
    #[inline(always)]
    pub(crate) fn try_repeat(&mut self, call: impl FnOnce() -> RawCall) -> bool {
        self.exclusively(
            #[inline(always)]
            |Self { packer, lease, .. }| {
                let call = call();
                let span = || lease.convert(call.times).map(|times| Span::new(times.start.0, times.end.0));
                packer.as_mut().is_some_and(|packer| packer.try_repeat(&in_file(&call), span))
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
    pub(crate) fn disable(&self) {
        self.is_busy.store(true, Ordering::Relaxed);
    }

    fn convert_anew(&mut self, times: Times) -> Times {
        errno::preserve(|| {
            let mut timeline = self.timeline.lock();
            self.lease = timeline.lease();
            timeline.converter()(times)
        })
    }

    /// Tries this slot, and then an empty one.
    #[inline]
    fn pack(&mut self, put: impl Fn(&mut Packer) -> bool) -> bool {
        self.packer.as_mut().is_some_and(&put) || self.renew().is_some_and(put)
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
        if self.is_busy.load(Ordering::Relaxed) {
            return false;
        }
        self.is_busy.store(true, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        let is_packed = pack(self);
        self.is_busy.store(false, Ordering::Release);
        is_packed
    }
}

/// Runs code that may write a file on one of the program's threads.
pub(crate) fn unnoticed<T>(code: impl FnOnce() -> T) -> T {
    errno::preserve(|| cancellation::put_off(code))
}
