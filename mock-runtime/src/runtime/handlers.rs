//! Async handlers and functions. They run on a thread of their own, because inline they would deadlock on
//! locks that the application holds around its calls.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::lateness::Late;
use super::lock::Bell;
use super::turns::Taker;
use super::{Cause, Locked, Runtime};
use crate::api::Result;
use crate::boundary::caller::{self, Origin, Role};
use crate::os::task::ThreadId;
use crate::sim::{Dependency, GateId, Nanos, Need, Seen, SignalId};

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
    /// Those whose signal has met its condition, each with the time at which it is ready.
    delayed: VecDeque<(Nanos, Ready)>,
    /// How often one of the application's has been delayed.
    delays: u64,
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

    /// How many of those that have yet to run are tools'.
    pub(super) fn of_tools(&self) -> u64 {
        let woken = self.delayed.iter().map(|(_, ready)| ready).chain(&self.ready);
        let all = self.armed.values().chain(woken.map(|ready| &ready.handler));
        all.filter(|handler| handler.origin == Origin::Tool).count() as u64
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

    /// How long after its signal a handler runs. A tool's costs nothing, unless a fault makes it late.
    fn delay_of(&mut self, handler: &Handler) -> Nanos {
        if handler.trigger.is_none() {
            return Nanos(0);
        }
        Late::Handlers.record();
        let lateness = Late::Handlers.delay().unwrap_or_default();
        if handler.origin == Origin::Tool {
            return lateness;
        }
        self.handlers.delays += 1;
        lateness + self.costs.handler(self.handlers.delays)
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
        let delay = self.delay_of(&handler);
        let ready = Ready { handler, value, generation };
        if delay == Nanos(0) {
            self.hand_over(ready);
        } else {
            // One thread notices the signals, so no handler overtakes another.
            let latest = self.handlers.delayed.back().map_or(Nanos(0), |&(time, _)| time);
            let time = latest.max(self.sim.now() + delay);
            self.handlers.delayed.push_back((time, ready));
            self.sim.set_alarm(time);
        }
        true
    }

    pub(super) fn release_delayed_handler(&mut self) {
        if let Some((_, ready)) = self.handlers.delayed.pop_front() {
            self.hand_over(ready);
        }
    }

    fn hand_over(&mut self, ready: Ready) {
        self.handlers.ready.push_back(ready);
        if !self.handlers.busy {
            self.turns.begin(Taker::Handlers);
            Bell::Handlers.ring();
        }
        if !std::mem::replace(&mut self.handlers.started, true) {
            self.spawn("hsalab-handlers", run_handlers);
        }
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
