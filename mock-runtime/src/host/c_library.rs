//! The C library's own functions behind those that the mock interposes, and what it must know of that library's objects.

use std::ffi::{c_int, c_long, c_uint, c_void};
use std::mem::{self, MaybeUninit};
use std::sync::OnceLock;

use hsalab_formats::ThreadId;
use hsalab_os::loader::Next;
use libc::{pthread_cond_t, timespec};

/// A thread's body. `pthread_exit` and cancellation unwind through it.
pub type ThreadBody = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// Calls a macro with the signature of every function that is interposed for the scheduler, but `syscall`.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_each_interposed {
    ($($callback:tt)*) => {
        $($callback)*! {
            fn pthread_create(thread: *mut usize, attributes: *const c_void, body: ThreadBody, data: *mut c_void) -> c_int;
            fn pthread_join(thread: usize, result: *mut c_void) -> c_int;
            fn pthread_timedjoin_np(thread: usize, result: *mut c_void, until: *const timespec) -> c_int;
            fn pthread_clockjoin_np(thread: usize, result: *mut c_void, clock: c_int, until: *const timespec) -> c_int;
            fn pthread_cancel(thread: usize) -> c_int;
            fn sched_yield() -> c_int;

            fn pthread_mutex_lock(mutex: *mut c_void) -> c_int;
            fn pthread_mutex_trylock(mutex: *mut c_void) -> c_int;
            fn pthread_mutex_timedlock(mutex: *mut c_void, until: *const timespec) -> c_int;
            fn pthread_mutex_clocklock(mutex: *mut c_void, clock: c_int, until: *const timespec) -> c_int;
            fn pthread_mutex_unlock(mutex: *mut c_void) -> c_int;
            fn pthread_rwlock_rdlock(lock: *mut c_void) -> c_int;
            fn pthread_rwlock_tryrdlock(lock: *mut c_void) -> c_int;
            fn pthread_rwlock_timedrdlock(lock: *mut c_void, until: *const timespec) -> c_int;
            fn pthread_rwlock_clockrdlock(lock: *mut c_void, clock: c_int, until: *const timespec) -> c_int;
            fn pthread_rwlock_wrlock(lock: *mut c_void) -> c_int;
            fn pthread_rwlock_trywrlock(lock: *mut c_void) -> c_int;
            fn pthread_rwlock_timedwrlock(lock: *mut c_void, until: *const timespec) -> c_int;
            fn pthread_rwlock_clockwrlock(lock: *mut c_void, clock: c_int, until: *const timespec) -> c_int;
            fn pthread_rwlock_unlock(lock: *mut c_void) -> c_int;
            fn pthread_spin_lock(lock: *mut c_void) -> c_int;
            fn pthread_spin_trylock(lock: *mut c_void) -> c_int;
            fn pthread_spin_unlock(lock: *mut c_void) -> c_int;
            fn sem_wait(semaphore: *mut c_void) -> c_int;
            fn sem_trywait(semaphore: *mut c_void) -> c_int;
            fn sem_timedwait(semaphore: *mut c_void, until: *const timespec) -> c_int;
            fn sem_clockwait(semaphore: *mut c_void, clock: c_int, until: *const timespec) -> c_int;
            fn sem_post(semaphore: *mut c_void) -> c_int;

            fn pthread_cond_wait(condition: *mut c_void, mutex: *mut c_void) -> c_int;
            fn pthread_cond_timedwait(condition: *mut c_void, mutex: *mut c_void, until: *const timespec) -> c_int;
            fn pthread_cond_clockwait(condition: *mut c_void, mutex: *mut c_void, clock: c_int, until: *const timespec) -> c_int;
            fn pthread_cond_signal(condition: *mut c_void) -> c_int;
            fn pthread_cond_broadcast(condition: *mut c_void) -> c_int;
            fn pthread_barrier_wait(barrier: *mut c_void) -> c_int;
            fn pthread_once(control: *mut c_void, routine: unsafe extern "C-unwind" fn()) -> c_int;

            fn thrd_create(thread: *mut usize, body: ThreadBody, data: *mut c_void) -> c_int;
            fn thrd_join(thread: usize, result: *mut c_int) -> c_int;
            fn thrd_sleep(span: *const timespec, left: *mut timespec) -> c_int;
            fn thrd_yield() -> ();
            fn mtx_lock(mutex: *mut c_void) -> c_int;
            fn mtx_trylock(mutex: *mut c_void) -> c_int;
            fn mtx_timedlock(mutex: *mut c_void, until: *const timespec) -> c_int;
            fn mtx_unlock(mutex: *mut c_void) -> c_int;
            fn cnd_wait(condition: *mut c_void, mutex: *mut c_void) -> c_int;
            fn cnd_timedwait(condition: *mut c_void, mutex: *mut c_void, until: *const timespec) -> c_int;
            fn cnd_signal(condition: *mut c_void) -> c_int;
            fn cnd_broadcast(condition: *mut c_void) -> c_int;
            fn call_once(control: *mut c_void, routine: unsafe extern "C-unwind" fn()) -> ();

            fn sleep(seconds: c_uint) -> c_uint;
            fn usleep(micros: c_uint) -> c_int;
            fn nanosleep(span: *const timespec, left: *mut timespec) -> c_int;
            fn clock_nanosleep(clock: c_int, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int;
            fn poll(files: *mut c_void, count: usize, millis: c_int) -> c_int;
            fn select(count: c_int, read: *mut c_void, write: *mut c_void, other: *mut c_void, span: *mut c_void) -> c_int;

            fn clock_gettime(clock: c_int, time: *mut timespec) -> c_int;
            fn gettimeofday(time: *mut c_void, zone: *mut c_void) -> c_int;
            fn timespec_get(time: *mut timespec, base: c_int) -> c_int;
            fn time(seconds: *mut c_long) -> c_long;
        }
    };
}

