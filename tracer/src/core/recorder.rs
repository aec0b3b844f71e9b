//! Hands each record to the buffer that its context names.

use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use hsalab_formats::trace::CallDetails;

use super::Store;
use super::clock::SharedTimeline;
use super::current::Current;
use super::delivery::{CallWriter, Mailbox, Message};
use super::journal::JournalWriter;
use super::raw::{RawCall, RawMarker};
use super::route::{ContextSet, MAX_CONTEXTS, Route};
use super::submission::SubmissionCallback;
use super::thread::{self, ContextState, Registry, ThreadState};
use crate::{Activity, BlindSpot, Operation, OperationSet, Policy, ThreadId};

pub(crate) static CURRENT: Current<Recorder> = Current::none();

/// A source whose records are complete only some time after it has begun them.
pub(crate) trait WorkInFlight: Sync {
    /// Records all work that has completed.
    fn collect(&self);

    /// How many pieces of work are in flight for contexts that `wanted` accepts.
    fn count(&self, wanted: &dyn Fn(ContextSet) -> bool) -> usize;
}

/// Where one context's records go.
#[derive(Default)]
pub(crate) struct Outputs {
    /// For calls and markers.
    pub(crate) calls: Option<Output>,
    pub(crate) activity: Option<Output>,
    pub(crate) submission: Option<SubmissionCallback>,
}

pub(crate) struct Output {
    pub(crate) operations: OperationSet,
    pub(crate) buffer: usize,
    pub(crate) store: Arc<Store>,
}

pub(crate) struct Recorder {
    /// The process that made it. A forked child has neither its delivery thread nor a right to its locks.
    process: u32,
    contexts: [Outputs; MAX_CONTEXTS],
    stores: Vec<Arc<Store>>,
    mailbox: Arc<Mailbox>,
    timeline: SharedTimeline,
    pub(crate) threads: Registry,
    work: OnceLock<&'static dyn WorkInFlight>,
    /// True between `OnLoad` and `OnUnload`.
    is_attached: AtomicBool,
}

/// Adds a call to this thread's journal or ring for a context, which may mean waiting for room.
#[inline]
pub(crate) fn record_call(local: &ThreadState, context: usize, call: RawCall) {
    #[cold]
    #[inline(never)]
    fn record_slowly(local: &ThreadState, context: usize, call: RawCall) {
        let Some(recorder) = CURRENT.get() else { return };
        local.with_context(context, |state| {
            if !recorder.journal_of(state, local).is_some_and(|journal| journal.push(call)) {
                state.record(call, || recorder.open_writer(context, local.thread()));
            }
        });
        // The call has outlasted the runtime, and `_exit` may be the program's next.
        if !recorder.is_attached() {
            thread::as_tool(|| recorder.flush_all());
        }
    }

    if !local.with_context(context, |state| state.try_record(call)) {
        record_slowly(local, context, call);
    }
}

/// Adds the details of a call in progress to this thread's journal for a context, and says whether it could.
pub(crate) fn journal_details(context: usize, details: &CallDetails) -> bool {
    let Some(recorder) = CURRENT.get() else { return false };
    thread::with(|local| {
        local.with_context(context, |state| {
            recorder.journal_of(state, local).is_some_and(|journal| journal.push_details(details))
        })
    })
}

/// Hands the route's contexts a call that this thread is leaving without a return.
pub(crate) fn record_unwound_call(local: &ThreadState, route: Route, call: RawCall) {
    let Some(recorder) = CURRENT.get() else { return };
    for context in route.recorders() {
        let Some(Output { buffer, store, .. }) = &recorder.contexts[context].calls else { continue };
        let call = RawCall { thread: local.thread(), external: local.external(context), ..call };
        if store.options.policy == Policy::Lossless {
            // Waiting keeps it between the thread's earlier and later calls.
            recorder.mailbox.request(Message::Unwound(*buffer, call));
        } else if !recorder.mailbox.try_post(Message::Unwound(*buffer, call)) {
            store.count_drop();
        }
    }
}

impl Recorder {
    /// `contexts` and `stores` are in the order of their indices.
    pub(crate) fn new(contexts: Vec<Outputs>, stores: Vec<Arc<Store>>, timeline: SharedTimeline) -> Self {
        let mut contexts = contexts.into_iter();
        Self {
            process: std::process::id(),
            contexts: std::array::from_fn(|_| contexts.next().unwrap_or_default()),
            stores,
            mailbox: Arc::new(Mailbox::new()),
            timeline,
            threads: Registry::default(),
            work: OnceLock::new(),
            is_attached: AtomicBool::new(false),
        }
    }

    /// Has each flush collect from `work` first.
    pub(crate) fn collect_from(&self, work: &'static dyn WorkInFlight) {
        self.work.get_or_init(|| work);
    }

    /// False in a forked child.
    pub(crate) fn is_current(&self) -> bool {
        CURRENT.get().is_some_and(|current| ptr::eq(current, self))
    }

    pub(super) fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    pub(crate) fn is_attached(&self) -> bool {
        self.is_attached.load(Ordering::Acquire)
    }

    pub(crate) fn set_attached(&self, is_attached: bool) {
        self.is_attached.store(is_attached, Ordering::Release);
    }

