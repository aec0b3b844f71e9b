//! Reports the calls that go through HIP's dispatch tables.
//!
//! Each export jumps through its slot, so this sees a call however its caller found the function. The slot holds a
//! trampoline, which knows the arguments of any known function and gets the very value that the program will.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use hsalab_os::long_jump;

use super::layouts::{Slot, Table};
use super::library::{self, Hip};
use super::machine::{self, Arguments, Intercepted, TRAMPOLINES};
use super::report::{Entry, Outcome};
use super::table_search::Slots;
use super::{hook_switch, listeners};
use crate::core::thread;

/// The trampolines below this serve the compiler's table, and the rest the runtime's.
const FIRST_FOR_RUNTIME: usize = 32;

/// What each trampoline's slot held.
static REPLACED: [AtomicPtr<c_void>; TRAMPOLINES] = [const { AtomicPtr::new(ptr::null_mut()) }; TRAMPOLINES];

/// The thread's innermost call through a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InProgress {
    None,
    Reported,
    /// Its slot is newer than hsalab, so it waits for the hook to say which function it is.
    Nameless,
}

thread::fast_local! {
    static hip_in_progress: Cell<InProgress> = Cell::new(InProgress::None);
}

#[inline(always)]
fn set_in_progress(now: InProgress) -> InProgress {
    hip_in_progress::with(|it| it.replace(now))
}

/// Puts a trampoline in each slot of a function that is traced or new.
pub(super) fn swap(hip: &Hip, table: Table, slots: Slots) {
    let indices = match table {
        Table::Compiler => 0..FIRST_FOR_RUNTIME,
        Table::Runtime => FIRST_FOR_RUNTIME..TRAMPOLINES,
    };
    for (number, (slot, index)) in slots.iter().zip(indices).enumerate() {
        // The compiler's other functions register code, and are no calls of the program's.
        let known = hip.slots_of(table).get(number);
        let is_wanted = known.map_or(table == Table::Runtime, |known| !matches!(known, Slot::Untraced));
        let replaced = slot.load(Ordering::Acquire);
        if is_wanted && !replaced.is_null() {
            REPLACED[index].store(replaced, Ordering::Release);
            slot.store(machine::trampoline::<Reporter>(index), Ordering::Release);
        }
    }
}

/// Takes the hook's word that the thread is entering the function with this id. Gives whether the thread is in a call
/// through a table, so that the hook has nothing to report.
#[inline]
pub(super) fn claim(id: u32) -> bool {
    let before = hip_in_progress::with(Cell::get);
    if before == InProgress::Nameless {
        set_in_progress(InProgress::Reported);
        hook_switch::release();
        // SAFETY: it has no arguments.
        unsafe { listeners::tell_entry(Entry::Bare { id }) };
    }
    before != InProgress::None
}

/// Notes that the thread has jumped out of its calls.
pub(super) fn forget_calls() {
    set_in_progress(InProgress::None);
}

struct Reporter;

impl machine::Handler for Reporter {
    fn handle(index: usize, call: &mut Intercepted) {
        let (table, slot) =
            index.checked_sub(FIRST_FOR_RUNTIME).map_or((Table::Compiler, index), |it| (Table::Runtime, it));
        let signature = library::examined().and_then(|hip| hip.slots_of(table).get(slot)?.signature());
        let mut arguments = Arguments::blank();
        // SAFETY: the size is that of the function's arguments.
        unsafe { call.copy_arguments(signature.map(|signature| signature.size), &mut arguments) };
        // SAFETY: this is the function that the caller wanted, with its arguments.
        let mut forward = || unsafe { call.forward(REPLACED[index].load(Ordering::Acquire), &arguments) };
        if listeners::is_telling() {
            forward();
            return;
        }
        let outer = set_in_progress(signature.map_or(InProgress::Nameless, |_| InProgress::Reported));
        if signature.is_some() {
            // SAFETY: the arguments are laid out as the slot's signature says.
            unsafe {
                listeners::tell_entry(Entry::InTable {
                    table,
                    slot: slot as u32,
                    arguments: arguments.as_ptr(),
                })
            };
        } else {
            hook_switch::hold();
        }
        let end = |outcome| match set_in_progress(outer) {
            InProgress::Nameless => {
                hook_switch::release();
                listeners::tell_loss();
            }
            _ => listeners::tell_exit(outcome),
        };
        end(Outcome::Returned(long_jump::watch_unwinding(|| end(Outcome::Unwound), forward)));
    }
}
