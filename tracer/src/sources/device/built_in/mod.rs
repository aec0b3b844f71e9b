//! The kernels with which HIP fills and copies memory.
//!
//! Their parameters differ between releases. So each is recognised by its parameters' names, which its code object holds,
//! and nothing here asks which HIP is running.

mod arguments;
mod metadata;
mod variants;

use arguments::Arguments;
pub(super) use metadata::Parameters;
use variants::Decode;

use crate::BlindSpot;
use crate::abi::sys::hsa_kernel_dispatch_packet_t;

const PREFIX: &str = "__amd_rocclr_";

/// What one run of a built-in kernel does.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Operands {
    Fill { bytes: u64 },
    Copy { source: u64, destination: u64, bytes: u64, rectangle: Option<[u32; 3]> },
}

/// A kernel of HIP's that fills or copies.
pub(super) struct BuiltIn {
    name: &'static str,
    pub(super) copies: bool,
    parameters: Parameters,
    /// `None` if no variant that we know has these parameters.
    decode: Option<Decode>,
}

impl BuiltIn {
    /// Recognises a kernel by its name. `parameters` is called only for a built-in one.
    pub(super) fn of(kernel: &str, parameters: impl FnOnce() -> Parameters) -> Option<Self> {
        let job = kernel.strip_prefix(PREFIX)?;
        let copies = job.starts_with("copy");
        if !copies && !job.starts_with("fill") {
            return None;
        }
        let parameters = parameters();
        let decode = variants::find(job, &parameters);
        // A blind spot names it, and may outlive it. HIP loads about ten such kernels for each GPU, once.
        Some(Self { name: kernel.to_owned().leak(), copies, parameters, decode })
    }

    /// What a dispatch of this kernel does. `None` if that cannot be told.
    ///
    /// # Safety
    /// The packet must be one that is being submitted. HIP writes its arguments with the CPU.
    pub(super) unsafe fn operands(&self, packet: &hsa_kernel_dispatch_packet_t) -> Option<Operands> {
        let start = Some(packet.kernarg_address.cast::<u8>()).filter(|start| !start.is_null())?;
        // SAFETY: a kernel's arguments are as long as its metadata says.
        let bytes = unsafe { std::slice::from_raw_parts(start, self.parameters.size()) };
        self.decode?(&Arguments {
            parameters: &self.parameters,
            bytes,
            grid_width: packet.grid_size_x.into(),
        })
    }

    /// What to count for a dispatch whose [`operands`](Self::operands) cannot be told.
    pub(super) fn blind_spot(&self) -> BlindSpot {
        BlindSpot::UnknownTransfer { kernel: self.name }
    }
}
