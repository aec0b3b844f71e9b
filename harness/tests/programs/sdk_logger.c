// A rocprofiler-sdk tool that is configured by SDK_PLAN, and writes all that it is told to sdk.log.
//
// The plan is statements with semicolons between them. Kinds and operations go by name, and no operation means all.
//   context                          begins a context, to which the next statements apply
//   callback KIND [OPERATION...]     a service
//   buffer KIND [OPERATION...]
//   request                          answers each request for an external id with REQUESTED plus the internal id
//   stopped                          leaves the context stopped at first
//   arguments                        logs the arguments of calls
//   at N ORDER CONTEXT [ID]          start, stop, flush, push or pop, once the first context has seen N calls of the main
//                                    thread's own return
//
// A line has, with tabs between: what, context, thread, kind, operation, id, external id, ancestor, start, end, details.
#define _GNU_SOURCE
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../examples/sdk-tool/hsalab_sdk.h"

#define MUST(call) \
  if ((call) != ROCPROFILER_STATUS_SUCCESS) fprintf(stderr, "sdk_logger: %s failed\n", #call), abort()

enum { CONTEXTS = 8, ORDERS = 256, KERNELS = 4096, TEXT = 2048, REQUESTED = 1000000000 };

static struct {
  rocprofiler_context_id_t id;
  rocprofiler_buffer_id_t buffer;
  int is_stopped, logs_arguments;
} contexts[CONTEXTS];
static struct { long after, context, id; const char *what; } orders[ORDERS];
static int context_count, order_count, file;
static const char *kernel_names[KERNELS];

static void line(const char *what, long context, uint64_t thread, const char *kind, const char *operation,
                 rocprofiler_correlation_id_t id, uint64_t start, uint64_t end, const char *details) {
  char text[2 * TEXT];
  int length = snprintf(text, sizeof text, "%s\t%ld\t%" PRIu64 "\t%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\n",
                        what, context, thread, kind, operation, id.internal, id.external.value, id.ancestor, start, end, details);
  if (write(file, text, length) != length) abort();
}

static void obey(long calls) {
  for (int index = 0; index < order_count; index++) {
    if (orders[index].after != calls) continue;
    const char *what = orders[index].what;
    long context = orders[index].context;
    rocprofiler_correlation_id_t id = {.external.value = orders[index].id};
    if (!strcmp(what, "start")) MUST(rocprofiler_start_context(contexts[context].id));
    if (!strcmp(what, "stop")) MUST(rocprofiler_stop_context(contexts[context].id));
    if (!strcmp(what, "flush")) MUST(rocprofiler_flush_buffer(contexts[context].buffer));
    if (!strcmp(what, "push")) MUST(rocprofiler_push_external_correlation_id(contexts[context].id, gettid(), id.external));
    if (!strcmp(what, "pop")) MUST(rocprofiler_pop_external_correlation_id(contexts[context].id, gettid(), &id.external));
    line(what, context, gettid(), "", "", id, 0, 0, "");
  }
}

static void append(char *text, const char *name, const char *value) {
  snprintf(text + strlen(text), TEXT - strlen(text), "%s%s=%s", *text ? " " : "", name, value);
}

static int add_argument(rocprofiler_callback_tracing_kind_t kind, rocprofiler_tracing_operation_t operation, uint32_t position,
                        const void *address, int32_t stars, const char *type, const char *name, const char *value,
                        int32_t followed, void *text) {
  append(text, name, value);
  return 0;
}

static int add_recorded_argument(rocprofiler_buffer_tracing_kind_t kind, rocprofiler_tracing_operation_t operation,
                                 uint32_t position, const void *address, int32_t stars, const char *type, const char *name,
                                 const char *value, void *text) {
  append(text, name, value);
  return 0;
}

static void describe_dispatch(char *text, const rocprofiler_kernel_dispatch_info_t *info) {
  const char *name = __atomic_load_n(&kernel_names[info->kernel_id % KERNELS], __ATOMIC_ACQUIRE);
  snprintf(text, TEXT, "%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %u %u", name ? name : "?", info->dispatch_id, info->agent_id.handle,
           info->queue_id.handle, info->grid_size.x, info->workgroup_size.x);
}

static void on_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *kept, void *data) {
  static long calls;
  long context = (long)data;
  const char *kind, *operation;
  char details[TEXT] = "";
  uint64_t start = 0, end = 0;
  MUST(rocprofiler_query_callback_tracing_kind_name(record.kind, &kind, NULL));
  MUST(rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation, &operation, NULL));
  if (record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER) kept->value = record.correlation_id.internal + 7;
  if (record.phase == ROCPROFILER_CALLBACK_PHASE_EXIT && kept->value != record.correlation_id.internal + 7) abort();

  if (record.kind == ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH) {
    rocprofiler_callback_tracing_kernel_dispatch_data_t *it = record.payload;
    describe_dispatch(details, &it->dispatch_info), start = it->start_timestamp, end = it->end_timestamp;
  } else if (record.kind == ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY) {
    rocprofiler_callback_tracing_memory_copy_data_t *it = record.payload;
    sprintf(details, "%" PRIu64, it->bytes), start = it->start_timestamp, end = it->end_timestamp;
  } else if (record.kind == ROCPROFILER_CALLBACK_TRACING_HIP_STREAM) {
    rocprofiler_callback_tracing_hip_stream_data_t *it = record.payload;
    sprintf(details, "%" PRIu64 " %p", it->stream_id.handle, it->stream_value.ptr);
  } else if (!strcmp(operation, "CODE_OBJECT_LOAD")) {
    rocprofiler_callback_tracing_code_object_load_data_t *it = record.payload;
    snprintf(details, TEXT, "%" PRIu64 " %d %s", it->code_object_id, it->storage_type, it->uri);
    start = it->load_base, end = start + it->load_size;
  } else if (record.kind == ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT) {
    rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *it = record.payload;
    __atomic_store_n(&kernel_names[it->kernel_id % KERNELS], it->kernel_name, __ATOMIC_RELEASE);
    snprintf(details, TEXT, "%" PRIu64 " %s", it->code_object_id, it->kernel_name);
    start = it->kernel_object, end = it->kernel_address.value;
  } else if (contexts[context].logs_arguments && strstr(kind, "_API")) {
    MUST(rocprofiler_iterate_callback_tracing_kind_operation_args(record, add_argument, record.phase - 1, details));
  }
  const char *phases[] = {"none", "enter", "exit"};
  line(phases[record.phase], context, record.thread_id, kind, operation, record.correlation_id, start, end, details);

  int is_mains_own = record.thread_id == (uint64_t)getpid() && !record.correlation_id.ancestor && !strncmp(kind, "HSA_", 4);
  if (context == 0 && record.phase == ROCPROFILER_CALLBACK_PHASE_EXIT && is_mains_own) obey(++calls);
}

