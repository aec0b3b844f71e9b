//! Costs, lateness and the host's clock, as a program sees them.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

use crate::child::in_child;
use crate::code_objects::{self, GFX90A};
use crate::program::*;

const EXACT: &str = "[costs]\njitter = 0\nlatency = '1us'\n";

fn configured(config: &str, body: impl FnOnce(&Program)) {
    in_child(&[("HSALAB_CONFIG", config)], || body(&Program::start())).passed();
}

fn on_host_clock(body: impl FnOnce(&Program)) {
    let config = format!("{EXACT}kernel = '30ms'");
    in_child(&[("HSALAB_CLOCK", "host"), ("HSALAB_CONFIG", &config)], || body(&Program::start())).passed();
}

fn boot_time() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn wait(signal: hsa_signal_t, timeout: u64) -> i64 {
    unsafe { hsa_signal_wait_scacquire(signal, EQUAL, 0, timeout, hsa_wait_state_t::HSA_WAIT_STATE_BLOCKED) }
}

/// Dispatches the kernel `add` on a new profiled queue, and gives that with the completion signal.
fn dispatch(program: &Program) -> (Queue, hsa_signal_t) {
    let (queue, completion_signal) = (program.queue(), signal(1));
    ok(unsafe { hsa_amd_profiling_set_profiler_enabled(queue.0, 1) });
    queue.submit(
        hsa_kernel_dispatch_packet_t { completion_signal, ..code_objects::dispatch(program, GFX90A) }.into(),
    );
    (queue, completion_signal)
}

/// Waits for a dispatch and gives its times, which the signal's memory must hold too.
fn times(program: &Program, done: hsa_signal_t) -> (u64, u64) {
    let mut time = hsa_amd_profiling_dispatch_time_t::default();
    assert_eq!(wait(done, u64::MAX), 0);
    ok(unsafe { hsa_amd_profiling_get_dispatch_time(program.gpu, done, &mut time) });
    let memory = unsafe { &*(done.handle as *const amd_signal_t) };
    assert_eq!((memory.start_ts, memory.end_ts), (time.start, time.end));
    (time.start, time.end)
}

/// How long after a kernel's end its handler runs.
fn handler_delay(program: &Program) -> u64 {
    static RAN_AT: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C" fn note(_: i64, _: *mut c_void) -> bool {
        RAN_AT.store(now(), Ordering::SeqCst);
        false
    }
    let (_, done) = dispatch(program);
    ok(unsafe { hsa_amd_signal_async_handler(done, EQUAL, 0, Some(note), null_mut()) });
    settled(signal(1));
    RAN_AT.load(Ordering::SeqCst) - times(program, done).1
}

#[test]
fn a_kernel_can_last_an_hour() {
    configured(&format!("{EXACT}[costs.kernels]\n'AD?' = '1 h'"), |program| {
        let (start, end) = times(program, dispatch(program).1);
        assert_eq!(end - start, 3_600_000_000_000);
    });
}

#[test]
fn a_call_costs_what_was_set() {
    configured("[costs]\ncall = '3 ms'", |_| {
        let before = now();
        signal(0);
        assert_eq!(now() - before, 3_000_000);
    });
}

#[test]
fn work_still_completes_once_the_clock_has_run_out() {
    configured("[costs]\ncall = '168 h'\nkernel = '168 h'", |program| {
        while now() < u64::MAX {}
        assert_eq!(times(program, dispatch(program).1), (u64::MAX, u64::MAX));
    });
}

#[test]
fn a_handler_runs_the_set_time_after_its_signal() {
    configured(&format!("{EXACT}handler = '7us'"), |program| assert_eq!(handler_delay(program), 7_000));
}

#[test]
fn late_handlers_add_their_delay() {
    let config = format!("{EXACT}handler = '7us'\n[[fault]]\nkind = 'late-handlers'\ndelay = '2ms'");
    configured(&config, |program| assert_eq!(handler_delay(program), 2_007_000));
}

#[test]
fn a_late_read_index_moves_only_after_the_completion() {
    configured("[[fault]]\nkind = 'late-read-index'\ndelay = '2ms'", |program| {
        let (queue, done) = dispatch(program);
        let (_, end) = times(program, done);
        while unsafe { hsa_queue_load_read_index_relaxed(queue.0) } == 0 {}
        assert_eq!(now(), end + 2_000_000);
    });
}

#[test]
fn zero_times_are_given_with_success() {
    configured("[[fault]]\nkind = 'zero-times'\nkernel = 'add'", |program| {
        assert_eq!(times(program, dispatch(program).1), (0, 0));
    });
}

#[test]
fn the_host_clock_gives_the_boot_time_and_a_wait_lasts_until_the_kernel_has_ended() {
    on_host_clock(|program| {
        let (before, timestamp) = (boot_time(), now());
        let (start, end) = times(program, dispatch(program).1);
        assert!([before, timestamp, start, end, boot_time()].is_sorted());
        assert_eq!(end - start, 30_000_001);
    });
}

#[test]
fn on_the_host_clock_work_completes_without_a_call() {
    on_host_clock(|program| {
        let (_, done) = dispatch(program);
        // The value follows the kind in `amd_signal_t`.
        let value = unsafe { &*(done.handle as *const AtomicI64).add(1) };
        while value.load(Ordering::SeqCst) != 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
        let seen = boot_time();
        assert!(times(program, done).1 <= seen);
    });
}

#[test]
fn on_the_host_clock_a_timeout_is_really_waited_for() {
    on_host_clock(|_| {
        let before = boot_time();
        assert_eq!(wait(signal(1), 20_000_000), 1);
        assert!(boot_time() >= before + 20_000_000);
    });
}
