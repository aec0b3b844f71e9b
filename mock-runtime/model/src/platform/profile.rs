//! The fixed properties of each model of device.

use hsalab_mock_config::Gpu;

const KIB: usize = 1024;

/// The rate of a GPU's real-time counter.
pub const GPU_COUNTER_HZ: u64 = 100_000_000;

/// Limits that every GPU here shares.
pub mod limits {
    /// Queues per GPU.
    pub const QUEUES: u32 = 128;
    /// The fewest packets in a queue.
    pub const QUEUE_MIN_SIZE: u32 = 64;
    /// The most packets in a queue.
    pub const QUEUE_MAX_SIZE: u32 = 131_072;
    /// Work-items per workgroup, in all and in each dimension.
    pub const WORKGROUP_SIZE: u16 = 1024;
    pub const FBARRIERS: u32 = 32;
    /// The most bytes of scratch memory that a work-item can have.
    pub const MAX_PRIVATE_SEGMENT: u32 = 262_128;
}

#[derive(Debug)]
pub struct CpuProfile {
    pub name: &'static str,
    pub threads: u32,
    pub clock_mhz: u32,
    pub cache_kib: &'static [u32],
    pub memory: usize,
}

pub const CPU: CpuProfile = CpuProfile {
    name: "AMD EPYC 9474F 48-Core Processor",
    threads: 96,
    clock_mhz: 3600,
    // ROCr takes the 32768 bytes of a CPU's L1 for as many KiB.
    cache_kib: &[32_768],
    memory: 512 * KIB * KIB * KIB,
};

/// How the GPUs of a machine reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interconnect {
    Pcie,
    Xgmi,
}

#[derive(Clone, Copy, Debug)]
pub struct GpuProfile {
    pub product: &'static str,
    /// The ISA's name.
    pub isa: &'static str,
    pub chip_id: u32,
    pub family_id: u32,
    pub revision: u32,
    pub compute_dies: u32,
    pub compute_units: u32,
    pub simds_per_unit: u32,
    pub waves_per_unit: u32,
    /// Bytes of LDS per workgroup, and the unit in which they are allocated.
    pub lds_size: u32,
    pub lds_granule: u32,
    pub shader_engines: u32,
    pub arrays_per_engine: u32,
    pub clock_mhz: u32,
    /// Sizes from L1 outwards.
    pub cache_kib: &'static [u32],
    pub memory: usize,
    pub memory_bus_bits: u32,
    pub memory_clock_mhz: u32,
    pub interconnect: Interconnect,
    /// Copy engines that serve the host link.
    pub sdma_engines: u32,
    /// Further copy engines that serve the links to other GPUs.
    pub xgmi_sdma_engines: u32,
    pub firmware: u32,
    pub sdma_firmware: u32,
}

impl GpuProfile {
    /// Whether it is a gfx94 or a gfx95, which ROCr mostly treats alike.
    pub fn is_cdna3_or_4(&self) -> bool {
        ["gfx94", "gfx95"].iter().any(|family| self.isa.contains(family))
    }

    /// Those families have no texture units.
    pub fn has_images(&self) -> bool {
        !self.is_cdna3_or_4()
    }
}

const MI210: GpuProfile = GpuProfile {
    product: "AMD Instinct MI210",
    isa: "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
    chip_id: 0x740f,
    family_id: 141,
    revision: 1,
    compute_dies: 1,
    compute_units: 104,
    simds_per_unit: 4,
    waves_per_unit: 32,
    lds_size: 64 << 10,
    lds_granule: 512,
    shader_engines: 8,
    arrays_per_engine: 1,
    clock_mhz: 1700,
    cache_kib: &[16, 8192],
    memory: 67_092_480 * KIB,
    memory_bus_bits: 4096,
    memory_clock_mhz: 1600,
    interconnect: Interconnect::Pcie,
    sdma_engines: 2,
    xgmi_sdma_engines: 3,
    firmware: 78,
    sdma_firmware: 8,
};

const MI250: GpuProfile = GpuProfile {
    product: "AMD Instinct MI250X/MI250",
    chip_id: 0x740c,
    interconnect: Interconnect::Xgmi,
    ..MI210
};

const MI300X: GpuProfile = GpuProfile {
    product: "AMD Instinct MI300X",
    isa: "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-",
    chip_id: 0x74a1,
    compute_dies: 8,
    compute_units: 304,
    shader_engines: 32,
    clock_mhz: 2100,
    cache_kib: &[32, 32_768, 262_144],
    memory: 201_310_208 * KIB,
    memory_bus_bits: 8192,
    memory_clock_mhz: 1300,
    xgmi_sdma_engines: 14,
    firmware: 177,
    sdma_firmware: 19,
    ..MI250
};

const MI355X: GpuProfile = GpuProfile {
    product: "AMD Instinct MI355X",
    isa: "amdgcn-amd-amdhsa--gfx950:sramecc+:xnack-",
    chip_id: 0x75a3,
    revision: 0,
    compute_units: 256,
    lds_size: 160 << 10,
    lds_granule: 1280,
    clock_mhz: 2400,
    cache_kib: &[32, 4096, 262_144],
    memory: 301_973_504 * KIB,
    memory_clock_mhz: 2000,
    firmware: 32,
    sdma_firmware: 12,
    ..MI300X
};

const RX7900XTX: GpuProfile = GpuProfile {
    product: "Radeon RX 7900 XTX",
    isa: "amdgcn-amd-amdhsa--gfx1100",
    chip_id: 0x744c,
    family_id: 145,
    revision: 0,
    compute_dies: 1,
    compute_units: 96,
    simds_per_unit: 2,
    waves_per_unit: 32,
    lds_size: 64 << 10,
    lds_granule: 512,
    shader_engines: 6,
    arrays_per_engine: 2,
    clock_mhz: 2371,
    cache_kib: &[32, 6144, 98_304],
    memory: 25_149_440 * KIB,
    memory_bus_bits: 384,
    memory_clock_mhz: 1249,
    interconnect: Interconnect::Pcie,
    sdma_engines: 2,
    xgmi_sdma_engines: 0,
    firmware: 550,
    sdma_firmware: 19,
};

impl GpuProfile {
    pub fn of(gpu: Gpu) -> &'static Self {
        match gpu {
            Gpu::Mi210 => &MI210,
            Gpu::Mi250 => &MI250,
            Gpu::Mi300x => &MI300X,
            Gpu::Mi355x => &MI355X,
            Gpu::Rx7900xtx => &RX7900XTX,
            _ => unreachable!("{gpu} has no profile; the topology's tests try every model"),
        }
    }
}