static void log_record(long context, rocprofiler_record_header_t header) {
  const char *kind, *operation = "";
  char details[TEXT] = "";
  rocprofiler_buffer_tracing_hsa_api_record_t call = {0};
  MUST(rocprofiler_query_buffer_tracing_kind_name(header.kind, &kind, NULL));
#define TAKE(it)                                                                                                   \
  call.operation = it->operation, call.correlation_id.internal = it->correlation_id.internal,                      \
  call.correlation_id.external = it->correlation_id.external, call.thread_id = it->thread_id,                      \
  call.start_timestamp = it->start_timestamp, call.end_timestamp = it->end_timestamp
  if (header.kind == ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH) {
    rocprofiler_buffer_tracing_kernel_dispatch_record_t *it = header.payload;
    TAKE(it), describe_dispatch(details, &it->dispatch_info);
  } else if (header.kind == ROCPROFILER_BUFFER_TRACING_MEMORY_COPY) {
    rocprofiler_buffer_tracing_memory_copy_record_t *it = header.payload;
    TAKE(it), sprintf(details, "%" PRIu64 " %p %p", it->bytes, it->src_address.ptr, it->dst_address.ptr);
  } else if (header.kind == ROCPROFILER_BUFFER_TRACING_MEMORY_ALLOCATION) {
    rocprofiler_buffer_tracing_memory_allocation_record_t *it = header.payload;
    TAKE(it), sprintf(details, "%" PRIu64 " %p", it->allocation_size, it->address.ptr);
  } else if (header.kind == ROCPROFILER_BUFFER_TRACING_RUNTIME_INITIALIZATION) {
    rocprofiler_buffer_tracing_runtime_initialization_record_t *it = header.payload;
    call.operation = it->operation, sprintf(details, "%" PRIu64 " %" PRIu64, it->version, it->instance);
  } else if (header.kind == ROCPROFILER_BUFFER_TRACING_CORRELATION_ID_RETIREMENT) {
    rocprofiler_buffer_tracing_correlation_id_retirement_record_t *it = header.payload;
    call.operation = -1, call.correlation_id.internal = it->internal_correlation_id;
  } else {
    call = *(rocprofiler_buffer_tracing_hsa_api_record_t *)header.payload;
    if (strstr(kind, "API_EXT")) MUST(rocprofiler_iterate_buffer_tracing_record_args(header, add_recorded_argument, details));
  }
  if (call.operation >= 0) MUST(rocprofiler_query_buffer_tracing_kind_operation_name(header.kind, call.operation, &operation, NULL));
  line("record", context, call.thread_id, kind, operation, call.correlation_id, call.start_timestamp, call.end_timestamp, details);
}

