//! Getting threads that work together onto different cores.
//!
//! Linux may wake a thread on its waker's core while another is idle, above all in a virtual machine, and then leave the two
//! to share it for hundreds of milliseconds.

use std::mem::zeroed;

use libc::{CPU_CLR, CPU_COUNT, CPU_SETSIZE, cpu_set_t};

/// The core that the calling thread is on, if that can be told.
pub(crate) fn current() -> Option<usize> {
    // SAFETY: it takes no argument.
    usize::try_from(unsafe { libc::sched_getcpu() }).ok().filter(|&core| core < CPU_SETSIZE as usize)
}

/// Moves the calling thread if it is on one of these cores, which [`current`] gave, and may run on another. It keeps its affinity.
pub(crate) fn avoid(taken: &[usize]) {
    if current().is_none_or(|core| !taken.contains(&core)) {
        return;
    }
    // SAFETY: zeroes are an empty set, each call gets its set's size, and the cores' numbers lie within a set.
    unsafe {
        let mut allowed: cpu_set_t = zeroed();
        libc::sched_getaffinity(0, size_of::<cpu_set_t>(), &mut allowed);
        let mut free = allowed;
        taken.iter().for_each(|&core| CPU_CLR(core, &mut free));
        if CPU_COUNT(&free) > 0 {
            libc::sched_setaffinity(0, size_of::<cpu_set_t>(), &free);
            libc::sched_setaffinity(0, size_of::<cpu_set_t>(), &allowed);
        }
    }
}
