//! Executables: code objects loaded into memory, and their symbols.

mod deserialized;

use std::collections::BTreeMap;
use std::sync::Arc;

use hsalab_abi::sys::{
    hsa_agent_t, hsa_default_float_rounding_mode_t, hsa_profile_t, hsa_status_t, hsa_variable_segment_t,
};
use hsalab_formats::{Name, demangle, shorten};
use hsalab_isa::{CodeObject, DataSymbol, SymbolKind, Variable};
use rustc_hash::FxHashMap;

use self::deserialized::Deserialized;
pub use self::deserialized::Outline;
use super::Platform;
use super::memory::{Block, BlockKind, Memory};
use super::registry::Registry;
use crate::Result;
use crate::misuse::{Caller, REMEMBERED};
use crate::object::ObjectKind;

/// How much room a kernel's name gets in a message.
pub(crate) const NAME_COLUMNS: usize = 100;

/// A code object's file, copied so that the program may free its own.
#[derive(Debug)]
pub struct Source {
    pub bytes: Box<[u8]>,
    /// Where it came from, in the form that ROCm's debugger reads.
    pub uri: String,
    /// The address of the program's own copy, if it has one.
    pub original: Option<usize>,
}

impl Source {
    /// Where tools are told to find the file.
    pub fn address(&self) -> usize {
        self.original.unwrap_or_else(|| self.bytes.as_ptr().expose_provenance())
    }
}

/// The agent that a symbol belongs to, or `None` for the whole program.
pub type Scope = Option<hsa_agent_t>;

#[derive(Debug)]
pub struct Executable {
    pub profile: hsa_profile_t,
    pub rounding: hsa_default_float_rounding_mode_t,
    pub is_frozen: bool,
    /// Handles of its code objects, in the order loaded.
    pub loaded: Vec<u64>,
    /// Handles of its symbols, by scope and name.
    pub symbols: BTreeMap<Scope, BTreeMap<Arc<[u8]>, u64>>,
}

impl Executable {
    pub fn symbol(&self, scope: Scope, name: &[u8]) -> Option<u64> {
        self.symbols.get(&scope)?.get(name).copied()
    }
}

#[derive(Debug)]
pub struct LoadedCode {
    pub executable: u64,
    pub scope: Scope,
    pub source: Arc<Source>,
    pub address: usize,
    pub size: usize,
    /// The address of the image as it was loaded, in host memory. Tools read descriptors from it.
    pub host_copy: usize,
}

#[derive(Debug)]
pub struct Symbol {
    pub name: Arc<[u8]>,
    pub scope: Scope,
    pub address: u64,
    pub kind: SymbolKind,
    /// The segment of a variable that the program defined, outside any code object.
    pub external: Option<hsa_variable_segment_t>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// The mangled name without `.kd`. It need not be UTF-8.
    pub name: Arc<[u8]>,
    pub wavefront_size: u32,
    pub argument_bytes: u32,
    pub executable: u64,
}

/// Why a code object was not loaded.
#[derive(Debug, PartialEq, Eq)]
pub enum LoadError {
    Status(hsa_status_t),
    CodeObject(hsalab_isa::Error),
}

impl From<hsa_status_t> for LoadError {
    fn from(status: hsa_status_t) -> Self {
        Self::Status(status)
    }
}

#[derive(Debug)]
pub struct Loader {
    pub readers: Registry<Arc<Source>>,
    /// What the deprecated `hsa_code_object_deserialize` made, by the address of its bytes.
    deserialized: FxHashMap<u64, Deserialized>,
    pub code_symbols: Registry<DataSymbol>,
    pub executables: Registry<Executable>,
    pub loaded: Registry<LoadedCode>,
    pub symbols: Registry<Symbol>,
    /// By descriptor address.
    kernels: BTreeMap<u64, Kernel>,
    /// By descriptor address. Addresses rise, so the first was loaded longest ago.
    destroyed_kernels: BTreeMap<u64, Kernel>,
}

impl Default for Loader {
    fn default() -> Self {
        Self {
            readers: Registry::new(ObjectKind::Reader),
            deserialized: FxHashMap::default(),
            code_symbols: Registry::new(ObjectKind::CodeSymbol),
            executables: Registry::new(ObjectKind::Executable),
            loaded: Registry::new(ObjectKind::LoadedCode),
            symbols: Registry::new(ObjectKind::Symbol),
            kernels: BTreeMap::new(),
            destroyed_kernels: BTreeMap::new(),
        }
    }
}

