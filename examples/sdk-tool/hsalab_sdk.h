// The part of rocprofiler-sdk's interface, version 1, that a tracing tool needs, for a machine without ROCm's headers.
//
// Names, values and layouts are those of AMD's headers, so a tool that is built with this one runs on either library. It has
// no ids or argument structures of HSA and HIP functions: ask for an operation's name, and iterate over its arguments.
// MIT or Apache-2.0, at your choice.

#ifndef HSALAB_SDK_H
#define HSALAB_SDK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  ROCPROFILER_STATUS_SUCCESS = 0,
  ROCPROFILER_STATUS_ERROR = 1,
  ROCPROFILER_STATUS_ERROR_CONTEXT_NOT_FOUND = 2,
  ROCPROFILER_STATUS_ERROR_BUFFER_NOT_FOUND = 3,
  ROCPROFILER_STATUS_ERROR_KIND_NOT_FOUND = 4,
  ROCPROFILER_STATUS_ERROR_OPERATION_NOT_FOUND = 5,
  ROCPROFILER_STATUS_ERROR_THREAD_NOT_FOUND = 6,
  ROCPROFILER_STATUS_ERROR_CONTEXT_ID_NOT_ZERO = 13,
  ROCPROFILER_STATUS_ERROR_BUFFER_BUSY = 14,
  ROCPROFILER_STATUS_ERROR_SERVICE_ALREADY_CONFIGURED = 15,
  ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED = 16,
  ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED = 17,
  ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_ABI = 18,
  ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT = 19,
  ROCPROFILER_STATUS_ERROR_FINALIZED = 21,
  ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES = 29,
  ROCPROFILER_STATUS_ERROR_PERMISSION_DENIED = 40,
} rocprofiler_status_t;

const char* rocprofiler_get_status_name(rocprofiler_status_t status);
const char* rocprofiler_get_status_string(rocprofiler_status_t status);

// Ids and times

typedef uint64_t rocprofiler_timestamp_t;
typedef uint64_t rocprofiler_thread_id_t;
typedef uint64_t rocprofiler_kernel_id_t;
typedef uint64_t rocprofiler_dispatch_id_t;
typedef int32_t rocprofiler_tracing_operation_t;

typedef struct { uint64_t handle; } rocprofiler_context_id_t;
typedef struct { uint64_t handle; } rocprofiler_buffer_id_t;
typedef struct { uint64_t handle; } rocprofiler_agent_id_t;
typedef struct { uint64_t handle; } rocprofiler_queue_id_t;
typedef struct { uint64_t handle; } rocprofiler_stream_id_t;
typedef struct { uint64_t handle; } rocprofiler_callback_thread_t;
typedef union { uint64_t value; void* ptr; } rocprofiler_user_data_t;
typedef union { uint64_t handle; uint64_t value; const void* ptr; } rocprofiler_address_t;
typedef struct { uint32_t x; uint32_t y; uint32_t z; } rocprofiler_dim3_t;
typedef struct { uint32_t major; uint32_t minor; uint32_t patch; } rocprofiler_version_triplet_t;
typedef struct { uint64_t internal; rocprofiler_user_data_t external; uint64_t ancestor; } rocprofiler_correlation_id_t;
typedef struct { uint64_t internal; rocprofiler_user_data_t external; } rocprofiler_async_correlation_id_t;

rocprofiler_status_t rocprofiler_get_version_triplet(rocprofiler_version_triplet_t* version);
rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t* nanoseconds);
rocprofiler_status_t rocprofiler_get_thread_id(rocprofiler_thread_id_t* thread);

// A tool's life. The library calls `rocprofiler_configure`, and then `initialize`, in which the tool makes its contexts.

typedef struct { size_t size; const char* name; const uint32_t handle; } rocprofiler_client_id_t;
typedef void (*rocprofiler_client_finalize_t)(rocprofiler_client_id_t);
typedef int (*rocprofiler_tool_initialize_t)(rocprofiler_client_finalize_t finalize, void* tool_data);
typedef void (*rocprofiler_tool_finalize_t)(void* tool_data);

typedef struct {
  size_t size;
  rocprofiler_tool_initialize_t initialize;
  rocprofiler_tool_finalize_t finalize;
  void* tool_data;
} rocprofiler_tool_configure_result_t;

typedef rocprofiler_tool_configure_result_t* (*rocprofiler_configure_func_t)(uint32_t, const char*, uint32_t,
                                                                             rocprofiler_client_id_t*);

