//! The table of threads: which are ready, and what the others wait for.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use hsalab_formats::ThreadId;
use hsalab_mock_model::{Nanos, WatchId};

use super::conduct::{Loop, Primitive, Repeats, Spins, Stint};
use super::priorities::Rank;

/// A thread's key in the table. None is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(pub(crate) u64);

/// The word on which a thread sleeps.
pub(crate) type Parker = Arc<AtomicU32>;

/// Whose thread it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Application,
    Tool,
    /// It runs the async handlers.
    Handlers,
}

/// What a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blocker {
    Signals(WatchId),
    /// The object at this address.
    Object(Primitive, usize),
    Join(Slot),
    /// Another thread is in the intercept handlers of this queue.
    InterceptQueue(u64),
    /// Another thread is starting or stopping the runtime.
    Lifecycle,
    /// The handler thread has nothing to do.
    Handlers,
    Sleep,
}

impl Blocker {
    pub(super) fn needs_runtime(self) -> bool {
        matches!(self, Self::Signals(_) | Self::InterceptQueue(_) | Self::Handlers)
    }
}

/// When a wait times out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deadline {
    Never,
    Virtual(Nanos),
    Host(Duration),
}

/// Why a wait has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Woken {
    Notified,
    TimedOut,
    /// By a signal's handler or the runtime's shutdown.
    Interrupted,
    /// By `pthread_cancel`, which the thread may have put off.
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Wait {
    pub(super) blocker: Blocker,
    pub(super) deadline: Deadline,
    /// The object's first word as the wait began. If that changes with no wake-up, another process may have done it.
    pub(super) word: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    /// It holds the baton, or is free.
    Running,
    Ready(Rank),
    Blocked(Wait),
    /// It goes round a loop again once something has happened, or if nothing else can.
    Polling,
    /// It goes round a loop again once something has happened.
    Spinning,
}

pub(super) struct Thread {
    pub(super) role: Role,
    /// Its place among the application's threads by their start, from 1.
    pub(super) number: u32,
    /// Known once it runs.
    pub(super) id: Option<ThreadId>,
    /// Its `pthread_t`.
    pub(super) handle: Option<usize>,
    pub(super) parker: Parker,
    /// Whether it sleeps on the parker. A ready thread that has lent the baton does not.
    pub(super) is_parked: bool,
    pub(super) rank: Rank,
    /// Whether it runs without the baton.
    pub(super) is_free: bool,
    /// Whether it started before the scheduler did, or by a way that the mock does not see.
    pub(super) was_unseen: bool,
    pub(super) has_called: bool,
    status: Status,
    /// Orders the threads that wait for one thing, and tells one wait from the next.
    pub(super) ticket: u64,
    pub(super) woken: Woken,
    pub(super) repeats: Option<Repeats>,
    pub(super) stint: Stint,
    pub(super) spins: Spins,
}

impl Thread {
    #[inline]
    pub(super) fn status(&self) -> Status {
        self.status
    }

    /// Whether it has been repeating a poll or a wait since the program's last progress, which has this number.
    pub(super) fn goes_round(&self, progress: u64) -> bool {
        self.repeats.as_ref().is_some_and(|it| it.progress == progress && it.round != Loop::Unclear)
    }

    pub(super) fn wait(&self) -> Option<Wait> {
        if let Status::Blocked(wait) = self.status { Some(wait) } else { None }
    }
}

/// Every thread, and an index for each status. [`set_status`](Self::set_status) keeps them in step.
pub(super) struct Threads {
    all: BTreeMap<Slot, Box<Thread>>,
    ready: BTreeSet<(Rank, Slot)>,
    waiters: BTreeMap<(Blocker, u64), Slot>,
    timeouts: BTreeSet<(Nanos, Slot)>,
    host_timeouts: BTreeSet<(Duration, Slot)>,
    /// Those that poll or spin.
    looping: BTreeSet<Slot>,
    tickets: u64,
    started: u32,
}

impl Threads {
    pub(super) const fn new() -> Self {
        Self {
            all: BTreeMap::new(),
            ready: BTreeSet::new(),
            waiters: BTreeMap::new(),
            timeouts: BTreeSet::new(),
            host_timeouts: BTreeSet::new(),
            looping: BTreeSet::new(),
            tickets: 0,
            started: 0,
        }
    }

    /// Adds a free thread.
    pub(super) fn add(&mut self, role: Role, rank: Rank) -> Slot {
        self.tickets += 1;
        self.started += u32::from(role == Role::Application);
        let (id, handle, parker, was_unseen, has_called, ticket, repeats, stint, spins) = Default::default();
        let thread = Thread {
            role,
            number: self.started,
            id,
            handle,
            is_parked: false,
            parker,
            rank,
            is_free: true,
            was_unseen,
            has_called,
            status: Status::Running,
            ticket,
            woken: Woken::Notified,
            repeats,
            stint,
            spins,
        };
        self.all.insert(Slot(self.tickets), Box::new(thread));
        Slot(self.tickets)
    }

