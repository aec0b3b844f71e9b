//! Delays a program's signal handlers until their thread is at a safe point.
//!
//! A handler may call `exit`, HSA or `siglongjmp`. If it has interrupted one of the injected libraries, that may hold
//! a lock or have a record half written. Blocking signals would cost two system calls each time. So a library's
//! `sigaction` and `signal` put a handler in front of the program's, and the library closes its thread's [`Gate`].
//!
//! A signal waits while the gate is closed, or the interrupted instruction is the library's own. It comes again when
//! the gate opens, and by a timer. After a second its handler runs wherever the thread is.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::SeqCst, compiler_fence};
use std::time::Duration;
use std::{mem, ptr};

use libc::{SA_NODEFER, SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, sighandler_t, siginfo_t};

use crate::loader::{self, Next};
use crate::signal::{self, Sigaction};
use crate::{errno, long_jump, time};

/// The signals that programs end on. Faults cannot wait, and profilers and language runtimes use the others.
const DELAYED: [c_int; 9] = {
    use libc::*;
    [SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCHLD, SIGXCPU]
};

const SHORTEST_RETRY: Duration = Duration::from_micros(50);
const LONGEST_DELAY: Duration = Duration::from_secs(1);

/// The flags that [`dispatch`] changes.
const EMULATED: c_int = SA_SIGINFO | SA_RESETHAND | SA_NODEFER;

static LIBRARY: OnceLock<(Library, Range<usize>)> = OnceLock::new();
static SLOTS: [Slot; 32] = [const { Slot::new() }; _];
static SIGNAL: Next = Next::new(c"signal");
/// Whether a call has come to [`sigaction`].
static IS_REACHED: AtomicBool = AtomicBool::new(false);

/// What the library that delays signals provides.
#[derive(Clone, Copy)]
pub struct Library {
    /// The calling thread's gate.
    pub gate: fn() -> &'static Gate,
    /// Runs when the thread jumps or unwinds out of a handler.
    pub on_handler_left: fn(),
}

/// Says whether a thread's signal handlers may run.
#[derive(Debug, Default)]
pub struct Gate {
    is_closed: Cell<bool>,
    is_in_handler: Cell<bool>,
    /// A bit for each signal that waits.
    waiting: Cell<u32>,
}

/// Puts a gate back as it was, when dropped.
#[derive(Debug)]
#[must_use]
pub struct Restore<'a> {
    gate: &'a Gate,
    was_closed: bool,
}

impl Gate {
    /// An open gate.
    pub const fn new() -> Self {
        Self { is_closed: Cell::new(false), is_in_handler: Cell::new(false), waiting: Cell::new(0) }
    }

    /// Makes handlers wait.
    #[inline(always)]
    pub fn close(&self) -> Restore<'_> {
        self.set(true)
    }

    /// Lets handlers run, and first those that wait.
    #[inline(always)]
    pub fn open(&self) -> Restore<'_> {
        let restore = self.set(false);
        self.release_if_any();
        restore
    }

    /// Whether a signal waits.
    #[inline(always)]
    pub fn is_awaited(&self) -> bool {
        self.waiting.get() != 0
    }

    /// Whether handlers are made to wait.
    pub fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    /// Whether a thread that has called `exit` may be in a signal handler. The kernel blocks a signal while its handler
    /// runs, and the program's code runs behind a closed gate only if a handler has interrupted the library.
    pub fn may_be_in_handler(&self) -> bool {
        let blocked = signal::blocked();
        // SAFETY: the set is initialised.
        let blocks_any =
            (1..=libc::SIGRTMAX()).any(|signal| unsafe { libc::sigismember(&blocked, signal) } == 1);
        self.is_in_handler.get() || self.is_closed() || blocks_any
    }

    #[inline(always)]
    fn set(&self, is_closed: bool) -> Restore<'_> {
        Restore { gate: self, was_closed: self.replace(is_closed) }
    }

    #[inline(always)]
    fn replace(&self, is_closed: bool) -> bool {
        compiler_fence(SeqCst);
        let was_closed = self.is_closed.replace(is_closed);
        compiler_fence(SeqCst);
        was_closed
    }

    #[inline(always)]
    fn release_if_any(&self) {
        if self.is_awaited() {
            self.release();
        }
    }

    /// Sends the waiting signals again.
    #[cold]
    #[inline(never)]
    fn release(&self) {
        for signal in DELAYED.into_iter().filter(|&signal| self.holds(signal)) {
            let slot = &SLOTS[signal as usize];
            // The timer may have fired just now, and its signal have run the handler.
            slot.delete_timer();
            if self.holds(signal) {
                slot.retry_now(signal);
            }
        }
    }

    fn holds(&self, signal: c_int) -> bool {
        compiler_fence(SeqCst);
        self.waiting.get() >> signal & 1 == 1
    }
}

impl Drop for Restore<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.gate.replace(self.was_closed);
        if !self.was_closed {
            self.gate.release_if_any();
        }
    }
}

