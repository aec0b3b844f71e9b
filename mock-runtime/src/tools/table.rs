//! The `HsaApiTable` that exports call through and tools rewrite, laid out as one ROCm release has it.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use hsalab_abi::layout::{HEADER_SIZE, Layout, SLOT_SIZE};
use hsalab_abi::sys::ApiTableVersion;
use hsalab_abi::{HsaApiTable, Operation, Release, Table};

use super::overrun::Guard;

type Word = AtomicPtr<c_void>;

const HEADER_WORDS: usize = HEADER_SIZE / SLOT_SIZE;

/// The process's tables. They are never freed, because tools keep pointers to them.
pub(crate) struct Tables {
    root: &'static [Word],
    /// Each operation's slot, by id. One that the release lacks has a slot outside the tables.
    slots: [&'static Word; Operation::COUNT],
    pub(super) guards: Vec<Guard>,
    pub(crate) own: OwnFunctions,
}

/// The mock's own functions, which lie above the tables and are given to them.
#[derive(Clone, Copy)]
pub(crate) struct OwnFunctions {
    /// What an operation's slot holds until a tool swaps it.
    pub(crate) address: fn(Operation) -> *mut c_void,
    /// Makes the calls that ROCr makes through its own table when it has frozen a code object.
    pub(crate) invalidate_code_caches: fn(),
}

static TABLES: OnceLock<Tables> = OnceLock::new();

/// The process's tables, which `make` makes at the first call into the library.
#[inline]
pub(crate) fn get_or_make(make: impl FnOnce() -> Tables) -> &'static Tables {
    TABLES.get_or_init(make)
}

/// The tables, for code that serves a call.
pub(crate) fn tables() -> &'static Tables {
    TABLES.get().expect("`hsa_init` came in by an export, which made the tables")
}

impl Tables {
    pub(crate) fn new(release: Release, own: OwnFunctions) -> Self {
        let layout = Layout::of(release);
        let mut guards = Vec::new();
        let root = allocate("root".to_owned(), layout.root_version(), &mut guards);
        let mut slots = [None; Operation::COUNT];
        for (table, pointer) in layout.tables().zip(&root[HEADER_WORDS..]) {
            let words =
                allocate(format!("{table:?}"), layout.version(table).unwrap_or_default(), &mut guards);
            if table == Table::Finalizer {
                // ROCr leaves this table's version zero, since it has no finalizer.
                words[..HEADER_WORDS]
                    .iter()
                    .for_each(|word| word.store(std::ptr::null_mut(), Ordering::Relaxed));
            }
            pointer.store(words.as_ptr().cast_mut().cast(), Ordering::Relaxed);
            for (operation, slot) in layout.operations(table).zip(&words[HEADER_WORDS..]) {
                slots[operation.index()] = Some(slot);
            }
        }
        let slots = slots.map(|slot| slot.unwrap_or_else(|| Box::leak(Box::default())));
        let tables = Self { root, slots, guards, own };
        tables.reset();
        tables
    }

    /// What `OnLoad` receives.
    pub(crate) fn root(&self) -> *mut HsaApiTable {
        self.root.as_ptr().cast_mut().cast()
    }

    /// The function in an operation's slot.
    #[inline]
    pub(crate) fn function(&self, operation: Operation) -> *mut c_void {
        self.slots[operation.index()].load(Ordering::Acquire)
    }

    /// What each operation's slot holds now, in the order of [`Operation::ALL`].
    pub(super) fn contents(&self) -> Vec<*mut c_void> {
        Operation::ALL.iter().map(|operation| self.slots[operation.index()].load(Ordering::Acquire)).collect()
    }

    /// Puts the mock's own functions in every slot, and takes away tools' hooks.
    pub(crate) fn reset(&self) {
        for &operation in Operation::ALL {
            self.slots[operation.index()].store((self.own.address)(operation), Ordering::Release);
        }
        // SAFETY: the tables are never freed, and the Tools table has all of its hooks wherever it exists.
        unsafe {
            let view = hsalab_abi::ApiTable::new(std::ptr::NonNull::from(self.root).cast());
            if let Some(hooks) = view.table(Table::Tools) {
                hooks.cast().write(hsalab_abi::ToolsApiTable { version: hooks.read(), ..Default::default() });
            }
        }
    }
}

/// A table of null slots, of the size that its version declares.
fn allocate(name: String, version: ApiTableVersion, guards: &mut Vec<Guard>) -> &'static [Word] {
    let size = version.minor_id as usize;
    let (guard, start) = Guard::with_table(name, size);
    guards.push(guard);
    // SAFETY: the memory is zeroed and never freed. Every declared size includes the version, and is a whole
    // number of words that end with a page, so they are aligned.
    unsafe {
        start.cast::<ApiTableVersion>().write(version);
        std::slice::from_raw_parts(start.cast().as_ptr(), size / SLOT_SIZE)
    }
}

#[cfg(test)]
mod tests {
    use std::ptr::NonNull;

    use hsalab_abi::ApiTable;

    use super::*;

    #[test]
    fn a_tool_finds_each_function_of_a_release_in_the_slot_that_the_export_calls() {
        for &release in Release::ALL {
            let tables = Tables::new(release, crate::ffi::OWN_FUNCTIONS);
            // SAFETY: the tables are leaked, and as large as they declare.
            let view = unsafe { ApiTable::new(NonNull::new(tables.root()).unwrap()) };
            for &operation in Operation::ALL {
                let offered = operation.since() <= release && operation.table() != Table::Finalizer;
                let expected = offered.then(|| std::ptr::from_ref(tables.slots[operation.index()]));
                assert_eq!(
                    view.slot(operation).map(std::ptr::from_ref),
                    expected,
                    "{operation} in {release}"
                );
                assert!(!tables.function(operation).is_null());
            }
        }
    }
}
