//! Device work that is easy to trace wrongly, on the mock and on real ROCr.

use std::path::Path;

use hsalab::Folder;
use hsalab_formats::trace::{CodeObjectEvent, Direction, Reader, Record};
use hsalab_formats::{AgentId, Span};

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::{ON_ROCR, built};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
const GPUS: &str = "8";

/// The records of one kind in a trace.
macro_rules! all {
    ($traced:expr, $kind:ident) => {
        Vec::from_iter($traced.records.iter().filter_map(|record| match record {
            Record::$kind(it) => Some(it),
            _ => None,
        }))
    };
}

#[derive(Clone, Copy, Debug)]
enum Runtime {
    Mock(&'static str),
    Real(&'static str),
}

const OLD: [Runtime; 2] = [Runtime::Mock("5.2"), Runtime::Real("5.2.3")];
const NEW: [Runtime; 4] =
    [Runtime::Mock("6.3"), Runtime::Mock("7.2"), Runtime::Real("6.3.3"), Runtime::Real("7.2.4")];

fn runtimes() -> impl Iterator<Item = Runtime> {
    OLD.into_iter().chain(NEW)
}

/// A sandbox that holds `./activity` and its kernels.
struct Fixture(Sandbox);

struct Traced {
    /// What the program printed before its last line.
    lines: Vec<String>,
    records: Vec<Record>,
    check: Ran,
    report: String,
}

impl Fixture {
    fn new() -> Self {
        let fixture = Self(Sandbox::new());
        std::fs::copy(built("kernel.gfx90a.co"), fixture.0.path("kernel.gfx90a.co")).unwrap();
        fixture.compile("cc", "activity.c", "-o activity -pthread -lhsa-runtime64")
    }

    fn compile(self, compiler: &str, source: &str, flags: &str) -> Self {
        let source = Path::new(PROGRAMS).join(source);
        Ran::of(self.0.command(compiler).arg(source).args(flags.split(' '))).success();
        self
    }

    /// Traces a workload, whose trace must pass its check.
    #[track_caller]
    fn trace(&self, runtime: Runtime, workload: &str) -> Traced {
        self.run(runtime, &[], &["./activity", workload]).checked()
    }

    #[track_caller]
    fn run(&self, runtime: Runtime, variables: &[(&str, &str)], arguments: &[&str]) -> Traced {
        eprintln!("{arguments:?} on {runtime:?}");
        let mut command = self.0.command("timeout");
        command.arg("20").envs(variables.iter().copied());
        match runtime {
            Runtime::Mock(release) => {
                command.args([HSALAB, "trace", "--mock", "--gpus", GPUS, "--rocm", release])
            }
            Runtime::Real(release) => command.args([ON_ROCR, "--gpus", GPUS, release, HSALAB, "trace"]),
        };
        let output = Ran::of(command.args(["-o", "out"]).args(arguments)).success();
        let lines = output.lines().take_while(|line| !line.starts_with("ok ")).map(String::from).collect();
        let folder = Folder::open(self.0.path("out")).unwrap();
        let records = Reader::open(folder.trace_files().unwrap()[0]).unwrap().map(Result::unwrap).collect();
        let check = self.0.hsalab(&["check", "out"]);
        let report = self.0.hsalab(&["report", "out"]).success();
        std::fs::remove_dir_all(self.0.path("out")).unwrap();
        Traced { lines, records, check, report }
    }
}

impl Traced {
    #[track_caller]
    fn checked(self) -> Self {
        assert_eq!(self.check.code, Some(0), "{}", self.check);
        self
    }

    /// The id of the GPU with a visible index.
    fn gpu(&self, index: u32) -> AgentId {
        all!(self, Agent).iter().find(|it| it.id.0 > 0 && it.index == index).unwrap().id
    }
}

// ROCm/roctracer/issues/98
#[test]
fn with_hidden_devices_work_has_its_gpus_node_visible_index_and_uuid() {
    let fixture = Fixture::new();
    for runtime in runtimes() {
        let everyone = fixture.trace(runtime, "each-gpu").lines;
        let traced =
            fixture.run(runtime, &[("ROCR_VISIBLE_DEVICES", "5,3")], &["./activity", "each-gpu"]).checked();
        let (agents, dispatches) = (all!(traced, Agent), all!(traced, Dispatch));
        assert_eq!(dispatches.len(), 2);
        for ((visible, physical), dispatch) in [5, 3].into_iter().enumerate().zip(dispatches) {
            let gpu = agents.iter().find(|it| it.id == dispatch.packet.agent).unwrap();
            let uuid = str::from_utf8(gpu.uuid.as_bytes()).unwrap();
            assert_eq!(gpu.index as usize, visible);
            assert_eq!(format!("{} {uuid}", gpu.node.0), traced.lines[visible]);
            assert!(everyone[physical].ends_with(uuid), "{uuid} among {everyone:?}");
        }
    }
}

// ROCm/rocm-systems/pull/855. ROCr 5.2 hangs on more than the ring's 64, traced or not.
#[test]
fn a_packet_that_another_tool_expands_leaves_later_packets_their_own_indices_and_doorbells() {
    let after_the_tracer = r#"HSA_TOOLS_LIB="$HSA_TOOLS_LIB ./expander.so" exec ./activity expanded $0"#;
    let beyond_the_ring = NEW.map(|runtime| (runtime, 70));
    let mut fixture = Fixture::new();
    for (runtime, count) in OLD.map(|runtime| (runtime, 40)).into_iter().chain(beyond_the_ring) {
        fixture =
            fixture.compile("cc", "expander.c", &format!("-o expander.so -shared -fPIC -DEXPANDED={count}"));
        let traced = fixture.run(runtime, &[], &["sh", "-c", after_the_tracer, &count.to_string()]);
        let dispatches = all!(traced, Dispatch);
        let by_doorbell = dispatches.chunk_by(|a, b| a.work.parent == b.work.parent);
        let indices = by_doorbell.map(|batch| Vec::from_iter(batch.iter().map(|it| it.packet.index)));
        assert_eq!(Vec::from_iter(indices), [vec![0; count], vec![1], vec![2]]);
        assert!(dispatches.is_sorted_by_key(|it| it.work.span.start));
    }
}

#[test]
fn a_tool_beneath_the_tracer_shares_its_intercept_queue() {
    let fixture = Fixture::new().compile("cc", "queue_watcher.c", "-o watcher.so -shared -fPIC -DINTERCEPTS");
    for runtime in runtimes() {
        let traced =
            fixture.run(runtime, &[], &["--tool", "watcher.so", "./activity", "out-of-order"]).checked();
        // The two packets share a signal, so the tool also sees a relay queue and its two barriers.
        assert_eq!(traced.lines, ["queue", "queue", "packet 0", "packet 1", "packet 0", "packet 1"]);
        assert_eq!(all!(traced, Dispatch).len(), 2);
    }
}

#[test]
fn a_tool_beneath_the_tracer_sees_the_programs_own_queue_being_made() {
    let fixture = Fixture::new().compile("cc", "queue_watcher.c", "-o watcher.so -shared -fPIC");
    for runtime in runtimes() {
        let traced = fixture.run(runtime, &[], &["--tool", "watcher.so", "./activity", "each-gpu"]).checked();
        assert_eq!(traced.lines.iter().filter(|&line| line == "queue").count(), all!(traced, Dispatch).len());
    }
}

// ROCm/rocm-systems/pull/5219
#[test]
fn doorbells_out_of_order_give_both_packets_in_order_to_the_store_that_let_them_run() {
    let fixture = Fixture::new();
    for runtime in runtimes() {
        let traced = fixture.trace(runtime, "out-of-order");
        let [first, second] = all!(traced, Dispatch)[..] else { panic!("not two dispatches") };
        assert_eq!([first.packet.index, second.packet.index], [0, 1]);
        assert!(first.work.span.end <= second.work.span.start);
        let operations = all!(traced, Operation);
        let store = operations.iter().find(|it| it.name.as_bytes() == b"hsa_signal_store_screlease").unwrap();
        let last_store = all!(traced, Call).iter().rfind(|it| it.operation == store.id).map(|it| it.id);
        assert_eq!([first.work.parent, second.work.parent], [last_store; 2]);
    }
}

// ROCm/legacy-rocm-build/issues/2553, ROCm/roctracer/issues/69
#[test]
fn a_kernel_at_an_earlier_ones_address_has_its_own_name_registers_and_code_object() {
    let flags = "-cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 -fvisibility=protected \
                 -o twin.gfx90a.co";
    let fixture = Fixture::new().compile("clang-15", "twin.cl", flags);
    for runtime in runtimes() {
        let traced = fixture.trace(runtime, "reload");
        // The mock never uses an address again.
        let recurs = traced.lines.windows(2).any(|pair| pair[0] == pair[1]);
        assert!(recurs || matches!(runtime, Runtime::Mock(_)), "no address recurs: {:?}", traced.lines);
        let (kernels, dispatches) = (all!(traced, Kernel), all!(traced, Dispatch));
        let loads = all!(traced, CodeObject).into_iter().filter(|it| it.event == CodeObjectEvent::Load);
        assert_eq!(dispatches.len(), 8);
        for (turn, (dispatch, load)) in dispatches.iter().zip(loads.skip(1)).enumerate() {
            let kernel = kernels.iter().find(|it| it.id == dispatch.kernel).unwrap();
            let expected = [("add_one", 16, 4), ("_Z4twini", 48, 40)][turn % 2];
            let name = str::from_utf8(kernel.name.as_bytes()).unwrap();
            assert_eq!((name, kernel.sgprs.unwrap(), kernel.vgprs.unwrap()), expected);
            assert_eq!(kernel.code_object, Some(load.handle));
        }
        assert!(traced.report.contains("twin(int)"), "{}", traced.report);
    }
}

// ROCm/legacy-rocm-build/issues/1987
#[test]
fn an_allocation_inside_another_call_leads_to_that_call_which_follows_it() {
    let fixture = Fixture::new();
    for runtime in runtimes() {
        let traced = fixture.trace(runtime, "nested-allocation");
        let (calls, operations) = (all!(traced, Call), all!(traced, Operation));
        let block = all!(traced, Allocation).into_iter().find(|it| it.bytes == 12345).unwrap();
        let position = |id| calls.iter().position(|call| Some(call.id) == id);
        let inner = position(block.parent).unwrap();
        let outer = position(calls[inner].parent).unwrap();
        let name =
            |at: usize| operations.iter().find(|it| it.id == calls[at].operation).unwrap().name.as_bytes();
        assert_eq!(
            [name(inner), name(outer)],
            ["hsa_amd_memory_pool_allocate", "hsa_iterate_agents"].map(str::as_bytes)
        );
        assert!(inner < outer);
        assert_eq!(block.agent, Some(traced.gpu(0)));
    }
}

#[test]
fn a_host_copy_is_recorded_with_times_of_its_own_or_none() {
    let fixture = Fixture::new();
    for runtime in runtimes() {
        let traced = fixture.trace(runtime, "host-copies");
        let copies = all!(traced, Copy);
        let directions = Vec::from_iter(copies.iter().map(|it| it.direction));
        assert_eq!(directions, [Direction::HostToDevice, Direction::HostToHost].repeat(3));
        for pair in copies.chunks(2) {
            let [device, host] = [pair[0].work.span, pair[1].work.span];
            let is_untimed =
                host == Span::default() && matches!(runtime, Runtime::Real("5.2.3") | Runtime::Mock("5.2"));
            assert!(is_untimed || host.start > device.end, "{pair:?}");
        }
    }
}

#[test]
fn a_copy_on_a_chosen_engine_names_it() {
    let fixture = Fixture::new();
    for runtime in NEW {
        let traced = fixture.trace(runtime, "on-engine");
        let copies =
            all!(traced, Copy).into_iter().map(|it| (it.engine, it.source, it.destination, it.bytes));
        let (cpu, gpu) = (AgentId(0), traced.gpu(0));
        assert_eq!(Vec::from_iter(copies), [(Some(1), cpu, gpu, 4096), (Some(2), gpu, cpu, 4096)]);
    }
}

#[test]
fn each_side_of_a_rectangular_copy_is_its_memorys_owner() {
    let fixture = Fixture::new();
    for runtime in runtimes() {
        let traced = fixture.trace(runtime, "boxes");
        let (copies, cpu, gpu, peer) = (all!(traced, Copy), AgentId(0), traced.gpu(0), traced.gpu(7));
        let sides = Vec::from_iter(copies.iter().map(|it| (it.source, it.destination)));
        assert_eq!(sides, [(cpu, gpu), (gpu, peer), (gpu, cpu)]);
        assert!(copies.iter().all(|it| (it.rectangle, it.bytes) == (Some([16, 3, 2]), 96)), "{copies:?}");
    }
}
