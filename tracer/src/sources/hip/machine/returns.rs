//! Catches the return of a function that is already running, to see its result.
//!
//! The function's return address is replaced by that of a *landing*, and kept in the landing's cell. A landing has
//! unwind information that leads to its cell, so debuggers and exceptions still find the caller.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use hsalab_os::unwinder::{CLEANUP_PHASE, CONTINUE_UNWINDING, GO_ON, STOP};

/// How many returns can be waited for at once in the process.
const LANDINGS: usize = 1024;

/// A call, and then the distance to the cell.
const LANDING_BYTES: usize = 9;

/// How many frames are looked at. The tracer's own come first, and are many in a build without optimisation.
const MAX_DEPTH: usize = 16;

/// What is told of a return.
pub(crate) trait Observer {
    /// Gets what the function has left in `eax`, or `None` if it is being unwound.
    fn returned(result: Option<u32>);
}

#[repr(C)]
struct Cell {
    return_address: AtomicUsize,
    /// Where on the stack that was, or 0 if the cell is free.
    place: AtomicUsize,
}

static CELLS: [Cell; LANDINGS] =
    [const { Cell { return_address: AtomicUsize::new(0), place: AtomicUsize::new(0) } }; LANDINGS];

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
}

/// A function in progress on this thread.
pub(crate) struct StackFrame {
    /// The address of its code.
    pub(crate) function: usize,
    /// Its part of the stack, which ends with its return address.
    pub(crate) extent: Range<usize>,
    return_address: usize,
}

impl StackFrame {
    /// The innermost of the nearest frames that passes a test.
    pub(crate) fn find(is_it: &dyn Fn(&Self) -> bool) -> Option<Self> {
        struct Search<'a> {
            is_it: &'a dyn Fn(&StackFrame) -> bool,
            /// The function and the stack pointer of the frame before.
            inner: Option<(usize, usize)>,
            depth: usize,
            found: Option<StackFrame>,
        }

        unsafe extern "C" fn visit(context: *mut c_void, search: *mut c_void) -> c_int {
            // SAFETY: the unwinder passes a context, and the search below.
            let (search, function, stack_pointer, return_address) = unsafe {
                let search = &mut *search.cast::<Search<'_>>();
                (search, _Unwind_GetRegionStart(context), _Unwind_GetCFA(context), _Unwind_GetIP(context))
            };
            // A frame's end and its return address are known from its caller.
            let inner = search.inner.replace((function, stack_pointer));
            let frame = inner.map(|(function, start)| StackFrame {
                function,
                extent: start..stack_pointer,
                return_address,
            });
            (search.found, search.depth) = (frame.filter(search.is_it), search.depth + 1);
            if search.found.is_some() || search.depth > MAX_DEPTH { STOP } else { GO_ON }
        }

        let mut search = Search { is_it, inner: None, depth: 0, found: None };
        // SAFETY: `visit` expects a search, and that outlives the walk.
        unsafe { _Unwind_Backtrace(visit, (&raw mut search).cast()) };
        search.found
    }

    /// Has `O` told when the function ends, unless that is by `longjmp`. Gives whether it will be.
    ///
    /// # Safety
    /// The function must still be in progress, and return its result in `rax`, `rdx` and `xmm0` if at all.
    pub(crate) unsafe fn catch_return<O: Observer>(self) -> bool {
        // An unwinder looks up the byte before a return address, so one comes before the first landing.
        let first = (landings::<O> as *const ()).addr() + 1;
        let place = ptr::with_exposed_provenance_mut::<usize>(self.extent.end - size_of::<usize>());
        let is_caught_already = (first..first + LANDINGS * LANDING_BYTES).contains(&self.return_address);
        // SAFETY: the word is in a frame of this thread.
        if is_caught_already || unsafe { place.read() } != self.return_address {
            return false;
        }
        let Some(index) = claim_cell(place.addr()) else { return false };
        CELLS[index].return_address.store(self.return_address, Ordering::Relaxed);
        // SAFETY: the word is the function's return address, to which the landing goes on.
        unsafe { place.write_volatile(first + index * LANDING_BYTES) };
        true
    }
}

