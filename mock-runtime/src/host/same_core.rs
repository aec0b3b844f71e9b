//! Waking a thread on the caller's core, which the caller is about to leave.
//!
//! Linux prefers an idle core for a thread that wakes. Starting that core and stopping this one costs more than all the rest
//! of a hand-over, above all in a virtual machine. Only an affinity overrules the choice.

use std::mem::zeroed;

use hsalab_formats::ThreadId;
use libc::{CPU_COUNT, CPU_ISSET, CPU_SET, CPU_SETSIZE, cpu_set_t, pid_t};

/// A sleeping thread that may run only on one core. It gets its own affinity back when this is dropped.
pub(crate) struct SameCore {
    thread: pid_t,
    own_cores: cpu_set_t,
}

impl SameCore {
    /// Confines a thread to the caller's core, unless it may not run there, or only there.
    pub(crate) fn confine(thread: ThreadId) -> Option<Self> {
        let thread = thread.0 as pid_t;
        // SAFETY: zeroes are an empty set, each call gets its set's size, and the core's number lies within a set.
        unsafe {
            let core = usize::try_from(libc::sched_getcpu()).ok().filter(|&it| it < CPU_SETSIZE as usize)?;
            let (mut own_cores, mut this_core) = (zeroed(), zeroed());
            CPU_SET(core, &mut this_core);
            let is_confined = libc::sched_getaffinity(thread, size_of::<cpu_set_t>(), &mut own_cores) == 0
                && CPU_ISSET(core, &own_cores)
                && CPU_COUNT(&own_cores) > 1
                && libc::sched_setaffinity(thread, size_of::<cpu_set_t>(), &this_core) == 0;
            is_confined.then(|| Self { thread, own_cores })
        }
    }
}

impl Drop for SameCore {
    fn drop(&mut self) {
        // SAFETY: the set has this size.
        unsafe { libc::sched_setaffinity(self.thread, size_of::<cpu_set_t>(), &self.own_cores) };
    }
}
