//! How each C type becomes a [`Value`]. A function with a new type does not compile until it is listed.

use std::ffi::{c_char, c_void};

use super::Value;
use super::peek::{self, AnyBits, peek};
use crate::abi::sys::*;

/// The type of a parameter.
pub(crate) trait Parameter {
    /// The value as it was passed.
    fn passed(&self) -> Value;

    /// What the function is to read through it.
    fn input(&self) -> Option<Value> {
        None
    }

    /// What the function has stored through it.
    fn output(&self) -> Option<Value> {
        None
    }
}

macro_rules! plain {
    ($($($type:ty),+ => |$it:ident| $value:expr;)*) => {$($(
        impl Parameter for $type {
            fn passed(&self) -> Value {
                let $it = *self;
                $value
            }
        }

        // SAFETY: it consists of integers and raw pointers.
        unsafe impl AnyBits for $type {}
    )+)*};
}

macro_rules! fields {
    ($it:ident: $($field:ident)*) => {
        Value::Fields(vec![$((stringify!($field), $it.$field.passed())),*])
    };
}

plain! {
    u8, u16, u32 => |it| Value::Unsigned(it.into());
    u64 => |it| Value::Unsigned(it);
    usize => |it| Value::Unsigned(it as u64);
    i32 => |it| Value::Signed(it.into());
    i64 => |it| Value::Signed(it);
    hsa_status_t => |it| it.name().map_or(Value::Unsigned(it.0.into()), Value::Named);
    hsa_amd_external_semaphore_t,
    hsa_agent_t, hsa_amd_memory_pool_t, hsa_amd_vmem_alloc_handle_t, hsa_cache_t, hsa_callback_data_t,
    hsa_code_object_reader_t, hsa_code_object_t, hsa_code_symbol_t, hsa_executable_symbol_t, hsa_executable_t,
    hsa_ext_image_t, hsa_ext_program_t, hsa_ext_sampler_t, hsa_isa_t, hsa_loaded_code_object_t, hsa_region_t,
    hsa_signal_group_t, hsa_signal_t, hsa_ven_amd_pcs_t, hsa_wavefront_t => |it| Value::Address(it.handle);
    hsa_dim3_t => |it| fields!(it: x y z);
    hsa_pitched_ptr_t => |it| fields!(it: base pitch slice);
    hsa_ext_image_region_t => |it| fields!(it: offset range);
    hsa_ext_image_format_t => |it| fields!(it: channel_type channel_order);
    hsa_ext_image_descriptor_t => |it| fields!(it: geometry width height depth array_size format);
    hsa_ext_image_descriptor_v2_t
        => |it| fields!(it: geometry width height depth array_size format mipmap_levels);
    hsa_fabric_handle_t => |it| {
        let bits = u128::from_le_bytes(it.handle);
        Value::Fields(vec![("low", Value::Address(bits as u64)), ("high", Value::Address((bits >> 64) as u64))])
    };
    hsa_ext_image_data_info_t => |it| fields!(it: size alignment);
    hsa_ext_sampler_descriptor_t => |it| fields!(it: coordinate_mode filter_mode address_mode);
    hsa_ext_control_directives_t => |it| fields!(it: control_directives_mask);
    hsa_amd_profiling_dispatch_time_t, hsa_amd_profiling_async_copy_time_t => |it| fields!(it: start end);
}

impl Parameter for bool {
    fn passed(&self) -> Value {
        Value::Bool(*self)
    }
}

impl Parameter for hsa_amd_ais_file_handle_t {
    fn passed(&self) -> Value {
        // SAFETY: on Linux the union holds a descriptor.
        Value::Signed(unsafe { self.__bindgen_anon_1.fd }.into())
    }
}

