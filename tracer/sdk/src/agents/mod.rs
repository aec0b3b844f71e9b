//! The machine's CPUs and GPUs. Clients ask for them before `hsa_init`, so they come from the driver's topology.

mod topology;
mod visibility;

use std::ffi::{CString, c_char};
use std::fs;
use std::sync::LazyLock;

use hsalab_tracer::NodeId;

use self::topology::{Node, Properties};
use crate::abi::{Agent, AgentType, Cache, Dim3, Link, MemoryBank, size};

/// Ids are not small, so that a client which takes one for a device's number fails here as it would on AMD's library.
const FIRST_ID: u64 = 0x4100;

/// HIP's limit on every GPU.
const MAX_WORKGROUP: u32 = 1024;

pub(crate) fn id(node: NodeId) -> u64 {
    FIRST_ID + u64::from(node.0)
}

pub(crate) fn all() -> &'static [Agent] {
    static AGENTS: LazyLock<Vec<Agent>> = LazyLock::new(|| {
        let mut agents = Vec::new();
        for node in topology::nodes() {
            agents.push(describe(&node, &agents));
        }
        visibility::set(&mut agents);
        agents
    });
    &AGENTS
}

/// A structure whose listed fields are the properties of the same names.
macro_rules! from_properties {
    ($properties:expr => $structure:ident { $($field:ident)*; $($others:tt)* }) => {
        $structure { $($field: $properties.get(stringify!($field).trim_end_matches('_')) as _,)* $($others)* }
    };
}

fn describe(node: &Node, earlier: &[Agent]) -> Agent {
    let number = |name| node.properties.get(name) as u32;
    let type_ = match (number("cpu_cores_count"), number("simd_count")) {
        (1.., _) => AgentType::Cpu,
        (0, 1..) => AgentType::Gpu,
        (0, 0) => AgentType::None,
    };
    let is_gpu = type_ == AgentType::Gpu;
    let cu_count =
        if is_gpu { number("simd_count") / number("simd_per_cu").max(1) } else { number("cpu_cores_count") };
    let num_shader_banks = number("array_count").checked_div(number("simd_arrays_per_engine")).unwrap_or(0);
    let of_gpu = |limit: u32| if is_gpu { limit } else { 0 };
    let dim3 = |[x, y, z]: [u32; 3]| Dim3 { x: of_gpu(x), y: of_gpu(y), z: of_gpu(z) };
    let [name, vendor_name, product_name] =
        if is_gpu { gpu_names(&node.properties) } else { cpu_names() }.map(keep);
    let (mem_banks, caches, io_links) =
        (node.list("mem_banks", bank), node.list("caches", cache), node.list("io_links", link));
    from_properties!(node.properties => Agent {
        cpu_cores_count simd_count cpu_core_id_base simd_id_base max_waves_per_simd lds_size_in_kb gds_size_in_kb num_gws
        wave_front_size array_count simd_arrays_per_engine cu_per_simd_array simd_per_cu max_slots_scratch_cu
        gfx_target_version vendor_id device_id location_id domain drm_render_minor num_sdma_engines num_sdma_xgmi_engines
        num_sdma_queues_per_engine num_cp_queues max_engine_clk_ccompute max_engine_clk_fcompute sdma_fw_version fw_version
        capability local_mem_size hive_id;
        size: size::<Agent>(),
        // The runtime numbers only the nodes that the process may read.
        id: id(NodeId(earlier.len() as u32)),
        logical_node_id: earlier.len() as i32,
        logical_node_type_id: earlier.iter().filter(|agent| agent.type_ == type_).count() as i32,
        node_id: node.number,
        type_,
        name,
        vendor_name,
        product_name,
        model_name: keep(node.line("name")),
        gpu_id: node.line("gpu_id").parse().unwrap_or(0),
        uuid: u128::from(node.properties.get("unique_id")).to_le_bytes(),
        family_id: 0,
        runtime_visibility: 0,
        num_xcc: number("num_xcc").max(1),
        cu_count,
        num_shader_banks,
        cu_per_engine: cu_count.checked_div(num_shader_banks).unwrap_or(0),
        max_waves_per_cu: number("simd_per_cu").saturating_mul(number("max_waves_per_simd")),
        workgroup_max_size: of_gpu(MAX_WORKGROUP),
        workgroup_max_dim: dim3([MAX_WORKGROUP; 3]),
        grid_max_size: of_gpu(u32::MAX),
        grid_max_dim: dim3([i32::MAX as u32, u16::MAX.into(), u16::MAX.into()]),
        mem_banks_count: mem_banks.len() as u32,
        caches_count: caches.len() as u32,
        io_links_count: io_links.len() as u32,
        mem_banks: mem_banks.leak().as_ptr(),
        caches: caches.leak().as_ptr(),
        io_links: io_links.leak().as_ptr(),
    })
}

fn bank(properties: &Properties) -> MemoryBank {
    from_properties!(properties => MemoryBank { heap_type flags width mem_clk_max size_in_bytes; })
}

fn cache(properties: &Properties) -> Cache {
    from_properties!(properties => Cache {
        processor_id_low size level cache_line_size cache_lines_per_tag association latency type_;
    })
}

fn link(properties: &Properties) -> Link {
    from_properties!(properties => Link {
        type_ version_major version_minor node_from node_to weight min_latency max_latency min_bandwidth max_bandwidth
        recommended_transfer_size flags;
    })
}

/// Its name, its vendor's and its product's.
fn gpu_names(properties: &Properties) -> [String; 3] {
    let version = properties.get("gfx_target_version");
    let target = format!("gfx{}{}{:x}", version / 10000 % 100, version / 100 % 100, version % 100);
    let file = format!("/sys/class/drm/renderD{}/device/product_name", properties.get("drm_render_minor"));
    let product =
        Some(fs::read_to_string(file).unwrap_or_default().trim().to_owned()).filter(|name| !name.is_empty());
    [target, "AMD".into(), product.unwrap_or("unknown".into())]
}

fn cpu_names() -> [String; 3] {
    let facts = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        facts.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    [model.unwrap_or_default(), "CPU", model.unwrap_or_default()].map(String::from)
}

fn keep(text: String) -> *const c_char {
    CString::new(text).unwrap_or_default().into_raw()
}
