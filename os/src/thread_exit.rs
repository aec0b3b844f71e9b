//! A handler that runs as a thread ends.

use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

/// Runs a handler at the end of each thread that asks for it.
///
/// It is a pthread key's destructor. Unlike that of a `thread_local!`, it takes no lock of the dynamic loader, runs
/// after C++'s thread-local destructors, and can be asked for again by one of them.
pub struct AtThreadExit {
    handler: extern "C" fn(*mut c_void),
    key: OnceLock<Option<libc::pthread_key_t>>,
}

impl AtThreadExit {
    /// The handler's argument means nothing. Its library must stay loaded.
    pub const fn new(handler: extern "C" fn(*mut c_void)) -> Self {
        Self { handler, key: OnceLock::new() }
    }

    /// Has the handler run once when the calling thread ends. It does nothing if the process is out of keys.
    pub fn request(&self) {
        let key = self.key.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the key is writable.
            (unsafe { libc::pthread_key_create(&mut key, Some(self.handler)) } == 0).then_some(key)
        });
        if let Some(key) = *key {
            // SAFETY: the key is valid. The value is never read; it only has to be non-null.
            unsafe { libc::pthread_setspecific(key, ptr::dangling()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[test]
    fn the_handler_runs_once_on_each_thread_that_asked() {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        static COUNT: AtThreadExit = AtThreadExit::new(count);
        extern "C" fn count(_: *mut c_void) {
            RUNS.fetch_add(1, Ordering::Relaxed);
        }

        for requests in [2, 0, 1] {
            std::thread::spawn(move || (0..requests).for_each(|_| COUNT.request())).join().unwrap();
        }
        assert_eq!(RUNS.load(Ordering::Relaxed), 2);
    }
}
