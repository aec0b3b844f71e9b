//! Names for status codes.

use std::fmt;

use crate::sys::{self, hsa_status_t};

macro_rules! statuses {
    (core: $($core:ident)*; extensions: $($extension:ident)*;) => {
        impl hsa_status_t {
            $(
                /// An extension's status, which the headers declare outside the enum.
                pub const $extension: Self = Self(sys::$extension.0);
            )*

            /// Every status that the headers define, with its name.
            pub const ALL: &[(Self, &str)] = &[
                $((Self::$core, stringify!($core)),)*
                $((Self::$extension, stringify!($extension)),)*
            ];
        }
    };
}

statuses! {
    core:
        HSA_STATUS_SUCCESS
        HSA_STATUS_INFO_BREAK
        HSA_STATUS_ERROR
        HSA_STATUS_ERROR_INVALID_ARGUMENT
        HSA_STATUS_ERROR_INVALID_QUEUE_CREATION
        HSA_STATUS_ERROR_INVALID_ALLOCATION
        HSA_STATUS_ERROR_INVALID_AGENT
        HSA_STATUS_ERROR_INVALID_REGION
        HSA_STATUS_ERROR_INVALID_SIGNAL
        HSA_STATUS_ERROR_INVALID_QUEUE
        HSA_STATUS_ERROR_OUT_OF_RESOURCES
        HSA_STATUS_ERROR_INVALID_PACKET_FORMAT
        HSA_STATUS_ERROR_RESOURCE_FREE
        HSA_STATUS_ERROR_NOT_INITIALIZED
        HSA_STATUS_ERROR_REFCOUNT_OVERFLOW
        HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
        HSA_STATUS_ERROR_INVALID_INDEX
        HSA_STATUS_ERROR_INVALID_ISA
        HSA_STATUS_ERROR_INVALID_ISA_NAME
        HSA_STATUS_ERROR_INVALID_CODE_OBJECT
        HSA_STATUS_ERROR_INVALID_EXECUTABLE
        HSA_STATUS_ERROR_FROZEN_EXECUTABLE
        HSA_STATUS_ERROR_INVALID_SYMBOL_NAME
        HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED
        HSA_STATUS_ERROR_VARIABLE_UNDEFINED
        HSA_STATUS_ERROR_EXCEPTION
        HSA_STATUS_ERROR_INVALID_CODE_SYMBOL
        HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL
        HSA_STATUS_ERROR_INVALID_FILE
        HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER
        HSA_STATUS_ERROR_INVALID_CACHE
        HSA_STATUS_ERROR_INVALID_WAVEFRONT
        HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP
        HSA_STATUS_ERROR_INVALID_RUNTIME_STATE
        HSA_STATUS_ERROR_FATAL;
    extensions:
        HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED
        HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED
        HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED
        HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED
        HSA_STATUS_ERROR_INVALID_MEMORY_POOL
        HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION
        HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION
        HSA_STATUS_ERROR_MEMORY_FAULT
        HSA_STATUS_CU_MASK_REDUCED
        HSA_STATUS_ERROR_OUT_OF_REGISTERS
        HSA_STATUS_ERROR_RESOURCE_BUSY
        HSA_STATUS_ERROR_NOT_SUPPORTED
        HSA_STATUS_ERROR_XNACK_DISABLED
        HSA_STATUS_ERROR_INVALID_DISPATCH_PARAMETERS
        HSA_STATUS_ERROR_RESOURCE_NOT_READY
        HSA_EXT_STATUS_ERROR_INVALID_PROGRAM
        HSA_EXT_STATUS_ERROR_INVALID_MODULE
        HSA_EXT_STATUS_ERROR_INCOMPATIBLE_MODULE
        HSA_EXT_STATUS_ERROR_MODULE_ALREADY_INCLUDED
        HSA_EXT_STATUS_ERROR_SYMBOL_MISMATCH
        HSA_EXT_STATUS_ERROR_FINALIZATION_FAILED
        HSA_EXT_STATUS_ERROR_DIRECTIVE_MISMATCH;
}

impl hsa_status_t {
    /// The status's name in the headers, if it has one.
    pub fn name(self) -> Option<&'static str> {
        Self::ALL.iter().find(|(status, _)| *status == self).map(|&(_, name)| name)
    }

    /// `Ok` for `HSA_STATUS_SUCCESS`, and any other status as the error.
    #[inline]
    pub const fn result(self) -> Result<(), Self> {
        if self.0 == Self::HSA_STATUS_SUCCESS.0 { Ok(()) } else { Err(self) }
    }
}

/// Shows the name, or the number of a status that has none.
impl fmt::Display for hsa_status_t {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => write!(f, "{:#x}", self.0),
        }
    }
}
