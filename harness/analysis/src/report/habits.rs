//! Counts the patterns of calls and work that the advice is about.

use std::collections::{BTreeMap, BTreeSet};

use hsalab_formats::trace::Catalogue;
use hsalab_formats::{Name, OperationId};

use crate::calls::Role;

/// A copy of fewer bytes takes about as long as one of a single byte.
pub(super) const TINY_COPY: u64 = 16 << 10;
/// So many late kernels in a row are a launch-bound stretch.
const STRETCH: u64 = 8;
/// After a longer gap than this, in nanoseconds, the host was doing something other than launching.
const MAX_LAUNCH_GAP: u64 = 1_000_000;

/// How often something happened, the nanoseconds at stake, and the functions concerned.
#[derive(Debug, Clone, Default)]
pub(super) struct Evidence {
    pub(super) count: u64,
    pub(super) nanos: u64,
    pub(super) bytes: u64,
    pub(super) functions: BTreeSet<Name>,
}

impl Evidence {
    fn add(&mut self, count: u64, nanos: u64, bytes: u64) {
        self.count += count;
        self.nanos = self.nanos.saturating_add(nanos);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

/// Those of all processes together.
#[derive(Debug, Clone, Default)]
pub(super) struct Habits {
    pub(super) tiny_copies: Evidence,
    /// Calls that copy, in which the runtime pinned the program's memory.
    pub(super) pinning_copies: Evidence,
    /// Copies to and from the host in processes that allocate with HIP and never pin.
    pub(super) unpinned_copies: Evidence,
    /// Asynchronous calls that returned only after their copy.
    pub(super) blocking_copies: Evidence,
    /// Waits for a device to which nothing was submitted since the last.
    pub(super) repeated_syncs: Evidence,
    /// Waits between one kernel and the next.
    pub(super) lockstep_syncs: Evidence,
    /// Allocations that follow a free.
    pub(super) reallocations: Evidence,
    /// Kernels in launch-bound stretches, and how many of those there are.
    pub(super) late_kernels: Evidence,
    pub(super) stretches: u64,
}

impl Habits {
    /// Those that hold whatever the trace leaves out. The others rest on something not having happened.
    pub(super) fn provable_from_part(&self) -> Self {
        Self {
            tiny_copies: self.tiny_copies.clone(),
            pinning_copies: self.pinning_copies.clone(),
            blocking_copies: self.blocking_copies.clone(),
            reallocations: self.reallocations.clone(),
            ..Self::default()
        }
    }
}

/// What is known of the time before a kernel for which its device had to wait.
pub(super) struct Wait {
    pub(super) agent: u64,
    /// How many pieces of work the device had before.
    pub(super) ordinal: u64,
    pub(super) idle: u64,
    pub(super) kernel: u64,
    pub(super) has_sync: bool,
}

#[derive(Default)]
struct Thread {
    /// Since its last synchronisation.
    kernels: u64,
    has_other_work: bool,
    /// The synchronisation that followed a single kernel, while nothing has followed it.
    lockstep: Option<OperationId>,
    /// The latest free and the time of all since the last allocation.
    freed: Option<(OperationId, u64)>,
    /// Its current call is counted as one that pins.
    has_pinned: bool,
}

/// Follows one process: its outermost calls and its submissions, in the order of time.
pub(super) struct Observer<'a> {
    habits: &'a mut Habits,
    catalogue: &'a Catalogue,
    threads: BTreeMap<u64, Thread>,
    /// The thread that last waited for its device, if no call since can have given that work.
    settled_by: Option<u64>,
    /// When that wait ended.
    settled_at: u64,
    /// The latest repeated wait, which work without a call may yet justify: its function, length and end.
    repeat: Option<(OperationId, u64, u64)>,
    /// Each device's current run of late kernels: the last one's ordinal, their number, and the idle time.
    runs: BTreeMap<u64, (u64, u64, u64)>,
    host_copies: Evidence,
    allocates_with_hip: bool,
    pins: bool,
}

impl<'a> Observer<'a> {
    pub(super) fn new(habits: &'a mut Habits, catalogue: &'a Catalogue) -> Self {
        let (threads, settled_by, repeat, runs, host_copies, allocates_with_hip, pins) = Default::default();
        Self {
            habits,
            catalogue,
            threads,
            settled_by,
            settled_at: 0,
            repeat,
            runs,
            host_copies,
            allocates_with_hip,
            pins,
        }
    }

    /// `waiting` is the asynchronous call that outlasted the copy, with its length.
    pub(super) fn host_copy(&mut self, bytes: u64, nanos: u64, waiting: Option<(OperationId, u64)>) {
        // Some formats have no sizes, and give 0. Such a copy is neither tiny nor large.
        if bytes == 0 {
            return;
        }
        if bytes < TINY_COPY {
            return self.habits.tiny_copies.add(1, nanos, bytes);
        }
        self.host_copies.add(1, nanos, bytes);
        if let Some((function, length)) = waiting {
            self.habits.blocking_copies.add(1, length, bytes);
            self.habits.blocking_copies.functions.insert(self.catalogue.operation_name(function));
        }
    }