impl Loader {
    pub fn create(
        &mut self,
        caller: &Caller,
        profile: hsa_profile_t,
        rounding: hsa_default_float_rounding_mode_t,
    ) -> u64 {
        let (loaded, symbols) = Default::default();
        self.executables.insert(caller, Executable { profile, rounding, is_frozen: false, loaded, symbols })
    }

    pub fn freeze(&mut self, caller: &Caller, executable: u64) -> Result<()> {
        self.unfrozen(caller, executable)?.is_frozen = true;
        Ok(())
    }

    /// Defines a variable that lives outside the executable.
    pub fn define(
        &mut self,
        caller: &Caller,
        executable: u64,
        scope: Scope,
        name: &[u8],
        address: u64,
        segment: hsa_variable_segment_t,
    ) -> Result<()> {
        if self.unfrozen(caller, executable)?.symbol(scope, name).is_some() {
            return Err(hsa_status_t::HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED);
        }
        let kind = SymbolKind::Variable(Variable::default());
        self.add_symbol(
            caller,
            executable,
            Symbol { name: name.into(), scope, address, kind, external: Some(segment) },
        )
    }

    /// Gives the freed blocks in which agents had its code.
    pub fn destroy(&mut self, caller: &Caller, executable: u64, memory: &mut Memory) -> Result<Vec<Block>> {
        let executable = self.executables.remove(caller, executable)?;
        for &handle in executable.symbols.values().flat_map(BTreeMap::values) {
            if let Symbol { kind: SymbolKind::Kernel(_), address, .. } =
                self.symbols.remove(caller, handle)?
            {
                self.destroyed_kernels.extend(self.kernels.remove_entry(&address));
            }
        }
        while self.destroyed_kernels.len() > REMEMBERED {
            self.destroyed_kernels.pop_first();
        }
        let mut images = Vec::new();
        for handle in executable.loaded {
            let code = self.loaded.remove(caller, handle)?;
            images.push(memory.free(caller, code.address, BlockKind::Loaded)?);
            memory.free(caller, code.host_copy, BlockKind::Loaded)?;
        }
        Ok(images)
    }

    /// The loaded code object that holds a device address.
    pub fn code_at(&self, address: usize) -> Option<&LoadedCode> {
        let mut all = self.loaded.iter().map(|(_, code)| code);
        all.find(|code| (code.address..code.address + code.size).contains(&address))
    }

    /// The kernel that a dispatch packet names, while its executable lives.
    #[inline]
    pub fn kernel(&self, descriptor: u64) -> Option<&Kernel> {
        self.kernels.get(&descriptor)
    }

    /// The name of the kernel that a dispatch packet names. It is empty for one that is not loaded.
    pub(crate) fn kernel_name(&self, descriptor: u64) -> &[u8] {
        self.kernel(descriptor).map_or(&[], |kernel| &kernel.name)
    }

    /// The same for a message: demangled, and cut to `columns`.
    pub fn readable_kernel_name(&self, descriptor: u64, columns: usize) -> String {
        let symbol = self.kernel_name(descriptor);
        readable(symbol.strip_suffix(b".kd").unwrap_or(symbol), columns)
    }

    /// The kernel that was at an address until its executable was destroyed.
    pub fn destroyed_kernel(&self, descriptor: u64) -> Option<&Kernel> {
        self.destroyed_kernels.get(&descriptor).filter(|_| self.kernel(descriptor).is_none())
    }

    fn unfrozen(&mut self, caller: &Caller, executable: u64) -> Result<&mut Executable> {
        let executable = self.executables.get_mut(caller, executable)?;
        if executable.is_frozen {
            Err(hsa_status_t::HSA_STATUS_ERROR_FROZEN_EXECUTABLE)
        } else {
            Ok(executable)
        }
    }