/// One signal's handler, and the one instance of it that may wait.
struct Slot {
    handler: AtomicUsize,
    /// The program's choice of the [`EMULATED`] flags.
    flags: AtomicI32,
    is_taken: AtomicBool,
    /// The signal's details, and since when it waits.
    waiting: UnsafeCell<Option<(siginfo_t, Duration)>>,
    timer: AtomicI32,
}

// SAFETY: only the thread that has taken the slot touches `waiting`, with the signal blocked.
unsafe impl Sync for Slot {}

const NO_TIMER: c_int = -1;

impl Slot {
    const fn new() -> Self {
        Self {
            handler: AtomicUsize::new(SIG_DFL),
            flags: AtomicI32::new(0),
            is_taken: AtomicBool::new(false),
            waiting: UnsafeCell::new(None),
            timer: AtomicI32::new(NO_TIMER),
        }
    }

    /// The value that tells a retry from a new signal.
    fn cookie(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// Gives the details with which the handler is to run now, or has the signal wait.
    fn admit(&self, signal: c_int, info: &siginfo_t, gate: &Gate, is_safe: bool) -> Option<siginfo_t> {
        let was_queued = matches!(info.si_code, libc::SI_TIMER | libc::SI_QUEUE);
        // SAFETY: a signal with either code has a value.
        let is_retry = was_queued && unsafe { info.si_value() }.sival_ptr == self.cookie();
        if !gate.holds(signal) {
            if is_retry {
                return None;
            }
            if is_safe || self.is_taken.swap(true, SeqCst) {
                return Some(*info);
            }
            // SAFETY: this thread has taken the slot.
            unsafe { *self.waiting.get() = Some((*info, time::host_now())) };
            gate.waiting.set(gate.waiting.get() | 1 << signal);
        }
        // A second signal merges with the first, as it does while a signal is blocked.
        // SAFETY: as above.
        let (first, since) = unsafe { *self.waiting.get() }?;
        let delay = time::host_now() - since;
        self.delete_timer();
        if !is_safe && delay < LONGEST_DELAY && self.retry_after(signal, SHORTEST_RETRY.max(delay / 16)) {
            return None;
        }
        gate.waiting.set(gate.waiting.get() & !(1 << signal));
        self.is_taken.store(false, SeqCst);
        Some(first)
    }

    fn retry_after(&self, signal: c_int, delay: Duration) -> bool {
        let timer = signal::interrupt_after(delay, signal, self.cookie());
        timer.inspect(|&timer| self.timer.store(timer, SeqCst)).is_some()
    }

    fn retry_now(&self, signal: c_int) {
        // SAFETY: the call takes no pointer that it follows.
        unsafe { pthread_sigqueue(libc::pthread_self(), signal, libc::sigval { sival_ptr: self.cookie() }) };
    }

    fn delete_timer(&self) {
        let timer = self.timer.swap(NO_TIMER, SeqCst);
        if timer != NO_TIMER {
            // SAFETY: the call takes no pointer.
            unsafe { libc::syscall(libc::SYS_timer_delete, timer) };
        }
    }
}

unsafe extern "C-unwind" {
    /// It runs the handler before it returns.
    fn pthread_sigqueue(thread: libc::pthread_t, signal: c_int, value: libc::sigval) -> c_int;
}

/// Starts to delay signals, if the program's `sigaction` leads to this library's.
pub fn enable(library: Library) {
    IS_REACHED.store(false, SeqCst);
    let address = loader::global_symbol(c"sigaction");
    // SAFETY: the C library has the function, with this type, and with null pointers it does nothing.
    unsafe { mem::transmute::<*mut c_void, Sigaction>(address)(libc::SIGHUP, ptr::null(), ptr::null_mut()) };
    let own_code = || loader::segment_holding(ours()).unwrap_or_default();
    if IS_REACHED.load(SeqCst) && LIBRARY.set((library, own_code())).is_ok() {
        SIGNAL.address();
        DELAYED.into_iter().for_each(adopt);
    }
}

fn ours() -> sighandler_t {
    dispatch as *const () as sighandler_t
}

/// Puts [`dispatch`] in front of the signal's handler, if it has one.
fn adopt(signal: c_int) {
    if LIBRARY.get().is_none() || !DELAYED.contains(&signal) {
        return;
    }
    let mut action = signal::action(signal);
    if [SIG_DFL, SIG_IGN, libc::SIG_ERR].contains(&action.sa_sigaction) {
        return;
    }
    if action.sa_sigaction != ours() {
        SLOTS[signal as usize].flags.store(action.sa_flags & EMULATED, SeqCst);
        SLOTS[signal as usize].handler.store(action.sa_sigaction, SeqCst);
    }
    (action.sa_sigaction, action.sa_flags) = (ours(), action.sa_flags & !EMULATED | SA_SIGINFO);
    // SAFETY: the action is valid, and its handler takes three arguments.
    unsafe { signal::next_sigaction(signal, &action, ptr::null_mut()) };
}

unsafe extern "C-unwind" fn dispatch(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);
    let Some(((library, code), slot)) = LIBRARY.get().zip(SLOTS.get(signal as usize)) else { return };
    // SAFETY: the slot holds the program's handler. One that takes fewer arguments ignores the others.
    let run =
        |info| unsafe { mem::transmute::<usize, Handler>(slot.handler.load(SeqCst))(signal, info, context) };
    if signal::handler(signal) != ours() && signal::handler(signal) != SIG_DFL {
        // A later handler calls the one that it replaced, and need not pass more than the number.
        return run(info);
    }

