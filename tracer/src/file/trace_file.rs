//! Writes records to a trace file, each after the definitions that it needs.

use std::sync::Arc;

use hsalab_formats::trace::{self, EnablementChange, Journal, Packer, Record, Recording};
use hsalab_formats::{KernelId, Nanos, WriteError};
use hsalab_os::file::PrivateFile;
use rustc_hash::FxHashSet;

use super::kernel_filter::KernelFilter;
use super::notes::Notes;
use super::records;
use crate::core::failure::report;
use crate::core::journal::in_file;
use crate::{
    AbandonedCall, Activity, Batch, Call, Dispatch, Domain, Ending, Hip, Kernel, Operation, OperationSet,
    QueueSlot, Runtime, Stream, StreamId, ThreadId, Timestamp, Work,
};

type Writer = trace::Writer<PrivateFile>;

/// How many definitions are remembered. One that has been forgotten is simply written again.
const MAX_DEFINED: usize = 4096;

#[derive(Debug, PartialEq, Eq, Hash)]
enum Definition {
    Queue(u64),
    Kernel(KernelId),
    Stream(StreamId),
}

#[derive(Debug)]
pub(super) struct TraceFile {
    /// `None` after the end.
    writer: Option<Writer>,
    /// `None` once the calls in progress have been given up.
    journal: Option<Journal>,
    defined: FxHashSet<Definition>,
    /// The last time in any record. At exit the runtime may be past asking.
    latest: Timestamp,
    has_complained: bool,
    notes: Arc<Notes>,
    kernels: Option<KernelFilter>,
    /// What is recorded while recording is on.
    enabled: trace::Enablement,
    /// The pause of the whole process that is in force, if the last enablement is its.
    pause: Option<EnablementChange>,
    /// Whether recording is limited to marker ranges.
    needs_range: bool,
}

impl TraceFile {
    pub(super) fn new(mut writer: Writer, notes: Arc<Notes>, kernels: Option<KernelFilter>) -> Self {
        let journal = Journal::new(&mut writer);
        let mut file = Self {
            journal: Some(journal),
            writer: Some(writer),
            defined: FxHashSet::default(),
            latest: Timestamp(0),
            has_complained: false,
            notes,
            kernels,
            enabled: trace::Enablement::default(),
            pause: None,
            needs_range: false,
        };
        records::vocabulary().for_each(|definition| file.write(definition));
        file
    }

    pub(super) fn attached(&mut self, runtime: &Runtime, selected: &OperationSet, now: Timestamp) {
        // A new runtime may give old queue ids to new queues.
        self.defined.clear();
        self.write(records::runtime(runtime, now));
        runtime.agents.iter().for_each(|agent| self.write(records::agent(agent)));
        // HIP's calls count as enabled only once they can be traced.
        self.enable(selected.iter().filter(|each| each.domain() != Domain::Hip), now);
    }

    pub(super) fn hip_attached(&mut self, hip: &Hip, selected: &OperationSet, now: Timestamp) {
        records::hip_vocabulary(hip).for_each(|definition| self.write(definition));
        let reported: OperationSet = hip.functions().collect();
        self.enable(
            selected.iter().filter(|&each| each.domain() != Domain::Hip || reported.contains(each)),
            now,
        );
    }

    fn enable(&mut self, operations: impl Iterator<Item = Operation>, now: Timestamp) {
        self.latest = self.latest.max(now);
        self.write_notes();
        self.enabled = records::enablement(&operations.collect(), now);
        self.write(self.enabled.clone());
        if let Some(pause) = self.pause {
            self.write(trace::Enablement::default().time(Nanos(now.0)).change(Some(pause)));
        }
        self.flush();
    }

    fn write_notes(&mut self) {
        for note in self.notes.take() {
            match note {
                Record::EnablementChange(change) => self.write_change(change),
                Record::Limits(limits) => {
                    self.needs_range = !limits.ranges.is_empty();
                    self.write(limits);
                }
                other => self.write(other),
            }
        }
        let omitted = self.kernels.as_mut().map(KernelFilter::take_omitted);
        omitted.into_iter().flatten().for_each(|omitted| self.write(omitted));
    }

