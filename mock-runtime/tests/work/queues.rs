use std::ffi::c_void;
use std::ptr::null_mut;

use crate::program::*;

type Writer = hsa_amd_queue_intercept_packet_writer;

fn intercept_queue(program: &Program) -> Queue {
    let mut queue = null_mut();
    ok(unsafe {
        hsa_amd_queue_intercept_create(program.gpu, RING_SIZE, 0, None, null_mut(), 0, 0, &mut queue)
    });
    Queue(queue)
}

#[test]
fn a_packet_waits_for_an_earlier_one_whose_doorbell_comes_late() {
    let program = Program::start();
    let (queue, done) = (program.queue(), signal(2));
    unsafe { hsa_queue_add_write_index_relaxed(queue.0, 2) };
    queue.publish(1, barrier(done));
    queue.ring(1);
    assert_eq!(settled(done), 2);
    queue.publish(0, barrier(done));
    queue.ring(0);
    assert_eq!(settled(done), 0);
}

#[test]
fn a_barrier_value_packet_waits_for_its_masked_condition() {
    let program = Program::start();
    let (gate, done) = (signal(0x10), signal(1));
    let body = hsa_amd_barrier_value_packet_t {
        signal: gate,
        value: 3,
        mask: 0xf,
        cond: hsa_signal_condition_t::HSA_SIGNAL_CONDITION_GTE.0,
        completion_signal: done,
        ..Default::default()
    };
    program.queue().submit(
        Packet::from(body).with_setup(hsa_amd_packet_type_t::HSA_AMD_PACKET_TYPE_BARRIER_VALUE.0 as u16),
    );
    assert_eq!(settled(done), 1);
    unsafe { hsa_signal_add_relaxed(gate, 3) };
    assert_eq!(settled(done), 0);
}

#[test]
fn interceptors_chain_newest_first_and_may_write_more_than_the_ring_holds() {
    unsafe extern "C" fn multiply(packets: *const c_void, _: u64, _: u64, _: *mut c_void, write: Writer) {
        unsafe { write.unwrap()([*packets.cast::<Packet>(); 70].as_ptr().cast(), 70) };
    }
    unsafe extern "C" fn note(
        packets: *const c_void,
        count: u64,
        index: u64,
        seen: *mut c_void,
        write: Writer,
    ) {
        unsafe {
            (*seen.cast::<Vec<(u64, u64)>>()).push((index, count));
            write.unwrap()(packets, count);
        }
    }
    let program = Program::start();
    let (queue, done) = (intercept_queue(&program), signal(140));
    let mut seen: Vec<(u64, u64)> = Vec::new();
    ok(unsafe { hsa_amd_queue_intercept_register(queue.0, Some(note), (&raw mut seen).cast()) });
    ok(unsafe { hsa_amd_queue_intercept_register(queue.0, Some(multiply), null_mut()) });
    queue.submit(barrier(done));
    queue.submit(barrier(done));
    // The second waits for the handler thread, since the first has filled the device's ring.
    assert_eq!(seen, [(0, 70)]);
    unsafe {
        hsa_signal_wait_scacquire(
            done,
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_EQ,
            0,
            u64::MAX,
            hsa_wait_state_t(0),
        )
    };
    assert_eq!(seen, [(0, 70), (1, 70)]);
}

#[test]
fn packets_that_an_interceptor_drops_free_their_slots() {
    unsafe extern "C" fn discard(_: *const c_void, _: u64, _: u64, _: *mut c_void, _: Writer) {}
    let program = Program::start();
    let (queue, done) = (intercept_queue(&program), signal(1));
    ok(unsafe { hsa_amd_queue_intercept_register(queue.0, Some(discard), null_mut()) });
    (0..200).for_each(|_| queue.submit(barrier(done)));
    assert_eq!(settled(done), 1);
    assert_eq!(unsafe { hsa_queue_load_read_index_relaxed(queue.0) }, 200);
}

#[test]
fn stale_and_wild_handles_are_refused() {
    let program = Program::start();
    let queue = program.queue();
    ok(unsafe { hsa_queue_destroy(queue.0) });
    for handle in [queue.0, std::ptr::dangling_mut()] {
        assert_eq!(unsafe { hsa_queue_destroy(handle) }, hsa_status_t::HSA_STATUS_ERROR_INVALID_QUEUE);
    }
    let wild = hsa_signal_t { handle: 0x1234 };
    assert_eq!(unsafe { hsa_signal_destroy(wild) }, hsa_status_t::HSA_STATUS_ERROR_INVALID_SIGNAL);
}
