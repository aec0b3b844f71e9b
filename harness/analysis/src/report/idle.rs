//! Why each GPU was idle between its first work and its last.
//!
//! A gap ends with some piece of work. If that had been submitted before the gap began, it was waiting. Otherwise the
//! gap is put down to what its thread did until it submitted the work, and from then on to the launch.

use std::collections::BTreeMap;

use hsalab_formats::sort::Sorter;
use hsalab_formats::trace::{Catalogue, Direction, Domain, Record};
use hsalab_formats::{AgentId, Error, OperationId};

use super::SORT_BUDGET;
use super::habits::{Habits, Observer, Wait};
use crate::calls::{Role, Roles};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    HostCode,
    Synchronisation,
    Allocation,
    CopyCalls,
    OtherCalls,
    Launch,
    Queued,
    Unknown,
}

impl Cause {
    /// Its name in JSON, and its description.
    pub(super) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::HostCode => ("host_code", "the host ran its own code, or calls that are not traced"),
            Self::Synchronisation => {
                ("synchronisation", "the host had not yet returned from a synchronisation")
            }
            Self::Allocation => ("allocation", "the host allocated or freed memory"),
            Self::CopyCalls => ("copy_calls", "the host was in a call that copies"),
            Self::OtherCalls => ("other_calls", "the host was in other calls"),
            Self::Launch => ("launch", "the next work was being launched"),
            Self::Queued => ("queued", "submitted work waited for a dependency or for the queue"),
            Self::Unknown => ("unknown", "unknown: the call that submitted the next work is not recorded"),
        }
    }

    fn of(role: Role) -> Self {
        match role {
            Role::Sync | Role::DeviceSync | Role::Poll => Self::Synchronisation,
            Role::Allocate | Role::Pin | Role::Free => Self::Allocation,
            Role::Copy | Role::AsyncCopy => Self::CopyCalls,
            Role::Launch => Self::Launch,
            Role::Getter | Role::Other => Self::OtherCalls,
        }
    }
}

/// One device's idle nanoseconds.
pub(super) type Idle = BTreeMap<Cause, u64>;

/// What an entry of a sort is, in the order that those of one call have.
const GAP: u64 = 0;
const CALL: u64 = 1;
const KERNEL: u64 = 2;
const HOST_COPY: u64 = 3;
const OTHER_WORK: u64 = 4;
const WORK_WITHOUT_CALL: u64 = 5;

/// Joins one process's device work to its calls, and then follows its threads.
pub(super) struct Stalls {
    /// The call's id, the kind, start and end; then a call's thread and operation, or work's agent and bytes.
    by_call: Sorter<6>,
    roles: Roles,
    has_hip: bool,
    has_device_sync: bool,
}

/// A gap whose work was submitted after it began.
struct Gap {
    start: u64,
    submitted: u64,
    end: u64,
    agent: u64,
    /// How many pieces of work the device had before.
    ordinal: u64,
    /// How long the work ran, if it is a kernel.
    kernel: Option<u64>,
    /// How much of the time until it was submitted is put down to calls so far.
    explained: u64,
    has_sync: bool,
}

impl Gap {
    fn length(&self) -> u64 {
        self.end - self.start
    }

    fn wait(&self) -> Option<Wait> {
        let Self { agent, ordinal, has_sync, .. } = *self;
        Some(Wait { agent, ordinal, idle: self.length(), kernel: self.kernel?, has_sync })
    }

    fn explain(&mut self, (start, end, role): (u64, u64, Role), idle: &mut BTreeMap<u64, Idle>) {
        let overlap = end.min(self.submitted).saturating_sub(start.max(self.start));
        self.has_sync |= role.is_sync() && end >= self.start;
        self.explained += overlap;
        add(idle, self.agent, Cause::of(role), overlap);
    }
}

/// A thread's latest outermost call, and the gaps that its work will end.
#[derive(Default)]
struct Thread {
    call: Option<(u64, u64, Role)>,
    gaps: Vec<Gap>,
}

impl Stalls {
    pub(super) fn new() -> Self {
        Self {
            by_call: Sorter::with_budget(SORT_BUDGET),
            roles: Roles::default(),
            has_hip: false,
            has_device_sync: false,
        }
    }

    pub(super) fn observe(&mut self, record: &Record, catalogue: &Catalogue) -> Result<(), Error> {
        let Some(span) = record.span().filter(|span| span.flaw().is_none()) else { return Ok(()) };
        let (kind, bytes) = match record {
            Record::Call(call) => {
                let (role, domain) = self.roles.of(call.operation, catalogue);
                self.has_hip |= domain == Domain::Hip;
                self.has_device_sync |= role == Role::DeviceSync;
                let key = [
                    call.id.0,
                    CALL,
                    span.start.0,
                    span.end.0,
                    call.thread.0.into(),
                    call.operation.0.into(),
                ];
                return self.by_call.push(key, &());
            }
            Record::Dispatch(_) => (KERNEL, 0),
            Record::Copy(copy)
                if matches!(copy.direction, Direction::HostToDevice | Direction::DeviceToHost) =>
            {
                (HOST_COPY, copy.bytes)
            }
            Record::Copy(_) | Record::Memset(_) => (OTHER_WORK, 0),
            _ => return Ok(()),
        };
        let (call, agent) = (record.work().and_then(|work| work.parent), record.agent().unwrap_or_default());
        self.by_call
            .push([call.unwrap_or_default().0, kind, span.start.0, span.end.0, agent.0.into(), bytes], &())
    }

