//! Deciding that no thread of the program can go on. When in doubt, a thread counts as able to.

use std::time::Duration;

use hsalab_formats::{Name, ThreadId};
use hsalab_mock_model::Model;
use hsalab_mock_model::deadlock::{self, BlockedThread};

use super::conduct::{Loop, Primitive};
use super::host::{Activity, Host};
use super::limits::*;
use super::threads::{Blocker, Deadline, Role, Slot, Status, Thread, Wait};
use super::{Phase, Scheduler};

/// The watchdog's memory from one look at the program to the next.
#[derive(Default)]
pub(super) struct Detector {
    last_look: Duration,
    /// What the first of the looks that agree has found, and when.
    suspicion: Option<(Vec<Stuck>, Duration)>,
    is_off: bool,
}

/// One of the application's threads, and what holds it.
struct Stuck {
    thread: ThreadId,
    slot: Option<Slot>,
    held: Held,
}

#[derive(PartialEq, Eq)]
enum Held {
    /// A wait with no timeout.
    Blocked(Blocker),
    /// The same on this futex, where the mock cannot see.
    Unseen(usize),
    /// It has gone round so often, and used this much processor time.
    Looping { round: Loop, count: u64, cpu: Duration },
}

impl Stuck {
    /// Whether the thread has done nothing else since an earlier look.
    fn continues(&self, earlier: &Self) -> bool {
        self.thread == earlier.thread
            && match (&self.held, &earlier.held) {
                (Held::Looping { count, .. }, Held::Looping { count: before, .. }) => count >= before,
                (held, before) => held == before,
            }
    }

    /// Whether its loop, if it is in one, has gone round often and quickly since then.
    fn has_idled_since(&self, earlier: &Self, has_work: bool) -> bool {
        let (Held::Looping { round, count, cpu }, Held::Looping { count: count_then, cpu: cpu_then, .. }) =
            (&self.held, &earlier.held)
        else {
            return true;
        };
        let rounds = count - count_then;
        let is_bare = !has_work && matches!(round, Loop::Poll(_) | Loop::Yield);
        let longest = if is_bare { LONGEST_BARE_ROUND } else { LONGEST_IDLE_ROUND };
        // A spin's rounds are the watchdog's.
        match round {
            Loop::Spin => rounds > 1,
            _ => {
                rounds >= ROUNDS_OF_A_STUCK_LOOP
                    && cpu.saturating_sub(*cpu_then).div_f64(rounds as f64) <= longest
            }
        }
    }

    fn is_looping(&self) -> bool {
        matches!(self.held, Held::Looping { .. })
    }

    /// Whether it waits in a way that an idle program would not.
    fn is_telling(&self) -> bool {
        match &self.held {
            Held::Blocked(Blocker::Object(primitive, _)) => {
                matches!(primitive, Primitive::Mutex | Primitive::RwLock)
            }
            Held::Blocked(blocker) => matches!(blocker, Blocker::Signals(_)),
            Held::Looping { round, .. } => !matches!(round, Loop::TimedWait(..)),
            Held::Unseen(_) => false,
        }
    }

    /// Whether it could be waiting for a tool's thread, as a profiler's flush does.
    fn may_await_tool(&self) -> bool {
        !matches!(
            self.held,
            Held::Blocked(Blocker::Signals(_))
                | Held::Looping { round: Loop::Poll(_) | Loop::TimedSignalWait(_), .. }
        )
    }

    fn address(&self) -> Option<usize> {
        match self.held {
            Held::Blocked(Blocker::Object(_, address)) | Held::Unseen(address) => Some(address),
            _ => None,
        }
    }
}

/// Whether a tool's thread is in the middle of something: it computes or sleeps, and is not going round a wait.
fn is_at_work(tool: &Thread, activity: Activity, progress: u64) -> bool {
    let goes_round = tool.goes_round(progress);
    match tool.status() {
        Status::Blocked(wait) => wait.blocker == Blocker::Sleep && wait.deadline != Deadline::Never,
        Status::Running => !goes_round && activity == Activity::Running,
        Status::Ready(_) => !goes_round,
        Status::Polling | Status::Spinning => false,
    }
}