    fn add_symbol(&mut self, caller: &Caller, executable: u64, symbol: Symbol) -> Result<()> {
        let names = self.executables.get_mut(caller, executable)?.symbols.entry(symbol.scope).or_default();
        if let (SymbolKind::Kernel(descriptor), Some(name)) = (symbol.kind, symbol.name.strip_suffix(b".kd"))
        {
            self.kernels.insert(
                symbol.address,
                Kernel {
                    name: name.into(),
                    wavefront_size: descriptor.wavefront_size(),
                    argument_bytes: descriptor.kernarg_segment_size(),
                    executable,
                },
            );
        }
        names.insert(Arc::clone(&symbol.name), self.symbols.insert(caller, symbol));
        Ok(())
    }
}

impl Platform {
    /// Loads a code object into an executable and gives its handle. A failure leaves nothing behind.
    pub fn load(
        &mut self,
        caller: &Caller,
        executable: u64,
        scope: Scope,
        source: &Arc<Source>,
    ) -> std::result::Result<u64, LoadError> {
        self.loader.unfrozen(caller, executable)?;
        let object = CodeObject::parse(&source.bytes).map_err(LoadError::CodeObject)?;
        self.check_fit(caller, executable, scope, &object)?;
        let (address, host_copy) = self.place(caller, executable, scope, &object)?;
        for symbol in object.symbols() {
            let symbol = Symbol {
                name: symbol.name.into(),
                scope,
                address: address as u64 + symbol.offset,
                kind: symbol.kind,
                external: None,
            };
            self.loader.add_symbol(caller, executable, symbol)?;
        }
        let (source, size) = (Arc::clone(source), object.image_size());
        let handle = self
            .loader
            .loaded
            .insert(caller, LoadedCode { executable, scope, source, address, size, host_copy });
        self.loader.unfrozen(caller, executable)?.loaded.push(handle);
        Ok(handle)
    }

    /// Checks that the agent can run the code, and that none of its names is taken.
    fn check_fit(
        &self,
        caller: &Caller,
        executable: u64,
        scope: Scope,
        object: &CodeObject<'_>,
    ) -> Result<()> {
        if let Some(agent) = scope
            && !self.agent(caller, agent)?.gpu().is_some_and(|gpu| object.target().runs_on(gpu.target))
        {
            return Err(hsa_status_t::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
        }
        let executable = self.loader.executables.get(caller, executable)?;
        let mut names = std::collections::BTreeSet::new();
        let mut is_new = |name| names.insert(name) && executable.symbol(scope, name).is_none();
        let are_all_new = object.symbols().iter().all(|symbol| is_new(symbol.name));
        are_all_new.then_some(()).ok_or(hsa_status_t::HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED)
    }

    /// Writes the image into the agent's memory and into the host's, and gives both addresses.
    fn place(
        &mut self,
        caller: &Caller,
        executable: u64,
        scope: Scope,
        object: &CodeObject<'_>,
    ) -> std::result::Result<(usize, usize), LoadError> {
        let Self { topology, memory, loader, .. } = self;
        let executable = loader.executables.get(caller, executable)?;
        let resolve =
            |name: &[u8]| Some(loader.symbols.get(caller, executable.symbol(scope, name)?).ok()?.address);
        let write = |memory: &mut Memory, pool, base: Option<usize>| {
            let block = (memory.allocate(caller, pool, object.image_size(), BlockKind::Loaded))
                .map_err(|_| hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
            let address = block.address;
            if let Err(cause) = object.load(block.bytes_mut(), base.unwrap_or(address) as u64, resolve) {
                memory.free(caller, address, BlockKind::Loaded)?;
                return Err(LoadError::CodeObject(cause));
            }
            Ok(address)
        };
        // ROCr has no memory for code that belongs to no agent.
        let agent = scope.ok_or(hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        let pool = topology.coarse_pool(topology.agent(caller, agent)?);
        let address = write(memory, pool, None)?;
        match write(memory, topology.system_pool(), Some(address)) {
            Ok(host_copy) => Ok((address, host_copy)),
            Err(error) => {
                memory.free(caller, address, BlockKind::Loaded)?;
                Err(error)
            }
        }
    }
}

/// A symbol for a message: demangled, and cut to `columns`.
pub(crate) fn readable(symbol: &[u8], columns: usize) -> String {
    let name = demangle(symbol).map_or_else(|| Name::from(symbol), Name::from);
    shorten::kernel(&name.to_string(), columns)
}

#[cfg(test)]
mod tests;