    pub(super) fn call(&mut self, id: u64, function: OperationId, role: Role, (start, end): (u64, u64)) {
        let nanos = end - start;
        if role == Role::DeviceSync && self.settled_by == Some(id) {
            self.count_repeat();
            self.repeat = Some((function, nanos, end));
        }
        let (thread, name) =
            (self.threads.entry(id).or_default(), |function| self.catalogue.operation_name(function));
        thread.has_pinned = false;
        match role {
            Role::DeviceSync => (self.settled_by, self.settled_at) = (Some(id), end),
            Role::Sync | Role::Poll | Role::Getter => {}
            _ => self.settled_by = None,
        }
        match role {
            Role::Sync | Role::DeviceSync => {
                thread.lockstep =
                    thread.lockstep.or((thread.kernels == 1 && !thread.has_other_work).then_some(function));
                (thread.kernels, thread.has_other_work) = (0, false);
            }
            Role::Free => {
                thread.freed = Some((function, thread.freed.map_or(0, |freed| freed.1).saturating_add(nanos)))
            }
            Role::Allocate | Role::Pin => {
                if let Some((free, freeing)) = thread.freed.take() {
                    self.habits.reallocations.add(1, freeing.saturating_add(nanos), 0);
                    self.habits.reallocations.functions.extend([name(function), name(free)]);
                }
                // Managed memory may be the other end of a copy too.
                self.pins |= role == Role::Pin || name(function) == "hipMallocManaged";
                self.allocates_with_hip |= name(function) == "hipMalloc";
            }
            _ => {}
        }
        // The wait may have been for these.
        if matches!(role, Role::Copy | Role::AsyncCopy | Role::Free) {
            thread.lockstep = None;
        }
    }

    /// Work whose call is not recorded starts. A wait that is under way, or the next, may be for it.
    pub(super) fn work_without_call(&mut self, start: u64, end: u64) {
        self.repeat.take_if(|&mut (_, _, returned)| start < returned);
        self.settled_by.take_if(|_| end > self.settled_at);
    }

    fn count_repeat(&mut self) {
        if let Some((function, nanos, _)) = self.repeat.take() {
            self.habits.repeated_syncs.add(1, nanos, 0);
            self.habits.repeated_syncs.functions.insert(self.catalogue.operation_name(function));
        }
    }

    /// A call within one that has the role `outer` and lasts `nanos`.
    pub(super) fn inner_call(&mut self, id: u64, role: Role, outer: Role, nanos: u64) {
        let thread = self.threads.entry(id).or_default();
        if role == Role::Pin && matches!(outer, Role::Copy | Role::AsyncCopy) && !thread.has_pinned {
            thread.has_pinned = true;
            self.habits.pinning_copies.add(1, nanos, 0);
        }
    }

    pub(super) fn other_work(&mut self, id: u64) {
        let thread = self.threads.entry(id).or_default();
        (thread.has_other_work, thread.lockstep) = (true, None);
    }

    pub(super) fn kernel(&mut self, id: u64, wait: Option<Wait>) {
        let thread = self.threads.entry(id).or_default();
        thread.kernels += 1;
        if let Some(function) = thread.lockstep.take() {
            self.habits.lockstep_syncs.add(1, wait.as_ref().map_or(0, |wait| wait.idle), 0);
            self.habits.lockstep_syncs.functions.insert(self.catalogue.operation_name(function));
        }
        let is_late = |wait: &Wait| !wait.has_sync && (wait.kernel..=MAX_LAUNCH_GAP).contains(&wait.idle);
        let Some(Wait { agent, ordinal, idle, .. }) = wait.filter(is_late) else { return };
        let run = match self.runs.remove(&agent) {
            Some((last, kernels, total)) if last + 1 == ordinal => (ordinal, kernels + 1, total + idle),
            ended => {
                ended.inspect(|&run| self.end_run(run));
                (ordinal, 1, idle)
            }
        };
        self.runs.insert(agent, run);
    }

    fn end_run(&mut self, (_, kernels, idle): (u64, u64, u64)) {
        if kernels >= STRETCH {
            self.habits.stretches += 1;
            self.habits.late_kernels.add(kernels, idle, 0);
        }
    }

    pub(super) fn finish(mut self) {
        self.count_repeat();
        std::mem::take(&mut self.runs).into_values().for_each(|run| self.end_run(run));
        if self.allocates_with_hip && !self.pins {
            let Evidence { count, nanos, bytes, .. } = self.host_copies;
            self.habits.unpinned_copies.add(count, nanos, bytes);
        }
    }
}
