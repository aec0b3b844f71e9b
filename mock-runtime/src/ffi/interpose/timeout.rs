//! The ways in which the C library's functions are given a time.

use std::ffi::c_int;
use std::time::Duration;

use libc::timespec;

use crate::process::host_clocks;

/// How long a wait may last. The error is the number with which the C library refuses the time.
pub(super) type Timeout = Result<Option<Duration>, c_int>;

pub(super) const NONE: Timeout = Ok(None);

/// # Safety
/// The pointer must be null or readable.
pub(super) unsafe fn after(span: *const timespec) -> Timeout {
    // SAFETY: the caller's promise.
    let Some(span) = (unsafe { span.as_ref() }) else { return NONE };
    match (u64::try_from(span.tv_sec), u32::try_from(span.tv_nsec)) {
        (Ok(seconds), Ok(nanos @ ..1_000_000_000)) => Ok(Some(Duration::new(seconds, nanos))),
        _ => Err(libc::EINVAL),
    }
}

/// # Safety
/// The pointer must be null or readable.
pub(super) unsafe fn until(clock: c_int, time: *const timespec) -> Timeout {
    // SAFETY: the caller's promise.
    let Some(&time) = (unsafe { time.as_ref() }) else { return NONE };
    let now = host_clocks::read(clock).ok_or(libc::EINVAL)?;
    // SAFETY: it points to a local.
    let time = unsafe { after(&timespec { tv_sec: time.tv_sec.max(0), ..time }) }?;
    Ok(time.map(|time| time.saturating_sub(now)))
}

pub(super) fn to_timespec(time: Duration) -> timespec {
    timespec {
        tv_sec: time.as_secs().try_into().unwrap_or(libc::time_t::MAX),
        tv_nsec: time.subsec_nanos().into(),
    }
}
