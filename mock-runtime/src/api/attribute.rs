//! The answers of `*_get_info` functions. Each has exactly the bytes that ROCr writes.

use std::ffi::c_void;

use hsalab_abi::sys::*;

use super::{Result, Status};

/// What a query gives for an attribute that the object lacks.
pub(super) const UNKNOWN: Status = Status::HSA_STATUS_ERROR_INVALID_ARGUMENT;

/// An attribute's value, as the bytes of its C type.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Value(Vec<u8>);

impl Value {
    pub(super) fn zeros(size: usize) -> Self {
        Self(vec![0; size])
    }

    /// Text in a field of `size` bytes, which ends with at least one NUL.
    pub(super) fn field(text: &str, size: usize) -> Self {
        let mut bytes: Vec<_> = text.bytes().take(size - 1).collect();
        bytes.resize(size, 0);
        Self(bytes)
    }

    pub(super) fn c_string(text: &str) -> Self {
        Self::field(text, text.len() + 1)
    }

    /// The length of a name, which the API gives as 32 bits.
    pub(super) fn length(length: usize) -> Self {
        u32::try_from(length).unwrap_or(u32::MAX).into()
    }

    /// Fields that follow each other.
    pub(super) fn join(fields: impl IntoIterator<Item = Self>) -> Self {
        Self(fields.into_iter().flat_map(|field| field.0).collect())
    }
}

/// Checks the caller's buffer, and only then computes the value and writes it there.
///
/// # Safety
/// `buffer` is null or has room for the attribute.
pub(super) unsafe fn answer(buffer: *mut c_void, value: impl FnOnce() -> Result<Value>) -> Result {
    let buffer = super::arguments::required(buffer)?;
    let Value(bytes) = value()?;
    // SAFETY: the caller's buffer has room, and cannot overlap a fresh vector.
    unsafe { buffer.as_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    Ok(())
}

macro_rules! values {
    (numbers: $($number:ty)*; enums: $($enum:ty)*;) => {
        $(impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Self(number.to_ne_bytes().into())
            }
        })*
        $(impl From<$enum> for Value {
            fn from(variant: $enum) -> Self {
                variant.0.into()
            }
        })*
    };
}

values! {
    numbers: u8 u16 u32 u64 usize;
    enums: hsa_agent_feature_t hsa_amd_iommu_version_t hsa_amd_link_info_type_t hsa_amd_memory_pool_access_t
        hsa_amd_memory_pool_location_t hsa_default_float_rounding_mode_t hsa_device_type_t hsa_endianness_t
        hsa_executable_state_t hsa_machine_model_t hsa_profile_t hsa_queue_type_t hsa_region_segment_t
        hsa_symbol_kind_t hsa_symbol_linkage_t hsa_variable_allocation_t hsa_variable_segment_t
        hsa_ven_amd_loader_code_object_storage_type_t hsa_ven_amd_loader_loaded_code_object_kind_t;
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        u8::from(flag).into()
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Self::join(items.map(T::into))
    }
}

/// A name without a NUL after it.
impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

/// A pointer to text that lasts as long as the process.
impl From<&'static std::ffi::CStr> for Value {
    fn from(text: &'static std::ffi::CStr) -> Self {
        text.as_ptr().expose_provenance().into()
    }
}

#[cfg(test)]
impl Value {
    pub(super) fn size(&self) -> usize {
        self.0.len()
    }
}