__attribute__((visibility("default"))) rocprofiler_tool_configure_result_t* rocprofiler_configure(
    uint32_t version, const char* version_text, uint32_t priority, rocprofiler_client_id_t* id);
rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure);
rocprofiler_status_t rocprofiler_is_initialized(int* state);
rocprofiler_status_t rocprofiler_is_finalized(int* state);

rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t* context);
rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context);
rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context);
rocprofiler_status_t rocprofiler_context_is_active(rocprofiler_context_id_t context, int* answer);
rocprofiler_status_t rocprofiler_context_is_valid(rocprofiler_context_id_t context, int* answer);

// Agents

typedef enum { ROCPROFILER_AGENT_INFO_VERSION_NONE = 0, ROCPROFILER_AGENT_INFO_VERSION_0 = 1 } rocprofiler_agent_version_t;
typedef enum { ROCPROFILER_AGENT_TYPE_CPU = 1, ROCPROFILER_AGENT_TYPE_GPU = 2 } rocprofiler_agent_type_t;

typedef struct { uint8_t bytes[16]; } rocprofiler_uuid_t;
typedef struct { uint32_t hsa : 1, hip : 1, rccl : 1, rocdecode : 1, reserved : 28; } rocprofiler_agent_runtime_visiblity_t;

typedef struct {
  uint32_t heap_type, flags, width, mem_clk_max;
  uint64_t size_in_bytes;
} rocprofiler_agent_mem_bank_t;

typedef struct {
  uint64_t processor_id_low, size;
  uint32_t level, cache_line_size, cache_lines_per_tag, association, latency, type;
} rocprofiler_agent_cache_t;

typedef struct {
  uint32_t type, version_major, version_minor, node_from, node_to, weight;
  uint32_t min_latency, max_latency, min_bandwidth, max_bandwidth, recommended_transfer_size, flags;
} rocprofiler_agent_io_link_t;

typedef struct {
  uint64_t size;
  rocprofiler_agent_id_t id;
  rocprofiler_agent_type_t type;
  uint32_t cpu_cores_count, simd_count, mem_banks_count, caches_count, io_links_count, cpu_core_id_base, simd_id_base;
  uint32_t max_waves_per_simd, lds_size_in_kb, gds_size_in_kb, num_gws, wave_front_size, num_xcc, cu_count, array_count;
  uint32_t num_shader_banks, simd_arrays_per_engine, cu_per_simd_array, simd_per_cu, max_slots_scratch_cu, gfx_target_version;
  uint16_t vendor_id, device_id;
  uint32_t location_id, domain, drm_render_minor, num_sdma_engines, num_sdma_xgmi_engines, num_sdma_queues_per_engine;
  uint32_t num_cp_queues, max_engine_clk_ccompute, max_engine_clk_fcompute, sdma_fw_version, fw_version, capability;
  uint32_t cu_per_engine, max_waves_per_cu, family_id, workgroup_max_size, grid_max_size;
  uint64_t local_mem_size, hive_id, gpu_id;
  rocprofiler_dim3_t workgroup_max_dim, grid_max_dim;
  const rocprofiler_agent_mem_bank_t* mem_banks;
  const rocprofiler_agent_cache_t* caches;
  const rocprofiler_agent_io_link_t* io_links;
  const char *name, *vendor_name, *product_name, *model_name;
  uint32_t node_id;
  int32_t logical_node_id, logical_node_type_id;
  rocprofiler_agent_runtime_visiblity_t runtime_visibility;
  rocprofiler_uuid_t uuid;
} rocprofiler_agent_v0_t;
typedef rocprofiler_agent_v0_t rocprofiler_agent_t;

typedef rocprofiler_status_t (*rocprofiler_query_available_agents_cb_t)(rocprofiler_agent_version_t version,
                                                                        const void** agents, size_t count, void* data);
rocprofiler_status_t rocprofiler_query_available_agents(rocprofiler_agent_version_t version,
                                                        rocprofiler_query_available_agents_cb_t callback,
                                                        size_t agent_size, void* data);

// Operations

typedef enum {
  ROCPROFILER_CODE_OBJECT_LOAD = 1,
  ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER = 2,
} rocprofiler_code_object_operation_t;

typedef enum {
  ROCPROFILER_KERNEL_DISPATCH_ENQUEUE = 1,
  ROCPROFILER_KERNEL_DISPATCH_COMPLETE = 2,
} rocprofiler_kernel_dispatch_operation_t;

