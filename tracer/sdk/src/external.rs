//! The ids that a client pushes for a context's threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_tracer::__export::layer::lock;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct ExternalIds {
    is_used: AtomicBool,
    /// By thread. None is empty.
    stacks: Mutex<FxHashMap<u64, Vec<u64>>>,
    main_thread: MainThread,
}

struct MainThread(u64);

impl Default for MainThread {
    fn default() -> Self {
        Self(std::process::id().into())
    }
}

impl ExternalIds {
    /// Whether any has ever been pushed.
    pub(crate) fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Acquire)
    }

    pub(crate) fn push(&self, thread: u64, id: u64) {
        lock(&self.stacks).entry(thread).or_default().push(id);
        self.is_used.store(true, Ordering::Release);
    }

    /// Gives 0 if the thread has none.
    pub(crate) fn pop(&self, thread: u64) -> u64 {
        let mut stacks = lock(&self.stacks);
        let Some(stack) = stacks.get_mut(&thread) else { return 0 };
        let id = stack.pop();
        if stack.is_empty() {
            stacks.remove(&thread);
        }
        id.unwrap_or(0)
    }

    /// A thread without an id of its own has the main thread's, as in AMD's library.
    pub(crate) fn of(&self, thread: u64) -> u64 {
        if !self.is_used() {
            return 0;
        }
        let stacks = lock(&self.stacks);
        let stack = stacks.get(&thread).or_else(|| stacks.get(&self.main_thread.0));
        stack.and_then(|stack| stack.last().copied()).unwrap_or(0)
    }
}