macro_rules! pointers {
    ($($($type:ty),+ $(=> $method:ident |$it:ident| $value:expr)?;)*) => {$(
        pointers!(@each [$($type),+] { $(
            fn $method(&self) -> Option<Value> {
                let $it = *self;
                $value
            }
        )? });
    )*};
    (@each [$($type:ty),+] $methods:tt) => {$(pointers!(@one $type $methods);)+};
    (@one $type:ty { $($methods:tt)* }) => {
        impl Parameter for $type {
            fn passed(&self) -> Value {
                Value::Address(self.addr() as u64)
            }

            $($methods)*
        }
    };
}

// SAFETY: a raw pointer may hold any address.
unsafe impl<T> AnyBits for *mut T {}
// SAFETY: as above.
unsafe impl<T> AnyBits for *const T {}

pointers! {
    *const c_char => input |it| peek::text(it);
    *const hsa_dim3_t, *const hsa_pitched_ptr_t, *const hsa_ext_image_region_t, *const hsa_ext_image_format_t,
    *const hsa_ext_image_descriptor_t, *const hsa_ext_image_descriptor_v2_t, *const hsa_ext_sampler_descriptor_t
        => input |it| peek(it).map(|value| value.passed());

    *mut bool => output |it| peek(it.cast::<u8>()).map(|byte| Value::Bool(byte != 0));
    *mut *const c_char => output |it| peek::text(peek(it)?);
    *mut u16, *mut u32, *mut u64, *mut usize, *mut i32, *mut i64, *mut *mut c_void, *mut *const c_void,
    *mut *mut i64, *mut *mut hsa_agent_t, *mut *mut hsa_queue_t, *mut hsa_access_permission_t,
    *mut hsa_amd_coherency_type_t, *mut hsa_amd_memory_pool_t, *mut hsa_amd_memory_type_t,
    *mut hsa_amd_profiling_async_copy_time_t, *mut hsa_amd_profiling_dispatch_time_t,
    *mut hsa_amd_vmem_alloc_handle_t, *mut hsa_code_object_reader_t, *mut hsa_code_object_t,
    *mut hsa_code_symbol_t, *mut hsa_executable_symbol_t, *mut hsa_executable_t,
    *mut hsa_ext_image_data_info_t, *mut hsa_ext_image_t, *mut hsa_ext_program_t, *mut hsa_ext_sampler_t,
    *mut hsa_isa_t, *mut hsa_loaded_code_object_t, *mut hsa_round_method_t, *mut hsa_signal_group_t,
    *mut hsa_signal_t, *mut hsa_ven_amd_pcs_t, *mut hsa_amd_external_semaphore_t, *mut hsa_fabric_handle_t
        => output |it| peek(it).map(|value| value.passed());

    // Arrays, large structures, and objects whose address is their identity.
    *const c_void, *mut c_void, *mut u8, *const u32, *const i64, *const hsa_agent_t, *mut hsa_agent_t,
    *const hsa_queue_t, *mut hsa_queue_t, *const hsa_signal_t, *const hsa_signal_condition_t,
    *mut hsa_signal_condition_t, *const hsa_amd_image_descriptor_t, *const hsa_amd_ipc_memory_t,
    *mut hsa_amd_ipc_memory_t, *const hsa_amd_memory_access_desc_t, *mut hsa_amd_pointer_info_t,
    *mut hsa_amd_svm_attribute_pair_t, *const hsa_ext_sampler_descriptor_v2_t, hsa_ext_module_t,
    *const hsa_amd_memory_copy_op_t, *mut hsa_amd_queue_create_desc_t,
    *const hsa_amd_external_semaphore_handle_descriptor_t;
}

macro_rules! callbacks {
    ($(($($argument:ident)*))*) => {$(
        impl<R, $($argument),*> Parameter for Option<unsafe extern "C" fn($($argument),*) -> R> {
            fn passed(&self) -> Value {
                Value::Address(self.map_or(0, |function| function as usize as u64))
            }
        }
    )*};
}

callbacks!((A)(A B)(A B C)(A B C D)(A B C D E));
