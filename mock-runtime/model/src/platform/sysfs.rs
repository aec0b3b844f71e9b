//! What the kernel driver would publish of the machine under `/sys`: the KFD topology, and each GPU's PCI and DRM devices.
//!
//! It is derived from the same [`Topology`] as the answers of the HSA functions, so the two agree.

use std::fmt::Display;

use hsalab_mock_config::Machine;

use super::profile::{CpuProfile, Interconnect};
use super::topology::{Agent, Device, GpuDevice, Link, PoolKind, Topology};

const KFD: &str = "devices/virtual/kfd";
const AMD: u64 = 0x1002;
/// A display controller that is no VGA adapter.
const PCI_CLASS: u32 = 0x03_8000;
/// The driver numbers GPUs' SIMDs from here, so that they differ from every CPU core.
const FIRST_SIMD: u64 = 0x8000_1000;

/// A path below `/sys`, and what is there. Folders above an entry are implied.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub path: String,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Folder,
    File(Vec<u8>),
    /// A symbolic link, with its target.
    Link(String),
}

/// The files of one machine.
#[derive(Debug, Default)]
pub struct Sysfs {
    pub entries: Vec<Entry>,
    /// The paths at and below which these files take the place of the host's.
    pub roots: Vec<String>,
}

/// The folders that list the host's devices and the machine's together.
pub const MIXED_FOLDERS: [&str; 3] = ["bus/pci/devices", "class/drm", "class/pci_bus"];

/// Whether any machine could [cover](Sysfs::covers) a path below `/sys`.
pub fn may_be_simulated(path: &[u8]) -> bool {
    let mut starts = [KFD, "class/kfd", "devices/pci0000:"].into_iter().chain(MIXED_FOLDERS);
    starts.any(|start| path.starts_with(start.as_bytes()))
}

