//! Asks a runtime to describe itself and its agents.

use std::ffi::c_void;

use hsalab_os::loader::LoadedLibrary;

use crate::abi::sys::*;
use crate::abi::{ApiTable, Operation, Table};
use crate::core::functions::DIRECT;
use crate::{Agent, AgentKind, NodeId, OperationSet, Properties, Runtime};

/// The functions without which nothing can be traced.
pub(crate) const ESSENTIAL: &[Operation] =
    &[Operation::hsa_system_get_info, Operation::hsa_iterate_agents, Operation::hsa_agent_get_info];

pub(crate) fn describe(table: ApiTable<'_>, agents: Vec<Agent>, swapped: OperationSet) -> Runtime {
    let unknown_in = |tables: &[Table]| tables.iter().map(|&each| table.unknown_slots(each)).sum::<usize>();
    let unknown_functions = unknown_in(Table::ALL);
    let harmless_functions = unknown_functions - unknown_in(&[Table::Core, Table::Amd]);
    let library = table.table(Table::Core).and_then(|core| LoadedLibrary::holding(core.as_ptr().cast()));
    Runtime {
        library: library.map(|library| library.path()),
        release: table.release(),
        agents,
        swapped,
        unknown_functions,
        harmless_functions,
    }
}

/// Lists the attached runtime's agents.
pub(crate) fn agents() -> Vec<Agent> {
    unsafe extern "C" fn add(handle: hsa_agent_t, agents: *mut c_void) -> hsa_status_t {
        // SAFETY: the pointer is the one passed below.
        let agents = unsafe { &mut *agents.cast::<Vec<Agent>>() };
        agents.push(describe_agent(handle, agents));
        hsa_status_t::HSA_STATUS_SUCCESS
    }

    let mut agents = Vec::new();
    // SAFETY: the function is essential, and the vector outlives the iteration.
    unsafe { DIRECT.hsa_iterate_agents(Some(add), (&raw mut agents).cast()) };
    agents
}

fn describe_agent(handle: hsa_agent_t, earlier: &[Agent]) -> Agent {
    let number = |attribute| info(handle, attribute).map(|[a, b, c, d, ..]| u32::from_ne_bytes([a, b, c, d]));
    let text = |attribute| {
        let bytes = info(handle, attribute).unwrap_or([0; _]);
        String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
    };
    let kind = match number(hsa_agent_info_t::HSA_AGENT_INFO_DEVICE.0).map(hsa_device_type_t) {
        Some(hsa_device_type_t::HSA_DEVICE_TYPE_CPU) => AgentKind::Cpu,
        Some(hsa_device_type_t::HSA_DEVICE_TYPE_GPU) => AgentKind::Gpu,
        _ => AgentKind::Other,
    };
    let node = number(hsa_amd_agent_info_s::HSA_AMD_AGENT_INFO_DRIVER_NODE_ID.0);
    let count = |attribute| number(attribute).unwrap_or(0);
    let properties = Properties {
        memory: largest_pool(handle, hsa_amd_segment_t::HSA_AMD_SEGMENT_GLOBAL),
        compute_units: count(hsa_amd_agent_info_s::HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT.0),
        simds_per_unit: count(hsa_amd_agent_info_s::HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU.0),
        waves_per_unit: count(hsa_amd_agent_info_s::HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU.0),
        wavefront_size: count(hsa_agent_info_t::HSA_AGENT_INFO_WAVEFRONT_SIZE.0),
        max_workgroup_size: count(hsa_agent_info_t::HSA_AGENT_INFO_WORKGROUP_MAX_SIZE.0),
        lds_size: largest_pool(handle, hsa_amd_segment_t::HSA_AMD_SEGMENT_GROUP) as u32,
        clock_mhz: count(hsa_amd_agent_info_s::HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY.0),
    };
    Agent {
        handle,
        properties,
        node: NodeId(node.unwrap_or(earlier.len() as u32)),
        kind,
        index: earlier.iter().filter(|agent| agent.kind == kind).count() as u32,
        name: text(hsa_agent_info_t::HSA_AGENT_INFO_NAME.0),
        product: text(hsa_amd_agent_info_s::HSA_AMD_AGENT_INFO_PRODUCT_NAME.0),
        uuid: text(hsa_amd_agent_info_s::HSA_AMD_AGENT_INFO_UUID.0),
    }
}

/// The size of an agent's largest pool in a segment. Its pools are views of the same memory.
fn largest_pool(agent: hsa_agent_t, segment: hsa_amd_segment_t) -> u64 {
    type Search = (hsa_amd_segment_t, usize);

    unsafe extern "C" fn measure(pool: hsa_amd_memory_pool_t, search: *mut c_void) -> hsa_status_t {
        use hsa_amd_memory_pool_info_t as Info;
        let mut found: Search = (hsa_amd_segment_t(u32::MAX), 0);
        // SAFETY: the pointer is the one passed below, and each attribute has the type that receives it.
        let (wanted, largest) = unsafe {
            DIRECT.hsa_amd_memory_pool_get_info(
                pool,
                Info::HSA_AMD_MEMORY_POOL_INFO_SEGMENT,
                (&raw mut found.0).cast(),
            );
            DIRECT.hsa_amd_memory_pool_get_info(
                pool,
                Info::HSA_AMD_MEMORY_POOL_INFO_SIZE,
                (&raw mut found.1).cast(),
            );
            &mut *search.cast::<Search>()
        };
        if found.0 == *wanted {
            *largest = found.1.max(*largest);
        }
        hsa_status_t::HSA_STATUS_SUCCESS
    }

    let mut search: Search = (segment, 0);
    if DIRECT.has(Operation::hsa_amd_agent_iterate_memory_pools)
        && DIRECT.has(Operation::hsa_amd_memory_pool_get_info)
    {
        // SAFETY: the runtime has both functions, and the search outlives the iteration.
        unsafe { DIRECT.hsa_amd_agent_iterate_memory_pools(agent, Some(measure), (&raw mut search).cast()) };
    }
    search.1 as u64
}

/// Reads an attribute of at most 64 bytes.
fn info(agent: hsa_agent_t, attribute: u32) -> Option<[u8; 64]> {
    #[repr(align(8))]
    struct Value([u8; 64]);

    let mut value = Value([0; _]);
    // SAFETY: the function is essential, and no attribute read here is larger than the value.
    let status =
        unsafe { DIRECT.hsa_agent_get_info(agent, hsa_agent_info_t(attribute), (&raw mut value).cast()) };
    (status == hsa_status_t::HSA_STATUS_SUCCESS).then_some(value.0)
}
