//! Works out each operation's route from the contexts' switches.

use std::sync::Mutex;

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
}

pub(crate) struct Router {
    /// The process that made it. A forked child has no right to its lock.
    process: u32,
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
        Self { process: std::process::id(), state: Mutex::default() }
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

    pub(super) fn switch(&self, context: usize, change: impl FnOnce(&mut Switches)) {
        if self.process == std::process::id() {
            let mut state = lock(&self.state);
            change(&mut state.contexts[context]);
            state.publish();
        }
    }
}

impl State {
    fn publish(&self) {
        if self.is_publishing {
            Operation::all().for_each(|operation| route(operation, &self.contexts).publish(operation));
        }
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