    let (gate, mut admitted) = ((library.gate)(), None);
    errno::preserve(|| {
        // SAFETY: the kernel passes the signal's details and the interrupted thread's context.
        let (info, instruction) = unsafe { (&*info, next_instruction(context.cast())) };
        admitted = slot.admit(signal, info, gate, !gate.is_closed() && !code.contains(&instruction));
        if admitted.is_some() {
            emulate_flags(signal, slot.flags.load(SeqCst));
        }
    });
    let Some(mut info) = admitted else { return };
    let was_in_handler = gate.is_in_handler.replace(true);
    let on_leave = || {
        gate.is_in_handler.set(was_in_handler);
        (library.on_handler_left)();
        gate.replace(false);
    };
    long_jump::watch(on_leave, || run(&mut info));
    gate.is_in_handler.set(was_in_handler);
}

/// Does what the kernel would have done before it ran the handler.
fn emulate_flags(signal: c_int, flags: c_int) {
    // SAFETY: zeros are an empty set, and the default action.
    unsafe {
        if flags & SA_NODEFER != 0 && libc::sigismember(&signal::action(signal).sa_mask, signal) == 0 {
            let mut own = mem::zeroed();
            libc::sigaddset(&mut own, signal);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &own, ptr::null_mut());
        }
        if flags & SA_RESETHAND != 0 {
            signal::next_sigaction(signal, &mem::zeroed(), ptr::null_mut());
        }
    }
}

unsafe fn next_instruction(context: *const libc::ucontext_t) -> usize {
    // SAFETY: the caller passes a valid context.
    let registers = unsafe { &(*context).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    return registers.gregs[libc::REG_RIP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    return registers.pc as usize;
}

/// The program's `sigaction`, which shows it its own handlers.
///
/// # Safety
/// As for the C library's.
pub unsafe fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    IS_REACHED.store(true, SeqCst);
    // SAFETY: the caller's promise. A call that succeeds has written `old`.
    unsafe {
        let result = signal::next_sigaction(signal, new, old);
        if let Some(old) = old.as_mut().filter(|old| result == 0 && old.sa_sigaction == ours()) {
            old.sa_sigaction = SLOTS[signal as usize].handler.load(SeqCst);
            old.sa_flags = old.sa_flags & !EMULATED | SLOTS[signal as usize].flags.load(SeqCst);
        }
        if result == 0 && !new.is_null() {
            adopt(signal);
        }
        result
    }
}

/// The program's `signal`, likewise.
///
/// # Safety
/// As for the C library's.
pub unsafe fn signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    type Signal = unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t;
    // SAFETY: the C library has the function, with this type. The rest is the caller's promise.
    let old = unsafe { mem::transmute::<*mut c_void, Signal>(SIGNAL.address())(signal, handler) };
    let old = if old == ours() { SLOTS[signal as usize].handler.load(SeqCst) } else { old };
    adopt(signal);
    old
}

/// The `signal` of a program that is compiled as strict ISO C, in terms of the library's `sigaction`.
///
/// # Safety
/// As for the C library's.
pub unsafe fn sysv_signal(
    sigaction: unsafe fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int,
    signal: c_int,
    handler: sighandler_t,
) -> sighandler_t {
    // SAFETY: zeros are a valid action. The rest is the caller's promise.
    unsafe {
        let new =
            libc::sigaction { sa_sigaction: handler, sa_flags: SA_RESETHAND | SA_NODEFER, ..mem::zeroed() };
        let mut old = mem::zeroed();
        if sigaction(signal, &new, &mut old) == 0 { old.sa_sigaction } else { libc::SIG_ERR }
    }
}

/// Exports `sigaction` and both kinds of `signal`, which call the functions of those names in a module.
#[macro_export]
macro_rules! export_signal_functions {
    ($($module:tt)*) => {
        const _: () = {
            use ::core::ffi::{c_int, c_void};

            #[unsafe(no_mangle)]
            unsafe extern "C" fn sigaction(signal: c_int, new: *const c_void, old: *mut c_void) -> c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { $($module)*::sigaction(signal, new.cast(), old.cast()) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn signal(signal: c_int, handler: usize) -> usize {
                // SAFETY: the caller keeps the function's contract.
                unsafe { $($module)*::signal(signal, handler) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn __sysv_signal(signal: c_int, handler: usize) -> usize {
                // SAFETY: the caller keeps the function's contract.
                unsafe { $crate::signal_gate::sysv_signal($($module)*::sigaction, signal, handler) }
            }
        };
    };
}
