use super::*;
use crate::code_objects::{GFX90A, dispatch, load};

#[test]
fn a_ring_may_be_filled_but_not_overrun() {
    let message = "hsa_signal_store_screlease * rings for packet 65 of queue 1, * has not read packet 1";
    finds(Misuse::RingOverrun, &[message], || {
        let program = Program::start();
        let queue = program.queue();
        queue.submit(barrier_after(signal(1)));
        (0..RING_SIZE).for_each(|_| queue.submit(barrier(NO_SIGNAL)));
        let index = unsafe { hsa_queue_add_write_index_relaxed(queue.0, 1) };
        queue.publish(index, barrier(NO_SIGNAL));
        queue.ring(index);
    });
}

#[test]
fn a_malformed_packet_is_named_with_its_doorbell() {
    let messages = [
        "packet 0 of queue 1, submitted by hsa_signal_store_screlease (call 5 of thread 1), has a type that *",
        "packet 0 of queue 2, * has a grid of no dimensions",
    ];
    finds(Misuse::MalformedPacket, &messages, || {
        let program = Program::start();
        tolerant_queue(&program).submit(barrier(NO_SIGNAL).with_header(Header(9)));
        tolerant_queue(&program).submit(Packet::from(dispatch(&program, GFX90A)).with_setup(0));
        assert_eq!(settled(signal(1)), 1);
    });
}

#[test]
fn a_kernel_of_a_destroyed_executable_is_named() {
    let message =
        "packet 0 of queue 1, * dispatches add of executable 1, * destroyed by hsa_executable_destroy *";
    finds(Misuse::DestroyedKernel, &[message], || {
        let program = Program::start();
        let ((executable, dispatch), completion_signal) = (load(&program, GFX90A), signal(1));
        ok(unsafe { hsa_executable_destroy(executable) });
        tolerant_queue(&program)
            .submit(hsa_kernel_dispatch_packet_t { completion_signal, ..dispatch }.into());
        assert_eq!(settled(completion_signal), 1);
    });
}

#[test]
fn a_packet_that_names_a_destroyed_signal_or_freed_arguments_has_a_stale_handle() {
    let messages = [
        "packet 0 of queue 1, * has its arguments in allocation 1 of 64 bytes, * freed by hsa_memory_free *",
        "packet 1 of queue 1, * destroyed by hsa_signal_destroy *",
    ];
    finds(Misuse::StaleHandle, &messages, || {
        let program = Program::start();
        accept_faults();
        let (queue, kernarg_address, gone) = (program.queue(), memory(&program, 64), signal(1));
        ok(unsafe { hsa_memory_free(kernarg_address) });
        queue.submit(hsa_kernel_dispatch_packet_t { kernarg_address, ..dispatch(&program, GFX90A) }.into());
        ok(unsafe { hsa_signal_destroy(gone) });
        queue.submit(barrier(gone));
    });
}
