//! Agents and their attributes.

use std::ffi::c_void;

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_agent_info_t as Core, hsa_amd_agent_info_t as Amd, *};
use hsalab_mock_model::platform::profile::GPU_COUNTER_HZ;
use hsalab_mock_model::platform::profile::limits;
use hsalab_mock_model::platform::topology::{Device, GpuDevice};
use hsalab_mock_model::platform::{Agent, Platform};
use hsalab_os::loader::Library;

use super::arguments::{Visitor, give, require, require_profile, visit};
use super::attribute::{UNKNOWN, Value, answer};
use super::releases::VERSION;
use super::system::TIMESTAMP_HZ;
use super::{Call, Result, Status, extension, isa, releases};

const SCRATCH_PER_DIE: u64 = 4 << 30;

pub(crate) unsafe fn iterate(call: &Call, callback: Visitor<hsa_agent_t>, data: *mut c_void) -> Result {
    let list = || Ok(call.lock()?.platform.agents().iter().map(|agent| agent.handle).collect());
    // SAFETY: the caller gave us the callback for this.
    unsafe { visit(callback, data, list) }
}

pub(crate) unsafe fn get_info(
    call: &Call,
    agent: hsa_agent_t,
    attribute: Core,
    value: *mut c_void,
) -> Result {
    let compute = || {
        // The dynamic loader's lock must not be taken inside ours.
        let claims_images = image_limits(attribute.0).is_some() && hip_needs_images();
        let runtime = call.lock()?;
        let agent = *runtime.platform.agent(call, agent)?;
        require(
            runtime.platform.release >= releases::agent_attribute(Amd(attribute.0), device_type(&agent)),
        )?;
        if Amd(attribute.0) != Amd::HSA_AMD_AGENT_INFO_CLOCK_COUNTERS {
            let of_images = image_info(&agent, attribute.0, claims_images);
            return of_images.map_or_else(|| info(&runtime.platform, &agent, attribute), Ok);
        }
        drop(runtime);
        Ok(if agent.is_gpu() { clock_counters(call.timestamp()) } else { [0_u64; 4].into() })
    };
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, compute) }
}

/// The GPU's, the CPU's and the system's counter, and the rate of the last.
fn clock_counters(now: u64) -> Value {
    [now / (TIMESTAMP_HZ / GPU_COUNTER_HZ), now, now, TIMESTAMP_HZ].into()
}

fn info(platform: &Platform, agent: &Agent, attribute: Core) -> Result<Value> {
    core_info(platform, agent, attribute)
        .or_else(|| amd_info(agent, Amd(attribute.0)))
        .or_else(|| gpu_info(platform, agent, agent.gpu()?, Amd(attribute.0)))
        .ok_or(UNKNOWN)
}

fn device_type(agent: &Agent) -> hsa_device_type_t {
    if agent.is_gpu() {
        hsa_device_type_t::HSA_DEVICE_TYPE_GPU
    } else {
        hsa_device_type_t::HSA_DEVICE_TYPE_CPU
    }
}

/// The first value for a GPU, and the second for a CPU.
fn either<T: Into<Value>>(agent: &Agent, gpu: T, cpu: T) -> Value {
    if agent.is_gpu() { gpu } else { cpu }.into()
}

/// A number that a GPU has, and that is 0 for a CPU.
fn of_gpu<T: Default + Into<Value>>(agent: &Agent, number: impl FnOnce(&GpuDevice) -> T) -> Value {
    agent.gpu().map(number).unwrap_or_default().into()
}

