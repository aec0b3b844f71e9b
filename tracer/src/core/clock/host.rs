//! The host's cycle counter and boot clock.

use super::timeline::{Clock, Sample};

#[cfg(target_arch = "x86_64")]
const COUNTER_SOURCE: &str = "tsc";
#[cfg(target_arch = "aarch64")]
const COUNTER_SOURCE: &str = "arch_sys_counter";

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub(crate) fn counter() -> u64 {
    let value;
    // SAFETY: Linux lets user code read the virtual counter.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) value, options(nostack, preserves_flags)) };
    value
}

/// The kernel keeps time by the counter only if it runs at one rate and agrees across cores.
pub(super) fn counter_is_stable() -> bool {
    std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource")
        .is_ok_and(|source| source.trim() == COUNTER_SOURCE)
}

pub(super) fn boot_time() -> u64 {
    hsalab_os::time::boot_nanos()
}

/// The cycle counter, against the boot clock.
pub(super) struct Counter;

impl Clock for Counter {
    fn sample(&mut self) -> Sample {
        let bracket = || {
            let (before, nanos) = (counter(), boot_time());
            let width = counter().saturating_sub(before);
            (width, Sample { ticks: before + width / 2, nanos })
        };
        // An interrupt widens a bracket, so the narrowest of a few is the truest.
        (0..3).fold(bracket(), |best, _| std::cmp::min_by_key(best, bracket(), |(width, _)| *width)).1
    }
}
