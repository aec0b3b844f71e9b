//! Ends that run no exit handler: a fatal signal, `exec` and `_exit`.
//!
//! Each may come in a signal handler, on a thread that holds any lock. So that thread only asks, and waits for a
//! bounded time. The thread `hsalab-ending` does the work, also for an `exit` in a signal handler.

pub(crate) mod signals;

use std::cell::UnsafeCell;
use std::io;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use hsalab_os::exit_hooks::ExitCall;

use crate::core::failure::contain;
use crate::core::thread;
use crate::lifecycle::session::{self, Session};
use crate::lifecycle::worker::Worker;
use crate::{Ending, Timestamp};

/// The longest that saving the records may put off the end.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// See [`Setup::on_ending`](crate::Setup::on_ending).
pub(crate) type Handler = Box<dyn FnMut(Ending, Option<Timestamp>, &mut dyn FnMut()) + Send>;

// What `REQUEST` holds, if not a signal's number.
const IDLE: i32 = 0;
const EXEC: i32 = -1;
const EXIT: i32 = -2;
const WITHDRAWN: i32 = -3;
const BEGIN_EXIT: i32 = -4;
const FINISH_EXIT: i32 = -5;

static REQUEST: AtomicI32 = AtomicI32::new(IDLE);
/// Whether the records are safe, so that the thread that asked may go ahead.
static SAVED: AtomicBool = AtomicBool::new(false);
/// The process that has the thread. A `vfork` child shares this memory, and must leave it alone.
static OWNER: AtomicU32 = AtomicU32::new(0);
static WAKEUP: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::uninit()));

struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: only the C library's semaphore functions touch it.
unsafe impl Sync for Semaphore {}

/// Starts the thread, and takes over the signals that would kill the process.
pub(crate) fn watch(session: &'static Session, mut handler: Handler) -> io::Result<()> {
    REQUEST.store(IDLE, SeqCst);
    SAVED.store(false, SeqCst);
    // SAFETY: no thread of this process uses the semaphore yet.
    unsafe { libc::sem_init(WAKEUP.0.get().cast(), 0, 0) };
    Worker::spawn(c"hsalab-ending", move || {
        loop {
            // SAFETY: the semaphore is initialised.
            if unsafe { libc::sem_wait(WAKEUP.0.get().cast()) } == 0 {
                serve(session, &mut handler);
            }
        }
    })?;
    OWNER.store(std::process::id(), SeqCst);
    signals::take_over();
    Ok(())
}

fn serve(session: &'static Session, handler: &mut Handler) {
    let ending = match REQUEST.load(SeqCst) {
        EXEC => Ending::Exec,
        EXIT => Ending::Exit,
        WITHDRAWN => return REQUEST.store(IDLE, SeqCst),
        request @ (BEGIN_EXIT | FINISH_EXIT) => {
            let step = if request == BEGIN_EXIT { ExitStep::Begin } else { ExitStep::Finish };
            step.run(session);
            return REQUEST.store(IDLE, SeqCst);
        }
        signal => Ending::Signal(signal),
    };
    let mut proceed = || {
        if let Ending::Signal(signal) = ending {
            signals::die(signal);
        }
        SAVED.store(true, SeqCst);
        while !wait_until(TIME_LIMIT, || REQUEST.load(SeqCst) == WITHDRAWN) {}
    };
    contain("the tool panicked while stopping", || {
        let began = session.is_attached().then(crate::now);
        crate::sources::roctx::note_time();
        // An `exec` may fail, and the calls in progress then still return.
        if ending == Ending::Exec {
            session.save();
        } else {
            session.stop_and_save();
        }
        handler(ending, began, &mut proceed);
    });
    // In case the handler has not.
    proceed();
    SAVED.store(false, SeqCst);
    REQUEST.store(IDLE, SeqCst);
}

/// What the tracer does at `exit`.
#[derive(Clone, Copy)]
pub(crate) enum ExitStep {
    /// Saves what there is before the program's own teardown, which may crash or call `_exit`.
    Begin,
    Finish,
}

impl ExitStep {
    /// Takes the step. A signal handler's thread may hold a lock of the runtime's or of `malloc`, so it only asks.
    pub(crate) fn take(self) {
        let Some(session) = Session::current() else { return };
        if !is_watched() || !thread::gate().may_be_in_handler() {
            return thread::as_tool(|| self.run(session));
        }
        let request = match self {
            Self::Begin => BEGIN_EXIT,
            Self::Finish => FINISH_EXIT,
        };
        let is_done = || {
            session::let_work_run();
            REQUEST.load(SeqCst) != request
        };
        // An earlier step that is still stuck has had its time.
        let is_asked = REQUEST.load(SeqCst) != BEGIN_EXIT && wait_until(TIME_LIMIT, || ask(request));
        if is_asked && !wait_until(TIME_LIMIT, is_done) {
            report_plainly("hsalab: exit interrupted code that holds a lock, so the trace may have no end\n");
        }
    }

    fn run(self, session: &'static Session) {
        contain("the tool panicked while stopping", || match self {
            Self::Begin => {
                session.flush_all();
                session.await_work();
                session.flush_all();
            }
            Self::Finish => session.finish(),
        });
    }
}

/// Writes to stderr with no lock and no allocation.
fn report_plainly(line: &str) {
    // SAFETY: the line has this length.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// The hook of the interposers for `exec`, `_exit` and `raise`.
pub fn on_exit_call(call: ExitCall, proceed: &mut dyn FnMut()) {
    let request = match call {
        _ if !is_watched() => return proceed(),
        ExitCall::Exec => EXEC,
        ExitCall::Exit => EXIT,
        ExitCall::Raise(signal) => {
            // `SA_RESETHAND` restores the default behind the C library's back.
            signals::guard(signal);
            return proceed();
        }
    };
    if !wait_until(TIME_LIMIT, || ask(request)) {
        return proceed();
    }
    wait_until(TIME_LIMIT, || SAVED.load(SeqCst));
    proceed();
    REQUEST.store(WITHDRAWN, SeqCst);
    wait_until(TIME_LIMIT, || REQUEST.load(SeqCst) != WITHDRAWN);
}

fn is_watched() -> bool {
    OWNER.load(SeqCst) == std::process::id()
}

/// Wakes the thread, unless it is already at work.
fn ask(request: i32) -> bool {
    // SAFETY: the semaphore of a watched process is initialised.
    REQUEST.compare_exchange(IDLE, request, SeqCst, SeqCst).is_ok()
        && unsafe { libc::sem_post(WAKEUP.0.get().cast()) } == 0
}

/// Polls, which a signal handler may do. Gives whether the condition came true in time.
fn wait_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        hsalab_os::time::pause(Duration::from_micros(200));
    }
    true
}

/// Exports interposers for `exec`, `_exit`, `raise`, `signal` and `sigaction` from a tool's library.
///
/// With the library in `LD_PRELOAD`, they show [`Setup::on_ending`](crate::Setup::on_ending) every [`Ending`],
/// hide its signal handlers from the program, and keep the program's from interrupting the tool. They only forward in a process that has not loaded the tool.
#[macro_export]
macro_rules! export_endings {
    () => {
        $crate::__export::export_exit_hooks!($crate::__export::on_exit_call);
        $crate::__export::export_signal_functions!($crate::__export);
    };
}