    /// A plain pause or resume is a whole enablement, which readers that know of no changes understand too.
    fn write_change(&mut self, change: EnablementChange) {
        self.latest = self.latest.max(Timestamp(change.settled.0));
        if change.thread.is_some() || self.needs_range {
            return self.write(change);
        }
        self.pause = Some(change).filter(|change| change.state == Recording::Off);
        let enabled = if self.pause.is_some() { trace::Enablement::default() } else { self.enabled.clone() };
        self.write(enabled.time(change.time).change(Some(change)));
    }

    /// Tells the user and the file of these limits that matched nothing, and of such patterns for kernels.
    pub(super) fn report_unused(&mut self, mut messages: Vec<String>) {
        messages.extend(self.kernels.iter().flat_map(KernelFilter::unused));
        for message in messages {
            report(&message);
            self.write(trace::Note::default().message(message.into()));
        }
    }

    /// Has what a call's details name in the file, where it survives the process as they will.
    pub(super) fn define(&mut self, kernel: Option<&Kernel>, stream: Option<(StreamId, Stream)>) {
        kernel.into_iter().for_each(|kernel| self.define_kernel(Some(kernel)));
        stream.into_iter().for_each(|(id, stream)| self.define_stream(id, stream));
        self.attempt(Writer::flush);
    }

    /// See [`Journal::open`].
    pub(super) fn open_slot(&mut self, thread: ThreadId, last: Option<usize>) -> Option<Packer> {
        let thread = hsalab_formats::ThreadId(thread.0);
        self.with_journal(|journal, writer| journal.open(writer, thread, last))?.ok()
    }

    /// Writes the calls that threads have packed.
    pub(super) fn save_journal(&mut self) {
        self.with_journal(Journal::save);
    }

    /// Saves and ends the journal. Gives those of the calls in progress that it did not have, and the latest time.
    pub(super) fn close_journal(&mut self, mut open: Vec<Call>) -> (Vec<Call>, Timestamp) {
        let mut ids = FxHashSet::from_iter(open.iter().map(|call| call.id.get()));
        self.with_journal(|journal, writer| journal.close(writer, &mut |id| _ = ids.remove(&id.0)));
        open.retain(|call| ids.contains(&call.id.get()));
        (open, self.journal.take().map_or(Timestamp(0), |journal| Timestamp(journal.latest().0)))
    }

    fn with_journal<T>(&mut self, act: impl FnOnce(&mut Journal, &mut Writer) -> T) -> Option<T> {
        let journal = self.journal.as_mut()?;
        let result = act(journal, self.writer.as_mut()?);
        self.latest = self.latest.max(Timestamp(journal.latest().0));
        let failure = journal.take_failure();
        self.attempt(|_| failure.map_or(Ok(()), Err));
        Some(result)
    }

    pub(super) fn add(&mut self, batch: &Batch<'_>) {
        if let Some(last) = batch.calls.last() {
            self.latest = self.latest.max(last.times.end);
            self.attempt(|writer| writer.write_calls(batch.calls.iter().map(in_file)));
        }
        for AbandonedCall { call, .. } in batch.abandoned {
            self.latest = self.latest.max(call.times.end);
            self.write(in_file(call));
        }
        match self.selected_activities(batch.activities) {
            Some(selected) => self.add_activities(&selected),
            None => self.add_activities(batch.activities),
        }
        for marker in batch.markers {
            self.latest = self.latest.max(marker.times.end);
            self.write(records::marker(marker));
        }
        let mut untimed = batch.dropped;
        for &(spot, times) in batch.blind_spots {
            untimed -= times;
            let loss = trace::Loss::default().cause(trace::LossCause::BlindSpot).records(times);
            self.write(loss.detail(spot.to_string().into()));
        }
        // The buffer is lossless, so these were not discarded.
        if untimed > 0 {
            self.write(trace::Loss::default().cause(trace::LossCause::Untraceable).records(untimed));
        }
    }

    pub(super) fn flush(&mut self) {
        self.write_notes();
        self.save_journal();
        self.attempt(Writer::flush);
    }

    pub(super) fn end(&mut self) {
        // On a full disk the end may fit where the records before it do not.
        self.flush();
        self.journal.iter_mut().for_each(Journal::remove_file);
        self.write(trace::End::default().time(Nanos(self.latest.0)).reason(trace::EndReason::Exit));
        self.flush();
        self.writer = None;
    }

