//! What can act on a process whose threads are all blocked: a timer, a signal, or another process.

use std::ffi::c_int;
use std::ops::Range;
use std::{fs, mem};

use hsalab_mock_model::host_memory::SharedId;

use super::{mappings, shared_pages};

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

/// Whether the process has a child, a socket besides its standard streams, or memory that it shares and can write.
pub(crate) fn has_peers() -> bool {
    let is_socket = |entry: fs::DirEntry| {
        let is_standard = entry.file_name().to_str().is_some_and(|name| ["0", "1", "2"].contains(&name));
        !is_standard
            && fs::read_link(entry.path()).is_ok_and(|target| target.to_string_lossy().starts_with("socket:"))
    };
    has_child()
        || fs::read_dir("/proc/self/fd").map_or(true, |files| files.flatten().any(is_socket))
        || !shared_ranges().is_empty()
}

fn has_child() -> bool {
    // SAFETY: zeros are a valid `siginfo_t`, and it is writable. No child is reaped.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
        libc::syscall(libc::SYS_waitid, libc::P_ALL, 0, &raw mut info, options, 0usize) == 0
    }
}

/// Whether the process handles a signal that people and job managers send.
pub(crate) fn has_signal_handler() -> bool {
    use libc::*;
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD]
        .into_iter()
        .any(|signal| ![SIG_DFL, SIG_IGN].contains(&hsalab_os::signal::handler(signal)))
}

/// Whether another process may have this address's memory mapped.
pub(crate) fn is_shared(address: usize) -> bool {
    shared_id(address).is_some()
}

/// What is mapped at an address, if another process may have that too.
pub(super) fn shared_id(address: usize) -> Option<SharedId> {
    shared_ranges().into_iter().find(|(range, _)| range.contains(&address)).map(|(_, id)| id)
}

/// The mock's own mappings are left out, since no other process has them.
fn shared_ranges() -> Vec<(Range<usize>, SharedId)> {
    let own = shared_pages::lock();
    String::from_utf8_lossy(&mappings::list().0)
        .lines()
        .filter_map(shared_range)
        .filter(|(range, _)| !own.starts_at(range.start))
        .collect()
}

fn shared_range(mapping: &str) -> Option<(Range<usize>, SharedId)> {
    let mut words = mapping.split(' ');
    let (start, end) = words.next()?.split_once('-')?;
    let address = |text| usize::from_str_radix(text, 16).ok();
    let (is_shared, inode) = (matches!(words.next()?.as_bytes(), [_, b'w', _, b's']), words.nth(2)?);
    is_shared.then_some((address(start)?..address(end)?, SharedId(inode.parse().ok()?)))
}
