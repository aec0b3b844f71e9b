//! Mutexes, read-write locks, spin locks and semaphores.
//!
//! The C library's object stays the lock. A thread tries it, and blocks in the scheduler until a release. So recursive and
//! robust mutexes work as ever, and so do threads that block in the C library itself.

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hsalab_os::{cancellation, errno};
use libc::{CLOCK_REALTIME, EBUSY, ECANCELED, EDEADLK, EINTR, ETIMEDOUT, timespec};

use super::timeout::{self, NONE, Timeout};
use super::{is_tools, scheduled, step, waiters};
use crate::host::c_library as real;
use crate::process::calling_thread::CallingThread;
use crate::runtime::steps;
use crate::scheduler::limits::LOCKS_PER_POLL;
use crate::scheduler::{Loop, Primitive, Woken};

const LONG_AGO: timespec = timespec { tv_sec: 0, tv_nsec: 0 };

/// One way to take a lock.
#[derive(Clone, Copy)]
pub(super) struct Way {
    primitive: Primitive,
    /// Gives 0, `EBUSY` or another error.
    attempt: unsafe fn(*mut c_void) -> c_int,
    /// Whether the C library would refuse to wait for a busy lock, because the caller holds it.
    is_refused: unsafe fn(*mut c_void) -> bool,
}

pub(super) const MUTEX: Way = Way {
    primitive: Primitive::Mutex,
    attempt: real::pthread_mutex_trylock,
    // SAFETY: it is a mutex.
    is_refused: |mutex| unsafe {
        real::mutex_owner(mutex) == Some(CallingThread::current().id())
            && real::pthread_mutex_timedlock(mutex, &LONG_AGO) == EDEADLK
    },
};

const READER: Way = Way { primitive: Primitive::RwLock, attempt: try_reading, is_refused: is_writer };
const WRITER: Way = Way { attempt: real::pthread_rwlock_trywrlock, ..READER };
const SPINNER: Way =
    Way { primitive: Primitive::SpinLock, attempt: real::pthread_spin_trylock, is_refused: |_| false };
const SEMAPHORE: Way = Way { primitive: Primitive::Semaphore, attempt: try_semaphore, ..SPINNER };

/// `<bits/struct_rwlock.h>` has the writer's id in the seventh word.
unsafe fn is_writer(lock: *mut c_void) -> bool {
    // SAFETY: it is a read-write lock.
    unsafe { real::word(lock, 6) == CallingThread::current().id().0 }
}

/// A lock for each thread that waits to write under a lock that prefers writers. The C library does not know of them.
static WAITING_WRITERS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn waiting_writers() -> MutexGuard<'static, Vec<usize>> {
    WAITING_WRITERS.lock().unwrap_or_else(PoisonError::into_inner)
}

unsafe fn try_reading(lock: *mut c_void) -> c_int {
    // SAFETY: it is a read-write lock.
    unsafe {
        match real::prefers_writers(lock) && waiting_writers().contains(&lock.addr()) {
            true => EBUSY,
            false => real::pthread_rwlock_tryrdlock(lock),
        }
    }
}

unsafe fn acquire_to_write(
    thread: &CallingThread,
    way: Way,
    lock: *mut c_void,
    timeout: impl Fn() -> Timeout,
) -> c_int {
    // SAFETY: the caller gives a read-write lock.
    unsafe {
        if !real::prefers_writers(lock) {
            return acquire(thread, way, lock, timeout);
        }
        waiting_writers().push(lock.addr());
        let status = acquire(thread, way, lock, timeout);
        let mut writers = waiting_writers();
        writers.iter().position(|&it| it == lock.addr()).map(|place| writers.swap_remove(place));
        drop(writers);
        waiters::wake(Primitive::RwLock, lock, usize::MAX);
        status
    }
}

unsafe fn try_semaphore(semaphore: *mut c_void) -> c_int {
    // SAFETY: it is a semaphore.
    errno::preserve(|| match (unsafe { real::sem_trywait(semaphore) }, errno::get()) {
        (0, _) => 0,
        (_, libc::EAGAIN) => EBUSY,
        (_, error) => error,
    })
}

/// The step before a lock is taken. A thread that keeps taking the same ones is polling what they protect.
#[inline]
fn step_before(thread: &CallingThread, object: *mut c_void) {
    step(thread);
    if !is_tools(thread) && thread.note_lock(object.addr()).is_multiple_of(LOCKS_PER_POLL) {
        poll(thread);
    }
}

#[cold]
fn poll(thread: &CallingThread) {
    if !thread.is_free.get() {
        steps::with_scheduler(|scheduler| scheduler.poll(Loop::Unclear));
    }
}

/// Takes a lock, and gives 0 or an error's number.
#[inline]
pub(super) unsafe fn acquire(
    thread: &CallingThread,
    way: Way,
    object: *mut c_void,
    timeout: impl Fn() -> Timeout,
) -> c_int {
    loop {
        // SAFETY: the caller gives an object of the way's kind.
        let status = unsafe {
            match (way.attempt)(object) {
                EBUSY => {
                    timeout().map_or_else(|error| error, |timeout| wait_for(thread, way, object, timeout))
                }
                status => status,
            }
        };
        // An asynchronous cancellation has acted by now. Only a semaphore's wait is a point for a deferred one.
        match (status, way.primitive) {
            (ECANCELED, Primitive::Semaphore) => cancellation::point(),
            (ECANCELED, _) => {}
            _ => return status,
        }
    }
}

