//! The kernel behind each kernel object, for as long as its executable lives.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::built_in::{BuiltIn, Parameters};
use super::loader::Loader;
use super::{SUCCESS, registers};
use crate::abi::Operation;
use crate::abi::sys::hsa_executable_symbol_info_t as Info;
use crate::abi::sys::*;
use crate::core::functions::DIRECT;
use crate::sources::device::locking::{Guard, lock};
use crate::{Agent, AgentKind, CodeObject, Kernel};

/// The functions that this module calls.
pub(super) const FUNCTIONS: &[Operation] =
    &[Operation::hsa_executable_iterate_agent_symbols, Operation::hsa_executable_symbol_get_info];

/// How many kernels a queue remembers.
const RECENT: usize = 64;

#[derive(Default)]
pub(super) struct Kernels {
    loaded: Mutex<Loaded>,
    /// Rises with each change of `loaded`.
    version: AtomicU64,
}

/// A kernel of a live executable.
#[derive(Clone)]
pub(super) struct LoadedKernel {
    /// The kernel's, whose own lies beside a reference count that other threads change.
    pub(super) id: u64,
    pub(super) kernel: Arc<Kernel>,
    pub(super) built_in: Option<Arc<BuiltIn>>,
}

type Key = (u64, u64);

/// The answers that a queue has lately got, so that its launches need no lock that all share.
pub(super) struct RecentKernels {
    /// Each kernel object has one place, with the table's version at that time. Version 0 has no kernels.
    places: Box<[(Key, Option<LoadedKernel>); RECENT]>,
}

impl Default for RecentKernels {
    fn default() -> Self {
        Self { places: Box::new([const { ((0, 0), None) }; _]) }
    }
}

#[derive(Default)]
struct Loaded {
    by_object: FxHashMap<u64, (hsa_executable_t, LoadedKernel)>,
    last_id: u64,
}

impl Kernels {
    #[inline(never)]
    fn find(&self, object: u64) -> Option<LoadedKernel> {
        lock(&self.loaded).by_object.get(&object).map(|(_, kernel)| kernel.clone())
    }

    /// As [`find`](Self::find), but at once if it is among the `recent` and nothing has changed since.
    #[inline(always)]
    pub(super) fn find_again<'a>(
        &self,
        object: u64,
        recent: &'a mut RecentKernels,
    ) -> Option<&'a LoadedKernel> {
        let key = (object, self.version.load(Ordering::Acquire));
        let hash = object.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - RECENT.ilog2());
        let place = &mut recent.places[hash as usize];
        if place.0 != key {
            *place = (key, self.find(object));
        }
        place.1.as_ref()
    }

    fn edit(&self) -> Guard<'_, Loaded> {
        let loaded = lock(&self.loaded);
        self.version.fetch_add(1, Ordering::Release);
        loaded
    }

    /// Learns the kernels of an executable that has just been frozen, and gives each to its code object.
    pub(super) fn add(&self, executable: hsa_executable_t, agents: &[Agent], code: &mut [CodeObject]) {
        let (loader, mut added) = (Loader::new(), Vec::new());
        for agent in agents.iter().filter(|agent| agent.kind != AgentKind::Cpu) {
            let found = kernels_of(executable, agent, &loader).into_iter().map(|kernel| {
                let holder = code.iter().find(|code| kernel.object.wrapping_sub(code.address) < code.bytes);
                let parameters = || {
                    // SAFETY: the executable is live.
                    let image = holder.and_then(|code| unsafe { loader.image(code) });
                    Parameters::read(image.unwrap_or_default(), &kernel.name)
                };
                let built_in = BuiltIn::of(&kernel.name, parameters).map(Arc::new);
                (Kernel { code_object: holder.map(|code| code.handle), ..kernel }, built_in)
            });
            // The runtime is asked before the lock is taken.
            let found = Vec::from_iter(found);
            let mut loaded = self.edit();
            for (kernel, built_in) in found {
                loaded.last_id += 1;
                let kernel = Arc::new(Kernel { id: loaded.last_id, ..kernel });
                added.push(kernel.clone());
                loaded
                    .by_object
                    .insert(kernel.object, (executable, LoadedKernel { id: kernel.id, kernel, built_in }));
            }
        }
        for code in code {
            code.kernels = added.extract_if(.., |kernel| kernel.code_object == Some(code.handle)).collect();
        }
    }

    /// Forgets an executable's kernels, around the call that destroys it.
    pub(super) fn remove(
        &self,
        executable: hsa_executable_t,
        destroy: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        // Taken out first, since another thread may load other kernels at the same addresses at once.
        let removed = Vec::from_iter(self.edit().by_object.extract_if(|_, (owner, _)| *owner == executable));
        let status = destroy();
        if status != SUCCESS {
            self.edit().by_object.extend(removed);
        }
        status
    }

    pub(super) fn forget(&self) {
        self.edit().by_object.clear();
    }
}