fn core_info(platform: &Platform, agent: &Agent, attribute: Core) -> Option<Value> {
    // ROCr leaves the last byte of a GPU's names alone.
    let name = |text| Value::field(text, if agent.is_gpu() { 63 } else { 64 });
    Some(match attribute {
        Core::HSA_AGENT_INFO_NAME => name(agent.name()),
        Core::HSA_AGENT_INFO_VENDOR_NAME => name(if agent.is_gpu() { "AMD" } else { "CPU" }),
        Core::HSA_AGENT_INFO_FEATURE => {
            either(agent, hsa_agent_feature_t::HSA_AGENT_FEATURE_KERNEL_DISPATCH, hsa_agent_feature_t(0))
        }
        Core::HSA_AGENT_INFO_MACHINE_MODEL => hsa_machine_model_t::HSA_MACHINE_MODEL_LARGE.into(),
        Core::HSA_AGENT_INFO_PROFILE => {
            either(agent, hsa_profile_t::HSA_PROFILE_BASE, hsa_profile_t::HSA_PROFILE_FULL)
        }
        Core::HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE
        | Core::HSA_AGENT_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES => {
            hsa_default_float_rounding_mode_t::HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR.into()
        }
        Core::HSA_AGENT_INFO_FAST_F16_OPERATION => agent.is_gpu().into(),
        Core::HSA_AGENT_INFO_WAVEFRONT_SIZE => of_gpu(agent, |gpu| gpu.target.wavefront_size()),
        Core::HSA_AGENT_INFO_WORKGROUP_MAX_DIM => of_gpu(agent, |_| [limits::WORKGROUP_SIZE; 3]),
        Core::HSA_AGENT_INFO_WORKGROUP_MAX_SIZE => of_gpu(agent, |_| u32::from(limits::WORKGROUP_SIZE)),
        Core::HSA_AGENT_INFO_GRID_MAX_DIM => of_gpu(agent, |_| releases::largest_grid(platform.release)),
        Core::HSA_AGENT_INFO_GRID_MAX_SIZE if platform.release >= Release::V10_0 => {
            of_gpu(agent, |_| i32::MAX as u32)
        }
        Core::HSA_AGENT_INFO_GRID_MAX_SIZE => of_gpu(agent, |_| u32::MAX),
        Core::HSA_AGENT_INFO_FBARRIER_MAX_SIZE => of_gpu(agent, |_| limits::FBARRIERS),
        Core::HSA_AGENT_INFO_QUEUES_MAX => of_gpu(agent, |_| limits::QUEUES),
        Core::HSA_AGENT_INFO_QUEUE_MIN_SIZE => of_gpu(agent, |_| limits::QUEUE_MIN_SIZE),
        Core::HSA_AGENT_INFO_QUEUE_MAX_SIZE => of_gpu(agent, |_| limits::QUEUE_MAX_SIZE),
        Core::HSA_AGENT_INFO_QUEUE_TYPE => hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.into(),
        Core::HSA_AGENT_INFO_NODE => agent.node.into(),
        Core::HSA_AGENT_INFO_DEVICE => device_type(agent).into(),
        Core::HSA_AGENT_INFO_CACHE_SIZE => {
            [0, 1, 2, 3].map(|level| agent.cache_kib().get(level).map_or(0, |kib| kib * 1024)).into()
        }
        Core::HSA_AGENT_INFO_ISA => of_gpu(agent, |gpu| isa::handle(gpu.target).handle),
        Core::HSA_AGENT_INFO_EXTENSIONS => either(agent, extension::mask(), [0; 128]),
        Core::HSA_AGENT_INFO_VERSION_MAJOR => VERSION.0.into(),
        Core::HSA_AGENT_INFO_VERSION_MINOR => VERSION.1.into(),
        _ => return None,
    })
}

