use std::ptr::{dangling_mut, null_mut};

use super::*;
use crate::device_errors::{mailbox, on_error};
use crate::program::hsa_amd_queue_create_desc_t as Descriptor;

const CANNOT_CREATE: Status = Status::HSA_STATUS_ERROR_INVALID_QUEUE_CREATION;
const EXHAUSTED: Status = Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

fn sound() -> Descriptor {
    Descriptor {
        version: 1,
        queue_size_bytes: 64 * RING_SIZE,
        priority: NORMAL,
        queue: dangling_mut(),
        ..Default::default()
    }
}

fn create(agent: hsa_agent_t, descriptors: &mut [Descriptor]) -> Status {
    unsafe { hsa_amd_queue_create(agent, descriptors.as_mut_ptr(), descriptors.len() as u32) }
}

#[test]
fn a_descriptor_fails_alone_and_the_first_failure_is_the_answer() {
    type Change = fn(&mut Descriptor);
    let cases: [(Change, Status); 19] = [
        (|it| it.version = 2, INVALID),
        (|it| it.queue_size_bytes = 0, INVALID),
        (|it| it.queue_size_bytes = 32, INVALID),
        (|it| it.queue_size_bytes = 2048, INVALID),
        (|it| it.queue_size_bytes = 4097, INVALID),
        (|it| it.queue_size_bytes = 1 << 24, EXHAUSTED),
        (|it| it.priority.0 = 3, INVALID),
        (|it| it.traffic_class = 1, INVALID),
        (|it| it.reserved_header[2] = 1, INVALID),
        (|it| it.reserved[19] = 1, INVALID),
        (|it| it.engine_type = 1, CANNOT_CREATE),
        (|it| (it.engine_type, it.engine.sdma.sdma_engine_id) = (1, 99), INVALID),
        (|it| it.engine_type = 2, CANNOT_CREATE),
        (|it| it.engine_type = 3, INVALID),
        (|it| it.engine.compute.type_ = 3, INVALID),
        (|it| it.engine.compute.reserved = [0, 0, 1], INVALID),
        (|it| it.engine.compute.private_segment_size = 1 << 20, EXHAUSTED),
        (|it| it.engine.compute.cu_mask_count = 32, INVALID),
        (|it| (it.engine.compute.cu_mask, it.engine.compute.cu_mask_count) = (&1, 31), INVALID),
    ];
    let program = Program::start();
    for (number, (change, status)) in cases.into_iter().enumerate() {
        let mut descriptors = [sound(), sound(), Descriptor { engine_type: 2, ..sound() }, sound()];
        change(&mut descriptors[1]);
        assert_eq!(create(program.gpu, &mut descriptors), status, "case {number}");
        let works = |descriptor: Descriptor| {
            (!descriptor.queue.is_null()).then(|| completes_a_barrier(Queue(descriptor.queue)))
        };
        assert_eq!(descriptors.map(works), [Some(true), None, None, Some(true)], "case {number}");
    }
}

#[test]
fn a_call_that_fails_as_a_whole_leaves_the_descriptors_alone() {
    let program = Program::start();
    let mut descriptors = [sound()];
    assert_eq!(unsafe { hsa_amd_queue_create(program.gpu, null_mut(), 1) }, INVALID);
    assert_eq!(create(program.gpu, &mut descriptors[..0]), INVALID);
    assert_eq!(create(hsa_agent_t { handle: 0 }, &mut descriptors), Status::HSA_STATUS_ERROR_INVALID_AGENT);
    assert_eq!(descriptors[0].queue, dangling_mut());
    assert_eq!(create(program.cpu, &mut descriptors), Status::HSA_STATUS_ERROR);
    assert_eq!(create(program.cpu, &mut [Descriptor { flags: 1, ..sound() }]), CANNOT_CREATE);
}

#[test]
fn a_described_queue_has_its_error_callback() {
    let program = Program::start();
    let (callback_data, errors) = mailbox::<(Status, usize, bool)>();
    let mut descriptors = [Descriptor { callback: Some(on_error), callback_data, ..sound() }];
    ok(create(program.gpu, &mut descriptors));
    let queue = Queue(descriptors[0].queue);
    queue.submit(barrier(NO_SIGNAL).with_header(Header(9)));
    assert!(!completes_a_barrier(queue));
    assert_eq!(
        errors.recv().unwrap(),
        (Status::HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, queue.0 as usize, true)
    );
}

#[test]
fn a_limit_on_queues_counts_each_descriptor_and_each_user_of_the_cooperative_queue() {
    on_rocm_10(&[("HSALAB_CONFIG", "[[fault]]\nkind = 'out-of-queues'\nlimit = 2\n")], |program| {
        let mut cooperative = sound();
        cooperative.engine.compute.type_ = hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0;
        for descriptor in [sound(), cooperative, sound()] {
            let mut descriptors = [descriptor; 3];
            assert_eq!(create(program.gpu, &mut descriptors), EXHAUSTED);
            assert_eq!(descriptors.map(|it| it.queue.is_null()), [false, false, true]);
            descriptors[..2].iter().for_each(|it| ok(unsafe { hsa_queue_destroy(it.queue) }));
        }
    });
}
