use hsalab_mock_config::{Gpu, GpuCount, Machine};

use super::*;
use crate::Process;
use crate::fake::{self, CODE_OBJECT as FILE};

/// A machine with two GPUs, and an empty executable.
struct Bench {
    platform: Platform,
    executable: u64,
    process: Arc<Process>,
}

impl Bench {
    fn new(gpu: Gpu) -> Self {
        let mut machine = Machine::default();
        (machine.gpu, machine.gpus) = (gpu, GpuCount::new(2).unwrap());
        let (mut platform, process) = (Platform::new(&machine, fake::address_space()), fake::process(""));
        let rounding = hsa_default_float_rounding_mode_t::HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR;
        let executable =
            platform.loader.create(&fake::caller(&process), hsa_profile_t::HSA_PROFILE_FULL, rounding);
        Self { platform, executable, process }
    }

    fn scope(&self, node: usize) -> Scope {
        Some(self.platform.agents()[node].handle)
    }

    fn define_import(&mut self, node: usize) {
        let (scope, segment) = (self.scope(node), hsa_variable_segment_t::HSA_VARIABLE_SEGMENT_GLOBAL);
        self.platform
            .loader
            .define(&fake::caller(&self.process), self.executable, scope, b"imported", 0x1000, segment)
            .unwrap();
    }

    fn load(&mut self, node: usize) -> std::result::Result<u64, LoadError> {
        let source = Arc::new(Source { bytes: FILE.into(), uri: String::new(), original: None });
        self.platform.load(&fake::caller(&self.process), self.executable, self.scope(node), &source)
    }

    fn address(&self, node: usize, name: &[u8]) -> Option<u64> {
        let loader = &self.platform.loader;
        let symbol = loader
            .executables
            .get(&fake::caller(&self.process), self.executable)
            .ok()?
            .symbol(self.scope(node), name)?;
        Some(loader.symbols.get(&fake::caller(&self.process), symbol).unwrap().address)
    }

    fn is_memory_free(&self) -> bool {
        let Platform { topology, memory, .. } = &self.platform;
        let mut pools = topology.agents().iter().map(|agent| topology.coarse_pool(agent));
        pools.all(|pool| memory.available(pool) == pool.size())
    }
}

#[test]
fn each_gpu_has_its_own_copy_of_a_kernel_until_the_executable_is_destroyed() {
    let mut bench = Bench::new(Gpu::Mi210);
    let addresses = [1, 2].map(|node| {
        bench.define_import(node);
        bench.load(node).unwrap();
        bench.address(node, b"reverse.kd").unwrap()
    });
    assert_ne!(addresses[0], addresses[1]);
    let kernel = bench.platform.loader.kernel(addresses[0]).unwrap();
    assert_eq!(&*kernel.name, b"reverse");

    bench
        .platform
        .loader
        .destroy(&fake::caller(&bench.process), bench.executable, &mut bench.platform.memory)
        .unwrap();
    assert!(addresses.iter().all(|&address| bench.platform.loader.kernel(address).is_none()));
    assert!(bench.is_memory_free());
}

#[test]
fn a_failed_load_leaves_nothing_behind_and_can_be_tried_again() {
    let mut bench = Bench::new(Gpu::Mi210);
    assert_eq!(bench.load(1), Err(LoadError::CodeObject(hsalab_isa::Error::Undefined(b"imported".into()))));
    assert!(bench.is_memory_free() && bench.address(1, b"counter").is_none());
    bench.define_import(1);
    bench.load(1).unwrap();
}

#[test]
fn code_loads_once_onto_a_gpu_of_its_target_before_freezing() {
    let incompatible = Err(hsa_status_t::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS.into());
    assert_eq!(Bench::new(Gpu::Mi300x).load(1), incompatible);
    let mut bench = Bench::new(Gpu::Mi250);
    assert_eq!(bench.load(0), incompatible);
    bench.define_import(1);
    bench.load(1).unwrap();
    assert_eq!(bench.load(1), Err(hsa_status_t::HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED.into()));
    bench.platform.loader.freeze(&fake::caller(&bench.process), bench.executable).unwrap();
    assert_eq!(bench.load(2), Err(hsa_status_t::HSA_STATUS_ERROR_FROZEN_EXECUTABLE.into()));
}
