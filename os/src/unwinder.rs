//! The numbers by which a personality routine or a backtrace talks to the unwinder, from the Itanium C++ ABI.

use std::ffi::c_int;

/// `_UA_SEARCH_PHASE`, a bit of a personality routine's actions.
pub const SEARCH_PHASE: c_int = 1;
/// `_UA_CLEANUP_PHASE`, another.
pub const CLEANUP_PHASE: c_int = 2;

/// `_URC_NO_REASON`, with which a backtrace goes on.
pub const GO_ON: c_int = 0;
/// `_URC_FATAL_PHASE1_ERROR`, which ends the search for a handler.
pub const FATAL_SEARCH_ERROR: c_int = 3;
/// `_URC_NORMAL_STOP`, which ends a backtrace.
pub const STOP: c_int = 4;
/// `_URC_CONTINUE_UNWIND`.
pub const CONTINUE_UNWINDING: c_int = 8;
