//! AMDGPU code objects, and an interpreter for them, for the hsalab simulator.
//!
//! [`CodeObject::parse`] checks a whole file at once, so that nothing done with the result can go out of
//! bounds. It reads linked code objects of versions 3 to 6, and refuses anything else with an [`Error`].
//! A [`Dispatch`] runs a gfx90a, gfx942 or gfx950 kernel, a whole wavefront at a time, on the memory of a [`Device`].
//! An [`Observer`] can watch its instructions and accesses, and [`decode`] reads instructions without running them.
//! This crate knows nothing of HSA calls.
//!
//! ```
//! use hsalab_isa::{CodeObject, Target};
//!
//! let object = CodeObject::parse(include_bytes!("../tests/fixtures/kernels.gfx90a.v4.co"))?;
//! let device = Target::from_name("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-").unwrap();
//! assert!(object.target().runs_on(device));
//!
//! let mut image = vec![0; object.image_size()];
//! object.load(&mut image, 0x10_0000, |_import| Some(0x20_0000))?;
//! # Ok::<(), hsalab_isa::Error>(())
//! ```

#![deny(unsafe_code)]

mod code_object;
pub mod decode;
mod descriptor;
mod error;
mod exec;
mod lanes;
mod metadata;
mod relocation;
mod symbol;
mod target;

pub use code_object::{CodeObject, MAX_IMAGE_SIZE};
pub use descriptor::KernelDescriptor;
pub use error::Error;
pub use exec::{
    Access, AddressSpace, Cause, ComputeUnits, Device, Dispatch, Fault, Launch, MemoryAccess, Observer,
    Overrun, Program, Progress, Region, Registers, Scramble, Simd, Site, Threads, WaveId, split_mix,
};
pub use lanes::{LANES, LaneMask};
pub use metadata::{Argument, KernelMetadata};
pub use symbol::{DataSymbol, Symbol, SymbolKind, Variable};
pub use target::Target;

type Elf = object::elf::FileHeader64<object::LittleEndian>;
type Sections<'a> = object::read::elf::SectionTable<'a, Elf>;
