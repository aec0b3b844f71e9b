//! Swapping the slots of the runtime's table.
//!
//! There are two layers. *Wrappers* report calls, and go on top of whatever a slot holds. *Hooks* time device
//! work by changing arguments and results, and go beneath the wrappers and hooks of every library built on
//! this crate. So each library sees the application's calls as the application made them.

mod other_tools;

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::core::functions::{BELOW_HOOKS, BELOW_WRAPPERS, DIRECT, FunctionTable};
use other_tools::OtherTools;

use crate::OperationSet;
use crate::abi::{ApiTable, Operation};
use crate::sources::hsa;

/// Sets [`DIRECT`] from a table that this library has not changed yet.
pub(super) fn find_direct(table: ApiTable<'_>) {
    let mut other_tools = OtherTools::default();
    for &operation in Operation::ALL {
        let lowest = table.slot(operation).map(|slot| other_tools.lowest(operation, slot));
        let function = lowest.map_or(std::ptr::null_mut(), |link| link.load(Ordering::Acquire));
        DIRECT.link(operation).store(function, Ordering::Release);
    }
}

/// Gives the address of a function's hook, if it has one.
pub(super) type FindHook = fn(Operation) -> Option<*mut c_void>;

/// The changes made to one table.
pub(super) struct Swaps {
    find_hook: FindHook,
    /// The slots that hold a function.
    slots: Vec<(Operation, &'static AtomicPtr<c_void>)>,
    /// Each changed slot, and the link that holds what was in it.
    changed: Vec<(&'static AtomicPtr<c_void>, &'static AtomicPtr<c_void>)>,
    pub(super) operations: OperationSet,
}

impl Swaps {
    /// Puts in the hooks and then the wrappers of these operations. A null or missing slot is left alone.
    pub(super) fn install(
        table: ApiTable<'static>,
        find_hook: FindHook,
        hooked: &OperationSet,
        wrapped: &OperationSet,
    ) -> Self {
        let slots = Operation::ALL.iter().filter_map(|&operation| Some((operation, table.slot(operation)?)));
        let slots = slots.filter(|(_, slot)| !slot.load(Ordering::Acquire).is_null()).collect();
        let mut swaps = Self { find_hook, slots, changed: Vec::new(), operations: OperationSet::new() };
        swaps.hook(hooked);
        for (operation, slot) in swaps.slots_of(wrapped) {
            if let Some(wrapper) = hsa::wrapper(operation) {
                swaps.swap(operation, slot, wrapper, &BELOW_WRAPPERS);
            }
        }
        swaps
    }

    /// Puts in the hooks of these operations, none of which may have its hook yet.
    pub(super) fn hook(&mut self, hooked: &OperationSet) {
        let mut other_tools = OtherTools::default();
        for (operation, slot) in self.slots_of(hooked) {
            if let Some(hook) = (self.find_hook)(operation) {
                self.swap(operation, other_tools.lowest(operation, slot), hook, &BELOW_HOOKS);
            }
        }
    }

    fn slots_of(&self, operations: &OperationSet) -> Vec<(Operation, &'static AtomicPtr<c_void>)> {
        self.slots.iter().copied().filter(|&(operation, _)| operations.contains(operation)).collect()
    }

    fn swap(
        &mut self,
        operation: Operation,
        slot: &'static AtomicPtr<c_void>,
        ours: *mut c_void,
        links: &'static FunctionTable,
    ) {
        let link = links.link(operation);
        link.store(slot.load(Ordering::Acquire), Ordering::Release);
        slot.store(ours, Ordering::Release);
        self.changed.push((slot, link));
        self.operations.insert(operation);
    }

    /// Puts back what the slots held. Tools unload in reverse, so those above have done so already.
    pub(super) fn undo(self) {
        for (slot, link) in self.changed.into_iter().rev() {
            slot.store(link.load(Ordering::Acquire), Ordering::Release);
        }
    }
}
