//! Who submitted a piece of work, and who wants its record.

use std::mem;
use std::num::NonZeroU64;

use super::launch::Origin;
use super::pending::{Externals, PendingRecord, SPENT};
use crate::core::recorder::Recorder;
use crate::core::route::{ContextSet, Route};
use crate::core::thread::{Cause, ThreadState};
use crate::core::{admission, clock, thread};
use crate::sources::hip;
use crate::{Activity, ActivityKind, CorrelationId, Dispatch, ThreadId, Times, Work, abi};

/// A submitting call, with the contexts and external ids of that moment.
#[derive(Clone, Debug)]
pub(super) struct Submitter {
    call: CorrelationId,
    thread: ThreadId,
    cause: Cause,
    /// By kind of work.
    contexts: [ContextSet; ActivityKind::ALL.len()],
    externals: Externals,
}

/// The contexts that want any of these kinds, if this thread submits them now.
#[inline(always)]
pub(super) fn wanting_any(kinds: impl IntoIterator<Item = ActivityKind>) -> ContextSet {
    if thread::with(|local| local.in_tool.get()) {
        return ContextSet::EMPTY;
    }
    let thread = thread::with(ThreadState::thread);
    let recorders = |kind: ActivityKind| admission::route_for(kind.into(), thread).recorders();
    kinds.into_iter().fold(ContextSet::EMPTY, |all, kind| all.union(recorders(kind)))
}

/// The contexts that may have wanted any of these kinds, whichever thread submitted them and whenever.
#[inline(always)]
pub(super) fn recording_any(kinds: impl IntoIterator<Item = ActivityKind>) -> ContextSet {
    kinds.into_iter().fold(ContextSet::EMPTY, |all, kind| all.union(Route::enabled(kind.into()).recorders()))
}

impl Submitter {
    /// No call, and wanted by nobody.
    pub(super) const BLANK: Self = Self {
        call: CorrelationId(NonZeroU64::MAX),
        thread: ThreadId(0),
        cause: Cause::NONE,
        contexts: [ContextSet::EMPTY; _],
        externals: [0; _],
    };

    /// The call in progress on this thread, which is one of `submitters`.
    pub(super) fn here(submitters: &[abi::Operation]) -> Self {
        let mut submitter = Self::BLANK;
        submitter.move_here(submitters);
        submitter
    }

    /// Becomes what [`here`](Self::here) gives, and spares the copy.
    #[inline(always)]
    pub(super) fn move_here(&mut self, submitters: &[abi::Operation]) {
        thread::with(
            #[inline(always)]
            |local| {
                let mut all = ContextSet::EMPTY;
                for (&kind, contexts) in ActivityKind::ALL.iter().zip(&mut self.contexts) {
                    *contexts = Route::of(kind.into()).recorders();
                    all = all.union(*contexts);
                }
                match all.only() {
                    Some(context) if !local.in_tool.get() => {
                        self.externals[context] = local.external(context)
                    }
                    _ => self.settle_contexts(all, local),
                }
                self.call = local.submitting_id(submitters);
                (self.thread, self.cause) = (local.thread(), local.cause.get());
            },
        );
    }

    /// Handles all but the usual case, in which one context wants the program's work. `all` are those of the routes.
    #[inline(never)]
    fn settle_contexts(&mut self, all: ContextSet, local: &ThreadState) {
        if local.in_tool.get() {
            self.contexts = [ContextSet::EMPTY; _];
            return;
        }
        let all = if all == Route::ASK.recorders() { self.ask_filters(local.thread()) } else { all };
        all.for_each(|context| self.externals[context] = local.external(context));
    }

    /// Takes the contexts that admit a thread's work now, and gives them all.
    #[cold]
    #[inline(never)]
    fn ask_filters(&mut self, thread: ThreadId) -> ContextSet {
        let (refusing, mut all) = (admission::refusing(thread), ContextSet::EMPTY);
        for (&kind, contexts) in ActivityKind::ALL.iter().zip(&mut self.contexts) {
            *contexts = Route::enabled(kind.into()).recorders().without(refusing);
            all = all.union(*contexts);
        }
        all
    }

    pub(super) fn call(&self) -> CorrelationId {
        self.call
    }

    #[inline]
    pub(super) fn contexts(&self, kind: ActivityKind) -> ContextSet {
        self.contexts[kind as usize]
    }

    /// The origin of its dispatches, if they can be [launches](super::launch).
    #[inline(always)]
    pub(super) fn origin(&self, recorder: &Recorder) -> Option<Origin> {
        let context = self.contexts(ActivityKind::KernelDispatch).only()?;
        recorder.submission_callback(context).is_none().then(|| Origin {
            context: context as u32,
            thread: self.thread,
            external: self.externals[context],
            parent: self.call,
            hip_call: self.cause.call,
            stream: self.cause.stream_of(ActivityKind::KernelDispatch),
        })
    }

    /// Whether both are in the same call of an API above HSA, as far as their records would show.
    #[inline]
    pub(super) fn has_cause_of(&self, other: &Self) -> bool {
        let cause = |it: &Self| (it.thread, it.cause.call, it.cause.stream.map(|on| on.id));
        cause(self) == cause(other)
    }

