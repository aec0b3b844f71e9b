//! Frees a library's thread from the cores that the program is bound to.

/// Lets a thread run on every core that its control group allows. A new thread inherits its creator's binding, and in
/// an MPI rank would else have to share one core with a thread that spins.
///
/// # Safety
/// The thread must be joinable or still running.
pub unsafe fn allow_every_core(thread: libc::pthread_t) {
    /// A bit for each of the most cores that Linux can be built for. It ignores those that it lacks.
    const EVERY_CORE: [u64; 8192 / 64] = [u64::MAX; _];
    // SAFETY: the mask has this size. If a sandbox refuses, the thread keeps its cores.
    unsafe { libc::pthread_setaffinity_np(thread, size_of_val(&EVERY_CORE), EVERY_CORE.as_ptr().cast()) };
}
