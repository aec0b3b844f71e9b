//! Which of several mistakes a call reports.

use std::ptr::{null, null_mut};

use crate::child::under;
use crate::program::*;

const INVALID_ARGUMENT: hsa_status_t = hsa_status_t::HSA_STATUS_ERROR_INVALID_ARGUMENT;
const NO_AGENT: hsa_agent_t = hsa_agent_t { handle: 0 };

#[test]
fn lists_are_checked_before_agents() {
    let _program = Program::start();
    let byte = (&raw mut *Box::leak(Box::new(0_u8))).cast();
    let copied =
        unsafe { hsa_amd_memory_async_copy(byte, NO_AGENT, byte, NO_AGENT, 1, 1, null(), signal(1)) };
    assert_eq!(copied, INVALID_ARGUMENT);
}

#[test]
fn older_releases_check_the_memory_before_the_agents_that_may_reach_it() {
    for (release, status) in
        [("6.0", hsa_status_t::HSA_STATUS_ERROR), ("6.3", hsa_status_t::HSA_STATUS_ERROR_INVALID_AGENT)]
    {
        under(&[("HSALAB_ROCM", release)], || {
            let _program = Program::start();
            assert_eq!(
                unsafe { hsa_amd_agents_allow_access(1, &NO_AGENT, null(), release.as_ptr().cast()) },
                status
            );
        });
    }
}

#[test]
fn gpus_that_share_no_hive_copy_on_their_host_engines() {
    for (gpu, uses_host_engine) in [("mi210", true), ("mi250", false)] {
        under(&[("HSALAB_GPU", gpu), ("HSALAB_GPUS", "2")], || {
            let (_program, agents, mut mask) = (Program::start(), crate::attributes::agents(), 0);
            ok(unsafe { hsa_amd_memory_copy_engine_status(agents[1], agents[2], &mut mask) });
            assert_eq!(mask & 2 != 0, uses_host_engine);
        });
    }
}

#[test]
fn a_wait_for_any_gives_up_at_an_unknown_condition() {
    let _program = Program::start();
    let wait = |mut conditions: [hsa_signal_condition_t; 2]| unsafe {
        let (mut signals, mut values, state) =
            ([signal(0); 2], [0; 2], hsa_wait_state_t::HSA_WAIT_STATE_BLOCKED);
        let (signals, values) = (signals.as_mut_ptr(), values.as_mut_ptr());
        hsa_amd_signal_wait_any(2, signals, conditions.as_mut_ptr(), values, u64::MAX, state, null_mut())
    };
    assert_eq!(wait([hsa_signal_condition_t(9), EQUAL]), u32::MAX);
    assert_eq!(wait([EQUAL, hsa_signal_condition_t(9)]), 0);
}

#[test]
fn a_hardware_queue_always_says_that_it_takes_many_producers() {
    let (program, mut queue) = (Program::start(), null_mut());
    let single = hsa_queue_type_t::HSA_QUEUE_TYPE_SINGLE.0;
    ok(unsafe { hsa_queue_create(program.gpu, 64, single, None, null_mut(), 0, 0, &mut queue) });
    assert_eq!(unsafe { *queue }.type_, hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0);
}

#[test]
fn a_soft_queue_refuses_a_bad_mask_before_it_refuses_masks() {
    let (program, mut queue) = (Program::start(), null_mut());
    let region = hsa_region_t { handle: crate::memory::first_pool(program.cpu).handle };
    ok(unsafe { hsa_soft_queue_create(region, 4, 0, 1, signal(0), &mut queue) });
    let statuses = [8, 32].map(|bits| unsafe { hsa_amd_queue_cu_set_mask(queue, bits, &1) });
    assert_eq!(statuses, [INVALID_ARGUMENT, hsa_status_t::HSA_STATUS_ERROR_INVALID_QUEUE]);
}
