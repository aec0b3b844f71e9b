use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};

use crate::program::*;

/// Has a handler call `action` when a packet completes, and gives the packet's signal.
fn after_a_packet<F: Fn() + Sync>(program: &Program, action: &'static F) -> hsa_signal_t {
    unsafe extern "C" fn handler<F: Fn()>(_: i64, action: *mut c_void) -> bool {
        unsafe { (*action.cast::<F>())() };
        false
    }
    let done = signal(1);
    let action = std::ptr::from_ref(action).cast_mut().cast();
    ok(unsafe { hsa_amd_signal_async_handler(done, EQUAL, 0, Some(handler::<F>), action) });
    program.queue().submit(barrier(done));
    done
}

#[test]
fn a_handler_runs_some_time_after_a_wait_for_its_signal_has_returned() {
    static RAN: AtomicBool = AtomicBool::new(false);
    let program = Program::start();
    let done = after_a_packet(&program, &|| RAN.store(true, Ordering::SeqCst));
    assert_eq!(settled(done), 0);
    assert!(!RAN.load(Ordering::SeqCst));
    settled(signal(1));
    assert!(RAN.load(Ordering::SeqCst));
}

#[test]
fn a_program_that_waits_on_its_own_condition_variable_goes_on() {
    static RAN: Mutex<bool> = Mutex::new(false);
    static CHANGED: Condvar = Condvar::new();
    let program = Program::start();
    let done = after_a_packet(&program, &|| {
        *RAN.lock().unwrap() = true;
        CHANGED.notify_one();
    });
    drop(CHANGED.wait_while(RAN.lock().unwrap(), |ran| !*ran));
    assert_eq!(unsafe { hsa_signal_load_relaxed(done) }, 0);
}

#[test]
fn a_wait_returns_while_the_handler_needs_a_lock_that_the_waiter_holds() {
    static LOCK: Mutex<()> = Mutex::new(());
    let program = Program::start();
    let _held = LOCK.lock().unwrap();
    assert_eq!(settled(after_a_packet(&program, &|| drop(LOCK.lock()))), 0);
}

#[test]
fn a_program_that_only_yields_goes_on() {
    static RAN: AtomicBool = AtomicBool::new(false);
    let program = Program::start();
    let done = after_a_packet(&program, &|| RAN.store(true, Ordering::SeqCst));
    while !RAN.load(Ordering::SeqCst) {
        unsafe { interpose::sched_yield() };
    }
    assert_eq!(unsafe { hsa_signal_load_relaxed(done) }, 0);
}

#[test]
fn a_program_whose_sleeps_the_mock_cannot_see_goes_on() {
    static RAN: AtomicBool = AtomicBool::new(false);
    let program = Program::start();
    let done = after_a_packet(&program, &|| RAN.store(true, Ordering::SeqCst));
    while !RAN.load(Ordering::SeqCst) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert_eq!(unsafe { hsa_signal_load_relaxed(done) }, 0);
}

#[test]
fn work_completes_during_a_sleep() {
    let program = Program::start();
    let done = signal(1);
    program.queue().submit(barrier(done));
    let before = now();
    assert_eq!(unsafe { interpose::usleep(2000) }, 0);
    assert_eq!(now() - before, 2_000_000);
    assert_eq!(unsafe { hsa_signal_load_relaxed(done) }, 0);
}

#[test]
fn a_thread_whose_start_the_mock_did_not_see_gets_its_turn_however_the_first_waits_for_it() {
    let program = Program::start();
    for spins in [false, true] {
        let done = signal(1);
        program.queue().submit(barrier(done));
        let waiter = std::thread::spawn(move || settled(done));
        while spins && !waiter.is_finished() {
            std::hint::spin_loop();
        }
        assert_eq!(waiter.join().unwrap(), 0);
    }
}

#[test]
fn reading_the_time_is_free_and_yet_a_loop_on_it_ends() {
    let _program = Program::start();
    let start = now();
    assert_eq!(now(), start);
    assert!((0..10_000).any(|_| now() > start + 1_000_000_000));
}
