//! Works out each operation's route from the contexts' switches.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::admission::Admission;
use super::failure::lock;
use super::route::{ContextSet, Route};
use crate::{Operation, OperationSet};

/// What one context is configured with, and what of that is switched on.
#[derive(Debug, Default)]
pub(crate) struct Switches {
    recorded: OperationSet,
    listened: OperationSet,
    pub(super) started: bool,
    pub(super) disabled: OperationSet,
    pub(super) admission: Admission,
}

pub(crate) struct Router {
    /// The process that made it. A forked child has no right to its lock.
    process: u32,
    /// It is outside the lock, which a fatal signal may have left held.
    has_stopped: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    contexts: Vec<Switches>,
    /// False while the tool is being configured.
    is_publishing: bool,
}

impl Router {
    pub(crate) fn new() -> Self {
        Self { process: std::process::id(), has_stopped: AtomicBool::new(false), state: Mutex::default() }
    }

    /// Adds a stopped context that records some operations and has a callback for some.
    pub(crate) fn add(&self, recorded: OperationSet, listened: OperationSet) {
        lock(&self.state).contexts.push(Switches { recorded, listened, ..Switches::default() });
    }

    /// Publishes the routes, now and after each later switch.
    pub(crate) fn start_publishing(&self) {
        let mut state = lock(&self.state);
        state.is_publishing = true;
        state.publish();
    }

    /// Publishes nothing more, since the process is ending.
    pub(crate) fn stop_publishing(&self) {
        self.has_stopped.store(true, Ordering::SeqCst);
    }

    pub(super) fn switch(&self, context: usize, change: impl FnOnce(&mut Switches)) {
        if self.process == std::process::id() && !self.has_stopped.load(Ordering::SeqCst) {
            let mut state = lock(&self.state);
            change(&mut state.contexts[context]);
            state.publish();
        }
    }
}

impl State {
    fn publish(&self) {
        if self.is_publishing {
            self.hold_back();
            Operation::routed().for_each(|operation| route(operation, &self.contexts).publish(operation));
        }
    }

    fn hold_back(&self) {
        let (mut closed, mut filtered) = (ContextSet::EMPTY, ContextSet::EMPTY);
        for (index, switches) in self.contexts.iter().enumerate() {
            match switches.admission {
                Admission::All => {}
                Admission::Nothing => closed.insert(index),
                Admission::Filtered => filtered.insert(index),
            }
        }
        Route::hold_back(closed, filtered);
    }
}

fn route(operation: Operation, contexts: &[Switches]) -> Route {
    let (mut recorders, mut listeners) = (ContextSet::EMPTY, ContextSet::EMPTY);
    for (index, switches) in contexts.iter().enumerate() {
        let is_enabled = switches.started && !switches.disabled.contains(operation);
        if is_enabled && switches.recorded.contains(operation) {
            recorders.insert(index);
        }
        if is_enabled && switches.listened.contains(operation) {
            listeners.insert(index);
        }
    }
    Route::new(recorders, listeners)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::Operation::{hsa_init, hsa_shut_down};

    #[test]
    fn a_route_has_the_started_contexts_that_have_not_disabled_the_operation() {
        let (both, none) = (OperationSet::from_iter([hsa_init, hsa_shut_down]), OperationSet::new());
        let context = |recorded: &OperationSet, listened: &OperationSet, started, disabled: &[_]| Switches {
            recorded: recorded.clone(),
            listened: listened.clone(),
            started,
            disabled: disabled.iter().copied().collect(),
            admission: Admission::All,
        };
        let contexts = [
            context(&both, &both, false, &[]),
            context(&both, &none, true, &[]),
            context(&both, &both, true, &[hsa_init]),
            context(&none, &both, true, &[]),
        ];
        let wanting = |function| {
            let route = route(Operation::Hsa(function), &contexts);
            (Vec::from_iter(route.recorders()), Vec::from_iter(route.listeners()))
        };
        assert_eq!(wanting(hsa_init), (vec![1], vec![3]));
        assert_eq!(wanting(hsa_shut_down), (vec![1, 2], vec![2, 3]));
    }
}