typedef enum {
  ROCPROFILER_MEMORY_COPY_HOST_TO_HOST = 1,
  ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE = 2,
  ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST = 3,
  ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE = 4,
} rocprofiler_memory_copy_operation_t;

typedef enum {
  ROCPROFILER_MEMORY_ALLOCATION_ALLOCATE = 1,
  ROCPROFILER_MEMORY_ALLOCATION_FREE = 3,
} rocprofiler_memory_allocation_operation_t;

typedef enum {
  ROCPROFILER_RUNTIME_INITIALIZATION_HSA = 1,
  ROCPROFILER_RUNTIME_INITIALIZATION_HIP = 2,
} rocprofiler_runtime_initialization_operation_t;

typedef enum {
  ROCPROFILER_HIP_STREAM_CREATE = 1,
  ROCPROFILER_HIP_STREAM_DESTROY = 2,
  ROCPROFILER_HIP_STREAM_SET = 3,
} rocprofiler_hip_stream_operation_t;

typedef struct {
  uint64_t size;
  rocprofiler_agent_id_t agent_id;
  rocprofiler_queue_id_t queue_id;
  rocprofiler_kernel_id_t kernel_id;
  rocprofiler_dispatch_id_t dispatch_id;
  uint32_t private_segment_size, group_segment_size;
  rocprofiler_dim3_t workgroup_size, grid_size;
  uint8_t reserved_padding[56];
} rocprofiler_kernel_dispatch_info_t;

// Callbacks

typedef enum {
  ROCPROFILER_CALLBACK_TRACING_NONE = 0,
  ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API = 1,
  ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API = 2,
  ROCPROFILER_CALLBACK_TRACING_HSA_IMAGE_EXT_API = 3,
  ROCPROFILER_CALLBACK_TRACING_HSA_FINALIZE_EXT_API = 4,
  ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API = 5,
  ROCPROFILER_CALLBACK_TRACING_HIP_COMPILER_API = 6,
  ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API = 7,
  ROCPROFILER_CALLBACK_TRACING_MARKER_CONTROL_API = 8,
  ROCPROFILER_CALLBACK_TRACING_MARKER_NAME_API = 9,
  ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT = 10,
  ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH = 12,
  ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY = 13,
  ROCPROFILER_CALLBACK_TRACING_MEMORY_ALLOCATION = 16,
  ROCPROFILER_CALLBACK_TRACING_RUNTIME_INITIALIZATION = 17,
  ROCPROFILER_CALLBACK_TRACING_HIP_STREAM = 20,
  ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_RANGE_API = 21,
} rocprofiler_callback_tracing_kind_t;

typedef enum {
  ROCPROFILER_CALLBACK_PHASE_NONE = 0,
  ROCPROFILER_CALLBACK_PHASE_ENTER = 1,
  ROCPROFILER_CALLBACK_PHASE_LOAD = 1,
  ROCPROFILER_CALLBACK_PHASE_EXIT = 2,
  ROCPROFILER_CALLBACK_PHASE_UNLOAD = 2,
} rocprofiler_callback_phase_t;

typedef struct {
  rocprofiler_context_id_t context_id;
  rocprofiler_thread_id_t thread_id;
  rocprofiler_correlation_id_t correlation_id;
  rocprofiler_callback_tracing_kind_t kind;
  rocprofiler_tracing_operation_t operation;
  rocprofiler_callback_phase_t phase;
  void* payload;
} rocprofiler_callback_tracing_record_t;

typedef enum {
  ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_NONE = 0,
  ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_FILE = 1,
  ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_MEMORY = 2,
} rocprofiler_code_object_storage_type_t;

typedef struct {
  uint64_t size, code_object_id;
  rocprofiler_agent_id_t agent_id;
  struct { uint64_t handle; } hsa_agent;
  const char* uri;
  uint64_t load_base, load_size;
  int64_t load_delta;
  rocprofiler_code_object_storage_type_t storage_type;
  union { int storage_file; uint64_t memory_base; };
  uint64_t memory_size;
} rocprofiler_callback_tracing_code_object_load_data_t;

typedef struct {
  uint64_t size, kernel_id, code_object_id;
  const char* kernel_name;
  uint64_t kernel_object;
  uint32_t kernarg_segment_size, kernarg_segment_alignment, group_segment_size, private_segment_size;
  uint32_t sgpr_count, arch_vgpr_count, accum_vgpr_count;
  int64_t kernel_code_entry_byte_offset;
  rocprofiler_address_t kernel_address;
} rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;