    /// Credits an earlier call, but keeps what is enabled now.
    pub(super) fn under(self, earlier: &Self) -> Self {
        let mut submitter = Self { contexts: self.contexts, externals: [0; _], ..*earlier };
        if earlier.thread != self.thread && !thread::with(|local| local.in_tool.get()) {
            submitter.ask_filters(earlier.thread);
        }
        earlier
            .contexts
            .into_iter()
            .flatten()
            .for_each(|context| submitter.externals[context] = earlier.externals[context]);
        submitter
    }

    /// Becomes itself [`under`](Self::under) an earlier call, and gives what it was.
    #[cold]
    pub(super) fn replace_by(&mut self, earlier: &Self) -> Self {
        mem::replace(self, self.clone().under(earlier))
    }

    /// Does some work on the host, and reads the clock around it if any context wants its kind.
    pub(super) fn time<R>(&self, kind: ActivityKind, work: impl FnOnce() -> R) -> (R, Times) {
        if self.contexts(kind).is_empty() {
            return (work(), Times::default());
        }
        let (start, result) = (clock::now(), work());
        (result, Times { start, end: clock::now() })
    }

    /// Records work that the host has done, if any context wants it.
    pub(super) fn record_done(&self, work: Work, times: Times, recorder: &Recorder) {
        if let Some(mut record) = self.record(work.kind(), &mut None, || work) {
            recorder.wait_for_room(record.contexts);
            record.activity.times = Some(times);
            record.announce(recorder);
            record.complete(Some(times), recorder);
        }
    }

    /// Starts the record of some work, if any context wants it. It takes the place of `spare`, if there is one.
    #[inline]
    pub(super) fn record(
        &self,
        kind: ActivityKind,
        spare: &mut Option<Box<PendingRecord>>,
        work: impl FnOnce() -> Work,
    ) -> Option<Box<PendingRecord>> {
        self.record_for(self.contexts(kind), kind, spare, work)
    }

    /// As [`record`](Self::record), for any of the contexts that want some kind of work.
    #[inline(always)]
    pub(super) fn record_for(
        &self,
        contexts: ContextSet,
        kind: ActivityKind,
        spare: &mut Option<Box<PendingRecord>>,
        work: impl FnOnce() -> Work,
    ) -> Option<Box<PendingRecord>> {
        if contexts.is_empty() {
            return None;
        }
        let mut record = spare.take().unwrap_or_else(PendingRecord::blank);
        // With nothing left to drop, the new value can be made in its place.
        if !matches!(record.activity.work, Work::Dispatch(Dispatch { kernel: None, .. })) {
            record.activity.work = SPENT;
        }
        thread::with(
            #[inline(always)]
            |local| {
                let (id, on) = (local.new_id(), self.cause.stream_of(kind));
                let (stream, stream_id) = on.map(|on| (on.stream, on.id)).unzip();
                let Self { call: parent, thread, cause: Cause { call: hip_call, .. }, .. } = *self;
                let activity = Activity {
                    id,
                    parent,
                    external: 0,
                    thread,
                    hip_call,
                    stream,
                    stream_id,
                    times: None,
                    work: work(),
                };
                mem::forget(mem::replace(&mut record.activity, activity));
                record.contexts = contexts;
                contexts.for_each(|context| record.externals[context] = self.externals[context]);
                if hip_call.is_some() && hip_call == local.cause.get().call {
                    hip::note_work(&record.activity.work);
                }
            },
        );
        Some(record)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::Block;
    use crate::core::submission::SubmissionCallback;

    #[test]
    fn a_record_with_several_external_ids_takes_no_memory_but_its_spare() {
        const KIND: ActivityKind = ActivityKind::CodeObject;
        let mut contexts = ContextSet::EMPTY;
        [0, 5, 31].into_iter().for_each(|context| contexts.insert(context));
        // No other test submits this kind.
        Route::new(contexts, ContextSet::EMPTY).publish(KIND.into());
        let mut spare = None;
        let mut submit = |first: u64| {
            thread::with(|local| {
                contexts.for_each(|context| local.push_external(context, first + context as u64))
            });
            let work = || Work::Allocate(Block { agent: None, address: 4096, bytes: 1 });
            let mut record = Submitter::here(&[]).record(KIND, &mut spare, work).unwrap();
            thread::with(|local| contexts.for_each(|context| _ = local.pop_external(context)));
            let externals = [0, 5, 31].map(|context| record.seen_by(context).external);
            spare = Some(record);
            externals
        };
        assert!(allocation_counter::measure(|| assert_eq!(submit(100), [100, 105, 131])).count_total > 0);
        assert_eq!(allocation_counter::measure(|| assert_eq!(submit(200), [200, 205, 231])).count_total, 0);
    }

    #[test]
    fn a_submission_callback_runs_as_the_tool_and_never_again_after_a_panic() {
        let work = || Work::Allocate(Block { agent: None, address: 4096, bytes: 1 });
        let mut submitter = Submitter::here(&[]);
        submitter.contexts[ActivityKind::MemoryAllocation as usize].insert(0);
        let activity = submitter.record(ActivityKind::MemoryAllocation, &mut None, work).unwrap().activity;
        let in_tool = || thread::with(|local| local.in_tool.get());
        let (tell, told) = mpsc::channel();
        let callback = SubmissionCallback::new(move |activity| {
            tell.send((activity.id, in_tool())).unwrap();
            panic!("the tool's own fault");
        });
        (0..2).for_each(|_| callback.run(&activity));
        assert_eq!(told.try_iter().collect::<Vec<_>>(), [(activity.id, true)]);
        assert!(!in_tool());
    }
}
