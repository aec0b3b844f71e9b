//! Async handlers, from their registration until they are ready to run.

use std::collections::{BTreeMap, VecDeque};

use crate::call_site::CallerKind;
use crate::events::{Dependency, WatchId};
use crate::time::Nanos;

/// A function that is to run on the handler thread. The model never calls it.
pub struct Handler {
    /// Takes the signal's value, and tells whether to stay registered.
    pub callback: Box<dyn Fn(i64) -> bool + Send>,
    /// Who registered it, and so whose calls it makes.
    pub owner: CallerKind,
    /// What it waits for. An async function waits for nothing.
    pub trigger: Option<Dependency>,
}

impl Handler {
    /// One that runs as soon as it can, and then no more.
    pub fn once(owner: CallerKind, function: impl Fn() + Send + 'static) -> Self {
        let callback = Box::new(move |_| {
            function();
            false
        });
        Self { callback, owner, trigger: None }
    }
}

/// A handler whose signal has met its condition.
pub struct ReadyHandler {
    pub handler: Handler,
    /// The value that met the condition.
    pub value: i64,
    /// Tells the handler's signal from a later one with the same handle.
    pub(crate) generation: Option<u32>,
}

/// Makes a handler that waits for nothing ready.
impl From<Handler> for ReadyHandler {
    fn from(handler: Handler) -> Self {
        Self { handler, value: 0, generation: None }
    }
}

#[derive(Default)]
pub(crate) struct Handlers {
    /// Those that wait for their signal.
    pub(crate) armed: BTreeMap<WatchId, Handler>,
    /// Those whose signal has met its condition, each with the time at which it runs.
    delayed: VecDeque<(Nanos, ReadyHandler)>,
    /// How often one of the application's has been triggered.
    triggered: u64,
}

impl Handlers {
    /// Counts a run of one of the application's handlers, and gives its number.
    pub(crate) fn count_run(&mut self) -> u64 {
        self.triggered += 1;
        self.triggered
    }

    /// Holds a handler back until `time` or later, and gives the time. ROCr has one thread for all signals, so no
    /// delayed handler overtakes another.
    pub(crate) fn delay(&mut self, handler: ReadyHandler, time: Nanos) -> Nanos {
        let time = self.delayed.back().map_or(time, |&(latest, _)| latest.max(time));
        self.delayed.push_back((time, handler));
        time
    }

    pub(crate) fn release_oldest(&mut self) -> Option<ReadyHandler> {
        self.delayed.pop_front().map(|(_, handler)| handler)
    }

    pub(crate) fn count_of(&self, owner: CallerKind) -> u64 {
        let all = self.armed.values().chain(self.delayed.iter().map(|(_, ready)| &ready.handler));
        all.filter(|handler| handler.owner == owner).count() as u64
    }
}