impl Detector {
    /// Looks at a program that has made no progress for `still`, and ends it if it never will.
    pub(super) fn look(&mut self, scheduler: &mut Scheduler<impl Host>, still: Duration) {
        let now = scheduler.host.now();
        if still < DEADLOCK_LOOK || self.is_off {
            self.suspicion = None;
        }
        if still < DEADLOCK_LOOK || self.is_off || now - self.last_look < DEADLOCK_LOOK {
            return;
        }
        self.last_look = now;
        let earlier = self.suspicion.take();
        let Some(threads) = scheduler.stuck_threads() else { return };
        let continues = |then: &[Stuck]| {
            threads.len() == then.len() && threads.iter().zip(then).all(|(it, then)| it.continues(then))
        };
        let Some((first, since)) = earlier.filter(|(first, _)| continues(first)) else {
            return self.suspicion = Some((threads, now));
        };
        let waits_for_signals = |it: &Stuck| matches!(it.held, Held::Blocked(Blocker::Signals(_)));
        let has_work = threads.iter().any(waits_for_signals)
            || scheduler.state().model.as_ref().is_some_and(Model::has_stuck_work);
        let patience = match (threads.iter().any(Stuck::is_looping), has_work) {
            (false, _) => DEADLOCK_LASTS,
            (true, true) => LOOPS_LAST,
            (true, false) => LOOPS_LAST_WITHOUT_WORK,
        };
        if now - since < patience {
            return self.suspicion = Some((first, since));
        }
        if !threads.iter().zip(&first).all(|(it, then)| it.has_idled_since(then, has_work))
            || scheduler.may_be_freed(&threads)
        {
            return;
        }
        self.is_off = true;
        if !scheduler.host.leaves_deadlocks() {
            let diagnosis = scheduler.diagnose(&threads);
            scheduler.state_mut().phase = Phase::Ending;
            scheduler.host.end_in_deadlock(diagnosis);
        }
    }
}

impl<H: Host> Scheduler<H> {
    /// The application's threads, unless one of them or a device can go on.
    fn stuck_threads(&self) -> Option<Vec<Stuck>> {
        let state = self.state();
        let kernels_are_stuck = state.model.as_ref().is_none_or(|model| model.kernels.all_are_stuck());
        if self.next_event().is_some() || !kernels_are_stuck || state.phase != Phase::Running {
            return None;
        }
        let (mut stuck, mut is_tool_at_work) = (Vec::new(), false);
        for thread in self.host.all_threads()? {
            let (slot, activity) =
                (self.threads().find(|it| it.id == Some(thread)), self.host.activity(thread));
            let known = slot.map(|slot| &self.threads()[slot]);
            let is_idle_handlers =
                known.and_then(|it| it.wait()).is_some_and(|it| it.blocker == Blocker::Handlers);
            if activity == Activity::Gone || is_idle_handlers {
                continue;
            }
            if let Some(tool) = known.filter(|it| it.role == Role::Tool) {
                // It keeps the baton for something, which may be to pass a signal on.
                if tool.status() == Status::Running && !tool.is_free && tool.stint.is_long() {
                    return None;
                }
                is_tool_at_work |= is_at_work(tool, activity, state.progress);
                continue;
            }
            let repeats = known.and_then(|it| it.repeats.as_ref()).filter(|it| it.progress == state.progress);
            let held = match (known.and_then(|it| it.wait()), repeats, activity) {
                // A thread that sleeps for ever waits for a signal from outside.
                (Some(Wait { blocker: Blocker::Sleep, deadline: Deadline::Never, .. }), ..) => return None,
                // Otherwise it is in a signal's handler.
                (Some(Wait { blocker, deadline: Deadline::Never, .. }), _, Activity::Blocked(_)) => {
                    Held::Blocked(blocker)
                }
                (None, _, Activity::Blocked(futex))
                    if known.is_none_or(|it| {
                        it.status() == Status::Running && futex != it.parker.as_ptr().addr()
                    }) =>
                {
                    Held::Unseen(futex)
                }
                (_, Some(repeats), _) if repeats.round != Loop::Unclear => Held::Looping {
                    round: repeats.round.clone(),
                    count: repeats.count,
                    cpu: self.host.cpu_time(thread),
                },
                // It may be the one that runs events, and fires the others' timeouts.
                (Some(Wait { blocker, deadline: Deadline::Never, .. }), ..)
                    if state.baton.dispatcher == Some(thread) =>
                {
                    Held::Blocked(blocker)
                }
                _ => return None,
            };
            stuck.push(Stuck { thread, slot, held });
        }
        // Stuck work is a cause that a tool which polls all the time must not hide.
        let has_stuck_work = || state.model.as_ref().is_some_and(Model::has_stuck_work);
        if is_tool_at_work && stuck.iter().any(Stuck::may_await_tool) && !has_stuck_work() {
            return None;
        }
        // The runtime's threads keep a process alive whose own have all ended, as ROCr's do.
        (!stuck.is_empty() || state.model.is_some()).then_some(stuck)
    }

