use std::ptr::null;

use super::*;
use crate::device_errors::system_events;

use crate::program::{hsa_amd_agent_info_t as Agent, hsa_queue_info_attribute_t as Info};

fn agent_info<T: Default>(agent: hsa_agent_t, attribute: u32) -> Result<T, Status> {
    ask(|value| unsafe { hsa_agent_get_info(agent, hsa_agent_info_t(attribute), value) })
}

fn interface_minor() -> Result<u16, Status> {
    ask(|value| unsafe {
        hsa_system_get_info(hsa_system_info_t::HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR, value)
    })
}

#[test]
fn new_attributes_are_answered_as_for_a_gpu_without_clusters_or_metadata() {
    on_rocm_10(&[], |program| {
        let (gpu, queue) = (program.gpu, program.queue());
        assert_eq!(interface_minor(), Ok(31));
        assert_eq!(agent_info(gpu, Agent::HSA_AMD_AGENT_INFO_CLUSTER_MAX_DIM.0), Ok([1_u64; 3]));
        assert_eq!(
            agent_info(gpu, Agent::HSA_AMD_AGENT_INFO_KERNEL_WG_MAX_DIM.0),
            Ok([0x7fff_ffff_u64, 65535, 65535])
        );
        assert_eq!(agent_info::<bool>(program.cpu, Agent::HSA_AMD_AGENT_INFO_PM4_EMULATION.0), Err(INVALID));
        assert_eq!(queue_info(queue, Info::HSA_QUEUE_INFO_USE_COUNT), Ok(u32::MAX));
        assert_eq!(queue_info(queue, Info::HSA_QUEUE_INFO_HW_ID), Ok(unsafe { (*queue.0).id } as u32));
        let version = Info::HSA_AMD_QUEUE_INFO_PREFETCH_METADATA_DISPATCH_PKT_VERSION_MAJOR;
        assert_eq!(queue_info(queue, version), Ok([0xff_u8, 0]));
        assert_eq!(queue_info::<u32>(queue, Info::HSA_AMD_QUEUE_INFO_SDMA_ENGINE_ID), Err(INVALID));
    });
}

#[test]
fn the_default_release_refuses_the_new_attributes() {
    let program = Program::start();
    assert_eq!(interface_minor(), Ok(15));
    assert_eq!(agent_info::<u64>(program.gpu, Agent::HSA_AMD_AGENT_INFO_CLUSTER_MAX_SIZE.0), Err(INVALID));
    assert_eq!(queue_info::<u32>(program.queue(), Info::HSA_QUEUE_INFO_USE_COUNT), Err(INVALID));
}

#[test]
fn only_the_queue_that_had_a_memory_fault_tells_of_it() {
    on_rocm_10(&[], |program| {
        let (events, faulty, sound) = (system_events(), program.queue(), program.queue());
        faulty.submit(barrier(hsa_signal_t { handle: 0x1240 }));
        assert!(!completes_a_barrier(faulty));
        let (_, fault) = events.recv().unwrap();
        assert_eq!(
            [faulty, sound].map(|it| queue_info(it, Info::HSA_AMD_QUEUE_INFO_VM_FAULT_STATUS)),
            [Ok(true), Ok(false)]
        );
        assert_eq!(queue_info(faulty, Info::HSA_AMD_QUEUE_INFO_VM_FAULT_ADDRESS), Ok(0x1240_u64));
        assert_eq!(queue_info(faulty, Info::HSA_AMD_QUEUE_INFO_VM_FAULT_REASON), Ok(fault.fault_reason_mask));
        // The handler hears of the shutdown too.
        drop(program);
    });
}

#[test]
fn a_signal_that_was_never_stamped_has_times_of_zero() {
    on_rocm_10(&[], |program| {
        let mut times = hsa_amd_profiling_dispatch_time_t { start: 7, end: 7 };
        ok(unsafe { hsa_amd_profiling_get_dispatch_time(program.gpu, signal(1), &mut times) });
        assert_eq!((times.start, times.end), (0, 0));
    });
}

#[test]
fn only_a_signal_that_interrupts_has_an_event_id_which_is_that_in_its_structure() {
    let _program = Program::start();
    let (mut quiet, gpu_only) = (NO_SIGNAL, hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_AMD_GPU_ONLY);
    ok(unsafe { hsa_signal_destroy(signal(0)) });
    ok(unsafe { hsa_amd_signal_create(0, 0, null(), gpu_only.0.into(), &mut quiet) });
    let signals = [quiet, signal(0), signal(0)];
    let ids =
        signals.map(|it| ask::<u32>(|id| unsafe { hsa_amd_signal_get_event_id(it, id.cast()) }).unwrap());
    assert!(ids[0] == 0 && ids[1] != 0 && ids[2] != 0 && ids[1] != ids[2], "{ids:?}");
    assert_eq!(signals.map(|it| unsafe { (*(it.handle as *const amd_signal_t)).event_id }), ids);
}

#[test]
fn only_a_gpu_can_be_preloaded() {
    let program = Program::start();
    ok(unsafe { hsa_amd_agent_preload(program.gpu, 0) });
    assert_eq!(unsafe { hsa_amd_agent_preload(program.cpu, 0) }, Status::HSA_STATUS_ERROR_INVALID_AGENT);
}

#[test]
fn an_image_function_without_a_slot_fails_and_says_so_once() {
    let said = on_rocm_10(&[], |program| {
        for _ in 0..2 {
            let status = unsafe { hsa_ext_image_destroy_v2(program.gpu, Default::default()) };
            assert_eq!(status, Status::HSA_STATUS_ERROR_NOT_INITIALIZED);
        }
    });
    assert_eq!(said.matches("hsa_ext_image_destroy_v2 is not supported").count(), 1, "{said}");
}
