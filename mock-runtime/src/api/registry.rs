//! Every function of the API list, as modelled or as unsupported with a reason. One that is missing here
//! does not compile.

use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_abi::Operation;

use super::{Call, Result, Status};
use crate::host::lacks;
use crate::message;

/// Whether the mock models a function.
///
/// ```
/// use hsalab_abi::Operation;
/// use hsalab_mock_runtime::Support;
///
/// assert_eq!(Support::of(Operation::hsa_init), Support::Modelled);
/// assert!(matches!(Support::of(Operation::hsa_ext_program_create), Support::Unsupported { .. }));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// It answers as ROCr does.
    Modelled,
    /// It always fails, and says why on stderr the first time.
    #[non_exhaustive]
    Unsupported {
        /// What the mock lacks.
        reason: &'static str,
        /// What it returns, which is what ROCr returns where that feature is missing.
        status: Status,
    },
}

/// Answers a function that is not modelled.
pub(crate) fn refuse<T>(call: &Call, reason: &str, status: Status) -> Result<T> {
    static SAID: [AtomicBool; Operation::COUNT] = [const { AtomicBool::new(false) }; Operation::COUNT];
    say_unsupported(&SAID[call.operation.index()], call.operation.name(), reason);
    Err(status)
}

/// Says why a function fails, unless that has been `said`.
pub(crate) fn say_unsupported(said: &AtomicBool, function: &str, reason: &str) {
    if !said.swap(true, Ordering::Relaxed) {
        message::say(format_args!("{function} is not supported and returns an error: {reason}"));
        lacks::note(function);
    }
}

/// Defines `Support::of`, and `route!(name, call, arguments...)`, which calls the function behind a name.
/// `$d` is a dollar sign, which a macro cannot otherwise write into the macro that it defines.
macro_rules! registry {
    (
        $d:tt
        modelled { $($module:ident::$function:ident: $($modelled:ident)+;)* }
        unsupported { $($reason:literal { $($status:ident: $($unsupported:ident)+;)+ })* }
    ) => {
        impl Support {
            /// How far the mock supports an operation.
            pub fn of(operation: Operation) -> Self {
                match operation {
                    $($(Operation::$modelled)|+ => Self::Modelled,)*
                    $($($(Operation::$unsupported)|+ => {
                        Self::Unsupported { reason: $reason, status: Status::$status }
                    })+)*
                    _ => Self::Unsupported { reason: "it is newer than the mock", status: Status::HSA_STATUS_ERROR },
                }
            }
        }

        macro_rules! route {
            $($(($modelled, $d($d argument:ident),+) => {
                crate::api::$module::$function($d($d argument),+)
            };)+)*
            $($($(($unsupported, $d call:ident $d(, $d argument:ident)*) => {{
                let _ = ($d($d argument,)*);
                crate::api::registry::refuse($d call, $reason, crate::api::Status::$status)
            }};)+)+)*
        }
        pub(crate) use route;
    };
}

