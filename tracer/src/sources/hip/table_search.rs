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
        [c"hipApiName", c"hipGetStreamDeviceId"].into_iter().all(|name| goes_through(library, name, slots))
    };
    machine::IS_SUPPORTED.then(|| candidates(library, MIN_RUNTIME_SLOTS).into_iter().find(is_used))?
}

/// The compiler's table, given the address of a function in one of its slots.
///
/// None of its exports is harmless to call, so it is known only once the program has called one.
pub(super) fn compiler_table(library: &LoadedLibrary, slot: usize, function: usize) -> Option<Slots> {
    let holds_it =
        |slots: &Slots| slots.get(slot).is_some_and(|it| it.load(Ordering::Relaxed).addr() == function);
    candidates(library, MIN_COMPILER_SLOTS).into_iter().find(holds_it)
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

/// Whether a call of an export goes through the slot that it should have.
fn goes_through(library: &LoadedLibrary, name: &CStr, slots: Slots) -> bool {
    static REPLACED: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    thread_local! {
        static IS_REACHED: Cell<bool> = const { Cell::new(false) };
    }

    unsafe extern "C" fn probe(argument: usize) -> usize {
        IS_REACHED.set(true);
        // SAFETY: this is what the slot held, and the argument is its caller's.
        unsafe { mem::transmute::<*mut c_void, LookUp>(REPLACED.load(Ordering::Acquire))(argument) }
    }

    let slot = name.to_str().ok().and_then(|name| slots.get(Table::Runtime.slot_of(name)?));
    let export = library.symbol(name);
    let Some(slot) = slot.filter(|_| !export.is_null()) else { return false };
    let replaced = slot.load(Ordering::Acquire);
    REPLACED.store(replaced, Ordering::Release);
    slot.store(probe as *mut c_void, Ordering::Release);
    // SAFETY: the function takes one integer or pointer, which may be 0.
    unsafe { mem::transmute::<*mut c_void, LookUp>(export)(0) };
    slot.store(replaced, Ordering::Release);
    IS_REACHED.take()
}
