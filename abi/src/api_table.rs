//! The table that a runtime hands to a tool's `OnLoad`.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::layout::{self, Layout};
use crate::sys::{ApiTableVersion, hsa_amd_tool_event};
use crate::{Functions, Operation, Release, Table};

/// The root table in its newest form. An older runtime's is shorter, so read one through [`ApiTable`].
#[derive(Debug)]
#[repr(C)]
pub struct HsaApiTable {
    /// `minor_id` holds the size in bytes.
    pub version: ApiTableVersion,
    /// The sub-tables, in the order of [`Table::ALL`]. Each is a version followed by function pointers.
    pub tables: [*mut ApiTableVersion; Table::ALL.len()],
}

/// The hooks of [`Table::Tools`]. The runtime leaves them null, and calls those that a tool fills.
#[derive(Debug, Default)]
#[repr(C)]
#[allow(missing_docs, reason = "each field is named after its event")]
pub struct ToolsApiTable {
    pub version: ApiTableVersion,
    pub scratch_alloc_start: hsa_amd_tool_event,
    pub scratch_alloc_end: hsa_amd_tool_event,
    pub scratch_free_start: hsa_amd_tool_event,
    pub scratch_free_end: hsa_amd_tool_event,
    pub scratch_async_reclaim_start: hsa_amd_tool_event,
    pub scratch_async_reclaim_end: hsa_amd_tool_event,
}

/// A live API table of any release. It never reaches past the sizes that the table declares.
#[derive(Clone, Copy, Debug)]
pub struct ApiTable<'a> {
    root: NonNull<HsaApiTable>,
    lifetime: std::marker::PhantomData<&'a HsaApiTable>,
}

impl<'a> ApiTable<'a> {
    /// Wraps the pointer that `OnLoad` receives.
    ///
    /// # Safety
    /// For `'a`, the root and each non-null sub-table must be valid for as many bytes as its version
    /// declares, and the slots must be writable and hold null or the function that belongs there.
    pub unsafe fn new(root: NonNull<HsaApiTable>) -> Self {
        Self { root, lifetime: std::marker::PhantomData }
    }

    /// The root table's version.
    pub fn root_version(self) -> ApiTableVersion {
        // SAFETY: every root table starts with its version.
        unsafe { self.root.cast().read() }
    }

    /// The start of a sub-table, if the runtime has one.
    pub fn table(self, table: Table) -> Option<NonNull<ApiTableVersion>> {
        let index = table as usize;
        if index >= layout::slot_count(self.root_version()) {
            return None;
        }
        // SAFETY: the root declares a size that covers this pointer.
        NonNull::new(unsafe { self.root.cast::<ApiTableVersion>().add(1).cast::<*mut _>().add(index).read() })
    }

    /// A sub-table's version, if the runtime has the table. One that is not in use has size 0.
    pub fn version(self, table: Table) -> Option<ApiTableVersion> {
        // SAFETY: every sub-table starts with its version.
        self.table(table).map(|start| unsafe { start.read() })
    }

    /// An operation's slot, if the runtime has one for it. The slot may hold null.
    pub fn slot(self, operation: Operation) -> Option<&'a AtomicPtr<c_void>> {
        let table = operation.table();
        let (start, version) = self.table(table).zip(self.version(table))?;
        let index = Layout::ordering(table, version)?.slot(operation)?;
        // SAFETY: the table declares a size that covers the slot, and `AtomicPtr` is laid out as a pointer.
        (index < layout::slot_count(version))
            .then(|| unsafe { start.add(1).cast::<AtomicPtr<c_void>>().add(index).as_ref() })
    }

    /// A callable copy of the slots as they are now.
    pub fn functions(self) -> Functions {
        let address = |operation| {
            self.slot(operation).map_or(std::ptr::null_mut(), |slot| slot.load(Ordering::Acquire))
        };
        // SAFETY: a slot holds null or its function.
        unsafe { Functions::from_addresses(address) }
    }

    /// How many of a sub-table's slots hold functions that the API list does not name. Work can reach a
    /// device through them unseen, so a tracer should say when there are any.
    pub fn unknown_slots(self, table: Table) -> usize {
        self.version(table).map_or(0, |version| {
            let known = Layout::ordering(table, version).and_then(|layout| layout.version(table));
            layout::slot_count(version).saturating_sub(known.map_or(0, layout::slot_count))
        })
    }

    /// The oldest known release with these tables, or `None` if no known release has them.
    pub fn release(self) -> Option<Release> {
        let amd = self.version(Table::Amd);
        Release::ALL.iter().copied().find(|&release| Layout::of(release).version(Table::Amd) == amd)
    }
}