/// AMD's attributes that every agent has.
fn amd_info(agent: &Agent, attribute: Amd) -> Option<Value> {
    let (compute_units, clock_mhz) = match agent.device {
        Device::Cpu(cpu) => (cpu.threads, cpu.clock_mhz),
        Device::Gpu(gpu) => (gpu.profile.compute_units, gpu.profile.clock_mhz),
    };
    Some(match attribute {
        Amd::HSA_AMD_AGENT_INFO_CHIP_ID => of_gpu(agent, |gpu| gpu.profile.chip_id),
        Amd::HSA_AMD_AGENT_INFO_CACHELINE_SIZE => 64_u32.into(),
        Amd::HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT => compute_units.into(),
        Amd::HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY => clock_mhz.into(),
        Amd::HSA_AMD_AGENT_INFO_DRIVER_NODE_ID => agent.node.into(),
        Amd::HSA_AMD_AGENT_INFO_MAX_ADDRESS_WATCH_POINTS => either(agent, 4_u32, 1),
        Amd::HSA_AMD_AGENT_INFO_BDFID => of_gpu(agent, |gpu| gpu.pci_bus() << 8),
        Amd::HSA_AMD_AGENT_INFO_DOMAIN => 0_u32.into(),
        Amd::HSA_AMD_AGENT_INFO_PRODUCT_NAME => Value::field(agent.product(), 64),
        Amd::HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU => of_gpu(agent, |gpu| gpu.profile.waves_per_unit),
        Amd::HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU => of_gpu(agent, |gpu| gpu.profile.simds_per_unit),
        Amd::HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES => of_gpu(agent, |gpu| gpu.profile.shader_engines),
        Amd::HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE => {
            of_gpu(agent, |gpu| gpu.profile.arrays_per_engine)
        }
        Amd::HSA_AMD_AGENT_INFO_HDP_FLUSH => Value::zeros(size_of::<hsa_amd_hdp_flush_t>()),
        Amd::HSA_AMD_AGENT_INFO_UUID => Value::c_string(&agent.uuid()),
        Amd::HSA_AMD_AGENT_INFO_ASIC_REVISION => of_gpu(agent, |gpu| gpu.profile.revision),
        Amd::HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS => (!agent.is_gpu()).into(),
        Amd::HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY => either(agent, GPU_COUNTER_HZ, TIMESTAMP_HZ),
        Amd::HSA_AMD_AGENT_INFO_ASIC_FAMILY_ID => of_gpu(agent, |gpu| gpu.profile.family_id),
        Amd::HSA_AMD_AGENT_INFO_UCODE_VERSION => of_gpu(agent, |gpu| gpu.profile.firmware),
        Amd::HSA_AMD_AGENT_INFO_SDMA_UCODE_VERSION => of_gpu(agent, |gpu| gpu.profile.sdma_firmware),
        Amd::HSA_AMD_AGENT_INFO_NUM_SDMA_ENG => of_gpu(agent, |gpu| gpu.profile.sdma_engines),
        Amd::HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG => of_gpu(agent, |gpu| gpu.profile.xgmi_sdma_engines),
        Amd::HSA_AMD_AGENT_INFO_IOMMU_SUPPORT => hsa_amd_iommu_version_t::HSA_IOMMU_SUPPORT_NONE.into(),
        Amd::HSA_AMD_AGENT_INFO_NUM_XCC => of_gpu(agent, |gpu| gpu.profile.compute_dies),
        Amd::HSA_AMD_AGENT_INFO_DRIVER_UID => of_gpu(agent, GpuDevice::driver_id),
        Amd::HSA_AMD_AGENT_INFO_NEAREST_CPU => of_gpu(agent, |gpu| gpu.nearest_cpu.handle),
        Amd::HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES | Amd::HSA_AMD_AGENT_INFO_AQL_EXTENSIONS => Value::zeros(8),
        Amd::HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_MAX => {
            of_gpu(agent, |gpu| u64::from(gpu.profile.compute_dies) * SCRATCH_PER_DIE)
        }
        Amd::HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_CURRENT => 0_u64.into(),
        Amd::HSA_AMD_AGENT_INFO_MAX_DATA_PREFETCH_REGIONS => 0_u32.into(),
        Amd::HSA_AMD_AGENT_INFO_HOST_ALLOC_DMABUF_SUPPORTED => false.into(),
        _ => return None,
    })
}