    /// Has the file ended while `proceed` runs. Other threads' records from after `began` may be missing.
    pub(super) fn end_during(&mut self, ending: Ending, began: Option<Timestamp>, proceed: &mut dyn FnMut()) {
        self.flush();
        self.journal.iter_mut().for_each(Journal::remove_file);
        let end = trace::End::default().time(Nanos(began.unwrap_or(self.latest).0));
        let end = match ending {
            Ending::Signal(signal) => {
                end.reason(trace::EndReason::Signal).signal(Some(signal.unsigned_abs()))
            }
            Ending::Exec => end.reason(trace::EndReason::Exec),
            Ending::Exit => end.reason(trace::EndReason::Exit),
        };
        self.attempt(|writer| writer.end_during([end.into()], proceed));
    }

    /// Those that are no dispatches of unselected kernels, if kernels are selected by name.
    fn selected_activities(&mut self, activities: &[Activity]) -> Option<Vec<Activity>> {
        let (mut filter, mut selected) = (self.kernels.take()?, Vec::new());
        for activity in activities {
            let omitted =
                if let Work::Dispatch(dispatch) = &activity.work { filter.omit(dispatch) } else { None };
            match omitted {
                Some(kernel) => self.define_kernel(Some(kernel)),
                None => selected.push(activity.clone()),
            }
        }
        self.kernels = Some(filter);
        Some(selected)
    }

    fn add_activities(&mut self, activities: &[Activity]) {
        const RECENT: usize = 64;
        // No kernel has this id.
        let mut defined = [(0, u64::MAX); RECENT];
        for activity in activities {
            self.latest = self.latest.max(activity.times.unwrap_or_default().end);
            if let Some((id, stream)) = activity.stream_id.zip(activity.stream) {
                self.define_stream(id, stream);
            }
            match &activity.work {
                // Most need what one shortly before did.
                Work::Dispatch(Dispatch { slot, kernel, .. }) => {
                    let id = records::kernel_id(kernel.as_deref()).0;
                    let recent = &mut defined[id as usize % RECENT];
                    if *recent != (slot.queue, id) {
                        *recent = (slot.queue, id);
                        self.define_queue(slot);
                        self.define_kernel(kernel.as_deref());
                    }
                }
                other => other.slot().into_iter().for_each(|slot| self.define_queue(slot)),
            }
        }
        let mut rest = activities.iter();
        while rest.len() > 0 && self.writer.is_some() {
            let mut other = None;
            let dispatches = rest.by_ref().map_while(|activity| {
                let dispatch = records::as_dispatch(activity);
                other = dispatch.is_none().then_some(activity);
                dispatch
            });
            self.attempt(|writer| writer.write_dispatches(dispatches));
            other.into_iter().for_each(|activity| self.write(records::activity(activity)));
        }
    }

    fn define_queue(&mut self, slot: &QueueSlot) {
        if self.is_new(Definition::Queue(slot.queue)) {
            self.write(records::queue(slot));
        }
    }

    fn define_stream(&mut self, id: StreamId, stream: Stream) {
        if self.is_new(Definition::Stream(id)) {
            self.write(records::stream(id, stream));
        }
    }

    fn define_kernel(&mut self, kernel: Option<&Kernel>) {
        if self.is_new(Definition::Kernel(records::kernel_id(kernel))) {
            self.write(records::kernel(kernel));
        }
    }

    /// Notes a definition. Nearly all are known, and a look-up is cheaper than an insertion.
    #[inline]
    fn is_new(&mut self, definition: Definition) -> bool {
        if self.defined.contains(&definition) {
            return false;
        }
        if self.defined.len() > MAX_DEFINED {
            self.defined.clear();
        }
        self.defined.insert(definition)
    }

    pub(super) fn write(&mut self, record: impl Into<Record>) {
        self.attempt(|writer| writer.write(&record.into()));
    }

    /// The writer counts what a failure loses, so all that is left is to tell the user, once.
    fn attempt(&mut self, write: impl FnOnce(&mut Writer) -> Result<(), WriteError>) {
        if let Some(Err(error)) = self.writer.as_mut().map(write)
            && !std::mem::replace(&mut self.has_complained, true)
        {
            report(format!("cannot write the trace, which will count its loss: {}", error.cause));
        }
    }
}
