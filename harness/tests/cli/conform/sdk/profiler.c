// Writes each kernel and copy to rows.csv, sixteen at a time.
#include "profiler.h"

#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

enum { KERNELS = 4096, STAGED = 16, BUFFER_BYTES = 1 << 16 };

static rocprofiler_buffer_id_t records;
static pid_t owner;
// The SDK may call back on any thread. This guards all that follows.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *names[KERNELS];
static struct row staged[STAGED];
static int staged_count;
static FILE *file;

static void write_staged(void) {
  for (const struct row *row = staged; row < staged + staged_count; row++) {
    fprintf(file, "%s,%s,%" PRIu64 ",%" PRIu64, row->kind, row->name, row->start, row->end);
    fprintf(file, row->gpu ? ",%" PRIu64 ",%" PRIu64 "\n" : "\n", row->gpu, row->queue);
  }
  staged_count = 0;
  // A forked child would write what the stream still held.
  fflush(file);
}

void stage(struct row row) {
  staged[staged_count++] = row;
  if (staged_count == STAGED) write_staged();
}

PART bool agrees(void) { return true; }
PART int start(void) { return 0; }
PART const char *name_of(const symbol *kernel) { return strdup(kernel->kernel_name); }
PART void take(struct row row) { stage(row); }
PART void drain(rocprofiler_buffer_id_t buffer) { MUST(rocprofiler_flush_buffer(buffer)); }
PART void write_rest(void) { write_staged(); }

static void on_symbol(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *kept, void *data) {
  const symbol *kernel = record.payload;
  if (record.phase != ROCPROFILER_CALLBACK_PHASE_LOAD) return;
  pthread_mutex_lock(&lock);
  names[kernel->kernel_id % KERNELS] = name_of(kernel);
  pthread_mutex_unlock(&lock);
}

static void take_record(const rocprofiler_record_header_t *header) {
  if (header->kind == ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH) {
    const rocprofiler_buffer_tracing_kernel_dispatch_record_t *it = header->payload;
    const rocprofiler_kernel_dispatch_info_t *info = &it->dispatch_info;
    take((struct row){"kernel", names[info->kernel_id % KERNELS], it->start_timestamp, it->end_timestamp,
                      info->agent_id.handle + 1, info->queue_id.handle});
  } else {
    const rocprofiler_buffer_tracing_memory_copy_record_t *it = header->payload;
    const char *direction;
    MUST(rocprofiler_query_buffer_tracing_kind_operation_name(header->kind, it->operation, &direction, NULL));
    take((struct row){"copy", direction, it->start_timestamp, it->end_timestamp});
  }
}

static void on_records(rocprofiler_context_id_t context, rocprofiler_buffer_id_t buffer,
                       rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t dropped) {
  pthread_mutex_lock(&lock);
  for (size_t index = 0; file && index < count; index++) take_record(headers[index]);
  pthread_mutex_unlock(&lock);
}

static int initialize(rocprofiler_client_finalize_t finalize, void *data) {
  rocprofiler_context_id_t context = {0};
  rocprofiler_tracing_operation_t symbols = ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER;
  owner = getpid();
  file = fopen("rows.csv", "we");
  MUST(rocprofiler_create_context(&context));
  MUST(rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, &symbols, 1,
                                                      on_symbol, NULL));
  MUST(rocprofiler_create_buffer(context, BUFFER_BYTES, BUFFER_BYTES / 2, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records,
                                 NULL, &records));
  MUST(rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL, 0, records));
  MUST(rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_MEMORY_COPY, NULL, 0, records));
  MUST(rocprofiler_start_context(context));
  return start();
}

static void finalize(void *data) {
  if (getpid() != owner) return;
  drain(records);
  pthread_mutex_lock(&lock);
  write_rest();
  fclose(file);
  file = NULL;
  pthread_mutex_unlock(&lock);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *version_text, uint32_t priority,
                                                           rocprofiler_client_id_t *client) {
  static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
  return agrees() ? &result : NULL;
}