macro_rules! forwarders {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        struct Following {
            $($name: Next,)*
        }

        static FOLLOWING: Following = Following { $($name: Next::named(concat!(stringify!($name), "\0")),)* };

        /// The library's constructor. Later, the dynamic loader's lock may be held by a thread that waits for the caller.
        pub extern "C" fn look_up_all() {
            $(FOLLOWING.$name.prepare();)*
            SYSCALL.prepare();
            MUNMAP.prepare();
            hsalab_os::loader::forget_error();
        }

        $(
            #[inline]
            pub(crate) unsafe fn $name($($argument: $type),*) -> $result {
                type Function = unsafe extern "C-unwind" fn($($type),*) -> $result;
                // SAFETY: this is the function's signature, and the caller keeps its contract.
                unsafe { mem::transmute::<*mut c_void, Function>(FOLLOWING.$name.address())($($argument),*) }
            }
        )*
    };
}

__for_each_interposed!(forwarders);

static MUNMAP: Next = Next::new(c"munmap");

/// # Safety
/// As in POSIX.
pub(crate) unsafe fn munmap(start: *mut c_void, size: usize) -> c_int {
    type Function = unsafe extern "C" fn(*mut c_void, usize) -> c_int;
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe { mem::transmute::<*mut c_void, Function>(MUNMAP.address())(start, size) }
}

static SYSCALL: Next = Next::new(c"syscall");

/// # Safety
/// As for the system call.
#[inline]
pub(crate) unsafe fn syscall(number: c_long, [a, b, c, d, e, f]: [usize; 6]) -> c_long {
    type Function = unsafe extern "C-unwind" fn(c_long, ...) -> c_long;
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe { mem::transmute::<*mut c_void, Function>(SYSCALL.address())(number, a, b, c, d, e, f) }
}

