//! The names of the functions that this process's HIP has, and hsalab has never seen.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Several years of HIP's growth.
pub(super) const CAPACITY: usize = 256;

/// Each is written once, before [`COUNT`] covers it. It is plain memory so that a `const fn` can read it.
static mut NAMES: [&str; CAPACITY] = [""; CAPACITY];
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub(super) fn count() -> usize {
    COUNT.load(Ordering::Acquire)
}

/// Gives the name's index, unless there is no room.
pub(super) fn add(name: &'static str) -> Option<usize> {
    static WRITER: Mutex<()> = Mutex::new(());
    let _alone = WRITER.lock();
    let index = Some(count()).filter(|&index| index < CAPACITY)?;
    // SAFETY: no other thread writes, and none reads this name until the count has risen.
    unsafe { NAMES[index] = name };
    COUNT.store(index + 1, Ordering::Release);
    Some(index)
}

/// # Safety
/// The index must be below a value that [`count`] has had.
pub(super) const unsafe fn get(index: usize) -> &'static str {
    // SAFETY: the name is not being written.
    unsafe { NAMES[index] }
}
