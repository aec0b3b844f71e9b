//! Stacks for this library's threads. One from glibc would be mapped among the program's, or taken from its cache.

use std::io;
use std::ptr::NonNull;
use std::sync::Mutex;

use crate::pages::{self, Area};

/// Callbacks are C code, which expects glibc's usual stack.
const BYTES: usize = 8 << 20;

/// Each stack whose thread has finished its work, with that thread's id.
static RETIRED: Mutex<Vec<(Stack, u32)>> = Mutex::new(Vec::new());

/// Pages with a guard at their start. They are never unmapped.
#[derive(Debug)]
pub(super) struct Stack(NonNull<u8>, Area);

// SAFETY: the pages belong to no thread.
unsafe impl Send for Stack {}

impl Stack {
    /// The stack of a thread that has ended, or else a new one.
    pub(super) fn take(area: Area) -> io::Result<Self> {
        // Nobody waits for this lock: in a forked child its holder may be gone.
        let reused = RETIRED.try_lock().ok().and_then(|mut retired| {
            let place = retired.iter().position(|(stack, thread)| stack.1 == area && has_ended(*thread))?;
            Some(retired.swap_remove(place).0)
        });
        reused.map_or_else(|| Ok(Self(area.map_stack(pages::size() + BYTES)?, area)), Ok)
    }

    /// The lowest address and the size of what a thread may use.
    pub(super) fn usable(&self) -> (*mut u8, usize) {
        (self.0.as_ptr().wrapping_add(pages::size()), BYTES)
    }

    /// Offers the stack for reuse, once the kernel no longer knows `thread`.
    pub(super) fn retire(self, thread: u32) {
        if let Ok(mut retired) = RETIRED.try_lock() {
            retired.push((self, thread));
        }
    }
}

fn has_ended(thread: u32) -> bool {
    // SAFETY: the call takes no pointer, and signal 0 is not sent.
    let result = unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), thread, 0) };
    result != 0 && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}