/// A 32-bit word of an object.
///
/// # Safety
/// The object must be that large.
#[inline]
pub(crate) unsafe fn word(object: *const c_void, index: usize) -> u32 {
    // SAFETY: the caller's promise. Others change the word atomically.
    unsafe { std::sync::atomic::AtomicU32::from_ptr(object.cast::<u32>().cast_mut().add(index)) }
        .load(std::sync::atomic::Ordering::SeqCst)
}

/// The `__owner` of `<bits/struct_mutex.h>`.
///
/// # Safety
/// It must be a mutex.
pub(crate) unsafe fn mutex_owner(mutex: *const c_void) -> Option<ThreadId> {
    // SAFETY: the caller's promise.
    Some(unsafe { word(mutex, 2) }).filter(|&owner| owner != 0).map(ThreadId)
}

/// Whether a read-write lock keeps new readers out while a writer waits. That is in the `__flags` of `<bits/struct_rwlock.h>`.
///
/// # Safety
/// It must be such a lock.
pub(crate) unsafe fn prefers_writers(lock: *const c_void) -> bool {
    const PREFER_WRITER_NONRECURSIVE: u32 = 2;
    // SAFETY: the caller's promise.
    unsafe { word(lock, 12) == PREFER_WRITER_NONRECURSIVE }
}

/// How many threads a barrier waits for, unless other processes use it or a thread is in the C library's own wait.
///
/// # Safety
/// It must be a barrier.
pub(crate) unsafe fn barrier_count(barrier: *const c_void) -> Option<u32> {
    // SAFETY: the caller's promise. These are glibc's fields from 2.23 on.
    let [arrived, released, count, shared] = [0, 1, 2, 3].map(|index| unsafe { word(barrier, index) });
    (arrived == released && shared == 0).then_some(count)
}

/// Whether a thread is running a `pthread_once_t`'s routine, and whether one has finished it.
///
/// # Safety
/// It must be one.
#[inline]
pub(crate) unsafe fn once_state(control: *const c_void) -> (bool, bool) {
    // SAFETY: the caller's promise.
    let state = unsafe { word(control, 0) };
    (state & 1 != 0, state & 2 != 0)
}

/// What a condition variable was initialised with.
pub(crate) struct ConditionAttributes {
    pub(crate) clock: c_int,
    pub(crate) is_shared: bool,
}

/// # Safety
/// It must be a condition variable.
pub(crate) unsafe fn condition_attributes(condition: *const c_void) -> ConditionAttributes {
    static FLAGS: OnceLock<[(usize, u32); 2]> = OnceLock::new();
    let flags = FLAGS.get_or_init(|| {
        [
            flag_set_by(libc::pthread_condattr_setclock, libc::CLOCK_MONOTONIC),
            flag_set_by(libc::pthread_condattr_setpshared, libc::PTHREAD_PROCESS_SHARED),
        ]
    });
    // SAFETY: the caller's promise.
    let [is_monotonic, is_shared] = flags.map(|(index, bits)| unsafe { word(condition, index) } & bits != 0);
    ConditionAttributes {
        clock: if is_monotonic { libc::CLOCK_MONOTONIC } else { libc::CLOCK_REALTIME },
        is_shared,
    }
}

/// The word and the bits in which a condition variable keeps an attribute. They differ between releases of glibc.
fn flag_set_by(
    set: unsafe extern "C" fn(*mut libc::pthread_condattr_t, c_int) -> c_int,
    value: c_int,
) -> (usize, u32) {
    let (mut attributes, mut condition) = (MaybeUninit::uninit(), MaybeUninit::<pthread_cond_t>::zeroed());
    // SAFETY: each object is initialised before it is used, and needs no destruction.
    unsafe {
        libc::pthread_condattr_init(attributes.as_mut_ptr());
        set(attributes.as_mut_ptr(), value);
        libc::pthread_cond_init(condition.as_mut_ptr(), attributes.as_ptr());
        let words =
            (0..size_of::<pthread_cond_t>() / 4).map(|index| (index, word(condition.as_ptr().cast(), index)));
        words.fold((0, 0), |found, word| if word.1 == 0 { found } else { word })
    }
}
