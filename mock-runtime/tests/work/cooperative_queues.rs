use std::ptr::null_mut;

use crate::child::in_child;
use crate::program::*;

fn cooperative(program: &Program) -> *mut hsa_queue_t {
    let (mut queue, type_) = (null_mut(), hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0);
    ok(unsafe { hsa_queue_create(program.gpu, 128, type_, None, null_mut(), 0, 0, &mut queue) });
    queue
}

unsafe extern "C" fn note_first_gpu(agent: hsa_agent_t, program: *mut std::ffi::c_void) -> hsa_status_t {
    let program = unsafe { &mut *program.cast::<Program>() };
    program.gpu = agent;
    if agent == program.cpu { hsa_status_t::HSA_STATUS_SUCCESS } else { hsa_status_t::HSA_STATUS_INFO_BREAK }
}

#[test]
fn all_users_of_a_gpu_get_one_cooperative_queue_which_the_last_of_them_destroys() {
    let said = in_child(&[("HSALAB_ROCM", "6.2"), ("HSALAB_GPUS", "2")], || unsafe {
        let mut program = Program::start();
        let (queue, gate, done) = (cooperative(&program), signal(1), signal(1));
        assert_eq!((cooperative(&program), (*queue).size), (queue, 64));
        let mut waiting = hsa_barrier_and_packet_t::from(barrier(done));
        waiting.dep_signal[0] = gate;
        Queue(queue).submit(waiting.into());
        ok(hsa_queue_destroy(queue));
        hsa_signal_store_relaxed(gate, 0);
        assert_eq!(settled(done), 0);

        let id = (*queue).id;
        ok(hsa_queue_destroy(queue));
        let next = cooperative(&program);
        assert_ne!((*next).id, id);
        let _ = hsa_iterate_agents(Some(note_first_gpu), (&raw mut program).cast());
        assert_ne!(cooperative(&program), next);
    });
    assert!(!said.passed().contains("in-flight"));
}

#[test]
fn the_cooperative_queue_is_large_from_6_3() {
    assert_eq!(unsafe { (*cooperative(&Program::start())).size }, 16_384);
}
