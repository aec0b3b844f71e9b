//! The HSA runtime's C ABI: types, AQL packets, the API list and each ROCm release's table layout.
//!
//! - [`sys`] is bindgen's output for ROCm 10.0's headers. It is committed, so building needs neither ROCm
//!   nor libclang. It declares no function, so nothing links a runtime by accident. The pointer information,
//!   the second sampler descriptor and the program counter samples keep their fields of ROCm 7.2.
//! - [`for_each_function!`] is the one list of the API. [`Operation`] and [`Functions`] expand from it, as
//!   do the mock's exports and the tracer's wrappers: a new ROCm function is one new row.
//! - [`layout`] says where each function lies in each release's tables, and [`ApiTable`] reads and swaps
//!   the slots of a live one.
//! - [`aql`] reads and builds queue packets, and [`batch_copy`] reads the operations of a batch copy.
//!
//! ```
//! use hsalab_abi::{Operation, Release, layout::Layout};
//!
//! // ROCm 5.6 inserted two entries in the middle of the AMD table.
//! let slot = |release| Layout::of(release).slot(Operation::hsa_amd_queue_intercept_create);
//! assert_eq!(slot(Release::V5_2), Some(35));
//! assert_eq!(slot(Release::V5_6), Some(37));
//! ```

mod api_table;
pub mod aql;
pub mod batch_copy;
mod functions;
pub mod layout;
mod list;
mod operation;
mod release;
mod status;
#[allow(
    missing_docs,
    non_camel_case_types,
    non_snake_case,
    non_upper_case_globals,
    unpredictable_function_pointer_comparisons,
    clippy::all,
    clippy::allow_attributes_without_reason,
    clippy::undocumented_unsafe_blocks,
    reason = "generated from C headers"
)]
pub mod sys;

pub use api_table::{ApiTable, HsaApiTable, ToolsApiTable};
pub use functions::Functions;
pub use operation::{Operation, Table};
pub use release::{Release, UnknownRelease};