/// A function that never returns leaves its cell taken. The next whose return address is in that place takes it over.
fn claim_cell(place: usize) -> Option<usize> {
    // Threads' stacks differ in their high bits.
    let start = (place >> 4) % (LANDINGS - 3);
    (start..LANDINGS).chain(0..start).find(|&index| {
        let taken = CELLS[index].place.compare_exchange(0, place, Ordering::Acquire, Ordering::Relaxed);
        taken.err().is_none_or(|other| other == place)
    })
}

extern "C" fn land<O: Observer>(result: u32, cell: &Cell) {
    cell.place.store(0, Ordering::Release);
    O::returned(Some(result));
}

/// The landings' personality routine. The cell stays taken, since the unwinder has yet to read it.
extern "C" fn pass<O: Observer>(_version: c_int, actions: c_int) -> c_int {
    if actions & CLEANUP_PHASE != 0 {
        O::returned(None);
    }
    CONTINUE_UNWINDING
}

// SAFETY: a landing leaves the stack, the result and the registers that a callee saves as the return did.
#[unsafe(naked)]
unsafe extern "C" fn landings<O: Observer>() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {pass}",
        // The frame is empty. But unwinders tell frames apart by their ends, so it claims a word of its caller's.
        ".cfi_def_cfa rsp, 8",
        ".cfi_val_offset rsp, -8",
        // The return address is saved at `rip + 5`, plus the 32 bits that are there.
        ".cfi_escape 0x10, 16, 6, 0x80, 5, 0x12, 0x94, 4, 0x22",
        "nop",
        ".set .Lhsalab_cell, 0",
        ".rept {count}",
        "call 2f",
        ".long {cells} + .Lhsalab_cell - .",
        ".set .Lhsalab_cell, .Lhsalab_cell + {cell_size}",
        ".endr",
        ".cfi_endproc",
        "2:",
        ".cfi_startproc",
        // Puts the real return address back, after which this is a function that the real caller has called.
        "mov rsi, [rsp]",
        "movsxd rcx, dword ptr [rsi]",
        "add rsi, rcx",
        "mov rcx, [rsi]",
        "mov [rsp], rcx",
        "push rax",
        ".cfi_def_cfa_offset 16",
        "push rdx",
        ".cfi_def_cfa_offset 24",
        "sub rsp, 24",
        ".cfi_def_cfa_offset 48",
        "movups [rsp], xmm0",
        "mov edi, eax",
        "call {land}",
        "movups xmm0, [rsp]",
        "add rsp, 24",
        ".cfi_def_cfa_offset 24",
        "pop rdx",
        ".cfi_def_cfa_offset 16",
        "pop rax",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        count = const LANDINGS,
        cell_size = const size_of::<Cell>(),
        cells = sym CELLS,
        land = sym land::<O>,
        pass = sym pass::<O>,
    )
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::hint::black_box;
    use std::panic;

    use super::*;

    thread_local! {
        static SEEN: RefCell<Vec<Option<u32>>> = const { RefCell::new(Vec::new()) };
    }

    struct Noter;

    impl Observer for Noter {
        fn returned(result: Option<u32>) {
            SEEN.with_borrow_mut(|seen| seen.push(result));
        }
    }

    /// Gives ten times `depth`, after calling itself that deep. The innermost call unwinds if asked to.
    #[inline(never)]
    extern "C-unwind" fn caught(depth: u32, unwinds: bool) -> u32 {
        let local = 0_u8;
        let frame =
            || StackFrame::find(&|frame| frame.extent.contains(&black_box(&raw const local).addr())).unwrap();
        // SAFETY: it is this function's frame.
        let twice = unsafe { [frame().catch_return::<Noter>(), frame().catch_return::<Noter>()] };
        assert_eq!(twice, [true, false]);
        match depth {
            0 if unwinds => panic::resume_unwind(Box::new(())),
            0 => 0,
            _ => black_box(caught(depth - 1, unwinds)) + 10,
        }
    }

    #[test]
    fn each_return_is_seen_once_and_reaches_its_caller() {
        assert_eq!(caught(2, false), 20);
        assert_eq!(SEEN.take(), [Some(0), Some(10), Some(20)]);
    }

    #[test]
    fn unwinding_passes_through_and_never_uses_up_the_cells() {
        for _ in 0..2 * LANDINGS {
            assert!(panic::catch_unwind(|| caught(1, true)).is_err());
            assert_eq!(SEEN.take(), [None, None]);
        }
    }
}
