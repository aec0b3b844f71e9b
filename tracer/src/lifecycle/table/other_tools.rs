//! Finds the way through other libraries that are built on this crate.

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering};

use hsalab_os::loader::{self, LoadedLibrary};

use crate::abi::Operation;

/// The export behind which each such library has [`link_below`](crate::__export::link_below).
const EXPORT: &CStr = c"hsalab_tool_link_v1";

type LinkBelow = unsafe extern "C" fn(u16, *const c_void) -> *const AtomicPtr<c_void>;

/// Each library seen so far, by the addresses of its code. Finding an address's library searches all of its symbols.
#[derive(Default)]
pub(super) struct OtherTools(Vec<(Range<usize>, Option<LinkBelow>)>);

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
        if let Some((_, link)) = self.0.iter().find(|(code, _)| code.contains(&function.addr())) {
            return *link;
        }
        let library = LoadedLibrary::holding(function)?;
        // SAFETY: the export has this signature, and null is `None`.
        let link = unsafe { std::mem::transmute::<*mut c_void, Option<LinkBelow>>(library.symbol(EXPORT)) };
        self.0.extend(loader::segment_holding(function.addr()).map(|code| (code, link)));
        link
    }
}
