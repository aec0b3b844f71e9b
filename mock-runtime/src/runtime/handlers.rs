//! Async handlers and functions. They run on a thread of their own, because inline they would deadlock on
//! locks that the application holds around its calls.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::lock::Bell;
use super::turns::Taker;
use super::{Cause, Locked, Runtime};
use crate::api::Result;
use crate::boundary::caller::{self, Origin, Role};
use crate::os::task::ThreadId;
use crate::sim::{Dependency, GateId, Need, Seen, SignalId};

/// Takes the signal's value, and tells whether to stay registered.
type Callback = Box<dyn Fn(i64) -> bool + Send>;

pub(crate) struct Handler {
    pub(crate) callback: Callback,
    /// Who registered it, and so whose calls it makes.
    pub(crate) origin: Origin,
    /// What it waits for. An async function waits for nothing.
    pub(crate) trigger: Option<Dependency>,
}

impl Handler {
    /// One that runs as soon as it can, and then no more.
    pub(crate) fn once(origin: Origin, function: impl Fn() + Send + 'static) -> Self {
        let callback = Box::new(move |_| {
            function();
            false
        });
        Self { callback, origin, trigger: None }
    }
}

#[derive(Default)]
pub(super) struct Handlers {
    armed: BTreeMap<GateId, Handler>,
    ready: VecDeque<Ready>,
    started: bool,
    /// Known once the thread runs.
    thread: Option<ThreadId>,
    /// The thread is in a callback.
    busy: bool,
}

struct Ready {
    handler: Handler,
    value: i64,
    /// Tells the handler's signal from a later one with the same handle.
    generation: Option<u32>,
}

impl Handlers {
    pub(super) fn thread(&self) -> Option<ThreadId> {
        self.thread
    }

    pub(super) fn is_busy_on(&self, thread: ThreadId) -> bool {
        self.busy && self.thread == Some(thread)
    }

    pub(super) fn forget_thread(&mut self) {
        (self.started, self.thread, self.busy) = (false, None, false);
    }
}

impl Runtime {
    pub(super) fn drop_handlers_of(&mut self, signal: SignalId) {
        for gate in self.sim.gates_on(signal) {
            if self.handlers.armed.remove(&gate).is_some() {
                self.sim.unwatch(gate);
            }
        }
    }

    fn generation_of(&self, handler: &Handler) -> Option<u32> {
        handler.trigger.map(|trigger| self.signals[trigger.signal].generation)
    }
}

impl Locked {
    pub(crate) fn add_handler(&mut self, handler: Handler) {
        let gate = self.sim.watch(Vec::from_iter(handler.trigger), Need::All);
        self.handlers.armed.insert(gate, handler);
        self.wake(Cause::Application);
    }

    /// Queues the handler that waited at a gate, and tells whether there was one.
    pub(super) fn wake_handler(&mut self, gate: GateId, seen: &Seen) -> bool {
        let Some(handler) = self.handlers.armed.remove(&gate) else { return false };
        let value = seen.first().copied().flatten().unwrap_or_default();
        let generation = self.generation_of(&handler);
        self.handlers.ready.push_back(Ready { handler, value, generation });
        if !self.handlers.busy {
            self.turns.begin(Taker::Handlers);
            Bell::Handlers.ring();
        }
        if !std::mem::replace(&mut self.handlers.started, true) {
            self.spawn("hsalab-handlers", run_handlers);
        }
        true
    }
}

fn run_handlers(mut runtime: Locked) -> Result {
    caller::set_role(Role::Handlers);
    runtime.handlers.thread = Some(caller::thread());
    loop {
        runtime.handlers.busy = true;
        while let Some(Ready { handler, value, generation }) = runtime.handlers.ready.pop_front() {
            let stays = runtime.unlocked(|| caller::act_as(handler.origin, || (handler.callback)(value)))?;
            if stays && runtime.generation_of(&handler) == generation {
                runtime.add_handler(handler);
            }
        }
        runtime.handlers.busy = false;
        runtime.turns.end(Taker::Handlers);
        runtime.sleep(Bell::Handlers, Duration::MAX)?;
    }
}
