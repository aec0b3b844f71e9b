//! The handler thread. Async handlers run on a thread of their own, because inside a call they would deadlock on locks
//! that the application holds around it.

use std::collections::VecDeque;
use std::time::Duration;

use hsalab_formats::ThreadId;
use hsalab_mock_model::{CallerKind, Handler, ReadyHandler, Result};

use super::host::{Host, Service, Wakeup};
use super::turns::TurnHolder;
use super::{Cause, Role, Scheduler};

#[derive(Default)]
pub(super) struct HandlerThread {
    ready: VecDeque<ReadyHandler>,
    is_started: bool,
    /// Known once the thread runs.
    thread: Option<ThreadId>,
    /// Whether it is in a callback.
    is_busy: bool,
}

impl HandlerThread {
    pub(super) fn thread(&self) -> Option<ThreadId> {
        self.thread
    }

    pub(super) fn is_busy_on(&self, thread: ThreadId) -> bool {
        self.is_busy && self.thread == Some(thread)
    }

    pub(super) fn forget_thread(&mut self) {
        (self.is_started, self.thread, self.is_busy) = (false, None, false);
    }
}

impl<H: Host> Scheduler<H> {
    /// Has a handler run once its signal has met its condition, which may be at once.
    pub(crate) fn register_handler(&mut self, handler: Handler) {
        self.add_handler(handler);
        self.perform_effects(Cause::Application);
    }

    /// How many of the handlers that are ready to run are tools'.
    pub(crate) fn ready_tool_handlers(&self) -> u64 {
        self.state().handlers.ready.iter().filter(|it| it.handler.owner == CallerKind::Tool).count() as u64
    }

    /// Gives the handler thread a handler to run, and the turn to run it in.
    pub(super) fn queue_handler(&mut self, handler: ReadyHandler) {
        let handlers = &mut self.state_mut().handlers;
        handlers.ready.push_back(handler);
        let was_started = std::mem::replace(&mut handlers.is_started, true);
        if !handlers.is_busy {
            self.begin_turn(TurnHolder::Handlers);
            self.host.notify(Wakeup::Handlers);
        }
        if !was_started {
            self.host.start(Service::Handlers);
        }
    }

    pub(super) fn run_handlers(&mut self) -> Result {
        self.host.set_role(Role::Handlers);
        self.state_mut().handlers.thread = Some(self.host.thread());
        loop {
            self.state_mut().handlers.is_busy = true;
            while let Some(handler) = self.state_mut().handlers.ready.pop_front() {
                if self.host.call_handler(&handler)? {
                    self.rearm_handler(handler);
                    self.perform_effects(Cause::Application);
                }
            }
            self.state_mut().handlers.is_busy = false;
            self.end_turn(TurnHolder::Handlers);
            self.host.sleep(Wakeup::Handlers, Duration::MAX)?;
        }
    }
}
