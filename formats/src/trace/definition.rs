//! The things that other records refer to by id. A second definition of an id replaces the first.

use crate::{AgentId, Handle, KernelId, Name, NodeId, OperationId, QueueId, ThreadId};

structures! {
    /// A function that calls can name.
    pub struct Operation {
        /// Its id in this file.
        pub id: OperationId,
        /// Its C name.
        pub name: Name,
        /// The API that it belongs to.
        pub domain: Domain,
        /// How to read its calls' results.
        pub returns: Returns,
        /// The part of that API, such as HSA's `core` or `amd` table.
        pub group: Name,
    }

    /// What a status code is called.
    pub struct StatusName {
        /// The API that returns it.
        pub domain: Domain,
        /// The code, as in a call's result.
        pub code: u64,
        /// Its C name.
        pub name: Name,
    }

    /// A CPU or GPU. A property that is not known is zero or empty.
    pub struct Agent {
        /// Its id in this file.
        pub id: AgentId,
        /// What it is.
        pub kind: AgentKind,
        /// The driver's number for it.
        pub node: NodeId,
        /// Its place among the agents of its kind that the process sees: for a GPU, the device number.
        pub index: u32,
        /// Its UUID, which is the same in every process.
        pub uuid: Name,
        /// The agent's name, such as `gfx90a`.
        pub name: Name,
        /// The product's name, such as `AMD Instinct MI210`.
        pub product: Name,
        /// The size of its own memory, in bytes.
        pub memory: u64,
        /// How many compute units it has.
        pub compute_units: u32,
        /// How many SIMDs each of those has.
        pub simds_per_unit: u32,
        /// How many wavefronts each can hold.
        pub waves_per_unit: u32,
        /// Work-items in a wavefront.
        pub wavefront_size: u32,
        /// The most work-items in a workgroup.
        pub max_workgroup_size: u32,
        /// The most LDS for a workgroup, in bytes.
        pub lds_size: u32,
        /// Its top clock rate, in MHz.
        pub clock_mhz: u32,
    }

    /// A queue that the application created.
    pub struct Queue {
        /// Its id.
        pub id: QueueId,
        /// The agent that runs its packets.
        pub agent: AgentId,
        /// How many packets it holds.
        pub size: u32,
    }

    /// A HIP stream. Imported and older traces define none, and name streams by their handles.
    pub struct Stream {
        /// Its id, which no other stream of its process ever has.
        pub id: Handle,
        /// How it came to be.
        pub kind: StreamKind,
        /// Its `hipStream_t`, if the program created it. A later stream may have the same.
        pub handle: Option<Handle>,
        /// The thread whose own stream it is.
        pub thread: Option<ThreadId>,
    }

    /// A kernel. Loading the same code again defines a new one.
    pub struct Kernel {
        /// Its id in this file.
        pub id: KernelId,
        /// Its symbol, without `.kd`.
        pub name: Name,
        /// That symbol demangled. Left empty, readers demangle it themselves.
        pub demangled: Name,
        /// The code object that holds it.
        pub code_object: Option<Handle>,
        /// The size of its arguments, in bytes.
        pub kernarg_size: u32,
        /// The LDS that it declares per workgroup, in bytes.
        pub lds_size: u32,
        /// The scratch memory that it declares per work-item, in bytes.
        pub scratch_size: u32,
        /// Scalar registers.
        pub sgprs: Option<u32>,
        /// Vector registers.
        pub vgprs: Option<u32>,
        /// Accumulation registers.
        pub agprs: Option<u32>,
    }
}

kinds! {
    /// An API.
    pub enum Domain {
        /// The HSA runtime and its extensions.
        Hsa = 1 as "hsa",
        /// HIP.
        Hip = 2 as "hip",
        /// ROCTx.
        Marker = 3 as "marker",
        /// RCCL, in imported traces.
        Rccl = 4 as "rccl",
        /// rocDecode, in imported traces.
        RocDecode = 5 as "rocdecode",
        /// rocJPEG, in imported traces.
        RocJpeg = 6 as "rocjpeg",
    }

    /// What an [`Operation`] returns.
    pub enum Returns {
        /// Nothing.
        Nothing = 1 as "nothing",
        /// A status code, zero for success.
        Status = 2 as "status",
        /// A signed number, such as a signal's value.
        Signed = 3 as "signed",
        /// An unsigned number, such as a queue index.
        Unsigned = 4 as "unsigned",
        /// A pointer or handle.
        Opaque = 5 as "opaque",
    }

    /// How a [`Stream`] came to be.
    pub enum StreamKind {
        /// A device's null stream.
        Null = 1 as "null",
        /// A thread's own stream on a device: `hipStreamPerThread`.
        PerThread = 2 as "per-thread",
        /// The program created it.
        Created = 3 as "created",
    }

    /// What an [`Agent`] is.
    pub enum AgentKind {
        /// A host processor.
        Cpu = 1 as "cpu",
        /// A GPU.
        Gpu = 2 as "gpu",
    }
}
