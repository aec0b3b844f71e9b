use std::ffi::c_void;
use std::ptr::null;

use crate::child::under;
use crate::program::*;

pub fn agents() -> Vec<hsa_agent_t> {
    let mut agents: Vec<hsa_agent_t> = Vec::new();
    ok(unsafe { hsa_iterate_agents(Some(collect), (&raw mut agents).cast()) });
    agents
}

pub unsafe extern "C" fn collect<T>(object: T, list: *mut c_void) -> hsa_status_t {
    unsafe { (*list.cast::<Vec<T>>()).push(object) };
    hsa_status_t::HSA_STATUS_SUCCESS
}

#[test]
fn a_release_refuses_what_was_added_after_it() {
    for (release, known) in
        [("5.2", 0), ("5.5", 1), ("5.6", 2), ("6.0", 3), ("6.1", 4), ("6.3", 5), ("7.2", 6)]
    {
        under(&[("HSALAB_ROCM", release)], || {
            let program = Program::start();
            let out = (&raw mut *Box::leak(Box::new(0_u64))).cast::<c_void>();
            let nearest_cpu = hsa_agent_info_t(hsa_amd_agent_info_t::HSA_AMD_AGENT_INFO_NEAREST_CPU.0);
            let location = hsa_amd_memory_pool_info_t::HSA_AMD_MEMORY_POOL_INFO_LOCATION;
            let pc_sampling = hsa_extension_t::HSA_EXTENSION_AMD_PC_SAMPLING.0 as u16;
            let oldest_first = unsafe {
                [
                    hsa_amd_memory_pool_get_info(crate::memory::first_pool(program.gpu), location, out),
                    hsa_status_string(hsa_status_t::HSA_STATUS_ERROR_OUT_OF_REGISTERS, &mut null()),
                    hsa_agent_get_info(program.gpu, nearest_cpu, out),
                    hsa_system_get_info(hsa_system_info_t::HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR, out),
                    hsa_system_extension_supported(pc_sampling, 1, 0, out.cast()),
                    hsa_isa_from_name(c"amdgcn-amd-amdhsa--gfx950".as_ptr(), out.cast()),
                ]
            };
            assert_eq!(
                oldest_first.map(|status| status.result().is_ok()),
                std::array::from_fn(|at| at < known)
            );
        });
    }
}

#[test]
fn image_limits_have_a_zero_for_each_dimension() {
    let program = Program::start();
    let (attribute, mut limits) = (hsa_agent_info_t(HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS.0), [9_u32; 4]);
    ok(unsafe { hsa_agent_get_info(program.gpu, attribute, limits.as_mut_ptr().cast()) });
    assert_eq!(limits, [0, 0, 0, 9]);
}

#[test]
fn visible_devices_come_in_the_order_named_and_keep_their_nodes() {
    let node = |agent| {
        let mut node = u32::MAX;
        ok(unsafe {
            hsa_agent_get_info(agent, hsa_agent_info_t::HSA_AGENT_INFO_NODE, (&raw mut node).cast())
        });
        node
    };
    for (list, nodes) in [("3,GPU-0000000000000002", &[0, 4, 2][..]), ("2,9,0", &[0, 3]), ("", &[0])] {
        under(&[("HSALAB_GPUS", "4"), ("ROCR_VISIBLE_DEVICES", list)], || {
            let _program = Program::start();
            assert_eq!(Vec::from_iter(agents().into_iter().map(node)), nodes);
        });
    }
    under(&[("ROCR_VISIBLE_DEVICES", ",0")], || {
        assert_eq!(unsafe { hsa_init() }, hsa_status_t::HSA_STATUS_ERROR)
    });
}

#[test]
fn only_a_process_with_hip_5_loses_the_extended_system_pool() {
    let folder = tempfile::tempdir().unwrap();
    for (name, count) in [("libamdhip64.so.5", 3), ("libamdhip64.so.6", 4)] {
        under(&[("LIBRARY", name)], || {
            let path = folder.path().join(name);
            let mut cc = std::process::Command::new("cc");
            cc.args(["-shared", "-xc", "/dev/null", &format!("-Wl,-soname,{name}"), "-o"]).arg(&path);
            assert!(cc.status().unwrap().success());
            let path = std::ffi::CString::new(path.to_str().unwrap()).unwrap();
            assert!(!unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) }.is_null());

            let (program, mut pools) = (Program::start(), Vec::<hsa_amd_memory_pool_t>::new());
            ok(unsafe {
                hsa_amd_agent_iterate_memory_pools(program.cpu, Some(collect), (&raw mut pools).cast())
            });
            assert_eq!(pools.len(), count);
        });
    }
}