impl Sysfs {
    /// As on hardware, it has every GPU, whichever of them a process has asked to see.
    pub fn of(machine: &Machine) -> Self {
        let (topology, mut sysfs) = (Topology::of(machine), Self::default());
        sysfs.roots.extend([KFD, "class/kfd"].map(String::from));
        MIXED_FOLDERS.into_iter().for_each(|folder| sysfs.add(folder.to_owned(), Content::Folder));
        sysfs.link("class/kfd/kfd".to_owned(), &format!("{KFD}/kfd"));
        let folder = format!("{KFD}/kfd/topology");
        sysfs.line(format!("{folder}/generation_id"), 1);
        let platform = lines(&[("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)]);
        sysfs.add(format!("{folder}/system_properties"), Content::File(platform.into()));
        for agent in topology.agents() {
            sysfs.add_node(&format!("{folder}/nodes/{}", agent.node), &topology, agent);
            agent.gpu().into_iter().for_each(|gpu| sysfs.add_pci_device(&topology, agent, gpu));
        }
        sysfs
    }

    /// Whether a path below `/sys` is a mixed folder or one of the roots, or leads through a root.
    pub fn covers(&self, path: &[u8]) -> bool {
        let folder = path.strip_suffix(b"/").unwrap_or(path);
        let mut rests = self.roots.iter().filter_map(|root| path.strip_prefix(root.as_bytes()));
        rests.any(|rest| matches!(rest, [] | [b'/', ..]))
            || MIXED_FOLDERS.iter().any(|it| it.as_bytes() == folder)
    }

    /// Lists one of the host's devices in a mixed folder, unless a GPU has taken its name.
    pub fn add_hosts(&mut self, folder: &str, name: &str, target: String) {
        let path = format!("{folder}/{name}");
        if !self.roots.contains(&path) {
            self.add(path, Content::Link(target));
        }
    }

    fn add(&mut self, path: String, content: Content) {
        self.entries.push(Entry { path, content });
    }

    fn line(&mut self, path: String, value: impl Display) {
        self.add(path, Content::File(format!("{value}\n").into()));
    }

    fn link(&mut self, path: String, target: &str) {
        let up = "../".repeat(path.matches('/').count());
        self.add(path, Content::Link(up + target));
    }

    fn add_node(&mut self, folder: &str, topology: &Topology, agent: &Agent) {
        let others = topology.agents().iter().filter_map(|other| Some((other, agent.link_to(other)?)));
        let (direct, indirect): (Vec<_>, Vec<_>) =
            others.partition(|&(other, link)| is_direct(agent, other, link));
        let describe = |links: Vec<(&Agent, Link)>| {
            Vec::from_iter(links.into_iter().map(|(other, link)| link_properties(agent, other, link)))
        };
        let lists = [
            ("mem_banks", vec![bank_properties(agent)]),
            ("caches", cache_properties(agent)),
            ("io_links", describe(direct)),
            ("p2p_links", describe(indirect)),
        ];
        let mut properties = match &agent.device {
            Device::Cpu(cpu) => cpu_properties(agent, cpu),
            Device::Gpu(gpu) => gpu_properties(topology, agent, gpu),
        };
        for (list, items) in lists {
            properties += &format!("{list}_count {}\n", items.len());
            self.add(format!("{folder}/{list}"), Content::Folder);
            for (index, item) in items.into_iter().enumerate() {
                self.add(format!("{folder}/{list}/{index}/properties"), Content::File(item.into()));
            }
        }
        self.add(format!("{folder}/properties"), Content::File(properties.into()));
        self.line(format!("{folder}/gpu_id"), agent.gpu().map_or(0, GpuDevice::driver_id));
        self.line(format!("{folder}/name"), agent.gpu().map_or("", |_| agent.name()));
    }

    /// Each GPU is alone on a root bus.
    fn add_pci_device(&mut self, topology: &Topology, agent: &Agent, gpu: &GpuDevice) {
        let bus = format!("0000:{:02x}", gpu.pci_bus());
        let root = format!("devices/pci{bus}");
        let (device, bus_folder) = (format!("{root}/{bus}:00.0"), format!("{root}/pci_bus/{bus}"));
        let nearest_cpu = topology.agents().iter().position(|agent| agent.handle == gpu.nearest_cpu);
        let (vendor, chip) = (format!("{AMD:#06x}"), format!("{:#06x}", gpu.profile.chip_id));
        let files: &[(_, &dyn Display)] = &[
            ("class", &format!("{PCI_CLASS:#08x}")),
            ("irq", &0),
            ("vendor", &vendor),
            ("device", &chip),
            ("subsystem_vendor", &vendor),
            ("subsystem_device", &chip),
            ("revision", &format!("{:#04x}", gpu.profile.revision)),
            ("numa_node", &nearest_cpu.unwrap_or(0)),
            ("max_link_speed", &"16.0 GT/s PCIe"),
            ("current_link_speed", &"16.0 GT/s PCIe"),
            ("max_link_width", &16),
            ("current_link_width", &16),
            ("product_name", &agent.product()),
            ("unique_id", &format!("{:016x}", gpu.unique_id())),
            ("mem_info_vram_total", &agent.memory),
            ("fw_version/mec_fw_version", &format!("{:#010x}", gpu.profile.firmware)),
            ("fw_version/sdma_fw_version", &format!("{:#010x}", gpu.profile.sdma_firmware)),
            // It has no sensors, but rocm-smi does not start without it.
            (&format!("hwmon/hwmon{}/name", gpu.index), &"amdgpu"),
        ];
        files.iter().for_each(|(name, value)| self.line(format!("{device}/{name}"), value));
        self.add(format!("{device}/config"), Content::File(pci_header(gpu)));
        for node in [format!("card{}", gpu.index), format!("renderD{}", render_node(gpu))] {
            self.link(format!("{device}/drm/{node}/device"), &device);
            self.root_link(format!("class/drm/{node}"), &format!("{device}/drm/{node}"));
        }
        self.add(bus_folder.clone(), Content::Folder);
        self.root_link(format!("class/pci_bus/{bus}"), &bus_folder);
        self.root_link(format!("bus/pci/devices/{bus}:00.0"), &device);
        self.roots.push(root);
    }

    fn root_link(&mut self, path: String, target: &str) {
        self.link(path.clone(), target);
        self.roots.push(path);
    }
}

/// The start of its configuration space.
fn pci_header(gpu: &GpuDevice) -> Vec<u8> {
    let (ids, mut words) = (gpu.profile.chip_id << 16 | AMD as u32, [0; 16]);
    (words[0], words[2], words[11]) = (ids, PCI_CLASS << 8 | gpu.profile.revision, ids);
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn render_node(gpu: &GpuDevice) -> u64 {
    128 + u64::from(gpu.index)
}

fn lines(properties: &[(&str, u64)]) -> String {
    properties.iter().map(|(key, value)| format!("{key} {value}\n")).collect()
}

/// Whether no other node lies on the way.
fn is_direct(from: &Agent, to: &Agent, link: Link) -> bool {
    let hangs_on = |gpu: &Agent, cpu: &Agent| gpu.gpu().is_some_and(|gpu| gpu.nearest_cpu == cpu.handle);
    matches!(link, Link::Socket | Link::Xgmi) || hangs_on(from, to) || hangs_on(to, from)
}

/// The id of the node's first core or SIMD.
fn first_processor(agent: &Agent) -> u64 {
    match &agent.device {
        Device::Cpu(cpu) => u64::from(agent.node * cpu.threads),
        Device::Gpu(gpu) => FIRST_SIMD + u64::from(gpu.index * simds(gpu)),
    }
}

fn simds(gpu: &GpuDevice) -> u32 {
    gpu.profile.compute_units * gpu.profile.simds_per_unit
}

/// A CPU's node has most of a GPU's keys too, and readers insist on them.
fn cpu_properties(agent: &Agent, cpu: &CpuProfile) -> String {
    const ZERO: &str = "simd_count simd_id_base max_waves_per_simd lds_size_in_kb gds_size_in_kb num_gws \
        wave_front_size array_count simd_arrays_per_engine cu_per_simd_array simd_per_cu max_slots_scratch_cu \
        gfx_target_version vendor_id device_id location_id domain drm_render_minor hive_id num_sdma_engines \
        num_sdma_xgmi_engines num_sdma_queues_per_engine num_cp_queues";
    let mut properties = vec![
        ("cpu_cores_count", cpu.threads.into()),
        ("cpu_core_id_base", first_processor(agent)),
        ("max_engine_clk_ccompute", cpu.clock_mhz.into()),
    ];
    properties.extend(ZERO.split(' ').map(|key| (key, 0)));
    lines(&properties)
}

fn gpu_properties(topology: &Topology, agent: &Agent, gpu: &GpuDevice) -> String {
    let profile = gpu.profile;
    let arrays = profile.shader_engines * profile.arrays_per_engine;
    let lds =
        topology.pools_of(agent).find(|pool| pool.kind == PoolKind::Group).map_or(0, |pool| pool.size());
    lines(&[
        ("cpu_cores_count", 0),
        ("cpu_core_id_base", 0),
        ("max_engine_clk_ccompute", super::profile::CPU.clock_mhz.into()),
        ("simd_count", simds(gpu).into()),
        ("simd_id_base", first_processor(agent)),
        ("max_waves_per_simd", (profile.waves_per_unit / profile.simds_per_unit).into()),
        ("lds_size_in_kb", lds as u64 / 1024),
        ("gds_size_in_kb", 0),
        ("num_gws", 64),
        ("wave_front_size", gpu.target.wavefront_size().into()),
        ("array_count", arrays.into()),
        ("simd_arrays_per_engine", profile.arrays_per_engine.into()),
        ("cu_per_simd_array", profile.compute_units.div_ceil(arrays).into()),
        ("simd_per_cu", profile.simds_per_unit.into()),
        ("max_slots_scratch_cu", profile.waves_per_unit.into()),
        ("gfx_target_version", target_version(agent.name())),
        ("vendor_id", AMD),
        ("device_id", profile.chip_id.into()),
        ("location_id", (gpu.pci_bus() << 8).into()),
        ("domain", 0),
        ("drm_render_minor", render_node(gpu)),
        ("hive_id", (profile.interconnect == Interconnect::Xgmi).into()),
        ("num_sdma_engines", profile.sdma_engines.into()),
        ("num_sdma_xgmi_engines", profile.xgmi_sdma_engines.into()),
        ("num_sdma_queues_per_engine", 8),
        ("num_cp_queues", 24),
        ("max_engine_clk_fcompute", profile.clock_mhz.into()),
        ("local_mem_size", 0),
        ("fw_version", profile.firmware.into()),
        ("capability", capability(gpu)),
        ("debug_prop", 0),
        ("sdma_fw_version", profile.sdma_firmware.into()),
        ("unique_id", gpu.unique_id()),
        ("num_xcc", profile.compute_dies.into()),
    ])
}

/// The driver's number for a processor: `gfx90a` is version 9.0.10, which makes 90010.
fn target_version(processor: &str) -> u64 {
    let digits = processor.trim_start_matches("gfx");
    let (major, rest) = digits.split_at(digits.len() - 2);
    let rest = u64::from_str_radix(rest, 16).unwrap_or(0);
    major.parse().unwrap_or(0) * 10_000 + rest / 16 * 100 + rest % 16
}

/// The bits of `HSA_CAP_*` in Linux's `kfd_sysfs.h`.
fn capability(gpu: &GpuDevice) -> u64 {
    const FOUR_WATCH_POINTS: u64 = 1 << 7 | 2 << 8;
    const AQL_DOORBELLS: u64 = 2 << 12;
    const REVISION_SHIFT: u32 = 22;
    const SRAM_ECC: u64 = 1 << 26;
    const SVM: u64 = 1 << 27;
    let ecc = if gpu.profile.isa.contains("sramecc+") { SRAM_ECC } else { 0 };
    FOUR_WATCH_POINTS | AQL_DOORBELLS | u64::from(gpu.profile.revision) << REVISION_SHIFT | ecc | SVM
}

fn bank_properties(agent: &Agent) -> String {
    let (width, clock) =
        agent.gpu().map_or((64, 4800), |gpu| (gpu.profile.memory_bus_bits, gpu.profile.memory_clock_mhz));
    lines(&[
        // System memory, or a frame buffer that the host can reach.
        ("heap_type", agent.is_gpu().into()),
        ("size_in_bytes", agent.memory as u64),
        ("flags", 0),
        ("width", width.into()),
        ("mem_clk_max", clock.into()),
    ])
}

/// One cache of each level. The driver lists none for a CPU.
fn cache_properties(agent: &Agent) -> Vec<String> {
    const DATA_OF_A_GPU: u64 = 1 | 8;
    let sizes = agent.gpu().map_or(&[][..], |gpu| gpu.profile.cache_kib);
    let describe = |(level, &kib): (u64, &u32)| {
        lines(&[
            ("processor_id_low", first_processor(agent)),
            ("level", level),
            ("size", kib.into()),
            ("cache_line_size", 64),
            ("cache_lines_per_tag", 0),
            ("association", 0),
            ("latency", 0),
            ("type", DATA_OF_A_GPU),
            ("sibling_map", 1),
        ])
    };
    (1..).zip(sizes).map(describe).collect()
}

fn link_properties(from: &Agent, to: &Agent, link: Link) -> String {
    const ENABLED: u64 = 1;
    let kind = match link {
        Link::Socket => 1,
        Link::Pcie | Link::PciePeer => 2,
        Link::Xgmi => 11,
    };
    let [least, most] = link.megabytes_per_second();
    lines(&[
        ("type", kind),
        ("version_major", 0),
        ("version_minor", 0),
        ("node_from", from.node.into()),
        ("node_to", to.node.into()),
        ("weight", link.distance().into()),
        ("min_latency", 0),
        ("max_latency", 0),
        ("min_bandwidth", least.into()),
        ("max_bandwidth", most.into()),
        ("recommended_transfer_size", 0),
        ("recommended_sdma_engine_id_mask", 0),
        ("flags", ENABLED),
    ])
}

#[cfg(test)]
mod tests {
    use hsalab_mock_config::Gpu;

    use super::*;

    /// Nodes 0 and 1 are CPUs, and 2 to 5 GPUs.
    fn two_sockets(gpu: Gpu) -> Sysfs {
        let mut machine = Machine::default().with_config("[topology]\ncpus = 2\ngpus = 4".parse().unwrap());
        machine.gpu = gpu;
        Sysfs::of(&machine)
    }

    fn text<'a>(sysfs: &'a Sysfs, path: &str) -> &'a str {
        match sysfs.entries.iter().find(|entry| entry.path == path) {
            Some(Entry { content: Content::File(bytes), .. }) => str::from_utf8(bytes).unwrap(),
            other => panic!("{path} is {other:?}"),
        }
    }

    fn property(sysfs: &Sysfs, folder: &str, key: &str) -> u64 {
        let text = text(sysfs, &format!("{KFD}/kfd/topology/nodes/{folder}/properties"));
        text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')).unwrap().parse().unwrap()
    }

    /// The far node and the type of each link in a list.
    fn links(sysfs: &Sysfs, node: &str, list: &str) -> Vec<[u64; 2]> {
        let link =
            |index| ["node_to", "type"].map(|key| property(sysfs, &format!("{node}/{list}/{index}"), key));
        (0..property(sysfs, node, &format!("{list}_count"))).map(link).collect()
    }

    #[test]
    fn a_gpu_hangs_on_its_nearest_cpu_and_has_direct_links_to_its_hive() {
        let (pcie, xgmi) = (two_sockets(Gpu::Mi210), two_sockets(Gpu::Mi300x));
        assert_eq!(links(&pcie, "1", "io_links"), [[0, 1], [4, 2], [5, 2]]);
        assert_eq!(links(&pcie, "4", "io_links"), [[1, 2]]);
        assert_eq!(links(&pcie, "4", "p2p_links"), [[0, 2], [2, 2], [3, 2], [5, 2]]);
        assert_eq!(links(&xgmi, "4", "io_links"), [[1, 2], [2, 11], [3, 11], [5, 11]]);
        let bus = property(&xgmi, "4", "location_id") >> 8;
        assert_eq!(text(&xgmi, &format!("devices/pci0000:{bus:x}/0000:{bus:x}:00.0/numa_node")), "1\n");
    }

    #[test]
    fn a_node_names_its_processor_as_the_driver_does() {
        let version = |gpu| property(&two_sockets(gpu), "2", "gfx_target_version");
        assert_eq!([Gpu::Mi210, Gpu::Mi300x, Gpu::Rx7900xtx].map(version), [90010, 90402, 110000]);
    }

    #[test]
    fn the_roots_cover_every_entry_and_nothing_of_the_hosts() {
        let sysfs = two_sockets(Gpu::Mi210);
        let mut paths = sysfs.entries.iter().map(|entry| entry.path.as_bytes());
        assert!(paths.all(|path| may_be_simulated(path) && sysfs.covers(path)));
        for path in
            ["class/kfd2", "class/net/lo", "bus/pci/devices/0000:00:00.0", "devices/pci0000:00", "class"]
        {
            assert!(!sysfs.covers(path.as_bytes()), "{path}");
        }
    }
}