#[inline(never)]
unsafe fn wait_for(
    thread: &CallingThread,
    way: Way,
    object: *mut c_void,
    timeout: Option<std::time::Duration>,
) -> c_int {
    // SAFETY: the caller gives an object of the way's kind.
    if unsafe { (way.is_refused)(object) } {
        return EDEADLK;
    }
    waiters::wait(thread, object, |scheduler| {
        let (deadline, mut woken) = (scheduler.deadline(timeout), Woken::Notified);
        loop {
            // SAFETY: as above.
            let (word, status) = unsafe { (real::word(object, 0), (way.attempt)(object)) };
            match (status, woken, way.primitive) {
                (EBUSY, Woken::TimedOut, _) => return ETIMEDOUT,
                (EBUSY, Woken::Cancelled, _) => return ECANCELED,
                (EBUSY, Woken::Interrupted, Primitive::Semaphore) => return EINTR,
                // Another process has taken it between the two.
                (EBUSY, _, Primitive::Mutex) if word == 0 => {}
                (EBUSY, ..) => {
                    woken = scheduler.block(waiters::blocker(way.primitive, object), deadline, Some(word))
                }
                _ => return status,
            }
        }
    })
}

/// Wakes waiters after the C library has released an object, and passes its result on.
#[inline]
pub(super) fn released(primitive: Primitive, object: *mut c_void, most: usize, status: c_int) -> c_int {
    if status == 0 {
        waiters::wake(primitive, object, most);
        scheduled().into_iter().for_each(step);
    }
    status
}

/// Defines functions that take a lock.
macro_rules! takers {
    ($($name:ident($object:ident $(, $argument:ident: $type:ty)*) = $take:ident($way:expr, $timeout:expr);)*) => {$(
        #[inline]
        pub unsafe fn $name($object: *mut c_void $(, $argument: $type)*) -> c_int {
            // SAFETY: the caller keeps the function's contract.
            unsafe {
                let Some(thread) = scheduled() else { return real::$name($object $(, $argument)*) };
                step_before(thread, $object);
                $take(thread, $way, $object, || $timeout)
            }
        }
    )*};
}

takers! {
    pthread_mutex_lock(mutex) = acquire(MUTEX, NONE);
    pthread_mutex_timedlock(mutex, time: *const timespec) = acquire(MUTEX, timeout::until(CLOCK_REALTIME, time));
    pthread_mutex_clocklock(mutex, clock: c_int, time: *const timespec) = acquire(MUTEX, timeout::until(clock, time));
    pthread_rwlock_rdlock(lock) = acquire(READER, NONE);
    pthread_rwlock_timedrdlock(lock, time: *const timespec) = acquire(READER, timeout::until(CLOCK_REALTIME, time));
    pthread_rwlock_clockrdlock(lock, clock: c_int, time: *const timespec) = acquire(READER, timeout::until(clock, time));
    pthread_rwlock_wrlock(lock) = acquire_to_write(WRITER, NONE);
    pthread_rwlock_timedwrlock(lock, time: *const timespec) = acquire_to_write(WRITER, timeout::until(CLOCK_REALTIME, time));
    pthread_rwlock_clockwrlock(lock, clock: c_int, time: *const timespec) = acquire_to_write(WRITER, timeout::until(clock, time));
    pthread_spin_lock(lock) = acquire(SPINNER, NONE);
    sem_wait(semaphore) = decrement(SEMAPHORE, NONE);
    sem_timedwait(semaphore, time: *const timespec) = decrement(SEMAPHORE, timeout::until(CLOCK_REALTIME, time));
    sem_clockwait(semaphore, clock: c_int, time: *const timespec) = decrement(SEMAPHORE, timeout::until(clock, time));
}

/// A semaphore's functions are cancellation points, and fail through `errno`.
unsafe fn decrement(
    thread: &CallingThread,
    way: Way,
    semaphore: *mut c_void,
    timeout: impl Fn() -> Timeout,
) -> c_int {
    cancellation::point();
    // SAFETY: the caller gives a semaphore.
    match unsafe { acquire(thread, way, semaphore, timeout) } {
        0 => 0,
        error => errno::fail(error),
    }
}

/// Defines functions that never block.
macro_rules! attempts {
    ($($name:ident),*) => {$(
        #[inline]
        pub unsafe fn $name(object: *mut c_void) -> c_int {
            scheduled().into_iter().for_each(|thread| step_before(thread, object));
            // SAFETY: the caller keeps the function's contract.
            unsafe { real::$name(object) }
        }
    )*};
}

attempts!(
    pthread_mutex_trylock,
    pthread_rwlock_tryrdlock,
    pthread_rwlock_trywrlock,
    pthread_spin_trylock,
    sem_trywait
);

/// Defines functions that release an object, each with how many of its waiters may then go on.
macro_rules! releases {
    ($($name:ident: $primitive:ident, $most:expr;)*) => {$(
        #[inline]
        pub unsafe fn $name(object: *mut c_void) -> c_int {
            // SAFETY: the caller keeps the function's contract.
            released(Primitive::$primitive, object, $most, unsafe { real::$name(object) })
        }
    )*};
}

releases! {
    pthread_mutex_unlock: Mutex, 1;
    pthread_rwlock_unlock: RwLock, usize::MAX;
    pthread_spin_unlock: SpinLock, usize::MAX;
    sem_post: Semaphore, 1;
    pthread_cond_signal: Condition, 1;
    pthread_cond_broadcast: Condition, usize::MAX;
}
