//! What can wake a process whose threads are all blocked: a timer, or another process.

use std::ffi::c_int;
use std::{fs, mem};

/// Whether an alarm, an interval timer or a POSIX timer is set.
pub(crate) fn a_timer_is_set() -> bool {
    let posix_timers = fs::read_to_string("/proc/self/timers").unwrap_or_default();
    let mut ids = posix_timers.lines().filter_map(|line| line.strip_prefix("ID: ")?.parse().ok());
    [libc::ITIMER_REAL, libc::ITIMER_VIRTUAL, libc::ITIMER_PROF].into_iter().any(interval_timer_is_set)
        || ids.any(posix_timer_is_set)
}

fn interval_timer_is_set(which: c_int) -> bool {
    // SAFETY: zeros are a valid setting, and it is writable.
    let left = unsafe {
        let mut setting: libc::itimerval = mem::zeroed();
        libc::syscall(libc::SYS_getitimer, which, &raw mut setting);
        setting.it_value
    };
    (left.tv_sec, left.tv_usec) != (0, 0)
}

fn posix_timer_is_set(id: c_int) -> bool {
    // SAFETY: zeros are a valid setting, and it is writable. The kernel checks the id.
    let left = unsafe {
        let mut setting: libc::itimerspec = mem::zeroed();
        libc::syscall(libc::SYS_timer_gettime, id, &raw mut setting);
        setting.it_value
    };
    (left.tv_sec, left.tv_nsec) != (0, 0)
}

/// Whether another process may have this address's memory mapped.
pub(crate) fn is_shared(address: usize) -> bool {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().filter_map(shared_range).any(|range| range.contains(&address))
}

fn shared_range(mapping: &str) -> Option<std::ops::Range<usize>> {
    let mut words = mapping.split(' ');
    let (start, end) = words.next()?.split_once('-')?;
    let address = |text| usize::from_str_radix(text, 16).ok();
    words.next()?.ends_with('s').then_some(address(start)?..address(end)?)
}
