//! The threads that help to run a kernel under `--kernel-threads`.
//!
//! They work only while the thread that asked them waits with the runtime's lock, so the scheduler need not know of them.
//! They start when they are first needed and end when they have long been idle, so they keep no process alive.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hsalab_os::{errno, thread};

use crate::host::own_core;
use crate::host::threads::{HAS_KERNEL_THREADS, KERNEL_THREAD};
use crate::message;
use crate::process::calling_thread::{self, CallingThread};

const LONGEST_IDLE: Duration = Duration::from_millis(500);

type Work<'a> = &'a (dyn Fn(usize) + Sync);

pub(super) struct KernelThreads {
    /// With the caller's.
    count: usize,
    /// The process that they are in, since a forked child has none of them.
    shared: RefCell<(u32, Arc<Shared>)>,
    has_failed: Cell<bool>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    offered: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    /// What a helper can join, and how many offers there have been.
    offer: Option<Work<'static>>,
    offers: u64,
    /// How many helpers there are, how many have joined this offer, and how many of those are still at it.
    alive: usize,
    joined: usize,
    working: usize,
    /// The cores of the threads that have joined it, and of the one that made it.
    cores: Vec<usize>,
}

impl KernelThreads {
    pub(super) fn new(count: usize) -> Self {
        Self { count, shared: RefCell::default(), has_failed: Cell::new(false) }
    }

    fn start_missing(&self, shared: &Arc<Shared>, state: &mut State) {
        while state.alive + 1 < self.count && !self.has_failed.get() {
            HAS_KERNEL_THREADS.store(true, Relaxed);
            let shared = shared.clone();
            match calling_thread::exempt(|| thread::spawn(KERNEL_THREAD, Box::new(move || shared.help()))) {
                Ok(()) => state.alive += 1,
                Err(error) => {
                    self.has_failed.set(true);
                    message::say(format_args!(
                        "cannot start another thread for kernels, so they run on fewer: {error}"
                    ));
                }
            }
        }
    }
}

impl hsalab_isa::Threads for KernelThreads {
    fn count(&self) -> usize {
        self.count
    }

    fn run(&self, work: Work<'_>) {
        errno::preserve(|| {
            let (mut known, process) = (self.shared.borrow_mut(), std::process::id());
            if known.0 != process {
                *known = (process, Arc::default());
            }
            let (shared, _withdrawal) = (&known.1, Withdrawal(&known.1));
            let mut state = shared.lock();
            self.start_missing(shared, &mut state);
            // SAFETY: the withdrawal waits until no helper has the reference.
            let offer = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
            (state.offer, state.offers, state.joined) = (Some(offer), state.offers + 1, 0);
            state.cores = Vec::from_iter(own_core::current());
            drop(state);
            shared.offered.notify_all();
            work(0);
        });
    }
}

/// Ends an offer, and waits for the helpers that have joined it. One that is still asleep is not waited for.
struct Withdrawal<'a>(&'a Shared);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.offer = None;
        drop(self.0.finished.wait_while(state, |state| state.working > 0));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn help(&self) {
        CallingThread::current().is_exempt.set(true);
        let _closed = calling_thread::gate().close();
        let (mut state, mut seen) = (self.lock(), 0);
        loop {
            let waited = self.offered.wait_timeout_while(state, LONGEST_IDLE, |state| state.offers == seen);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            if std::mem::replace(&mut seen, state.offers) == state.offers {
                state.alive -= 1;
                return;
            }
            let Some(work) = state.offer else { continue };
            (state.joined, state.working) = (state.joined + 1, state.working + 1);
            let (number, taken) = (state.joined, state.cores.clone());
            drop(state);
            own_core::avoid(&taken);
            self.lock().cores.extend(own_core::current());
            work(number);
            state = self.lock();
            state.working -= 1;
            self.finished.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use hsalab_isa::Threads;

    use super::*;

    #[test]
    fn every_thread_joins_each_offer_with_a_number_of_its_own_and_is_waited_for() {
        let (threads, all_there) = (KernelThreads::new(3), Barrier::new(3));
        for _ in 0..20 {
            let numbers = Mutex::new(Vec::new());
            threads.run(&|number| {
                all_there.wait();
                std::thread::sleep(Duration::from_micros(100) * number as u32);
                numbers.lock().unwrap().push(number);
            });
            let mut numbers = numbers.into_inner().unwrap();
            numbers.sort();
            assert_eq!(numbers, [0, 1, 2]);
        }
    }
}
