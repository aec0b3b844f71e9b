//! The callbacks for code objects and their kernels.

use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex};

use hsalab_tracer::__export::layer::lock;
use hsalab_tracer::{Agent, CodeObject, Kernel, Storage};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::{self, CodeObjectData, CodeObjectOperation, KernelData, Phase, size};
use crate::agents;
use crate::context::{self, Context, Event};
use crate::kind::Kind;
use crate::per_process::PerProcess;

static STATE: PerProcess<Mutex<State>> = PerProcess::new();

#[derive(Default)]
struct State {
    agents: Vec<Agent>,
    last_id: u64,
    /// By [`identity`].
    loaded: FxHashMap<usize, Loaded>,
    /// Clients keep these pointers for ever.
    names: FxHashSet<&'static CStr>,
}

struct Loaded {
    /// Counts from 1, in the order of loading.
    id: u64,
    object: CodeObject,
    hsa_agent: u64,
    /// Each context that has heard of it, with the user data of the object and then of each kernel.
    listeners: Vec<(&'static Context, Vec<u64>)>,
}

/// Its handle will not do: by the time that an unload is reported, another thread may have been given the same.
fn identity(object: &CodeObject) -> usize {
    Arc::as_ptr(&object.uri).addr()
}

pub(crate) fn set_agents(agents: &[Agent]) {
    lock(&STATE).agents = agents.to_vec();
}

pub(super) fn load(object: &CodeObject) {
    let mut state = lock(&STATE);
    state.last_id += 1;
    let agent = state.agents.iter().find(|agent| Some(agent.node) == object.agent);
    let (id, hsa_agent) = (state.last_id, agent.map_or(0, |agent| agent.handle.handle));
    drop(state);
    let wanting = context::started().filter(|context| context.has(Kind::CODE_OBJECT));
    let listeners = wanting.map(|context| (context, vec![0; 1 + object.kernels.len()])).collect();
    let mut loaded = Loaded { id, object: object.clone(), hsa_agent, listeners };
    loaded.tell(Phase::Enter);
    lock(&STATE).loaded.insert(identity(object), loaded);
}

pub(super) fn unload(object: &CodeObject) {
    let loaded = lock(&STATE).loaded.remove(&identity(object));
    loaded.into_iter().for_each(Loaded::unload);
}

/// Unloads what is left when the runtime or the process ends, the latest first.
pub(crate) fn unload_all() {
    let mut loaded = Vec::from_iter(std::mem::take(&mut lock(&STATE).loaded).into_values());
    loaded.sort_by_key(|loaded| loaded.id);
    loaded.into_iter().rev().for_each(Loaded::unload);
}

impl Loaded {
    fn unload(mut self) {
        self.listeners.retain(|(context, _)| context.is_started());
        self.tell(Phase::Exit);
    }

    /// The object comes before its kernels in both phases.
    fn tell(&mut self, phase: Phase) {
        let [of_object, of_kernel] =
            [CodeObjectOperation::Load, CodeObjectOperation::DeviceKernelSymbolRegister]
                .map(|operation| Event::here(Kind::CODE_OBJECT, operation as i32, 0));
        for (context, user_data) in &mut self.listeners {
            if context.calls_back(Kind::CODE_OBJECT, of_object.operation) {
                let mut data = describe_object(&self.object, self.id, self.hsa_agent);
                context.call_back(&of_object, phase, 0, &mut data, &mut user_data[0]);
            }
            for (kernel, user_data) in self.object.kernels.iter().zip(&mut user_data[1..]) {
                context.call_back(&of_kernel, phase, 0, &mut describe_kernel(kernel, self.id), user_data);
            }
        }
    }
}

fn describe_object(object: &CodeObject, code_object_id: u64, hsa_agent: u64) -> CodeObjectData {
    let (storage_type, memory_base, memory_size) = match object.storage {
        // The descriptor shares its place with the address.
        Some(Storage::File(descriptor)) => (abi::Storage::File, u64::from(descriptor as u32), 0),
        Some(Storage::Memory { address, bytes }) => (abi::Storage::Memory, address, bytes),
        _ => (abi::Storage::None, 0, 0),
    };
    CodeObjectData {
        size: size::<CodeObjectData>(),
        code_object_id,
        agent_id: object.agent.map_or(0, agents::id),
        hsa_agent,
        uri: keep(object.uri.as_bytes().to_vec()).as_ptr(),
        load_base: object.address,
        load_size: object.bytes,
        load_delta: object.load_delta,
        storage_type,
        memory_base,
        memory_size,
    }
}

fn describe_kernel(kernel: &Kernel, code_object_id: u64) -> KernelData {
    let registers = kernel.registers.map(|all| [all.scalar, all.vector, all.accumulation]);
    let [sgpr_count, arch_vgpr_count, accum_vgpr_count] = registers.unwrap_or_default();
    KernelData {
        size: size::<KernelData>(),
        kernel_id: kernel.id,
        code_object_id,
        kernel_name: keep([kernel.name.as_bytes(), b".kd"].concat()).as_ptr(),
        kernel_object: kernel.object,
        kernarg_segment_size: kernel.kernarg_segment_size,
        kernarg_segment_alignment: kernel.kernarg_segment_alignment,
        group_segment_size: kernel.group_segment_size,
        private_segment_size: kernel.private_segment_size,
        sgpr_count,
        arch_vgpr_count,
        accum_vgpr_count,
        kernel_code_entry_byte_offset: kernel.entry_offset.unwrap_or(0),
        kernel_address: kernel.entry_offset.map_or(0, |offset| kernel.object.wrapping_add_signed(offset)),
    }
}

fn keep(text: Vec<u8>) -> &'static CStr {
    let (text, names) = (CString::new(text).unwrap_or_default(), &mut lock(&STATE).names);
    names.get(&*text).copied().unwrap_or_else(|| {
        let kept = &*Box::leak(text.into_boxed_c_str());
        names.insert(kept);
        kept
    })
}
