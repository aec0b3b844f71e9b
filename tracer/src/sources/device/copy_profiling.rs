//! The runtime's switch for timing copies, which the program and the tracer share.

use std::sync::atomic::{AtomicBool, Ordering};

use super::SUCCESS;
use super::signals::Engine;
use crate::abi::Operation;
use crate::core::clock;
use crate::core::functions::BELOW_HOOKS;
use crate::{Direction, MemoryCopy};

/// The functions that this module calls.
pub(super) const FUNCTIONS: &[Operation] =
    &[Operation::hsa_amd_profiling_async_copy_enable, Operation::hsa_amd_profiling_get_async_copy_time];

/// Who has asked the runtime to time copies. It has one switch for the whole process.
#[derive(Default)]
pub(super) struct CopyProfiling {
    application: AtomicBool,
    tracer: AtomicBool,
    /// Whether the functions that submit copies are hooked.
    sees_copies: AtomicBool,
}

impl CopyProfiling {
    /// Notes the application's setting, and gives the setting that the runtime should have.
    pub(super) fn set_by_application(&self, enabled: bool) -> bool {
        self.application.store(enabled, Ordering::Relaxed);
        enabled || self.tracer.load(Ordering::Acquire)
    }

    pub(super) fn set_sees_copies(&self, sees_copies: bool) {
        self.sees_copies.store(sees_copies, Ordering::Relaxed);
    }

    /// Whether a copy that we never see may write its times where a packet has its own.
    pub(super) fn has_unseen_stamps(&self) -> bool {
        self.application.load(Ordering::Relaxed) && !self.sees_copies.load(Ordering::Relaxed)
    }

    pub(super) fn engine(&self, copy: &MemoryCopy) -> Engine {
        Engine::Copier {
            profiled: self.application.load(Ordering::Relaxed),
            submitted: clock::now(),
            is_within_host: copy.direction == Direction::HostToHost,
        }
    }

    pub(super) fn forget(&self) {
        self.application.store(false, Ordering::Relaxed);
        self.tracer.store(false, Ordering::Release);
    }

    pub(super) fn require(&self) {
        if !self.tracer.load(Ordering::Acquire) {
            // SAFETY: the function is hooked while copies are traced.
            let status = unsafe { BELOW_HOOKS.hsa_amd_profiling_async_copy_enable(true) };
            self.tracer.store(status == SUCCESS, Ordering::Release);
        }
    }
}
