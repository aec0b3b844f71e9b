//! What is known of a trace file once it has been read, and how its records are described.

use std::collections::BTreeSet;

use hsalab_formats::trace::{Activity, Catalogue, Packet, Record};
use hsalab_formats::truth::CallRef;
use hsalab_formats::{CorrelationId, Name, Nanos, Span, ThreadId, truth};

use super::enablement::Timeline;

/// How far a device's times may stray from the host's and from each other, in nanoseconds. ROCr converts
/// them to the system's clock by extrapolation.
const HARDWARE_SLACK: u64 = 1_000_000;

/// How far a call's times may stray on the host's clock, in nanoseconds. A tracer may then read the cycle
/// counter, and convert what it read.
pub(super) const HOST_CLOCK_SLACK: u64 = 10_000;

/// One process's trace, without its records.
pub(super) struct TraceFile {
    pub(super) catalogue: Catalogue,
    pub(super) timeline: Timeline,
    /// The symbols of the kernels that were not selected.
    pub(super) omitted_kernels: BTreeSet<Name>,
    /// When the tracer wrote its last record, if the file is whole and nothing was lost.
    pub(super) ended: Option<Nanos>,
    /// When the program was stopped abruptly, by a signal or an `exec`. What happened from then on
    /// may be in either file alone.
    pub(super) cut: Option<Nanos>,
    pub(super) truth: Option<TruthFile>,
    /// Another tool recorded it, with ids and parents that follow that tool's rules.
    pub(super) is_imported: bool,
}

/// One process's ground truth, without its records.
pub(super) struct TruthFile {
    pub(super) catalogue: truth::Catalogue,
    /// Whether the file is complete. If not, the absence of a record proves nothing.
    pub(super) is_whole: bool,
    /// The mock followed the host's clock.
    pub(super) on_host_clock: bool,
    /// An injected fault made the mock report an end time that was earlier than the true one.
    pub(super) has_early_ends: bool,
    /// The calls of `hsa_shut_down` during which time passed. A tracer must let go of the runtime before them.
    pub(super) shutdowns: Vec<Span>,
    /// When the mock wrote its last record.
    pub(super) ended: Option<Nanos>,
    /// The calls that were in progress then.
    pub(super) open_calls: Vec<CallRef>,
    /// The thread that ended the process, or else the main one.
    pub(super) ending_thread: ThreadId,
}

impl TruthFile {
    /// Whether another thread ended the process during this call, which may not have reached the tracer by then.
    pub(super) fn races_the_end(&self, call: CallRef) -> bool {
        call.thread != self.ending_thread && self.open_calls.contains(&call)
    }

    /// Whether a call may have returned after this file ended. Other threads run on while a process exits, and
    /// the trace ends later.
    pub(super) fn may_end_before(&self, thread: ThreadId, returned: Nanos) -> bool {
        thread != self.ending_thread && self.ended.is_some_and(|ended| returned >= ended)
    }
}

/// What every record with an id has.
#[derive(Clone, Copy)]
pub(super) struct CommonFields {
    pub(super) id: CorrelationId,
    pub(super) parent: Option<CorrelationId>,
    pub(super) thread: ThreadId,
    pub(super) span: Span,
}

impl CommonFields {
    pub(super) fn of(record: &Record) -> Option<Self> {
        macro_rules! from {
            ($source:expr) => {
                Self { id: $source.id, parent: $source.parent, thread: $source.thread, span: $source.span }
            };
        }
        match record {
            Record::Call(call) => Some(from!(call)),
            Record::Marker(marker) => Some(from!(marker)),
            Record::Unfinished(unfinished) => Some(from!(unfinished.work)),
            other => other.work().map(|work| from!(work)),
        }
    }
}

/// The kind of device work that a record is of.
pub(super) fn activity(record: &Record) -> Option<Activity> {
    match record {
        Record::Dispatch(_) => Some(Activity::Dispatch),
        Record::Copy(_) => Some(Activity::Copy),
        Record::Barrier(_) => Some(Activity::Barrier),
        Record::Memset(_) => Some(Activity::Memset),
        Record::Unfinished(unfinished) => Some(unfinished.activity),
        _ => None,
    }
}