typedef struct {
  uint64_t size;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_kernel_dispatch_info_t dispatch_info;
} rocprofiler_callback_tracing_kernel_dispatch_data_t;

typedef struct {
  uint64_t size;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_agent_id_t dst_agent_id, src_agent_id;
  uint64_t bytes;
  rocprofiler_address_t dst_address, src_address;
} rocprofiler_callback_tracing_memory_copy_data_t;

typedef struct {
  uint64_t size;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_agent_id_t agent_id;
  rocprofiler_address_t address;
  uint64_t allocation_size;
} rocprofiler_callback_tracing_memory_allocation_data_t;

typedef struct { uint64_t size, version, instance; } rocprofiler_callback_tracing_runtime_initialization_data_t;

typedef struct {
  uint64_t size;
  rocprofiler_stream_id_t stream_id;
  rocprofiler_address_t stream_value;
} rocprofiler_callback_tracing_hip_stream_data_t;

typedef void (*rocprofiler_callback_tracing_cb_t)(rocprofiler_callback_tracing_record_t record,
                                                  rocprofiler_user_data_t* from_enter_to_exit, void* data);
typedef int (*rocprofiler_callback_tracing_kind_cb_t)(rocprofiler_callback_tracing_kind_t kind, void* data);
typedef int (*rocprofiler_callback_tracing_kind_operation_cb_t)(rocprofiler_callback_tracing_kind_t kind,
                                                                rocprofiler_tracing_operation_t operation, void* data);
typedef int (*rocprofiler_callback_tracing_operation_args_cb_t)(rocprofiler_callback_tracing_kind_t kind,
                                                                rocprofiler_tracing_operation_t operation, uint32_t position,
                                                                const void* address, int32_t indirections, const char* type,
                                                                const char* name, const char* text, int32_t dereferences,
                                                                void* data);

// With no operations, a service has all of its kind.
rocprofiler_status_t rocprofiler_configure_callback_tracing_service(rocprofiler_context_id_t context,
                                                                    rocprofiler_callback_tracing_kind_t kind,
                                                                    const rocprofiler_tracing_operation_t* operations,
                                                                    size_t count, rocprofiler_callback_tracing_cb_t callback,
                                                                    void* data);
rocprofiler_status_t rocprofiler_query_callback_tracing_kind_name(rocprofiler_callback_tracing_kind_t kind, const char** name,
                                                                  uint64_t* length);
rocprofiler_status_t rocprofiler_query_callback_tracing_kind_operation_name(rocprofiler_callback_tracing_kind_t kind,
                                                                            rocprofiler_tracing_operation_t operation,
                                                                            const char** name, uint64_t* length);
rocprofiler_status_t rocprofiler_iterate_callback_tracing_kinds(rocprofiler_callback_tracing_kind_cb_t callback, void* data);
rocprofiler_status_t rocprofiler_iterate_callback_tracing_kind_operations(
    rocprofiler_callback_tracing_kind_t kind, rocprofiler_callback_tracing_kind_operation_cb_t callback, void* data);
rocprofiler_status_t rocprofiler_iterate_callback_tracing_kind_operation_args(
    rocprofiler_callback_tracing_record_t record, rocprofiler_callback_tracing_operation_args_cb_t callback,
    int32_t most_dereferences, void* data);

// Buffers

typedef enum {
  ROCPROFILER_BUFFER_TRACING_NONE = 0,
  ROCPROFILER_BUFFER_TRACING_HSA_CORE_API = 1,
  ROCPROFILER_BUFFER_TRACING_HSA_AMD_EXT_API = 2,
  ROCPROFILER_BUFFER_TRACING_HSA_IMAGE_EXT_API = 3,
  ROCPROFILER_BUFFER_TRACING_HSA_FINALIZE_EXT_API = 4,
  ROCPROFILER_BUFFER_TRACING_HIP_RUNTIME_API = 5,
  ROCPROFILER_BUFFER_TRACING_HIP_COMPILER_API = 6,
  ROCPROFILER_BUFFER_TRACING_MARKER_CORE_API = 7,
  ROCPROFILER_BUFFER_TRACING_MARKER_CONTROL_API = 8,
  ROCPROFILER_BUFFER_TRACING_MARKER_NAME_API = 9,
  ROCPROFILER_BUFFER_TRACING_MEMORY_COPY = 10,
  ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH = 11,
  ROCPROFILER_BUFFER_TRACING_SCRATCH_MEMORY = 12,
  ROCPROFILER_BUFFER_TRACING_CORRELATION_ID_RETIREMENT = 13,
  ROCPROFILER_BUFFER_TRACING_MEMORY_ALLOCATION = 16,
  ROCPROFILER_BUFFER_TRACING_RUNTIME_INITIALIZATION = 17,
  ROCPROFILER_BUFFER_TRACING_HIP_RUNTIME_API_EXT = 21,
  ROCPROFILER_BUFFER_TRACING_HIP_COMPILER_API_EXT = 22,
  ROCPROFILER_BUFFER_TRACING_MARKER_CORE_RANGE_API = 32,
} rocprofiler_buffer_tracing_kind_t;