static void on_records(rocprofiler_context_id_t id, rocprofiler_buffer_id_t buffer, rocprofiler_record_header_t **headers,
                       size_t count, void *context, uint64_t dropped) {
  if (dropped || !count) abort();
  for (size_t index = 0; index < count; index++) log_record((long)context, *headers[index]);
}

static int on_request(rocprofiler_thread_id_t thread, rocprofiler_context_id_t context,
                      rocprofiler_external_correlation_id_request_kind_t kind, rocprofiler_tracing_operation_t operation,
                      uint64_t internal, rocprofiler_user_data_t *external, void *data) {
  external->value = REQUESTED + internal;
  return 0;
}

// The number of a kind or, if `kind` is not negative, of one of its operations.
static int number_of(const char *wanted, int is_buffer, int kind) {
  for (int number = 0;; number++) {
    const char *name;
    if (kind < 0 && is_buffer) MUST(rocprofiler_query_buffer_tracing_kind_name(number, &name, NULL));
    if (kind < 0 && !is_buffer) MUST(rocprofiler_query_callback_tracing_kind_name(number, &name, NULL));
    if (kind >= 0 && is_buffer) MUST(rocprofiler_query_buffer_tracing_kind_operation_name(kind, number, &name, NULL));
    if (kind >= 0 && !is_buffer) MUST(rocprofiler_query_callback_tracing_kind_operation_name(kind, number, &name, NULL));
    if (!strcmp(name, wanted)) return number;
  }
}

static void add_service(long context, int is_buffer, char *words) {
  rocprofiler_tracing_operation_t operations[512];
  int kind = number_of(strsep(&words, " "), is_buffer, -1), count = 0;
  while (words) operations[count++] = number_of(strsep(&words, " "), is_buffer, kind);
  if (is_buffer) {
    MUST(rocprofiler_configure_buffer_tracing_service(contexts[context].id, kind, operations, count, contexts[context].buffer));
  } else {
    MUST(rocprofiler_configure_callback_tracing_service(contexts[context].id, kind, operations, count, on_call, (void *)context));
  }
}

static int initialize(rocprofiler_client_finalize_t finalize, void *data) {
  file = open("sdk.log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  for (char *plan = strdup(getenv("SDK_PLAN") ?: "context;buffer KERNEL_DISPATCH"), *words; (words = strsep(&plan, ";"));) {
    const char *verb = strsep(&words, " ");
    long context = context_count - 1;
    if (!strcmp(verb, "context")) {
      context = context_count++;
      MUST(rocprofiler_create_context(&contexts[context].id));
      MUST(rocprofiler_create_buffer(contexts[context].id, 8192, 6000, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records,
                                     (void *)context, &contexts[context].buffer));
    } else if (!strcmp(verb, "request")) {
      MUST(rocprofiler_configure_external_correlation_id_request_service(contexts[context].id, NULL, 0, on_request, NULL));
    } else if (!strcmp(verb, "stopped")) {
      contexts[context].is_stopped = 1;
    } else if (!strcmp(verb, "arguments")) {
      contexts[context].logs_arguments = 1;
    } else if (!strcmp(verb, "at")) {
      orders[order_count].after = atol(strsep(&words, " "));
      orders[order_count].what = strsep(&words, " ");
      sscanf(words, "%ld %ld", &orders[order_count].context, &orders[order_count].id);
      order_count++;
    } else {
      add_service(context, !strcmp(verb, "buffer"), words);
    }
  }
  for (int context = 0; context < context_count; context++) {
    if (!contexts[context].is_stopped) MUST(rocprofiler_start_context(contexts[context].id));
  }
  return 0;
}

static void finalize(void *data) {
  for (int context = 0; context < context_count; context++) MUST(rocprofiler_flush_buffer(contexts[context].buffer));
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *text, uint32_t priority,
                                                           rocprofiler_client_id_t *id) {
  static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
  return &result;
}
