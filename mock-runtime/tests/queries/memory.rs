use std::ffi::c_void;
use std::ptr::{null, null_mut, without_provenance_mut};

use crate::attributes::{agents, collect};
use crate::child::under;
use crate::program::*;

pub fn first_pool(agent: hsa_agent_t) -> hsa_amd_memory_pool_t {
    let mut pools = Vec::new();
    ok(unsafe { hsa_amd_agent_iterate_memory_pools(agent, Some(collect), (&raw mut pools).cast()) });
    pools[0]
}

fn allocate(agent: hsa_agent_t, size: usize, flags: u32) -> Result<*mut c_void, hsa_status_t> {
    let mut memory = null_mut();
    unsafe { hsa_amd_memory_pool_allocate(first_pool(agent), size, flags, &mut memory) }
        .result()
        .map(|()| memory)
}

fn info(memory: *mut c_void) -> hsa_amd_pointer_info_t {
    let mut info =
        hsa_amd_pointer_info_t { size: size_of::<hsa_amd_pointer_info_t>() as u32, ..Default::default() };
    ok(unsafe { hsa_amd_pointer_info(memory, &mut info, None, null_mut(), null_mut()) });
    info
}

#[test]
fn eight_large_gpus_fill_up_and_cost_the_host_nothing() {
    under(&[("HSALAB_GPU", "mi300x"), ("HSALAB_GPUS", "8")], || {
        let _program = Program::start();
        for &gpu in &agents()[1..] {
            allocate(gpu, 191 << 30, 0).unwrap();
            assert_eq!(allocate(gpu, 1 << 30, 0), Err(hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES));
        }
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:");
        assert!(peak.nth(1).unwrap().parse::<u64>().unwrap() < 64 << 10, "{status}");
    });
}

#[test]
fn the_oldest_release_knows_no_flags_and_only_whole_granules() {
    for (release, size, takes_flags) in [("5.2", 8192, false), ("6.0", 5000, true)] {
        under(&[("HSALAB_ROCM", release)], || {
            let program = Program::start();
            assert_eq!(info(allocate(program.gpu, 5000, 0).unwrap()).sizeInBytes, size);
            assert_eq!(allocate(program.gpu, 5000, 1).is_ok(), takes_flags);
        });
    }
}

#[test]
fn a_fill_repeats_the_low_byte_until_a_gpu_can_reach_the_memory() {
    let program = Program::start();
    let memory = allocate(program.cpu, 4, 0).unwrap();
    let filled = || unsafe {
        ok(hsa_amd_memory_fill(memory, 0x0102_0304, 1));
        memory.cast::<u32>().read()
    };
    assert_eq!(filled(), 0x0404_0404);
    ok(unsafe { hsa_amd_agents_allow_access(1, &program.gpu, null(), memory) });
    assert_eq!(filled(), 0x0102_0304);
}

#[test]
fn user_data_sticks_only_to_the_start_of_an_allocation() {
    let program = Program::start();
    let memory = allocate(program.cpu, 64, 0).unwrap();
    ok(unsafe { hsa_amd_pointer_info_set_userdata(memory, without_provenance_mut(1)) });
    ok(unsafe { hsa_amd_pointer_info_set_userdata(memory.byte_add(8), without_provenance_mut(2)) });
    assert_eq!(info(memory).userData.addr(), 1);
}
