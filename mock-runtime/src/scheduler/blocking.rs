//! Threads that block on the C library's objects, sleep or join.

use std::collections::BTreeMap;
use std::time::Duration;

use hsalab_formats::truth::EscapeReason;

use super::conduct::{Loop, Primitive};
use super::host::Host;
use super::limits::{LONGEST_TIMEOUT, TOOL_PERIOD};
use super::threads::{Blocker, Deadline, Role, Slot, Status, Wait, Woken};
use super::{Mode, Scheduler};

/// By a barrier's address, how many threads have arrived in its present round, and how many rounds there have been.
pub(super) type Barriers = BTreeMap<usize, (u32, u64)>;

impl<H: Host> Scheduler<H> {
    /// When a timeout that the calling thread begins now ends.
    pub(crate) fn deadline(&mut self, timeout: Option<Duration>) -> Deadline {
        let me = self.claim();
        match timeout.filter(|&timeout| timeout <= LONGEST_TIMEOUT) {
            None => Deadline::Never,
            Some(timeout) if self.mode() == Mode::HostClock => {
                Deadline::Virtual(self.host.boot_time() + timeout.into())
            }
            Some(timeout) if timeout >= TOOL_PERIOD && self.threads()[me].role == Role::Tool => {
                Deadline::Host(self.host.now() + timeout)
            }
            Some(timeout) => Deadline::Virtual(self.now() + timeout.into()),
        }
    }

    /// Blocks the calling thread. `word` is the object's first, if a change of that should end the wait.
    pub(crate) fn block(&mut self, blocker: Blocker, deadline: Deadline, word: Option<u32>) -> Woken {
        let me = self.claim();
        if deadline != Deadline::Never && self.mode() != Mode::Seeded {
            self.host.alert_watchdog();
        }
        let woken = self.suspend(me, Status::Blocked(Wait { blocker, deadline, word }));
        if let (Woken::TimedOut, Blocker::Object(primitive, address)) = (woken, blocker) {
            self.note_rounds(me, Loop::TimedWait(primitive, address), 1);
        }
        woken
    }

    /// Wakes the thread that has waited longest for something, and tells whether there was one.
    pub(crate) fn notify_one(&mut self, blocker: Blocker) -> bool {
        let Some(waiter) = self.threads().first_waiter(blocker) else { return false };
        self.state_mut().progress += u64::from(self.is_progress_to_wake(waiter));
        self.resume(waiter, Woken::Notified);
        if matches!(blocker, Blocker::Object(..)) {
            self.hide_wait_for_tool(waiter);
        }
        true
    }

    /// It is none if the thread is a tool's, or has only waited for one inside a loop, as for the writing of its trace.
    fn is_progress_to_wake(&self, waiter: Slot) -> bool {
        let is_tools = |slot| self.threads().get(slot).is_some_and(|it| it.role == Role::Tool);
        let goes_round = self.threads()[waiter].goes_round(self.state().progress);
        !(is_tools(waiter) || goes_round && self.host.slot().is_some_and(is_tools))
    }

    pub(crate) fn notify_all(&mut self, blocker: Blocker) {
        while self.notify_one(blocker) {}
    }

    /// Wakes up to `most` of the threads that wait for an object, for the program, and gives their number.
    pub(crate) fn wake(&mut self, blocker: Blocker, most: usize) -> usize {
        let woken = (0..most).take_while(|_| self.notify_one(blocker)).count();
        if woken > 0 {
            self.note_waker();
            self.fill_vacancy();
        }
        woken
    }

    /// Ends the waits for which `is_chosen` holds.
    pub(super) fn interrupt_all(&mut self, is_chosen: impl Fn(Blocker) -> bool) {
        for slot in self.threads().slots(|thread| thread.wait().is_some_and(|wait| is_chosen(wait.blocker))) {
            self.resume(slot, Woken::Interrupted);
        }
        self.fill_vacancy();
    }

    /// Ends the wait of a thread that has been cancelled.
    pub(crate) fn interrupt(&mut self, handle: usize) {
        let thread = self.threads().find(|thread| thread.handle == Some(handle));
        thread.into_iter().for_each(|slot| self.resume(slot, Woken::Cancelled));
        self.fill_vacancy();
    }

    /// Sleeps. A device works meanwhile, also on what the program has given it with no call.
    pub(crate) fn sleep(&mut self, deadline: Deadline) -> Woken {
        self.claim();
        self.look_for_changes();
        self.block(Blocker::Sleep, deadline, None)
    }

    /// Waits until a thread has left the table. `None` if it is not there, or is the caller.
    pub(crate) fn join(&mut self, handle: usize, deadline: Deadline) -> Option<Woken> {
        let me = self.claim();
        let other =
            self.threads().find(|thread| thread.handle == Some(handle)).filter(|&other| other != me)?;
        Some(self.block(Blocker::Join(other), deadline, None))
    }

    /// Waits until `count` threads have arrived at a barrier, and tells whether the caller was the last.
    pub(crate) fn pass_barrier(&mut self, address: usize, count: u32) -> bool {
        self.claim();
        let blocker = Blocker::Object(Primitive::Barrier, address);
        let (arrived, rounds) = self.state_mut().barriers.entry(address).or_default();
        *arrived += 1;
        if *arrived >= count {
            (*arrived, *rounds) = (0, *rounds + 1);
            self.wake(blocker, usize::MAX);
            return true;
        }
        let round = *rounds;
        while self.state().barriers.get(&address).is_some_and(|&(_, rounds)| rounds == round) {
            self.block(blocker, Deadline::Never, None);
        }
        false
    }

    /// Wakes the threads whose objects have changed with no wake-up, and tells whether there were any.
    pub(super) fn look_at_objects(&mut self) -> bool {
        let changed =
            Vec::from_iter(self.threads().iter().filter_map(|(slot, thread)| match thread.wait()? {
                Wait { blocker: Blocker::Object(_, address), word: Some(word), .. } => {
                    (!self.host.still_holds(address, word)).then_some((slot, address))
                }
                _ => None,
            }));
        for &(slot, address) in &changed {
            if self.host.is_shared(address) {
                self.note_escape(slot, EscapeReason::OtherProcess);
            }
            self.resume(slot, Woken::Notified);
        }
        !changed.is_empty()
    }
}