/// AMD's attributes that a CPU refuses.
fn gpu_info(platform: &Platform, agent: &Agent, gpu: &GpuDevice, attribute: Amd) -> Option<Value> {
    Some(match attribute {
        Amd::HSA_AMD_AGENT_INFO_MEMORY_WIDTH => gpu.profile.memory_bus_bits.into(),
        Amd::HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY => gpu.profile.memory_clock_mhz.into(),
        Amd::HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES => true.into(),
        Amd::HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT => gpu.profile.compute_units.into(),
        Amd::HSA_AMD_AGENT_INFO_MEMORY_AVAIL => {
            platform.memory.available(platform.topology.coarse_pool(agent)).into()
        }
        Amd::HSA_AMD_AGENT_INFO_PM4_EMULATION | Amd::HSA_AMD_AGENT_INFO_HAS_EXPERT_SCHED_MODE => false.into(),
        Amd::HSA_AMD_AGENT_INFO_LUID => Value::zeros(size_of::<hsa_luid_t>()),
        Amd::HSA_AMD_AGENT_INFO_CUID => Value::zeros(16),
        Amd::HSA_AMD_AGENT_INFO_KERNEL_WG_MAX_DIM | Amd::HSA_AMD_AGENT_INFO_KERNEL_CLUSTER_MAX_DIM => {
            releases::largest_grid(platform.release).map(u64::from).into()
        }
        Amd::HSA_AMD_AGENT_INFO_KERNEL_WG_MAX_SIZE | Amd::HSA_AMD_AGENT_INFO_KERNEL_CLUSTER_MAX_SIZE => {
            releases::largest_grid(platform.release).into_iter().map(u64::from).product::<u64>().into()
        }
        Amd::HSA_AMD_AGENT_INFO_CLUSTER_MAX_DIM => [1_u64; 3].into(),
        Amd::HSA_AMD_AGENT_INFO_CLUSTER_MAX_SIZE => 1_u64.into(),
        _ => return None,
    })
}

/// Whether the process has a HIP older than 6.2, which refuses `hipMallocPitch` on a GPU without images.
fn hip_needs_images() -> bool {
    let is_before_6_2 = |hip: Library| hip.symbol(c"hipGetFuncBySymbol").is_none();
    Library::loaded(c"libamdhip64.so.5").is_some()
        || Library::loaded(c"libamdhip64.so.6").is_some_and(is_before_6_2)
}

/// The mock makes no images, so it answers as for a GPU that has none, unless it `claims_images`.
fn image_info(agent: &Agent, attribute: u32, claims_images: bool) -> Option<Value> {
    if attribute == HSA_EXT_AGENT_INFO_IMAGE_SUPPORT.0 {
        // ROCr writes a word for a GPU, and a byte for a CPU.
        return Some(if agent.is_gpu() { 0_u32.into() } else { false.into() });
    }
    let has_images = claims_images && agent.gpu().is_some_and(|gpu| gpu.profile.has_images());
    Some(Value::join(image_limits(attribute)?.iter().map(|&limit| if has_images { limit } else { 0 }.into())))
}

/// The limits of hardware that has images.
fn image_limits(attribute: u32) -> Option<&'static [u32]> {
    const SIDE: u32 = 16_384;
    const LAYERS: u32 = 8192;
    let table: [(_, &[u32]); 12] = [
        (HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS, &[SIDE]),
        (HSA_EXT_AGENT_INFO_IMAGE_1DA_MAX_ELEMENTS, &[SIDE]),
        (HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS, &[u32::MAX]),
        (HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS, &[SIDE, SIDE]),
        (HSA_EXT_AGENT_INFO_IMAGE_2DA_MAX_ELEMENTS, &[SIDE, SIDE]),
        (HSA_EXT_AGENT_INFO_IMAGE_2DDEPTH_MAX_ELEMENTS, &[SIDE, SIDE]),
        (HSA_EXT_AGENT_INFO_IMAGE_2DADEPTH_MAX_ELEMENTS, &[SIDE, SIDE]),
        (HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS, &[SIDE, SIDE, LAYERS]),
        (HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS, &[LAYERS]),
        (HSA_EXT_AGENT_INFO_MAX_IMAGE_RD_HANDLES, &[128]),
        (HSA_EXT_AGENT_INFO_MAX_IMAGE_RORW_HANDLES, &[64]),
        (HSA_EXT_AGENT_INFO_MAX_SAMPLER_HANDLERS, &[16]),
    ];
    table.into_iter().find(|(name, _)| name.0 == attribute).map(|(_, limits)| limits)
}

