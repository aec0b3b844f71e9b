//! State that a forked child starts afresh.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

/// How many forks lie between the process that was configured and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

pub(crate) fn watch_forks() {
    extern "C" fn forked() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
        // The tracer watches for forks only from the first `hsa_init` on.
        hsalab_tracer::__export::layer::forget_parent_thread();
    }

    hsalab_os::process::in_forked_child(forked);
}

pub(crate) fn is_forked() -> bool {
    GENERATION.load(Ordering::Relaxed) > 0
}

/// A value that each process makes at its first use. A child never touches its parent's, whose locks may be held.
#[derive(Default)]
pub(crate) struct PerProcess<T>(AtomicPtr<(u32, T)>, PhantomData<T>);

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }
}

impl<T: Default> Deref for PerProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let (generation, mut found) = (GENERATION.load(Ordering::Relaxed), self.0.load(Ordering::Acquire));
        loop {
            // SAFETY: it is null or a box that is never freed.
            if let Some((_, value)) = unsafe { found.as_ref() }.filter(|(made_in, _)| *made_in == generation)
            {
                return value;
            }
            // The loser of a race leaks an empty value.
            let new = Box::into_raw(Box::new((generation, T::default())));
            found =
                self.0.compare_exchange(found, new, Ordering::AcqRel, Ordering::Acquire).err().unwrap_or(new);
        }
    }
}
