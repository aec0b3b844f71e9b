//! The record model, trace file and exports of hsalab.
//!
//! A trace is a [`Folder`] with one file per process. The tracer writes [`trace`] records; the
//! mock writes what really happened as [`truth`] records, in a file of its own. Both use one
//! [`container`]: a header, then checksummed chunks, so whatever was written before a crash opens.
//!
//! Files describe themselves: operations, agents and kernels are records, defined before their
//! first use. Every record type can gain fields, so build one from its `Default` with the setters
//! that are named after its fields.
//!
//! The feature `convert` adds `export` and `import`, which the injected libraries do without.
//!
//! ```
//! use hsalab_formats::trace::{Call, Operation, Reader, Record, Writer};
//! use hsalab_formats::{CorrelationId, Header, OperationId, Span};
//!
//! let mut file = Vec::new();
//! let mut writer = Writer::new(&mut file, &Header::of_this_process())?;
//! writer.write(&Operation::default().id(OperationId(1)).name("hsa_init".into()).into())?;
//! let call = Call::default().id(CorrelationId(1)).operation(OperationId(1)).span(Span::new(10, 25));
//! writer.write_calls([call])?;
//! writer.finish()?;
//!
//! let mut reader = Reader::new(file.as_slice())?;
//! while let Some(record) = reader.next().transpose()? {
//!     if let Record::Call(call) = record {
//!         assert_eq!(reader.catalogue().operation_name(call.operation), "hsa_init");
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[macro_use]
mod macros;

pub mod container;
mod content;
#[cfg(feature = "demangle")]
mod demangle;
mod error;
#[cfg(feature = "convert")]
mod excerpt;
#[cfg(feature = "convert")]
pub mod export;
mod file_names;
pub mod folder;
mod header;
#[cfg(feature = "convert")]
pub mod import;
mod job;
mod name;
#[cfg(feature = "convert")]
mod rcp;
#[cfg(feature = "convert")]
mod rocprofiler;
mod scalar;
#[cfg(feature = "shorten")]
#[doc(hidden)]
pub mod shorten;
pub mod trace;
pub mod truth;
mod wire;

// What hsalab's crates share among themselves. It is no part of the API.
#[cfg(feature = "convert")]
#[doc(hidden)]
pub mod ranges;
#[cfg(feature = "convert")]
#[doc(hidden)]
pub mod sheet;
#[doc(hidden)]
pub mod short_sort;
#[cfg(feature = "convert")]
#[doc(hidden)]
pub mod sort;
#[doc(hidden)]
pub mod spelling;
#[doc(hidden)]
pub mod variables;

#[cfg(feature = "demangle")]
pub use demangle::demangle;
pub use error::{Error, ErrorKind, WriteError};
#[cfg(feature = "convert")]
pub use excerpt::Excerpt;
pub use folder::Folder;
pub use header::{Header, Origin};
pub use name::Name;
pub use scalar::{
    Address, AgentId, CorrelationId, ExternalId, Flaw, Handle, KernelId, Nanos, NodeId, OperationId, QueueId,
    Span, ThreadId,
};
