//! Counters, sampling and thread traces. They are exported so that a client which has them links, and is told.

use std::ffi::c_char;

use crate::abi::Status;

/// C's callers clear their own arguments away, so these need not name any.
macro_rules! answers {
    ($($answer:expr => $type:ty: $($name:ident)*;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $type {
            $answer
        }
    )*)*};
}

answers! {
    Status::NotImplemented => Status:
        rocprofiler_configure_buffer_dispatch_counting_service
        rocprofiler_configure_callback_dispatch_counting_service
        rocprofiler_configure_device_counting_service
        rocprofiler_configure_device_thread_trace_service
        rocprofiler_configure_dispatch_thread_trace_service
        rocprofiler_configure_pc_sampling_service
        rocprofiler_configure_spm_service
        rocprofiler_create_counter
        rocprofiler_create_counter_config
        rocprofiler_destroy_counter_config
        rocprofiler_iterate_agent_supported_counters
        rocprofiler_iterate_counter_dimensions
        rocprofiler_load_counter_definition
        rocprofiler_ompt_is_finalized
        rocprofiler_ompt_is_initialized
        rocprofiler_query_counter_info
        rocprofiler_query_counter_instance_count
        rocprofiler_query_pc_sampling_agent_configurations
        rocprofiler_query_record_counter_id
        rocprofiler_query_record_dimension_position
        rocprofiler_sample_device_counting_service
        rocprofiler_thread_trace_decoder_codeobj_load
        rocprofiler_thread_trace_decoder_codeobj_unload
        rocprofiler_thread_trace_decoder_create
        rocprofiler_thread_trace_decoder_destroy
        rocprofiler_trace_decode;
    std::ptr::null() => *const c_char:
        rocprofiler_get_pc_sampling_instruction_not_issued_reason_name
        rocprofiler_get_pc_sampling_instruction_type_name
        rocprofiler_ompt_start_tool
        rocprofiler_thread_trace_decoder_info_string;
}