registry! {
    $
    modelled {
        lifecycle::init: hsa_init;
        lifecycle::shut_down: hsa_shut_down;

        // Signals, queues and copies.
        signal::create: hsa_signal_create;
        signal::create_with_attributes: hsa_amd_signal_create;
        signal::destroy: hsa_signal_destroy;
        signal::value_pointer: hsa_amd_signal_value_pointer;
        signal::event_id: hsa_amd_signal_get_event_id;
        signal::load: hsa_signal_load_relaxed hsa_signal_load_scacquire;
        signal::store: hsa_signal_store_relaxed hsa_signal_store_screlease hsa_signal_silent_store_relaxed
            hsa_signal_silent_store_screlease;
        signal::exchange: hsa_signal_exchange_relaxed hsa_signal_exchange_scacquire
            hsa_signal_exchange_screlease hsa_signal_exchange_scacq_screl;
        signal::compare_and_swap: hsa_signal_cas_relaxed hsa_signal_cas_scacquire hsa_signal_cas_screlease
            hsa_signal_cas_scacq_screl;
        signal::add: hsa_signal_add_relaxed hsa_signal_add_scacquire hsa_signal_add_screlease
            hsa_signal_add_scacq_screl;
        signal::subtract: hsa_signal_subtract_relaxed hsa_signal_subtract_scacquire
            hsa_signal_subtract_screlease hsa_signal_subtract_scacq_screl;
        signal::and: hsa_signal_and_relaxed hsa_signal_and_scacquire hsa_signal_and_screlease
            hsa_signal_and_scacq_screl;
        signal::or: hsa_signal_or_relaxed hsa_signal_or_scacquire hsa_signal_or_screlease
            hsa_signal_or_scacq_screl;
        signal::xor: hsa_signal_xor_relaxed hsa_signal_xor_scacquire hsa_signal_xor_screlease
            hsa_signal_xor_scacq_screl;
        wait::one: hsa_signal_wait_relaxed hsa_signal_wait_scacquire;
        wait::any: hsa_amd_signal_wait_any;
        wait::all: hsa_amd_signal_wait_all;
        wait::create_group: hsa_signal_group_create;
        wait::destroy_group: hsa_signal_group_destroy;
        wait::any_in_group: hsa_signal_group_wait_any_scacquire hsa_signal_group_wait_any_relaxed;
        handler::on_signal: hsa_amd_signal_async_handler;
        handler::soon: hsa_amd_async_function;
        handler::on_system_event: hsa_amd_register_system_event_handler;
        handler::on_runtime_queue: hsa_amd_runtime_queue_create_register;
        handler::enable_logging: hsa_amd_enable_logging;
        queue::create: hsa_queue_create hsa_amd_queue_intercept_create;
        queue::create_soft: hsa_soft_queue_create;
        queue::destroy: hsa_queue_destroy;
        queue::inactivate: hsa_queue_inactivate;
        queue::add_interceptor: hsa_amd_queue_intercept_register;
        queue::set_priority: hsa_amd_queue_set_priority;
        queue::set_compute_units: hsa_amd_queue_cu_set_mask;
        queue::get_compute_units: hsa_amd_queue_cu_get_mask;
        queue::set_scratch_limit: hsa_amd_agent_set_async_scratch_limit;
        queue_info::get: hsa_amd_queue_get_info;
        described_queue::create: hsa_amd_queue_create;
        counted_queue::acquire: hsa_amd_counted_queue_acquire;
        counted_queue::release: hsa_amd_counted_queue_release;
        queue::load_read_index: hsa_queue_load_read_index_scacquire hsa_queue_load_read_index_relaxed;
        queue::store_read_index: hsa_queue_store_read_index_relaxed hsa_queue_store_read_index_screlease;
        queue::load_write_index: hsa_queue_load_write_index_scacquire hsa_queue_load_write_index_relaxed;
        queue::store_write_index: hsa_queue_store_write_index_relaxed hsa_queue_store_write_index_screlease;
        queue::add_write_index: hsa_queue_add_write_index_scacq_screl hsa_queue_add_write_index_scacquire
            hsa_queue_add_write_index_relaxed hsa_queue_add_write_index_screlease;
        queue::swap_write_index: hsa_queue_cas_write_index_scacq_screl hsa_queue_cas_write_index_scacquire
            hsa_queue_cas_write_index_relaxed hsa_queue_cas_write_index_screlease;
        copy::linear: hsa_amd_memory_async_copy;
        copy::on_engine: hsa_amd_memory_async_copy_on_engine;
        copy::rectangle: hsa_amd_memory_async_copy_rect;
        batch_copy::submit: hsa_amd_memory_async_batch_copy;
        copy::engine_status: hsa_amd_memory_copy_engine_status;
        copy::preferred_engine: hsa_amd_memory_get_preferred_copy_engine;
        profiling::enable_for_queue: hsa_amd_profiling_set_profiler_enabled;
        profiling::enable_for_copies: hsa_amd_profiling_async_copy_enable;
        profiling::dispatch_time: hsa_amd_profiling_get_dispatch_time;
        profiling::copy_time: hsa_amd_profiling_get_async_copy_time;
        profiling::convert_tick: hsa_amd_profiling_convert_tick_to_system_domain;

        // The machine, its memory and its code.
        system::get_info: hsa_system_get_info;
        status::string: hsa_status_string;
        extension::get_name: hsa_extension_get_name;
        extension::system_supports: hsa_system_extension_supported;
        extension::system_supports_major: hsa_system_major_extension_supported;
        extension::agent_supports: hsa_agent_extension_supported;
        extension::agent_supports_major: hsa_agent_major_extension_supported;
        extension::get_table: hsa_system_get_extension_table;
        extension::get_major_table: hsa_system_get_major_extension_table;
        agent::iterate: hsa_iterate_agents;
        agent::get_info: hsa_agent_get_info;
        agent::get_exception_policies: hsa_agent_get_exception_policies;
        agent::get_coherency: hsa_amd_coherency_get_type;
        agent::set_coherency: hsa_amd_coherency_set_type;
        agent::preload: hsa_amd_agent_preload;
        cache::iterate: hsa_agent_iterate_caches;
        cache::get_info: hsa_cache_get_info;
        isa::from_name: hsa_isa_from_name;
        isa::iterate: hsa_agent_iterate_isas;
        isa::get_info: hsa_isa_get_info_alt;
        isa::get_indexed_info: hsa_isa_get_info;
        isa::get_exception_policies: hsa_isa_get_exception_policies;
        isa::get_round_method: hsa_isa_get_round_method;
        isa::compatible: hsa_isa_compatible;
        isa::iterate_wavefronts: hsa_isa_iterate_wavefronts;
        isa::get_wavefront_info: hsa_wavefront_get_info;
        pool::iterate: hsa_amd_agent_iterate_memory_pools;
        pool::iterate_regions: hsa_agent_iterate_regions;
        pool::get_info: hsa_amd_memory_pool_get_info;
        pool::get_region_info: hsa_region_get_info;
        pool::get_agent_info: hsa_amd_agent_memory_pool_get_info;
        pool::can_migrate: hsa_amd_memory_pool_can_migrate;
        pool::migrate: hsa_amd_memory_migrate;
        memory::allocate_in_pool: hsa_amd_memory_pool_allocate;
        memory::allocate_in_region: hsa_memory_allocate;
        memory::free: hsa_memory_free hsa_amd_memory_pool_free;
        memory::watch: hsa_amd_register_deallocation_callback;
        memory::unwatch: hsa_amd_deregister_deallocation_callback;
        memory::allow_access: hsa_amd_agents_allow_access;
        memory::lock: hsa_amd_memory_lock;
        memory::lock_to_pool: hsa_amd_memory_lock_to_pool;
        memory::unlock: hsa_amd_memory_unlock;
        memory::register: hsa_memory_register;
        memory::deregister: hsa_memory_deregister;
        memory::assign_agent: hsa_memory_assign_agent;
        memory::fill: hsa_amd_memory_fill;
        memory::copy: hsa_memory_copy;
        virtual_memory::reserve: hsa_amd_vmem_address_reserve;
        virtual_memory::reserve_aligned: hsa_amd_vmem_address_reserve_align;
        virtual_memory::free_addresses: hsa_amd_vmem_address_free;
        virtual_memory::create_handle: hsa_amd_vmem_handle_create;
        virtual_memory::release_handle: hsa_amd_vmem_handle_release;
        virtual_memory::retain_handle: hsa_amd_vmem_retain_alloc_handle;
        virtual_memory::get_properties: hsa_amd_vmem_get_alloc_properties_from_handle;
        virtual_memory::map: hsa_amd_vmem_map;
        virtual_memory::unmap: hsa_amd_vmem_unmap;
        virtual_memory::set_access: hsa_amd_vmem_set_access;
        virtual_memory::get_access: hsa_amd_vmem_get_access;
        sharing::export_memory: hsa_amd_ipc_memory_create;
        sharing::attach_memory: hsa_amd_ipc_memory_attach;
        sharing::detach_memory: hsa_amd_ipc_memory_detach;
        sharing::export_signal: hsa_amd_ipc_signal_create;
        sharing::attach_signal: hsa_amd_ipc_signal_attach;
        sharing::export_dmabuf: hsa_amd_portable_export_dmabuf;
        sharing::export_dmabuf_with_flags: hsa_amd_portable_export_dmabuf_v2;
        sharing::close_dmabuf: hsa_amd_portable_close_dmabuf;
        sharing::map_dmabuf: hsa_amd_interop_map_buffer;
        sharing::map_dmabuf_with_size: hsa_amd_interop_map_buffer_with_size;
        sharing::unmap_dmabuf: hsa_amd_interop_unmap_buffer;
        sharing::export_handle: hsa_amd_vmem_export_shareable_handle;
        sharing::import_handle: hsa_amd_vmem_import_shareable_handle;
        svm::set_attributes: hsa_amd_svm_attributes_set;
        svm::get_attributes: hsa_amd_svm_attributes_get;
        svm::prefetch: hsa_amd_svm_prefetch_async;
        pointer::get_info: hsa_amd_pointer_info;
        pointer::set_user_data: hsa_amd_pointer_info_set_userdata;
        code_object::reader_from_memory: hsa_code_object_reader_create_from_memory;
        code_object::reader_from_file: hsa_code_object_reader_create_from_file;
        code_object::destroy_reader: hsa_code_object_reader_destroy;
        code_object::deserialize: hsa_code_object_deserialize;
        code_object::destroy: hsa_code_object_destroy;
        code_symbol::serialize: hsa_code_object_serialize;
        code_symbol::get_object_info: hsa_code_object_get_info;
        code_symbol::by_name: hsa_code_object_get_symbol;
        code_symbol::by_module_and_name: hsa_code_object_get_symbol_from_name;
        code_symbol::iterate: hsa_code_object_iterate_symbols;
        code_symbol::get_info: hsa_code_symbol_get_info;
        executable::create: hsa_executable_create_alt;
        executable::create_in_state: hsa_executable_create;
        executable::freeze: hsa_executable_freeze;
        executable::destroy: hsa_executable_destroy;
        executable::get_info: hsa_executable_get_info;
        executable::validate: hsa_executable_validate;
        executable::validate_with_options: hsa_executable_validate_alt;
        executable::load_for_agent: hsa_executable_load_agent_code_object;
        executable::load_for_program: hsa_executable_load_program_code_object;
        executable::load_deserialized: hsa_executable_load_code_object;
        executable::define_for_program: hsa_executable_global_variable_define;
        executable::define_for_agent: hsa_executable_agent_global_variable_define;
        executable::define_readonly: hsa_executable_readonly_variable_define;
        symbol::by_name: hsa_executable_get_symbol_by_name;
        symbol::by_module_and_name: hsa_executable_get_symbol;
        symbol::iterate: hsa_executable_iterate_symbols;
        symbol::iterate_for_program: hsa_executable_iterate_program_symbols;
        symbol::iterate_for_agent: hsa_executable_iterate_agent_symbols;
        symbol::get_info: hsa_executable_symbol_get_info;
    }
    unsupported {
        // ROCr fills the table of an extension that it lacks with functions that answer NOT_INITIALIZED.
        "the mock has no HSAIL finalizer" {
            HSA_STATUS_ERROR_NOT_INITIALIZED: hsa_ext_program_create hsa_ext_program_destroy
                hsa_ext_program_add_module hsa_ext_program_iterate_modules hsa_ext_program_get_info
                hsa_ext_program_finalize;
        }
        "the mock has no images or samplers" {
            HSA_STATUS_ERROR_NOT_INITIALIZED: hsa_amd_image_create hsa_ext_image_get_capability
                hsa_ext_image_data_get_info hsa_ext_image_create hsa_ext_image_import hsa_ext_image_export
                hsa_ext_image_copy hsa_ext_image_clear hsa_ext_image_destroy hsa_ext_sampler_create
                hsa_ext_sampler_destroy hsa_ext_image_get_capability_with_layout
                hsa_ext_image_data_get_info_with_layout hsa_ext_image_create_with_layout
                hsa_ext_sampler_create_v2 hsa_amd_image_create_v2;
        }
        "the mock does not sample program counters" {
            HSA_STATUS_ERROR_NOT_INITIALIZED: hsa_ven_amd_pcs_iterate_configuration hsa_ven_amd_pcs_create
                hsa_ven_amd_pcs_create_from_id hsa_ven_amd_pcs_destroy hsa_ven_amd_pcs_start
                hsa_ven_amd_pcs_stop hsa_ven_amd_pcs_flush;
        }

        // For the rest, ROCr gives these when the driver refuses, and for handles that it never made.
        "the mock has no performance counters" {
            HSA_STATUS_ERROR: hsa_amd_spm_acquire hsa_amd_spm_release hsa_amd_spm_set_dest_buffer;
        }
        "the mock shares nothing with graphics APIs or other drivers" {
            HSA_STATUS_ERROR_NOT_SUPPORTED: hsa_amd_external_semaphore_handle_open
                hsa_amd_external_semaphore_handle_close hsa_amd_queue_signal_external_semaphore
                hsa_amd_queue_wait_external_semaphore;
        }
        "the mock shares nothing with other machines" {
            HSA_STATUS_ERROR_INVALID_ALLOCATION: hsa_amd_vmem_export_fabric_handle hsa_amd_vmem_import_fabric_handle;
        }
        "the mock's GPUs have XNACK off" {
            HSA_STATUS_ERROR_XNACK_DISABLED: hsa_amd_svm_discard_batch_async;
        }
        "the mock has no direct storage" {
            HSA_STATUS_ERROR: hsa_amd_ais_file_write hsa_amd_ais_file_read;
        }
    }
}
