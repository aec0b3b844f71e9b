//! Finds the way through other libraries that are built on this crate.

use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use hsalab_os::loader::LoadedLibrary;

use crate::abi::Operation;

/// The export behind which each such library has [`link_below`](crate::__export::link_below).
const EXPORT: &CStr = c"hsalab_tool_link_v1";

type LinkBelow = unsafe extern "C" fn(u16, *const c_void) -> *const AtomicPtr<c_void>;

/// Each library seen so far, by its base address.
#[derive(Default)]
pub(super) struct OtherTools(HashMap<*mut c_void, Option<LinkBelow>>);

impl OtherTools {
    /// Follows a slot through the other tools that have swapped it, to the link that leaves the last of them.
    pub(super) fn lowest<'a>(
        &mut self,
        operation: Operation,
        slot: &'a AtomicPtr<c_void>,
    ) -> &'a AtomicPtr<c_void> {
        let function = slot.load(Ordering::Acquire);
        // SAFETY: the export has this signature, and gives null or a static of a library that stays loaded.
        let below = self.owner(function).and_then(|link| unsafe { link(operation.id(), function).as_ref() });
        below.map_or(slot, |below| self.lowest(operation, below))
    }

    fn owner(&mut self, function: *mut c_void) -> Option<LinkBelow> {
        let library = LoadedLibrary::holding(function)?;
        // SAFETY: the export has this signature, and null is `None`.
        let export =
            || unsafe { std::mem::transmute::<*mut c_void, Option<LinkBelow>>(library.symbol(EXPORT)) };
        *self.0.entry(library.base()).or_insert_with(export)
    }
}