    /// Adds what the process does to `habits`, and returns each device's idle time.
    pub(super) fn finish(
        mut self,
        catalogue: &Catalogue,
        habits: &mut Habits,
    ) -> Result<Vec<(AgentId, Idle)>, Error> {
        let (mut observer, mut idle) = (Observer::new(habits, catalogue), BTreeMap::new());
        // By time, id and kind, with the thread. A call goes on with its end and operation, and a gap with its fields.
        let mut host = Sorter::<9>::with_budget(SORT_BUDGET);
        // By agent, start and end, with the kind and the start and thread of the call.
        let mut device = Sorter::<6>::with_budget(SORT_BUDGET);
        let mut latest = None;
        for entry in self.by_call.finish()? {
            let ([id, kind, start, end, owner, detail], ()) = entry?;
            if kind == CALL {
                latest = Some((id, start, end, owner, OperationId(detail as u32)));
                host.push([start, id, CALL, owner, end, detail, 0, 0, 0], &())?;
                continue;
            }
            let call = latest.filter(|call| id != 0 && call.0 == id);
            if kind == HOST_COPY {
                let waiting =
                    call.filter(|call| call.2 >= end).map(|(_, from, to, _, function)| (function, to - from));
                observer.host_copy(
                    detail,
                    end - start,
                    waiting.filter(|call| self.roles.of(call.0, catalogue) == (Role::AsyncCopy, Domain::Hip)),
                );
            }
            let (submitted, thread) = call.map_or((0, 0), |(_, from, _, thread, _)| (from, thread));
            device.push([owner, start, end, kind, submitted, thread], &())?;
            if call.is_some() {
                host.push([submitted, id, kind, thread, 0, 0, 0, 0, 0], &())?;
            } else if self.has_device_sync {
                host.push([start, 0, WORK_WITHOUT_CALL, 0, end, 0, 0, 0, 0], &())?;
            }
        }
        find_gaps(device, &mut host, &mut idle)?;

        let mut threads = BTreeMap::<u64, Thread>::new();
        for entry in host.finish()? {
            let ([time, _, kind, id, end, detail, agent, ordinal, length], ()) = entry?;
            let thread = threads.entry(id).or_default();
            if kind == GAP {
                let kernel = length.checked_sub(1);
                let mut gap = Gap {
                    start: time,
                    submitted: detail,
                    end,
                    agent,
                    ordinal,
                    kernel,
                    explained: 0,
                    has_sync: false,
                };
                thread.call.inspect(|&call| gap.explain(call, &mut idle));
                thread.gaps.push(gap);
            } else if kind == WORK_WITHOUT_CALL {
                observer.work_without_call(time, end);
            } else if kind == CALL {
                let function = OperationId(detail as u32);
                let (role, domain) = self.roles.of(function, catalogue);
                let outer = thread.call.filter(|&(_, until, _)| time < until);
                // Beside HIP, HSA calls are its runtime's, even on threads of their own.
                if outer.is_some() || (self.has_hip && domain == Domain::Hsa) {
                    outer.inspect(|&(start, until, outer)| {
                        observer.inner_call(id, role, outer, until - start)
                    });
                    continue;
                }
                thread.call = Some((time, end, role));
                thread.gaps.iter_mut().for_each(|gap| gap.explain((time, end, role), &mut idle));
                observer.call(id, function, role, (time, end));
            } else {
                let ended = Vec::from_iter(thread.gaps.extract_if(.., |gap| gap.submitted <= time));
                for gap in &ended {
                    let late = gap.submitted.min(gap.end) - gap.start;
                    add(&mut idle, gap.agent, Cause::HostCode, late.saturating_sub(gap.explained));
                    add(&mut idle, gap.agent, Cause::Launch, gap.length() - late);
                }
                match kind {
                    KERNEL => observer.kernel(id, ended.iter().find_map(Gap::wait)),
                    _ => observer.other_work(id),
                }
            }
        }
        observer.finish();
        Ok(idle.into_iter().map(|(agent, idle)| (AgentId(agent as u32), idle)).collect())
    }
}

/// Adds the gaps that the host caused to `host`, and the others to `idle`.
fn find_gaps(device: Sorter<6>, host: &mut Sorter<9>, idle: &mut BTreeMap<u64, Idle>) -> Result<(), Error> {
    let mut latest = None;
    for (ordinal, entry) in (0..).zip(device.finish()?) {
        let ([agent, start, end, kind, submitted, thread], ()) = entry?;
        let busy_until = latest.filter(|&(owner, _)| owner == agent).map_or(start, |(_, until)| until);
        latest = Some((agent, busy_until.max(end)));
        // Two clocks may disagree so far that work seems to start before its call.
        match submitted.min(start) {
            _ if start <= busy_until => {}
            0 => add(idle, agent, Cause::Unknown, start - busy_until),
            submitted if submitted <= busy_until => add(idle, agent, Cause::Queued, start - busy_until),
            submitted => {
                let length = if kind == KERNEL { (end - start).saturating_add(1) } else { 0 };
                host.push([busy_until, 0, GAP, thread, start, submitted, agent, ordinal, length], &())?
            }
        }
    }
    Ok(())
}

fn add(idle: &mut BTreeMap<u64, Idle>, agent: u64, cause: Cause, nanos: u64) {
    if nanos > 0 {
        let total = idle.entry(agent).or_default().entry(cause).or_default();
        *total = total.saturating_add(nanos);
    }
}
