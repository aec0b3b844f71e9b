//! Finds HIP's dispatch tables, through which each of its exports jumps from HIP 6.1 on.
//!
//! HIP exports no getter. AMD's builds hand the tables to rocprofiler-register, but only at a moment that a tracer
//! may miss, and other builds to nobody. In every build they lie in the library's own data, so they are looked for
//! there by their shape, and one is accepted only once a call has been seen to go through it.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::{mem, ptr, slice};

use hsalab_os::loader::{LoadedLibrary, code_segments};

use super::layouts::Table;
use super::machine;

/// A table's function pointers.
pub(super) type Slots = &'static [AtomicPtr<c_void>];

/// Fewer than the 437 slots of HIP 6.1's, and more than anything else of that shape has.
const MIN_RUNTIME_SLOTS: usize = 400;

const MIN_COMPILER_SLOTS: usize = 9;

/// The table of the runtime's functions, if the library has one in the known order.
///
/// One of the library's exports must have been called, since the first call fills it.
pub(super) fn runtime_table(library: &LoadedLibrary) -> Option<Slots> {
    // The first slot and a late one. Both functions only look something up, and take 0.
    let is_used = |&slots: &Slots| {
        let names = [c"hipApiName", c"hipGetStreamDeviceId"];
        names.into_iter().all(|name| goes_through(library, name, 0, Table::Runtime, slots))
    };
    machine::IS_SUPPORTED.then(|| candidates(library, MIN_RUNTIME_SLOTS).into_iter().find(is_used))?
}

/// The compiler's table, in a library that has the runtime's.
pub(super) fn compiler_table(library: &LoadedLibrary) -> Option<Slots> {
    // The function refuses a wrapper without its magic number, and does nothing else.
    static NO_FAT_BINARY: [u64; 3] = [0; 3];
    let (name, argument) = (c"__hipRegisterFatBinary", NO_FAT_BINARY.as_ptr().expose_provenance());
    let search = || {
        let mut small =
            candidates(library, MIN_COMPILER_SLOTS).into_iter().filter(|it| it.len() < MIN_RUNTIME_SLOTS);
        small.find(|slots| goes_through(library, name, argument, Table::Compiler, slots))
    };
    // In a process that has registered no kernel yet, the first call fills the table.
    search().or_else(|| call(library, name, argument).and_then(|_| search()))
}

/// Each size in the library's data that is followed by that much of pointers, most of them to code.
fn candidates(library: &LoadedLibrary, min_slots: usize) -> Vec<Slots> {
    let code = code_segments();
    let is_code = |slot: &&AtomicPtr<c_void>| {
        let address = slot.load(Ordering::Relaxed).addr();
        code.iter().any(|segment| segment.contains(&address))
    };
    let mut found = Vec::new();
    for segment in library.data_segments() {
        let first = ptr::with_exposed_provenance::<AtomicPtr<c_void>>(segment.start.next_multiple_of(WORD));
        // SAFETY: the words are aligned, writable, and mapped as long as the library, which stays loaded.
        let mut words: Slots =
            unsafe { slice::from_raw_parts(first, segment.end.saturating_sub(first.addr()) / WORD) };
        while let Some((size, rest)) = words.split_first() {
            let size = size.load(Ordering::Relaxed).addr();
            if size > min_slots * WORD
                && size.is_multiple_of(WORD)
                && let Some(slots) = rest.get(..size / WORD - 1)
                && is_code(&&slots[0])
                && slots.iter().filter(is_code).count() * 2 > slots.len()
            {
                found.push(slots);
            }
            words = rest;
        }
    }
    found
}

const WORD: usize = size_of::<AtomicUsize>();

type LookUp = unsafe extern "C" fn(usize) -> usize;

/// Calls an export that takes one integer or pointer, and for which `argument` is harmless.
fn call(library: &LoadedLibrary, name: &CStr, argument: usize) -> Option<usize> {
    // SAFETY: the callers above name only such functions, and null is `None`.
    unsafe {
        mem::transmute::<*mut c_void, Option<LookUp>>(library.symbol(name)).map(|export| export(argument))
    }
}

/// Whether such a [`call`] goes through the slot that it should have, if `slots` are `table`. If so, it ends there.
fn goes_through(library: &LoadedLibrary, name: &CStr, argument: usize, table: Table, slots: Slots) -> bool {
    static REPLACED: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    thread_local! {
        static IS_AWAITED: Cell<bool> = const { Cell::new(false) };
    }

    unsafe extern "C" fn probe(argument: usize) -> usize {
        if IS_AWAITED.take() {
            return 0;
        }
        // SAFETY: this is what the slot held, and the argument is that of another thread's call.
        unsafe { mem::transmute::<*mut c_void, LookUp>(REPLACED.load(Ordering::Acquire))(argument) }
    }

    let Some(slot) = name.to_str().ok().and_then(|name| slots.get(table.slot_of(name)?)) else {
        return false;
    };
    let replaced = slot.load(Ordering::Acquire);
    REPLACED.store(replaced, Ordering::Release);
    IS_AWAITED.set(true);
    slot.store(probe as *mut c_void, Ordering::Release);
    call(library, name, argument);
    slot.store(replaced, Ordering::Release);
    !IS_AWAITED.take()
}