    pub(super) fn remove(&mut self, slot: Slot) {
        self.set_status(slot, Status::Running);
        self.all.remove(&slot);
    }

    pub(super) fn set_status(&mut self, slot: Slot, status: Status) {
        let thread = self.all.get_mut(&slot).expect("the thread is in the table");
        match std::mem::replace(&mut thread.status, status) {
            Status::Running => {}
            Status::Ready(rank) => _ = self.ready.remove(&(rank, slot)),
            Status::Polling | Status::Spinning => _ = self.looping.remove(&slot),
            Status::Blocked(Wait { blocker, deadline, .. }) => {
                self.waiters.remove(&(blocker, thread.ticket));
                match deadline {
                    Deadline::Never => {}
                    Deadline::Virtual(time) => _ = self.timeouts.remove(&(time, slot)),
                    Deadline::Host(time) => _ = self.host_timeouts.remove(&(time, slot)),
                }
            }
        }
        match status {
            Status::Running => {}
            Status::Ready(rank) => _ = self.ready.insert((rank, slot)),
            Status::Polling | Status::Spinning => _ = self.looping.insert(slot),
            Status::Blocked(Wait { blocker, deadline, .. }) => {
                self.tickets += 1;
                thread.ticket = self.tickets;
                self.waiters.insert((blocker, thread.ticket), slot);
                match deadline {
                    Deadline::Never => {}
                    Deadline::Virtual(time) => _ = self.timeouts.insert((time, slot)),
                    Deadline::Host(time) => _ = self.host_timeouts.insert((time, slot)),
                }
            }
        }
    }

    #[inline]
    pub(super) fn get(&self, slot: Slot) -> Option<&Thread> {
        self.all.get(&slot).map(Box::as_ref)
    }

    /// In the order of their start.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Slot, &Thread)> {
        self.all.iter().map(|(&slot, thread)| (slot, &**thread))
    }

    pub(super) fn slots(&self, is_chosen: impl Fn(&Thread) -> bool) -> Vec<Slot> {
        self.iter().filter(|(_, thread)| is_chosen(thread)).map(|(slot, _)| slot).collect()
    }

    pub(super) fn find(&self, is_it: impl Fn(&Thread) -> bool) -> Option<Slot> {
        self.iter().find(|(_, thread)| is_it(thread)).map(|(slot, _)| slot)
    }

    #[inline]
    pub(super) fn best_ready(&self) -> Option<(Rank, Slot)> {
        self.ready.first().copied()
    }

    /// Whether a ready thread is not a tool's.
    pub(super) fn is_application_ready(&self) -> bool {
        self.ready.iter().any(|&(_, slot)| self[slot].role != Role::Tool)
    }

    /// The thread that has waited longest for something.
    pub(super) fn first_waiter(&self, blocker: Blocker) -> Option<Slot> {
        self.waiters.range((blocker, 0)..=(blocker, u64::MAX)).next().map(|(_, &slot)| slot)
    }

    /// The virtual timeouts, from the earliest.
    #[inline]
    pub(super) fn timeouts(&self) -> impl Iterator<Item = (Nanos, Slot)> {
        self.timeouts.iter().copied()
    }

    #[inline]
    pub(super) fn next_timeout(&self) -> Option<(Nanos, Slot)> {
        self.timeouts.first().copied()
    }

    pub(super) fn next_host_timeout(&self) -> Option<(Duration, Slot)> {
        self.host_timeouts.first().copied()
    }

    #[inline]
    pub(super) fn is_any_looping(&self) -> bool {
        !self.looping.is_empty()
    }

    /// Whether no thread is ready, polls or spins.
    #[inline]
    pub(super) fn is_none_waiting_to_run(&self) -> bool {
        self.ready.is_empty() && self.looping.is_empty()
    }

    /// The threads that poll or spin.
    pub(super) fn looping(&self) -> impl Iterator<Item = (Slot, &Thread)> {
        self.looping.iter().map(|&slot| (slot, &self[slot]))
    }
}

impl Index<Slot> for Threads {
    type Output = Thread;

    #[inline]
    fn index(&self, slot: Slot) -> &Thread {
        self.get(slot).expect("the thread is in the table")
    }
}

impl IndexMut<Slot> for Threads {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Thread {
        self.all.get_mut(&slot).expect("the thread is in the table")
    }
}
