//! What a client is told of an agent.

use std::ffi::c_char;

use super::{AgentType, Dim3, structures};

structures! {
    MemoryBank = agent_mem_bank { heap_type: u32, flags: u32, width: u32, mem_clk_max: u32, size_in_bytes: u64, }

    Cache = agent_cache {
        processor_id_low: u64,
        size: u64,
        level: u32,
        cache_line_size: u32,
        cache_lines_per_tag: u32,
        association: u32,
        latency: u32,
        type_: u32,
    }

    Link = agent_io_link {
        type_: u32,
        version_major: u32,
        version_minor: u32,
        node_from: u32,
        node_to: u32,
        weight: u32,
        min_latency: u32,
        max_latency: u32,
        min_bandwidth: u32,
        max_bandwidth: u32,
        recommended_transfer_size: u32,
        flags: u32,
    }

    Agent = agent_v0 {
        size: u64,
        id: u64,
        type_: AgentType,
        cpu_cores_count: u32,
        simd_count: u32,
        mem_banks_count: u32,
        caches_count: u32,
        io_links_count: u32,
        cpu_core_id_base: u32,
        simd_id_base: u32,
        max_waves_per_simd: u32,
        lds_size_in_kb: u32,
        gds_size_in_kb: u32,
        num_gws: u32,
        wave_front_size: u32,
        num_xcc: u32,
        cu_count: u32,
        array_count: u32,
        num_shader_banks: u32,
        simd_arrays_per_engine: u32,
        cu_per_simd_array: u32,
        simd_per_cu: u32,
        max_slots_scratch_cu: u32,
        gfx_target_version: u32,
        vendor_id: u16,
        device_id: u16,
        location_id: u32,
        domain: u32,
        drm_render_minor: u32,
        num_sdma_engines: u32,
        num_sdma_xgmi_engines: u32,
        num_sdma_queues_per_engine: u32,
        num_cp_queues: u32,
        max_engine_clk_ccompute: u32,
        max_engine_clk_fcompute: u32,
        sdma_fw_version: u32,
        fw_version: u32,
        capability: u32,
        cu_per_engine: u32,
        max_waves_per_cu: u32,
        family_id: u32,
        workgroup_max_size: u32,
        grid_max_size: u32,
        local_mem_size: u64,
        hive_id: u64,
        gpu_id: u64,
        workgroup_max_dim: Dim3,
        grid_max_dim: Dim3,
        mem_banks: *const MemoryBank,
        caches: *const Cache,
        io_links: *const Link,
        name: *const c_char,
        vendor_name: *const c_char,
        product_name: *const c_char,
        model_name: *const c_char,
        node_id: u32,
        logical_node_id: i32,
        logical_node_type_id: i32,
        runtime_visibility: u32,
        uuid: [u8; 16],
    }
}

// SAFETY: what it points to is never changed or freed.
unsafe impl Send for Agent {}
// SAFETY: as above.
unsafe impl Sync for Agent {}