    /// Whether something outside the process could end the waits.
    fn may_be_freed(&self, threads: &[Stuck]) -> bool {
        let (parties, any_loops) = (self.host.parties(), threads.iter().any(Stuck::is_looping));
        // A handler may post a semaphore or wake a futex, and a program with no other business may be waiting for that.
        let awaits_handler = |it: &Stuck| {
            matches!(it.held, Held::Unseen(_) | Held::Blocked(Blocker::Object(Primitive::Semaphore, _)))
                && parties.has_signal_handler
        };
        parties.has_timer
            || self.waits_for_peer()
            || threads.iter().filter_map(Stuck::address).any(|address| self.host.is_shared(address))
            || (any_loops && !self.is_self_contained())
            || (!threads.iter().any(Stuck::is_telling) && (any_loops || threads.iter().any(awaits_handler)))
    }

    fn diagnose(&self, threads: &[Stuck]) -> String {
        if threads.is_empty() {
            return "deadlock: every thread of the program has ended, and none called hsa_shut_down or exit"
                .to_owned();
        }
        let threads = Vec::from_iter(threads.iter().map(|it| BlockedThread {
            name: self.name(it.thread, it.slot),
            blocker: self.explain(&it.held),
        }));
        match &self.state().model {
            Some(model) => model.diagnose_deadlock(&threads),
            None => deadlock::diagnose_without_runtime(&threads),
        }
    }

    fn name(&self, thread: ThreadId, slot: Option<Slot>) -> String {
        match (slot, self.host.thread_name(thread)) {
            (Some(slot), _) => self.describe_thread(slot),
            (None, None) => "the main thread".to_owned(),
            (None, Some(name)) => format!("a thread named {}", Name::from(&name[..])),
        }
    }

    fn explain(&self, held: &Held) -> deadlock::Blocker {
        let text = match *held {
            Held::Blocked(Blocker::Signals(watch)) => return deadlock::Blocker::Wait(watch),
            Held::Looping { round: Loop::TimedSignalWait(ref signals), .. } => {
                return deadlock::Blocker::TimedWaits(signals.clone());
            }
            Held::Looping { round: Loop::Poll(handle), .. } => return deadlock::Blocker::Poll(handle),
            Held::Looping { round: Loop::TimedWait(primitive, address), .. } => {
                format!("repeats timed waits for {}", self.describe_object(primitive, address))
            }
            Held::Looping { round: Loop::Yield, .. } => "yields in a loop".to_owned(),
            Held::Looping { .. } => "spins on memory".to_owned(),
            Held::Blocked(Blocker::Object(primitive, address)) => {
                format!("waits for {}", self.describe_object(primitive, address))
            }
            Held::Blocked(Blocker::Join(other)) => {
                format!("waits for {} to end", self.describe_thread(other))
            }
            Held::Blocked(Blocker::InterceptQueue(queue)) => {
                format!("waits for another thread to leave the intercept handlers of queue {queue}")
            }
            Held::Blocked(_) | Held::Unseen(_) => {
                "is blocked on a lock, a condition variable or a join".to_owned()
            }
        };
        deadlock::Blocker::Other(text)
    }

    fn describe_object(&self, primitive: Primitive, address: usize) -> String {
        let kind = match primitive {
            Primitive::Mutex => "mutex",
            Primitive::RwLock => "read-write lock",
            Primitive::SpinLock => "spin lock",
            Primitive::Condition => "condition variable",
            Primitive::Semaphore => "semaphore",
            Primitive::Barrier => "barrier",
            Primitive::Once => "one-time initialisation",
            Primitive::Futex => "futex",
        };
        let owner = (primitive == Primitive::Mutex).then(|| self.host.mutex_owner(address)).flatten();
        match owner.map(|owner| (owner, self.threads().find(|it| it.id == Some(owner)))) {
            None => format!("the {kind} at {address:#x}"),
            Some((owner, None)) if self.host.activity(owner) == Activity::Gone => {
                format!("the {kind} at {address:#x}, which a thread held as it ended")
            }
            Some((owner, slot)) => {
                format!("the {kind} at {address:#x}, which {} holds", self.name(owner, slot))
            }
        }
    }
}
