//! What lies ahead, as of the last time that the lock was let go. Calls ask here whether it is worth taking.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Runtime;

static HAS_EVENT: AtomicBool = AtomicBool::new(false);
static IS_UNSETTLED: AtomicBool = AtomicBool::new(false);

/// Whether any event is pending.
#[inline]
pub(crate) fn has_event() -> bool {
    HAS_EVENT.load(Ordering::Relaxed)
}

/// Whether an event is due at the present time, or a thread has its turn.
#[inline]
pub(crate) fn is_unsettled() -> bool {
    IS_UNSETTLED.load(Ordering::Relaxed)
}

#[inline]
pub(super) fn publish(runtime: &Runtime) {
    HAS_EVENT.store(runtime.sim.next_event().is_some(), Ordering::Relaxed);
    IS_UNSETTLED.store(!runtime.is_quiet_until(runtime.sim.now()), Ordering::Relaxed);
}