    pub(crate) fn mailbox(&self) -> &Mailbox {
        &self.mailbox
    }

    pub(crate) fn stores(&self) -> &[Arc<Store>] {
        &self.stores
    }

    /// The contexts that record any of these operations while they are started and have them enabled.
    pub(crate) fn configured_for(&self, operations: &[impl Into<Operation> + Copy]) -> ContextSet {
        let mut contexts = ContextSet::EMPTY;
        for (index, Outputs { calls, activity, .. }) in self.contexts.iter().enumerate() {
            let has_any = |output: &Output| operations.iter().any(|&each| output.operations.contains(each));
            if calls.iter().chain(activity).any(has_any) {
                contexts.insert(index);
            }
        }
        contexts
    }

    /// The thread's end of the journal that takes a context's calls, if one does.
    #[inline]
    fn journal_of<'a>(
        &self,
        state: &'a mut ContextState,
        local: &ThreadState,
    ) -> Option<&'a mut JournalWriter> {
        if state.journal.is_none() {
            let journal = self.contexts[state.context()].calls.as_ref()?.store.journal.get()?;
            state.journal = Some(JournalWriter::new(journal.clone(), self.timeline.clone(), local.thread()));
        }
        state.journal.as_mut()
    }

    fn open_writer(&self, context: usize, thread: ThreadId) -> Option<CallWriter> {
        let Output { buffer, store, .. } = self.contexts[context].calls.as_ref()?;
        CallWriter::open(*buffer, store.clone(), self.mailbox.clone(), thread)
    }

    /// Records the calls in progress on every thread as abandoned, for the contexts that these routes gave them.
    pub(crate) fn end_open_calls(&'static self, routes: &[(Operation, Route)]) {
        for (context, outputs) in self.contexts.iter().enumerate() {
            let Some(output) = &outputs.calls else { continue };
            let recorded = routes.iter().filter(|(_, route)| route.recorders().any(|each| each == context));
            let recorded: OperationSet = recorded.map(|&(operation, _)| operation).collect();
            let list = move || self.threads.calls_in_progress(&recorded);
            self.mailbox.request(Message::EndCalls(output.buffer, Box::new(list)));
        }
    }

    /// Hands a context a marker, and waits if that fills a lossless buffer.
    pub(crate) fn add_marker(&self, context: usize, marker: RawMarker) {
        let Some(Output { buffer, store, .. }) = &self.contexts[context].calls else { return };
        if store.add_marker(marker) {
            self.mailbox.hint(Message::Deliver(*buffer));
        }
        if store.holds_up_markers() {
            self.mailbox.request(Message::Deliver(*buffer));
        }
    }

    /// Tells contexts that so many calls or markers have no record.
    pub(crate) fn lose_on_host(&self, contexts: ContextSet, count: u64) {
        let outputs = contexts.filter_map(|context| self.contexts[context].calls.as_ref());
        outputs.for_each(|output| output.store.count_drops(count));
    }

    #[inline(always)]
    pub(crate) fn submission_callback(&self, context: usize) -> Option<&SubmissionCallback> {
        self.contexts[context].submission.as_ref()
    }

    /// Hands a context the record of some device work.
    #[inline(always)]
    pub(crate) fn add_activity(&self, context: usize, activity: impl FnOnce() -> Activity) {
        if let Some(output) = &self.contexts[context].activity
            && output.store.add(activity)
        {
            self.mailbox.hint(Message::Deliver(output.buffer));
        }
    }

    /// Tells contexts that a piece of work could not be timed.
    pub(crate) fn lose_activity(&self, contexts: ContextSet) {
        self.activity_outputs(contexts).for_each(|output| output.store.count_drop());
    }

    /// Tells contexts that something which cannot be followed has been met so many times.
    #[cold]
    pub(crate) fn note_blind_spot(&self, contexts: ContextSet, spot: BlindSpot, times: u64) {
        self.activity_outputs(contexts).for_each(|output| output.store.add_blind_spot(spot, times));
    }

    /// Holds up a submission while a lossless buffer of these contexts is full.
    #[inline]
    pub(crate) fn wait_for_room(&self, contexts: ContextSet) {
        for output in self.activity_outputs(contexts).filter(|output| output.store.holds_up_submissions()) {
            self.mailbox.request(Message::Deliver(output.buffer));
        }
    }

    #[inline]
    fn activity_outputs(&self, contexts: ContextSet) -> impl Iterator<Item = &Output> {
        contexts.filter_map(|context| self.contexts[context].activity.as_ref())
    }

    pub(crate) fn flush_all(&self) {
        let _closed = thread::gate().close();
        if self.is_of_this_process() {
            self.collect_work();
            (0..self.stores.len()).for_each(|buffer| _ = self.mailbox.flush(buffer));
        }
    }

    pub(super) fn collect_work(&self) {
        self.work.get().inspect(|work| work.collect());
    }

    pub(super) fn work_in_flight_for(&self, buffer: usize) -> usize {
        let feeds_buffer = |contexts| self.activity_outputs(contexts).any(|output| output.buffer == buffer);
        self.work.get().map_or(0, |work| work.count(&feeds_buffer))
    }
}
