use std::ptr::null_mut;

use super::*;
use crate::device_errors::{mailbox, on_error};

use crate::program::{
    hsa_amd_queue_priority_t as Priority, hsa_queue_info_attribute_t as Info, hsa_queue_type_t as Type,
};

const MULTI: Type = Type::HSA_QUEUE_TYPE_MULTI;
/// Pools of one queue, as large as those that `Queue` writes to.
const ONE_RING: [(&str, &str); 2] = [("GPU_MAX_HW_QUEUES", "1"), ("HSA_COUNTED_QUEUE_SIZE", "64")];

fn try_acquire(agent: hsa_agent_t, type_: Type, priority: Priority) -> Result<Queue, Status> {
    let mut queue = null_mut();
    let status =
        unsafe { hsa_amd_counted_queue_acquire(agent, type_, priority, None, null_mut(), 0, &mut queue) };
    status.result().map(|()| Queue(queue))
}

fn acquire(program: &Program) -> Queue {
    try_acquire(program.gpu, MULTI, NORMAL).unwrap()
}

fn release(queue: Queue) -> Status {
    unsafe { hsa_amd_counted_queue_release(queue.0) }
}

fn id(queue: Queue) -> u32 {
    queue_info(queue, Info::HSA_QUEUE_INFO_HW_ID).unwrap()
}

#[test]
fn a_pool_grows_to_four_queues_and_then_shares_the_least_used() {
    on_rocm_10(&[], |program| {
        // Even an idle queue is not taken again while there is room.
        ok(release(acquire(&program)));
        let queues = [(); 7].map(|()| acquire(&program));
        assert_eq!(queues.map(id), [2, 3, 4, 1, 1, 2, 3]);
        assert_eq!(
            queues.map(|it| queue_info(it, Info::HSA_QUEUE_INFO_USE_COUNT)),
            [2_u32, 2, 1, 2, 2, 2, 2].map(Ok)
        );
        [queues[1], queues[6]].into_iter().for_each(|queue| ok(release(queue)));
        assert_eq!(id(acquire(&program)), 3);
        let urgent = try_acquire(program.gpu, MULTI, Priority::HSA_AMD_QUEUE_PRIORITY_HIGH).unwrap();
        assert_eq!((id(urgent), unsafe { (*urgent.0).size }), (5, 16_384));
    });
}

#[test]
fn handles_share_their_indices_only_through_the_functions_and_the_doorbell_leads_to_the_queue() {
    on_rocm_10(&ONE_RING, |program| {
        let handles = [acquire(&program), acquire(&program)];
        assert!(handles[0].0 != handles[1].0 && unsafe { *handles[0].0 == *handles[1].0 });
        assert!((0..100).all(|turn| completes_a_barrier(handles[turn % 2])));
        let written = |queue: *mut hsa_queue_t| unsafe {
            (hsa_queue_load_write_index_relaxed(queue), (*queue.cast::<amd_queue_t>()).write_dispatch_id)
        };
        assert_eq!(handles.map(|handle| written(handle.0)), [(100, 0); 2]);
        let doorbell = unsafe { &*((*handles[0].0).doorbell_signal.handle as *const amd_signal_t) };
        handles.into_iter().for_each(|handle| ok(release(handle)));
        assert_eq!(written(unsafe { doorbell.__bindgen_anon_2.queue_ptr }.cast()), (100, 100));
    });
}

#[test]
fn a_counted_queue_can_only_be_released_and_only_once() {
    let said = on_rocm_10(&ONE_RING, |program| unsafe {
        let (queue, other) = (acquire(&program), acquire(&program));
        let refusals = [
            hsa_amd_queue_set_priority(queue.0, NORMAL),
            hsa_amd_queue_cu_set_mask(queue.0, 32, &1),
            hsa_queue_destroy(queue.0),
        ];
        assert_eq!(refusals, [Status::HSA_STATUS_ERROR_INVALID_QUEUE; 3]);
        ok(release(queue));
        assert_eq!([queue, program.queue()].map(release), [Status::HSA_STATUS_ERROR; 2]);
        assert_eq!(release(Queue(null_mut())), INVALID);
        assert_eq!(
            queue_info::<u32>(queue, Info::HSA_QUEUE_INFO_HW_ID),
            Err(Status::HSA_STATUS_ERROR_INVALID_QUEUE)
        );
        assert!(completes_a_barrier(other));
    });
    for words in ["call hsa_amd_counted_queue_release", "[double-free]", "[stale-handle]"] {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn only_the_first_user_hears_of_an_error() {
    on_rocm_10(&ONE_RING, |program| {
        let [(_, first), (queue, second)] = [(); 2].map(|()| {
            let ((data, errors), mut queue) = (mailbox::<(Status, usize, bool)>(), null_mut());
            ok(unsafe {
                hsa_amd_counted_queue_acquire(program.gpu, MULTI, NORMAL, Some(on_error), data, 0, &mut queue)
            });
            (Queue(queue), errors)
        });
        queue.submit(barrier(NO_SIGNAL).with_header(Header(9)));
        assert!(!completes_a_barrier(queue));
        assert_eq!(first.recv().unwrap().0, Status::HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
        assert!(second.try_recv().is_err());
    });
}

#[test]
fn unsound_requests_are_refused() {
    let program = Program::start();
    let refusal = |agent, type_, priority| try_acquire(agent, type_, priority).err();
    assert_eq!(refusal(program.cpu, MULTI, NORMAL), Some(Status::HSA_STATUS_ERROR_INVALID_AGENT));
    assert_eq!(refusal(program.gpu, MULTI, Priority(3)), Some(INVALID));
    for type_ in [Type::HSA_QUEUE_TYPE_SINGLE, Type::HSA_QUEUE_TYPE_COOPERATIVE] {
        assert_eq!(
            refusal(program.gpu, type_, NORMAL),
            Some(Status::HSA_STATUS_ERROR_INVALID_QUEUE_CREATION)
        );
    }
}

#[test]
fn an_unusable_setting_is_named() {
    for (name, value) in [("GPU_MAX_HW_QUEUES", "many"), ("HSA_COUNTED_QUEUE_SIZE", "100")] {
        let said = on_rocm_10(&[(name, value)], |program| {
            let refusal = try_acquire(program.gpu, MULTI, NORMAL).err();
            assert_eq!(refusal, Some(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES));
        });
        assert!(said.contains(name), "{said}");
    }
}

#[test]
fn a_handle_counts_towards_a_limit_on_queues_and_does_not_outlast_the_runtime() {
    on_rocm_10(&[("HSALAB_CONFIG", "[[fault]]\nkind = 'out-of-queues'\nlimit = 1\n")], |program| {
        ok(release(acquire(&program)));
        let kept = acquire(&program);
        assert_eq!(
            try_acquire(program.gpu, MULTI, NORMAL).err(),
            Some(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES)
        );
        drop(program);
        let _program = Program::start();
        assert_eq!(unsafe { hsa_queue_inactivate(kept.0) }, Status::HSA_STATUS_ERROR_INVALID_QUEUE);
    });
}
