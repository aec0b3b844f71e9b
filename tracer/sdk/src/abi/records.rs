//! What callbacks and buffers give a client.

use std::ffi::{c_char, c_void};

use super::{BufferKind, Category, Dim3, Storage, structures};

structures! {
    CorrelationId = correlation_id { internal: u64, external: u64, ancestor: u64, }

    AsyncCorrelationId = async_correlation_id { internal: u64, external: u64, }

    /// A client passes it back for its arguments, so its kind is a plain number.
    CallbackRecord = callback_tracing_record {
        context_id: u64,
        thread_id: u64,
        correlation_id: CorrelationId,
        kind: u32,
        operation: i32,
        phase: u32,
        payload: *mut c_void,
    }

    /// The same holds for this.
    RecordHeader = record_header { category: u32, kind: u32, payload: *mut c_void, }

    DispatchInfo = kernel_dispatch_info {
        size: u64,
        agent_id: u64,
        queue_id: u64,
        kernel_id: u64,
        dispatch_id: u64,
        private_segment_size: u32,
        group_segment_size: u32,
        workgroup_size: Dim3,
        grid_size: Dim3,
        reserved_padding: [u8; 56],
    }

    CodeObjectData = callback_tracing_code_object_load_data {
        size: u64,
        code_object_id: u64,
        agent_id: u64,
        hsa_agent: u64,
        uri: *const c_char,
        load_base: u64,
        load_size: u64,
        load_delta: i64,
        storage_type: Storage,
        memory_base: u64,
        memory_size: u64,
    }

    KernelData = callback_tracing_code_object_kernel_symbol_register_data {
        size: u64,
        kernel_id: u64,
        code_object_id: u64,
        kernel_name: *const c_char,
        kernel_object: u64,
        kernarg_segment_size: u32,
        kernarg_segment_alignment: u32,
        group_segment_size: u32,
        private_segment_size: u32,
        sgpr_count: u32,
        arch_vgpr_count: u32,
        accum_vgpr_count: u32,
        kernel_code_entry_byte_offset: i64,
        kernel_address: u64,
    }

    DispatchData = callback_tracing_kernel_dispatch_data {
        size: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dispatch_info: DispatchInfo,
    }

    CopyData = callback_tracing_memory_copy_data {
        size: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dst_agent_id: u64,
        src_agent_id: u64,
        bytes: u64,
        dst_address: u64,
        src_address: u64,
    }

    AllocationData = callback_tracing_memory_allocation_data {
        size: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        agent_id: u64,
        address: u64,
        allocation_size: u64,
    }

    RuntimeData = callback_tracing_runtime_initialization_data { size: u64, version: u64, instance: u64, }

    StreamData = callback_tracing_hip_stream_data { size: u64, stream_id: u64, stream_value: u64, }

    /// A call of any API.
    CallRecord = buffer_tracing_hsa_api_record {
        size: u64,
        kind: BufferKind,
        operation: i32,
        correlation_id: CorrelationId,
        start_timestamp: u64,
        end_timestamp: u64,
        thread_id: u64,
    }

    DispatchRecord = buffer_tracing_kernel_dispatch_record {
        size: u64,
        kind: BufferKind,
        operation: i32,
        correlation_id: AsyncCorrelationId,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dispatch_info: DispatchInfo,
    }

    CopyRecord = buffer_tracing_memory_copy_record {
        size: u64,
        kind: BufferKind,
        operation: i32,
        correlation_id: AsyncCorrelationId,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dst_agent_id: u64,
        src_agent_id: u64,
        bytes: u64,
        dst_address: u64,
        src_address: u64,
    }

    AllocationRecord = buffer_tracing_memory_allocation_record {
        size: u64,
        kind: BufferKind,
        operation: i32,
        correlation_id: CorrelationId,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        agent_id: u64,
        address: u64,
        allocation_size: u64,
    }

    RuntimeRecord = buffer_tracing_runtime_initialization_record {
        size: u64,
        kind: BufferKind,
        operation: i32,
        correlation_id: CorrelationId,
        thread_id: u64,
        timestamp: u64,
        version: u64,
        instance: u64,
    }

    /// Its kind has 64 bits here, so that it has no padding.
    RetirementRecord = buffer_tracing_correlation_id_retirement_record {
        size: u64,
        kind: u64,
        timestamp: u64,
        internal_correlation_id: u64,
    }
}

/// What a structure has in its `size`.
pub(crate) const fn size<T>() -> u64 {
    size_of::<T>() as u64
}

impl RecordHeader {
    /// The header of the record at the start of `words`, and how many words that has.
    pub(crate) fn of(words: &mut [u64]) -> (Self, usize) {
        let (length, kind) = (words[0] as usize / size_of::<u64>(), words[1] as u32);
        (Self { category: Category::Tracing as u32, kind, payload: words.as_mut_ptr().cast() }, length)
    }
}

/// What a buffer holds.
///
/// # Safety
/// It must start with its size and its kind, and be whole words without padding.
pub(crate) unsafe trait Record: Sized {
    #[inline(always)]
    fn words(&self) -> &[u64] {
        // SAFETY: the implementer's promise.
        unsafe {
            std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>() / size_of::<u64>())
        }
    }
}

macro_rules! records {
    ($($name:ident)*) => {$(
        // SAFETY: see its fields, above.
        unsafe impl Record for $name {}
    )*};
}

records!(CallRecord DispatchRecord CopyRecord AllocationRecord RuntimeRecord RetirementRecord);