/// The packet that a record is of.
pub(super) fn packet(record: &Record) -> Option<Packet> {
    match record {
        Record::Dispatch(dispatch) => Some(dispatch.packet),
        Record::Copy(copy) => copy.packet,
        Record::Barrier(barrier) => Some(barrier.packet),
        Record::Memset(memset) => Some(memset.packet),
        Record::Unfinished(unfinished) => unfinished.packet,
        _ => None,
    }
}

pub(super) fn times(span: Span) -> String {
    format!("{}..{} ns", span.start, span.end)
}

/// A span, with some nanoseconds more on either side.
pub(super) fn widen(span: Span, slack: u64) -> Span {
    Span::new(span.start.0.saturating_sub(slack), span.end.0.saturating_add(slack))
}

impl TraceFile {
    /// How far times from two sources may differ before they count as wrong.
    pub(super) fn slack(&self) -> u64 {
        match &self.truth {
            None => HARDWARE_SLACK,
            Some(truth) if truth.on_host_clock => HOST_CLOCK_SLACK,
            Some(_) => 0,
        }
    }

    /// Whether the tracer must have seen the end of work that really ran in this span. On the host's clock
    /// work goes on while the tracer leaves, and a signal falls some time after the end.
    pub(super) fn outlasted(&self, ran: Span) -> bool {
        let ended_in = |call: &Span| call.start < ran.end && ran.end <= call.end;
        self.truth.as_ref().is_some_and(|truth| {
            !truth.on_host_clock && !truth.has_early_ends && !truth.shutdowns.iter().any(ended_in)
        }) && self.ended.is_some_and(|ended| ran.end < ended)
    }

    /// Whether what happened at this time came too late to be sure of a record.
    pub(super) fn is_past_cut(&self, time: Nanos) -> bool {
        self.cut.is_some_and(|cut| time.0.saturating_add(self.slack()) >= cut.0)
    }

    /// Whether the HIP calls and ranges that were parents all have records. One is only a parent if it is traced,
    /// but it may be in progress when the program is stopped.
    pub(super) fn has_every_scope(&self) -> bool {
        self.ended.is_some() && self.cut.is_none()
    }

    /// Whether it has HIP's streams. A packet that another call hands over then belongs to the one that reserved its slot.
    pub(super) fn follows_reservations(&self) -> bool {
        self.catalogue.streams().next().is_some()
    }

    /// Whether a record that the ground truth lacks is known to be false.
    pub(super) fn truth_is_whole(&self) -> bool {
        self.truth.as_ref().is_some_and(|truth| truth.is_whole)
    }

    /// Describes a record for a finding, so that a user can find it in the trace.
    pub(super) fn describe(&self, record: &Record) -> String {
        let kernel = |id| self.catalogue.kernel_name(id);
        let what = match record {
            Record::Call(call) => format!("call {}", self.catalogue.operation_name(call.operation)),
            Record::Marker(marker) => format!("marker {}", marker.text),
            Record::Dispatch(dispatch) => format!("kernel {}", kernel(dispatch.kernel)),
            Record::Copy(copy) => format!("{} copy of {} bytes", copy.direction, copy.bytes),
            Record::Unfinished(unfinished) => match unfinished.kernel {
                Some(id) => format!("unfinished kernel {}", kernel(id)),
                None => format!("unfinished {}", unfinished.activity),
            },
            other => activity(other).unwrap_or_default().to_string(),
        };
        let Some(CommonFields { id, thread, span, .. }) = CommonFields::of(record) else { return what };
        let place = match packet(record) {
            Some(packet) => format!("queue {} packet {}", packet.queue, packet.index),
            None => format!("thread {thread}"),
        };
        format!("{what} (id {id}, {place}, {})", times(span))
    }
}

/// Whether the mock ran with `--clock host`.
pub(super) fn follows_host_clock(catalogue: &hsalab_formats::truth::Catalogue) -> bool {
    catalogue.machine().is_some_and(|machine| machine.settings.contains(&"HSALAB_CLOCK=host".into()))
}
