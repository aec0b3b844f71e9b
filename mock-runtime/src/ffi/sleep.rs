//! The C library's sleeps. A device works while its program sleeps, so each lets as much virtual time pass as
//! it asks for, and then really sleeps.
//!
//! They are cancellation points, so a thread may unwind through them.

use std::ffi::{c_int, c_uint, c_void};
use std::panic::catch_unwind;
use std::time::Duration;

use hsalab_mock_model::CallerKind;
use hsalab_os::errno;
use hsalab_os::loader::Next;
pub use libc::timespec;

use crate::message;
use crate::process::calling_thread;
use crate::runtime::lock;
use crate::scheduler::Role;

const CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

/// Calls the C library's function of this name.
macro_rules! forward {
    ($name:literal($($argument:ident: $type:ty),*) -> $result:ty) => {{
        static NEXT: Next = Next::new($name);
        type Function = unsafe extern "C-unwind" fn($($type),*) -> $result;
        std::mem::transmute::<*mut c_void, Function>(NEXT.address())($($argument),*)
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_sleeps {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, reason = "only some of the sleeps take pointers")]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller keeps the function's contract in POSIX.
            unsafe { $crate::__private::$name($($argument),*) }
        }
    )*};
}

/// Sleeps for some seconds.
pub fn sleep(seconds: c_uint) -> c_uint {
    let_pass(|| Some(Duration::from_secs(seconds.into())));
    // SAFETY: this is the function's signature.
    unsafe { forward!(c"sleep"(seconds: c_uint) -> c_uint) }
}

/// Sleeps for some microseconds.
pub fn usleep(micros: c_uint) -> c_int {
    let_pass(|| Some(Duration::from_micros(micros.into())));
    // SAFETY: this is the function's signature.
    unsafe { forward!(c"usleep"(micros: c_uint) -> c_int) }
}

/// Sleeps for a span.
///
/// # Safety
/// As in POSIX.
pub unsafe fn nanosleep(span: *const timespec, left: *mut timespec) -> c_int {
    // SAFETY: the caller keeps the contract, and this is the function's signature.
    unsafe {
        let_pass(|| duration(span.as_ref()?));
        forward!(c"nanosleep"(span: *const timespec, left: *mut timespec) -> c_int)
    }
}

/// Sleeps for a span, or until a time.
///
/// # Safety
/// As in POSIX.
pub unsafe fn clock_nanosleep(
    clock: c_int,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
) -> c_int {
    // SAFETY: the caller keeps the contract, and this is the function's signature.
    unsafe {
        let_pass(|| {
            let time = duration(time.as_ref()?)?;
            if flags & libc::TIMER_ABSTIME == 0 { Some(time) } else { span_until(clock, time) }
        });
        forward!(c"clock_nanosleep"(clock: c_int, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int)
    }
}

/// `None` for a value that the C library refuses.
fn duration(time: &timespec) -> Option<Duration> {
    let nanos = u32::try_from(time.tv_nsec).ok().filter(|&nanos| nanos < 1_000_000_000)?;
    Some(Duration::new(time.tv_sec.try_into().ok()?, nanos))
}

/// Rounded up to a millisecond, which hides the moment that has passed since the program read the clock.
fn span_until(clock: c_int, time: Duration) -> Option<Duration> {
    let mut now = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable.
    (unsafe { libc::clock_gettime(clock, &mut now) } == 0).then_some(())?;
    let millis = time.saturating_sub(duration(&now)?).as_nanos().div_ceil(1_000_000);
    Some(Duration::from_millis(millis.try_into().unwrap_or(u64::MAX)))
}

/// Lets a sleep's time pass, if the calling thread moves the clock.
fn let_pass(span: impl FnOnce() -> Option<Duration>) {
    if !lock::is_initialised()
        || calling_thread::role() == Role::Passive
        || calling_thread::caller_kind() == CallerKind::Tool
    {
        return;
    }
    errno::preserve(|| {
        let _closed = calling_thread::gate().close();
        let Some(span) = span() else { return };
        // The only error is a shutdown, after which there is nothing to run.
        let pass = || lock::lock_unless_held().map(|mut runtime| runtime.before_sleep(span));
        if without_cancellation(|| catch_unwind(|| hsalab_os::side_stack::with_room(pass))).is_err() {
            message::stop("a sleep hit a bug in the mock runtime; please report it");
        }
    });
}

/// Reading `/proc` is a cancellation point too, at which the runtime must not be left half changed.
fn without_cancellation<T>(body: impl FnOnce() -> T) -> T {
    let mut state = 0;
    // SAFETY: `state` is writable.
    unsafe { pthread_setcancelstate(CANCEL_DISABLE, &mut state) };
    let result = body();
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(state, &mut state) };
    result
}
