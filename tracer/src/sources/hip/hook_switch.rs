//! Takes the tracer out of HIP's hook when the program begins to launch graphs.
//!
//! While any function is in the hook, HIP 7.2 reads a finished graph's kernel names on the runtime's handler thread. By
//! then the program may have destroyed the graph, and it aborts. With both tables swapped, the hook is needed only for
//! calls that raced HIP's initialisation, which are long past, and to name a new function. It goes back in for those.

use std::ffi::c_void;
use std::ptr;
use std::sync::Mutex;

use crate::core::failure::lock;
use crate::core::thread;

/// `hipRegisterTracerCallback`.
pub(super) type Register = unsafe extern "C" fn(*const c_void);

/// The tracer's function for the hook.
pub(super) type Callback = unsafe extern "C" fn(domain: u32, id: u32, data: *mut u8) -> i32;

struct Switch {
    /// Set once the tracer has left the hook.
    way_back: Option<(Register, Callback)>,
    /// How many calls are waiting for the hook to name them.
    holders: usize,
}

static SWITCH: Mutex<Switch> = Mutex::new(Switch { way_back: None, holders: 0 });

/// Leaves the hook as soon as nobody holds it. Call this from `callback`, which shows that no other tracer has taken it.
pub(super) fn leave(register: Register, callback: Callback) {
    change(|switch| switch.way_back = Some((register, callback)));
}

/// Keeps the tracer in the hook until [`release`].
pub(super) fn hold() {
    change(|switch| switch.holders += 1);
}

pub(super) fn release() {
    change(|switch| switch.holders -= 1);
}

fn change(edit: impl FnOnce(&mut Switch)) {
    let _closed = thread::gate().close();
    let mut switch = lock(&SWITCH);
    edit(&mut switch);
    if let Some((register, callback)) = switch.way_back {
        // SAFETY: HIP only stores the pointer, and takes null for no tracer.
        unsafe { register(if switch.holders > 0 { callback as *const c_void } else { ptr::null() }) };
    }
}
