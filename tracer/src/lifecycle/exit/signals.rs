//! Replaces the default action of the signals that ask a program to stop.
//!
//! A signal that the program handles or ignores keeps its handler, which [`signal_gate`] may delay.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, ptr};

use hsalab_os::signal_gate::{self, Library};
use hsalab_os::{errno, loader, signal};
use libc::{SIG_DFL, sighandler_t};

use super::request::{SAVED, TIME_LIMIT, ask, is_watched, wait_until};
use crate::core::thread;
use crate::sources::{hip, hsa};

const STOPPING: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// How long an interrupted thread is held before it is suspected of having a lock that the ending needs.
const HOLD: Duration = Duration::from_millis(20);
/// The same for a thread that was asleep. It seldom has one, and would see its sleep cut short.
const HOLD_ASLEEP: Duration = Duration::from_secs(2);
/// A thread may then run for one part in this many of the time that it has been held. The steps must grow, since
/// on a slow machine a short one is over before the handler has returned.
const STEP_SHARE: u32 = 200;

static HELD_MILLIS: AtomicU32 = AtomicU32::new(0);
/// How many threads are taking a step, and so have the signal coming.
static STEPPING: AtomicI32 = AtomicI32::new(0);
static DYING: AtomicBool = AtomicBool::new(false);
/// The `raise` that the program would call, so that other preloaded libraries learn of the end too.
static RAISE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

pub(super) fn ours() -> sighandler_t {
    on_signal as *const () as sighandler_t
}

pub(super) fn take_over() {
    HELD_MILLIS.store(0, SeqCst);
    STEPPING.store(0, SeqCst);
    DYING.store(false, SeqCst);
    signal_gate::enable(Library { gate: thread::gate, on_handler_left: abandon_interrupted_calls });
    signal::prepare();
    RAISE.store(loader::global_symbol(c"raise"), SeqCst);
    STOPPING.into_iter().for_each(guard);
}

/// Ends the calls that a signal handler had interrupted, as the thread jumps out of the handler.
fn abandon_interrupted_calls() {
    thread::with(|local| {
        hsa::abandon_interrupted(local);
        hip::abandon_calls_after(local.frame().map(|frame| frame.id), local);
    });
}

/// Gives a forked child the default actions back.
pub(crate) fn release() {
    if !RAISE.load(SeqCst).is_null() {
        let taken = STOPPING.into_iter().filter(|&signal| signal::handler(signal) == ours());
        taken.for_each(|signal| install(signal, SIG_DFL));
    }
}

/// Takes the signal over if it would kill the process, which it never does to a container's first.
pub(super) fn guard(signal: c_int) {
    let may_kill = STOPPING.contains(&signal) && std::process::id() != 1;
    if may_kill && is_watched() && !DYING.load(SeqCst) && signal::handler(signal) == SIG_DFL {
        install(signal, ours());
    }
}

fn install(signal: c_int, handler: sighandler_t) {
    // SAFETY: zeros are a valid action, and the handler is the default or takes three arguments.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler;
        if handler != SIG_DFL {
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigfillset(&mut action.sa_mask);
        }
        signal::next_sigaction(signal, &action, ptr::null_mut());
    }
}

/// Lets the signal do what it would have done.
pub(super) fn die(signal: c_int) {
    DYING.store(true, SeqCst);
    // Their signal would kill the process before the libraries behind `raise` are done.
    wait_until(HOLD_ASLEEP, || STEPPING.load(SeqCst) <= 0);
    install(signal, SIG_DFL);
    // SAFETY: zeros are an empty set, and `take_over` found `raise` before any handler was installed.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        mem::transmute::<*mut c_void, extern "C" fn(c_int) -> c_int>(RAISE.load(SeqCst))(signal);
    }
}

/// Holds the interrupted thread, so that the program gets no further, until the ending thread kills the process.
extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    errno::preserve(|| {
        // The program's handler has called the one that it replaced, which it would not do for the default.
        if ![ours(), SIG_DFL].contains(&signal::handler(signal)) {
            return;
        }
        if !is_watched() {
            return die(signal);
        }
        // SAFETY: the kernel passes the signal's details.
        if unsafe { (*info).si_code } == libc::SI_TIMER {
            STEPPING.fetch_sub(1, SeqCst);
        }
        ask(signal);
        // SAFETY: the kernel passes the interrupted thread's context.
        let hold = if unsafe { was_asleep(context.cast()) } { HOLD_ASLEEP } else { HOLD };
        // The records may also have been saved for an `exec` or `_exit`.
        let is_saved = wait_until(hold, || SAVED.load(SeqCst));
        let held = HELD_MILLIS.fetch_add(hold.as_millis() as u32, SeqCst);
        let held = Duration::from_millis(held.into()) + hold;
        if is_saved || held >= TIME_LIMIT || !allow_step(held / STEP_SHARE, signal) {
            die(signal);
        }
    });
}

/// Whether a system call is about to fail with `EINTR`.
unsafe fn was_asleep(context: *const libc::ucontext_t) -> bool {
    // SAFETY: the caller passes a valid context.
    let registers = unsafe { &(*context).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    let result = registers.gregs[libc::REG_RAX as usize];
    #[cfg(target_arch = "aarch64")]
    let result = registers.regs[0].cast_signed();
    result == -i64::from(libc::EINTR)
}

/// Arranges for the thread to be held again after a step, unless the process is already dying.
fn allow_step(step: Duration, signal: c_int) -> bool {
    STEPPING.fetch_add(1, SeqCst);
    let is_dying = DYING.load(SeqCst);
    let is_arranged = !is_dying && signal::interrupt_after(step, signal, ptr::null_mut()).is_some();
    if !is_arranged {
        STEPPING.fetch_sub(1, SeqCst);
    }
    is_dying || is_arranged
}
