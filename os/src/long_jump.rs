//! Notices that a program leaves a function without returning from it.
//!
//! A C++ exception and `pthread_exit` run destructors, and `longjmp` does not. But glibc's runs the thread's cleanup
//! handlers of the older kind for each frame that it passes over, while those frames are still intact.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};

/// glibc's `struct _pthread_cleanup_buffer`.
type Buffer = MaybeUninit<[usize; 4]>;

unsafe extern "C" {
    fn _pthread_cleanup_push(
        buffer: *mut Buffer,
        routine: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
    );
    fn _pthread_cleanup_pop(buffer: *mut Buffer, execute: c_int);
}

/// Runs `body`, and `on_leave` if that is left by unwinding or by `longjmp`. Inner ones run before outer ones.
#[inline]
pub fn watch<T, F: FnOnce()>(on_leave: F, body: impl FnOnce() -> T) -> T {
    unsafe extern "C" fn leave<F: FnOnce()>(on_leave: *mut c_void) {
        // SAFETY: this is the cell below, whose frame is still there.
        unsafe { &*on_leave.cast::<Cell<Option<F>>>() }.take().into_iter().for_each(|run| run());
    }

    let (buffer, on_leave) = (UnsafeCell::new(Buffer::uninit()), Cell::new(Some(on_leave)));
    // SAFETY: both stay in place until the buffer is popped, or glibc drops it in a jump.
    unsafe { _pthread_cleanup_push(buffer.get(), leave::<F>, (&raw const on_leave).cast_mut().cast()) };
    // SAFETY: the buffer is the thread's last.
    let pop = |execute| unsafe { _pthread_cleanup_pop(buffer.get(), execute) };
    let result = watch_unwinding(|| pop(1), body);
    pop(0);
    result
}

/// As [`watch`] for unwinding alone, which costs nothing until it happens.
#[inline(always)]
pub fn watch_unwinding<T>(on_leave: impl FnOnce(), body: impl FnOnce() -> T) -> T {
    struct OnDrop<F: FnOnce()>(Option<F>);

    impl<F: FnOnce()> Drop for OnDrop<F> {
        #[inline(always)]
        fn drop(&mut self) {
            if let Some(run) = self.0.take() {
                run();
            }
        }
    }

    let guard = OnDrop(Some(on_leave));
    let result = body();
    mem::forget(guard);
    result
}
