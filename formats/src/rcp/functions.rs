//! The numbers by which RCP's reader knows HSA's functions.

/// The functions without their `hsa_`, from number 0 on. A dash is a number that no function has.
const NUMBERED: &str = "\
    status_string init shut_down system_get_info system_extension_supported system_get_extension_table \
    agent_get_info iterate_agents agent_get_exception_policies agent_extension_supported signal_create \
    signal_destroy signal_load_scacquire signal_load_relaxed signal_store_relaxed signal_store_screlease \
    signal_exchange_scacq_screl signal_exchange_scacquire signal_exchange_relaxed \
    signal_exchange_screlease signal_cas_scacq_screl signal_cas_scacquire signal_cas_relaxed \
    signal_cas_screlease signal_add_scacq_screl signal_add_scacquire signal_add_relaxed \
    signal_add_screlease signal_subtract_scacq_screl signal_subtract_scacquire signal_subtract_relaxed \
    signal_subtract_screlease signal_and_scacq_screl signal_and_scacquire signal_and_relaxed \
    signal_and_screlease signal_or_scacq_screl signal_or_scacquire signal_or_relaxed signal_or_screlease \
    signal_xor_scacq_screl signal_xor_scacquire signal_xor_relaxed signal_xor_screlease \
    signal_wait_scacquire signal_wait_relaxed queue_create soft_queue_create queue_destroy \
    queue_inactivate queue_load_read_index_scacquire queue_load_read_index_relaxed \
    queue_load_write_index_scacquire queue_load_write_index_relaxed queue_store_write_index_relaxed \
    queue_store_write_index_screlease queue_cas_write_index_scacq_screl queue_cas_write_index_scacquire \
    queue_cas_write_index_relaxed queue_cas_write_index_screlease queue_add_write_index_scacq_screl \
    queue_add_write_index_scacquire queue_add_write_index_relaxed queue_add_write_index_screlease \
    queue_store_read_index_relaxed queue_store_read_index_screlease region_get_info agent_iterate_regions \
    memory_allocate memory_free memory_copy memory_assign_agent memory_register memory_deregister \
    isa_from_name isa_get_info isa_compatible code_object_serialize code_object_deserialize \
    code_object_destroy code_object_get_info code_object_get_symbol code_symbol_get_info \
    code_object_iterate_symbols executable_create executable_destroy executable_load_code_object \
    executable_freeze executable_get_info executable_global_variable_define \
    executable_agent_global_variable_define executable_readonly_variable_define executable_validate \
    executable_get_symbol executable_symbol_get_info executable_iterate_symbols ext_program_create \
    ext_program_destroy ext_program_add_module ext_program_iterate_modules ext_program_get_info \
    ext_program_finalize ext_image_get_capability ext_image_data_get_info ext_image_create \
    ext_image_destroy ext_image_copy ext_image_import ext_image_export ext_image_clear ext_sampler_create \
    ext_sampler_destroy amd_coherency_get_type amd_coherency_set_type amd_profiling_set_profiler_enabled \
    amd_profiling_async_copy_enable amd_profiling_get_dispatch_time amd_profiling_get_async_copy_time \
    amd_profiling_convert_tick_to_system_domain amd_signal_async_handler amd_async_function \
    amd_signal_wait_any amd_image_get_info_max_dim amd_queue_cu_set_mask amd_memory_pool_get_info \
    amd_agent_iterate_memory_pools amd_memory_pool_allocate amd_memory_pool_free amd_memory_async_copy \
    amd_agent_memory_pool_get_info amd_agents_allow_access amd_memory_pool_can_migrate amd_memory_migrate \
    amd_memory_lock amd_memory_unlock amd_memory_fill amd_interop_map_buffer amd_interop_unmap_buffer \
    amd_image_create extension_get_name system_major_extension_supported system_get_major_extension_table \
    cache_get_info agent_iterate_caches agent_major_extension_supported signal_silent_store_relaxed \
    signal_silent_store_screlease signal_group_create signal_group_destroy signal_group_wait_any_scacquire \
    signal_group_wait_any_relaxed agent_iterate_isas isa_get_info_alt isa_get_exception_policies \
    isa_get_round_method wavefront_get_info isa_iterate_wavefronts code_object_reader_create_from_file \
    code_object_reader_create_from_memory code_object_reader_destroy executable_create_alt \
    executable_load_program_code_object executable_load_agent_code_object executable_validate_alt \
    executable_get_symbol_by_name executable_iterate_agent_symbols executable_iterate_program_symbols \
    code_object_get_symbol_from_name amd_pointer_info amd_pointer_info_set_userdata amd_ipc_memory_create \
    amd_ipc_memory_attach amd_ipc_memory_detach ext_image_get_capability_with_layout \
    ext_image_data_get_info_with_layout ext_image_create_with_layout amd_signal_create \
    amd_ipc_signal_create amd_ipc_signal_attach ven_amd_aqlprofile_validate_event ven_amd_aqlprofile_start \
    ven_amd_aqlprofile_stop ven_amd_aqlprofile_legacy_get_pm4 ven_amd_aqlprofile_get_info \
    ven_amd_aqlprofile_iterate_data ven_amd_aqlprofile_error_string \
    ven_amd_loader_query_segment_descriptors ven_amd_loader_query_host_address \
    ven_amd_loader_query_executable ven_amd_loader_executable_iterate_loaded_code_objects \
    ven_amd_loader_loaded_code_object_get_info - - amd_queue_set_priority ven_amd_aqlprofile_version_major \
    ven_amd_aqlprofile_version_minor ven_amd_aqlprofile_read amd_memory_async_copy_rect";

/// The number of a function, or -1 if it is newer than RCP.
pub(crate) fn number(function: &[u8]) -> i32 {
    let name = function.strip_prefix(b"hsa_");
    NUMBERED.split(' ').position(|known| Some(known.as_bytes()) == name).map_or(-1, |number| number as i32)
}