typedef enum { ROCPROFILER_BUFFER_CATEGORY_TRACING = 1 } rocprofiler_buffer_category_t;
typedef enum { ROCPROFILER_BUFFER_POLICY_DISCARD = 1, ROCPROFILER_BUFFER_POLICY_LOSSLESS = 2 } rocprofiler_buffer_policy_t;

typedef struct { uint32_t category, kind; void* payload; } rocprofiler_record_header_t;

typedef struct {
  uint64_t size;
  rocprofiler_buffer_tracing_kind_t kind;
  rocprofiler_tracing_operation_t operation;
  rocprofiler_correlation_id_t correlation_id;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_thread_id_t thread_id;
} rocprofiler_buffer_tracing_hsa_api_record_t, rocprofiler_buffer_tracing_hip_api_record_t,
    rocprofiler_buffer_tracing_marker_api_record_t;

typedef struct {
  uint64_t size;
  rocprofiler_buffer_tracing_kind_t kind;
  rocprofiler_kernel_dispatch_operation_t operation;
  rocprofiler_async_correlation_id_t correlation_id;
  rocprofiler_thread_id_t thread_id;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_kernel_dispatch_info_t dispatch_info;
} rocprofiler_buffer_tracing_kernel_dispatch_record_t;

typedef struct {
  uint64_t size;
  rocprofiler_buffer_tracing_kind_t kind;
  rocprofiler_memory_copy_operation_t operation;
  rocprofiler_async_correlation_id_t correlation_id;
  rocprofiler_thread_id_t thread_id;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_agent_id_t dst_agent_id, src_agent_id;
  uint64_t bytes;
  rocprofiler_address_t dst_address, src_address;
} rocprofiler_buffer_tracing_memory_copy_record_t;

typedef struct {
  uint64_t size;
  rocprofiler_buffer_tracing_kind_t kind;
  rocprofiler_memory_allocation_operation_t operation;
  rocprofiler_correlation_id_t correlation_id;
  rocprofiler_thread_id_t thread_id;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_agent_id_t agent_id;
  rocprofiler_address_t address;
  uint64_t allocation_size;
} rocprofiler_buffer_tracing_memory_allocation_record_t;

typedef struct {
  uint64_t size;
  rocprofiler_buffer_tracing_kind_t kind;
  rocprofiler_runtime_initialization_operation_t operation;
  rocprofiler_correlation_id_t correlation_id;
  rocprofiler_thread_id_t thread_id;
  rocprofiler_timestamp_t timestamp;
  uint64_t version, instance;
} rocprofiler_buffer_tracing_runtime_initialization_record_t;

typedef struct {
  uint64_t size;
  rocprofiler_buffer_tracing_kind_t kind;
  rocprofiler_timestamp_t timestamp;
  uint64_t internal_correlation_id;
} rocprofiler_buffer_tracing_correlation_id_retirement_record_t;

typedef void (*rocprofiler_buffer_tracing_cb_t)(rocprofiler_context_id_t context, rocprofiler_buffer_id_t buffer,
                                                rocprofiler_record_header_t** headers, size_t count, void* data,
                                                uint64_t dropped_so_far);
typedef int (*rocprofiler_buffer_tracing_kind_cb_t)(rocprofiler_buffer_tracing_kind_t kind, void* data);
typedef int (*rocprofiler_buffer_tracing_kind_operation_cb_t)(rocprofiler_buffer_tracing_kind_t kind,
                                                              rocprofiler_tracing_operation_t operation, void* data);
