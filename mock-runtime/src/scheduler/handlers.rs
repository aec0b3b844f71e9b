//! The handler thread. Async handlers run on a thread of their own, because inside a call they would deadlock on locks
//! that the application holds around it.

use std::collections::VecDeque;

use hsalab_mock_model::{CallerKind, Handler, ReadyHandler, Result};

use super::Scheduler;
use super::host::Host;
use super::threads::{Blocker, Deadline, Role};

pub(super) struct HandlerThread {
    ready: VecDeque<ReadyHandler>,
    is_started: bool,
}

impl HandlerThread {
    pub(super) const fn new() -> Self {
        Self { ready: VecDeque::new(), is_started: false }
    }

    pub(super) fn forget_thread(&mut self) {
        self.is_started = false;
    }
}

impl<H: Host> Scheduler<H> {
    /// Has a handler run once its signal has met its condition, which may be at once.
    pub(crate) fn register_handler(&mut self, handler: Handler) {
        self.add_handler(handler);
        self.perform_effects();
    }

    /// How many of the handlers that are ready to run are tools'.
    pub(crate) fn ready_tool_handlers(&self) -> u64 {
        self.state().handlers.ready.iter().filter(|it| it.handler.owner == CallerKind::Tool).count() as u64
    }

    pub(super) fn queue_handler(&mut self, handler: ReadyHandler) {
        let handlers = &mut self.state_mut().handlers;
        handlers.ready.push_back(handler);
        if std::mem::replace(&mut handlers.is_started, true) {
            self.notify_one(Blocker::Handlers);
        } else {
            let slot = self.expect_thread(Role::Handlers);
            self.host.start_handler_thread(slot);
        }
    }

    /// The body of the handler thread. It returns at the shutdown.
    pub(crate) fn run_handlers(&mut self) -> Result {
        loop {
            self.host.check_alive()?;
            while let Some(handler) = self.state_mut().handlers.ready.pop_front() {
                if self.host.call_handler(&handler)? {
                    self.rearm_handler(handler);
                    self.wake_threads();
                }
            }
            self.block(Blocker::Handlers, Deadline::Never, None);
        }
    }
}