/// Each kernel that an executable has for an agent, as yet without an id or a code object.
fn kernels_of(executable: hsa_executable_t, agent: &Agent, loader: &Loader) -> Vec<Kernel> {
    unsafe extern "C" fn add(
        _: hsa_executable_t,
        _: hsa_agent_t,
        symbol: hsa_executable_symbol_t,
        symbols: *mut c_void,
    ) -> hsa_status_t {
        // SAFETY: the pointer is the one passed below.
        unsafe { &mut *symbols.cast::<Vec<hsa_executable_symbol_t>>() }.push(symbol);
        SUCCESS
    }

    let mut symbols = Vec::<hsa_executable_symbol_t>::new();
    // SAFETY: the runtime has the function, and the vector outlives the iteration.
    unsafe {
        DIRECT.hsa_executable_iterate_agent_symbols(
            executable,
            agent.handle,
            Some(add),
            (&raw mut symbols).cast(),
        )
    };
    symbols.into_iter().filter_map(|symbol| as_kernel(symbol, agent, loader)).collect()
}

fn as_kernel(symbol: hsa_executable_symbol_t, agent: &Agent, loader: &Loader) -> Option<Kernel> {
    let read = |info, value| {
        // SAFETY: the symbol is live, and each value below has the size of its attribute.
        let status = unsafe { DIRECT.hsa_executable_symbol_get_info(symbol, info, value) };
        (status == SUCCESS).then_some(())
    };
    let number = |info| {
        let mut number = 0u32;
        read(info, (&raw mut number).cast()).map(|()| number)
    };
    let kind = number(Info::HSA_EXECUTABLE_SYMBOL_INFO_TYPE)?;
    if hsa_symbol_kind_t(kind) != hsa_symbol_kind_t::HSA_SYMBOL_KIND_KERNEL {
        return None;
    }
    let mut object = 0u64;
    read(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, (&raw mut object).cast())?;
    let length = number(Info::HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH)?;
    // One byte more, in case a runtime ends the name with a NUL.
    let mut name = vec![0u8; length as usize + 1];
    read(Info::HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.as_mut_ptr().cast())?;
    let name = String::from_utf8_lossy(&name);
    let name = name.trim_end_matches('\0');
    let descriptor = loader.descriptor(object);
    Some(Kernel {
        id: 0,
        object,
        entry_offset: descriptor.as_ref().map(registers::entry_offset),
        name: name.strip_suffix(".kd").unwrap_or(name).to_owned(),
        agent: agent.node,
        code_object: None,
        registers: descriptor.and_then(|descriptor| registers::allocated(&descriptor, &agent.name)),
        kernarg_segment_size: number(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE)
            .unwrap_or(0),
        kernarg_segment_alignment: number(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT)
            .unwrap_or(0),
        group_segment_size: number(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE).unwrap_or(0),
        private_segment_size: number(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE)
            .unwrap_or(0),
    })
}
