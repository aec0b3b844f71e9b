use super::*;
use crate::code_objects::{GFX90A, dispatch, load};

#[test]
fn freeing_the_memory_of_pending_work_names_the_work() {
    let messages = [
        "hsa_memory_free * frees allocation 1 of 64 bytes, * needed for packet 1 of queue 1, submitted by \
         hsa_signal_store_screlease *",
        "hsa_memory_free * frees allocation 2 of 1048576 bytes, * for copy 1, submitted by hsa_amd_memory_async_copy *",
        "hsa_amd_memory_unlock * frees locked range 1 of 1048576 bytes, * for copy 1, *",
    ];
    finds(Misuse::FreeInFlight, &messages, || unsafe {
        const SIZE: usize = 1 << 20;
        let program = Program::start();
        accept_faults();
        let (queue, kernarg_address) = (program.queue(), memory(&program, 64));
        queue.submit(barrier_after(signal(1)));
        queue.submit(hsa_kernel_dispatch_packet_t { kernarg_address, ..dispatch(&program, GFX90A) }.into());
        ok(hsa_memory_free(kernarg_address));

        let (to, mut own, mut locked) = (memory(&program, SIZE), vec![0_u8; SIZE], null_mut());
        ok(hsa_amd_memory_lock(own.as_mut_ptr().cast(), SIZE, null_mut(), 0, &mut locked));
        let done = copy(&program, to, locked, SIZE);
        ok(hsa_memory_free(to));
        ok(hsa_amd_memory_unlock(own.as_mut_ptr().cast()));
        assert_eq!(settled(done), 1);
    });
}

#[test]
fn destroying_what_pending_work_needs_names_the_oldest_such_work() {
    let messages = [
        "hsa_signal_destroy * destroys signal 1, * needed for packet 0 of queue 1, submitted by * of thread 1)",
        "hsa_signal_destroy * destroys signal 2, * needed for packet 1 of queue 1, *",
        "hsa_executable_destroy * destroys executable 1, * needed for packet 1 of queue 1, *",
        "hsa_queue_destroy * destroys queue 1, * needed for packet 0 of queue 1, *, and for 1 more",
        "hsa_signal_destroy * needed for copy 1, *",
    ];
    finds(Misuse::DestroyInFlight, &messages, || unsafe {
        let program = Program::start();
        let (gate, completion_signal, queue) = (signal(1), signal(1), program.queue());
        let (executable, dispatch) = load(&program, GFX90A);
        queue.submit(barrier_after(gate));
        queue.submit(hsa_kernel_dispatch_packet_t { completion_signal, ..dispatch }.into());
        ok(hsa_signal_destroy(gate));
        ok(hsa_signal_destroy(completion_signal));
        // This one has the same handle, and no work.
        ok(hsa_signal_destroy(signal(0)));
        ok(hsa_executable_destroy(executable));
        ok(hsa_queue_destroy(queue.0));
        ok(hsa_signal_destroy(copy(&program, memory(&program, 8), memory(&program, 8), 8)));
    });
}

#[test]
fn finished_or_abandoned_work_needs_nothing() {
    let run = run("all = 'fail'", || unsafe {
        let program = Program::start();
        let (queue, gate, completion_signal) = (program.queue(), signal(1), signal(1));
        let (kernarg_address, to) = (memory(&program, 64), memory(&program, 64));
        let (executable, dispatch) = load(&program, GFX90A);
        queue.submit(hsa_kernel_dispatch_packet_t { completion_signal, kernarg_address, ..dispatch }.into());
        queue.submit(barrier_after(gate));
        let copied = copy(&program, to, kernarg_address, 64);
        assert_eq!([settled(completion_signal), settled(copied)], [0, 0]);
        ok(hsa_executable_destroy(executable));
        ok(hsa_queue_inactivate(queue.0));
        ok(hsa_queue_destroy(queue.0));
        [kernarg_address, to].into_iter().for_each(|memory| ok(hsa_memory_free(memory)));
        [gate, completion_signal, copied].into_iter().for_each(|signal| ok(hsa_signal_destroy(signal)));
    });
    assert_eq!(run.ended.passed(), "hsalab: kernels take time but do not execute, as --kernels skip asks\n");
}