typedef int (*rocprofiler_buffer_tracing_operation_args_cb_t)(rocprofiler_buffer_tracing_kind_t kind,
                                                              rocprofiler_tracing_operation_t operation, uint32_t position,
                                                              const void* address, int32_t indirections, const char* type,
                                                              const char* name, const char* text, void* data);

// Records are delivered at the watermark and at a flush, and at no other time. Both sizes are in bytes.
rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_context_id_t context, size_t size, size_t watermark,
                                               rocprofiler_buffer_policy_t policy, rocprofiler_buffer_tracing_cb_t callback,
                                               void* data, rocprofiler_buffer_id_t* buffer);
rocprofiler_status_t rocprofiler_flush_buffer(rocprofiler_buffer_id_t buffer);
rocprofiler_status_t rocprofiler_destroy_buffer(rocprofiler_buffer_id_t buffer);
rocprofiler_status_t rocprofiler_configure_buffer_tracing_service(rocprofiler_context_id_t context,
                                                                  rocprofiler_buffer_tracing_kind_t kind,
                                                                  const rocprofiler_tracing_operation_t* operations,
                                                                  size_t count, rocprofiler_buffer_id_t buffer);
rocprofiler_status_t rocprofiler_query_buffer_tracing_kind_name(rocprofiler_buffer_tracing_kind_t kind, const char** name,
                                                                uint64_t* length);
rocprofiler_status_t rocprofiler_query_buffer_tracing_kind_operation_name(rocprofiler_buffer_tracing_kind_t kind,
                                                                          rocprofiler_tracing_operation_t operation,
                                                                          const char** name, uint64_t* length);
rocprofiler_status_t rocprofiler_iterate_buffer_tracing_kinds(rocprofiler_buffer_tracing_kind_cb_t callback, void* data);
rocprofiler_status_t rocprofiler_iterate_buffer_tracing_kind_operations(
    rocprofiler_buffer_tracing_kind_t kind, rocprofiler_buffer_tracing_kind_operation_cb_t callback, void* data);
rocprofiler_status_t rocprofiler_iterate_buffer_tracing_record_args(rocprofiler_record_header_t record,
                                                                    rocprofiler_buffer_tracing_operation_args_cb_t callback,
                                                                    void* data);

// The library's threads

typedef enum { ROCPROFILER_LIBRARY = 1 } rocprofiler_runtime_library_t;
typedef void (*rocprofiler_internal_thread_library_cb_t)(rocprofiler_runtime_library_t library, void* data);

rocprofiler_status_t rocprofiler_at_internal_thread_create(rocprofiler_internal_thread_library_cb_t before,
                                                           rocprofiler_internal_thread_library_cb_t after, int libraries,
                                                           void* data);
rocprofiler_status_t rocprofiler_create_callback_thread(rocprofiler_callback_thread_t* thread);
rocprofiler_status_t rocprofiler_assign_callback_thread(rocprofiler_buffer_id_t buffer, rocprofiler_callback_thread_t thread);

// The tool's own ids on records

typedef enum {
  ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HSA_CORE_API = 1,
  ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HSA_AMD_EXT_API = 2,
  ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HIP_RUNTIME_API = 5,
  ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MARKER_CORE_API = 7,
  ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY = 10,
  ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH = 11,
  ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_ALLOCATION = 15,
  ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MARKER_CORE_RANGE_API = 18,
} rocprofiler_external_correlation_id_request_kind_t;

// It returns 0 if it has set `external`.
typedef int (*rocprofiler_external_correlation_id_request_cb_t)(rocprofiler_thread_id_t thread,
                                                                rocprofiler_context_id_t context,
                                                                rocprofiler_external_correlation_id_request_kind_t kind,
                                                                rocprofiler_tracing_operation_t operation, uint64_t internal,
                                                                rocprofiler_user_data_t* external, void* data);

rocprofiler_status_t rocprofiler_configure_external_correlation_id_request_service(
    rocprofiler_context_id_t context, const rocprofiler_external_correlation_id_request_kind_t* kinds, size_t count,
    rocprofiler_external_correlation_id_request_cb_t callback, void* data);
rocprofiler_status_t rocprofiler_push_external_correlation_id(rocprofiler_context_id_t context,
                                                              rocprofiler_thread_id_t thread, rocprofiler_user_data_t id);
rocprofiler_status_t rocprofiler_pop_external_correlation_id(rocprofiler_context_id_t context, rocprofiler_thread_id_t thread,
                                                             rocprofiler_user_data_t* id);

#ifdef __cplusplus
}
#endif

#endif