pub(crate) unsafe fn get_exception_policies(
    call: &Call,
    agent: hsa_agent_t,
    profile: hsa_profile_t,
    mask: *mut u16,
) -> Result {
    require_profile(profile)?;
    // SAFETY: the caller has room for the mask.
    unsafe { give(mask, || call.lock()?.platform.agent(call, agent).map(|_| 0)) }
}

pub(crate) unsafe fn get_coherency(
    call: &Call,
    agent: hsa_agent_t,
    out: *mut hsa_amd_coherency_type_t,
) -> Result {
    let platform = &call.lock()?.platform;
    let agent = platform.agent(call, agent)?;
    let coherency = platform.coherency.get(&agent.handle).copied();
    let coherency = coherency.unwrap_or(hsa_amd_coherency_type_t::HSA_AMD_COHERENCY_TYPE_NONCOHERENT);
    // SAFETY: the caller has room for the type.
    unsafe { give(out, || require_gpu(agent).map(|()| coherency)) }
}

pub(crate) fn set_coherency(call: &Call, agent: hsa_agent_t, coherency: hsa_amd_coherency_type_t) -> Result {
    let platform = &mut call.lock()?.platform;
    let agent = *platform.agent(call, agent)?;
    require(coherency.0 <= hsa_amd_coherency_type_t::HSA_AMD_COHERENCY_TYPE_NONCOHERENT.0)?;
    require_gpu(&agent)?;
    platform.coherency.insert(agent.handle, coherency);
    Ok(())
}

/// Of what ROCr would prepare early, only its own queue shows.
pub(crate) fn preload(call: &Call, agent: hsa_agent_t, flags: u64) -> Result {
    const SKIP_QUEUE: u32 = hsa_amd_agent_preload_flag_t::HSA_AMD_AGENT_PRELOAD_SKIP_BLITS.0;
    let mut runtime = call.lock()?;
    let agent = *runtime.platform.agent(call, agent)?;
    require_gpu(&agent)?;
    if flags & u64::from(SKIP_QUEUE) == 0 { runtime.use_own_queue(call, agent) } else { Ok(()) }
}

fn require_gpu(agent: &Agent) -> Result {
    if agent.is_gpu() { Ok(()) } else { Err(Status::HSA_STATUS_ERROR_INVALID_AGENT) }
}

#[cfg(test)]
mod tests {
    use hsalab_mock_model::fake;

    use super::*;

    /// The bytes written for each attribute, or 0 for a refusal.
    fn sizes(node: usize, attributes: impl Iterator<Item = u32>) -> Vec<usize> {
        let platform = Platform::new(&Default::default(), fake::address_space());
        let size =
            |attribute| info(&platform, &platform.agents()[node], Core(attribute)).map_or(0, |v| v.size());
        attributes.map(size).collect()
    }

    #[test]
    fn a_gpu_writes_as_many_bytes_as_rocr_does() {
        let core = [63, 63, 4, 4, 4, 4, 4, 6, 4, 12, 4, 4, 4, 4, 4, 4, 4, 4, 16, 8, 128, 2, 2, 4, 1, 0];
        assert_eq!(sizes(1, 0..=25), core);
        let amd = [4, 4, 4, 4, 4, 4, 4, 4, 4, 64, 4, 4, 4, 4, 16, 4, 1, 21, 4, 1, 4, 8, 8, 0];
        assert_eq!(sizes(1, 0xa000..=0xa017), amd);
    }

    #[test]
    fn a_cpu_refuses_what_only_a_gpu_has() {
        assert_eq!(sizes(0, [0xa007, 0xa008, 0xa010, 0xa014, 0xa015].into_iter()), [0; 5]);
    }
}
