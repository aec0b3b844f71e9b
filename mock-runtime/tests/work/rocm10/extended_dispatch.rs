use std::ptr::null_mut;

use super::*;
use crate::code_objects::{GFX90A, dispatch};
use crate::device_errors::{mailbox, on_error};
use crate::program::hsa_amd_ext_kernel_dispatch_packet_t as Extended;

/// A sound packet without the barrier bit. Its grid has no rows, so it needs no arguments.
fn extended(program: &Program, dep_signal: hsa_signal_t, completion_signal: hsa_signal_t) -> Extended {
    Extended {
        amd_format: 3,
        setup: 2,
        workgroup_size_x: 64,
        workgroup_size_y: 1,
        cluster_count_x: 1,
        cluster_size_x: 1,
        kernel_object: dispatch(program, GFX90A).kernel_object,
        dep_signal,
        completion_signal,
        ..Default::default()
    }
}

#[test]
fn a_dependency_holds_later_packets_back_but_the_kernel_does_not() {
    on_rocm_10(&[("HSALAB_CONFIG", "[[fault]]\nkind = 'endless-kernel'\nnth = 1\n")], |program| {
        let (queue, gate, endless, later) = (program.queue(), signal(1), signal(1), signal(1));
        queue.submit(extended(&program, gate, endless).into());
        queue.submit(extended(&program, NO_SIGNAL, later).into());
        assert_eq!((settled(later), unsafe { hsa_queue_load_read_index_relaxed(queue.0) }), (1, 0));
        unsafe { hsa_signal_store_relaxed(gate, 0) };
        assert_eq!((settled(later), settled(endless)), (0, 1));
    });
}

#[test]
fn an_extended_dispatch_is_checked_as_a_plain_one_is_and_its_grid_must_fit() {
    on_rocm_10(&[], |program| {
        let sound = extended(&program, NO_SIGNAL, NO_SIGNAL);
        for (packet, status) in [
            (Extended { setup: 0, ..sound }, Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS),
            (Extended { kernel_object: 64, ..sound }, Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT),
            (Extended { workgroup_size_x: 1025, ..sound }, INVALID),
            (Extended { cluster_count_x: 1 << 26, ..sound }, Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS),
        ] {
            let ((data, errors), mut queue) = (mailbox::<(Status, usize, bool)>(), null_mut());
            ok(unsafe {
                hsa_queue_create(program.gpu, RING_SIZE, 0, Some(on_error), data, 0, 0, &mut queue)
            });
            Queue(queue).submit(packet.into());
            assert!(!completes_a_barrier(Queue(queue)));
            assert_eq!(errors.recv().unwrap().0, status);
        }
    });
}

#[test]
fn destroying_a_pending_dependency_is_a_misuse() {
    let said = on_rocm_10(&[], |program| {
        let gate = signal(1);
        program.queue().submit(extended(&program, gate, NO_SIGNAL).into());
        ok(unsafe { hsa_signal_destroy(gate) });
    });
    assert!(
        said.contains("[destroy-in-flight]") && said.contains("needed for packet 0 of queue 1"),
        "{said}"
    );
}

#[test]
fn a_deadlock_is_followed_through_a_dependency() {
    // With more threads, the test harness has one that waits with a timeout.
    let ended = in_child(&[("HSALAB_ROCM", "10"), ("RUST_TEST_THREADS", "1")], || {
        let program = Program::start();
        let (gate, done) = (signal(1), signal(1));
        program.queue().submit(extended(&program, gate, done).into());
        unsafe {
            hsa_signal_wait_relaxed(done, EQUAL, 0, u64::MAX, hsa_wait_state_t::HSA_WAIT_STATE_BLOCKED)
        };
    });
    let said = ended.stderr;
    assert!(said.contains("(kernel add)") && said.contains("the launch of packet 0 of queue 1"), "{said}");
}

#[test]
fn before_rocm_10_it_is_an_unknown_vendor_packet() {
    let said = in_child(&[], || {
        let program = Program::start();
        let done = signal(1);
        program.queue().submit(Extended { kernel_object: 0, ..extended(&program, signal(1), done) }.into());
        assert_eq!(settled(done), 0);
    });
    assert!(said.passed().contains("vendor packets of format 3 complete without any effect"));
}
