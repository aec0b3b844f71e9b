// A rocprofiler-sdk tool that buffers HSA's core calls and adds up their times, as `IDLE_TOOL=buffered` does in Rust.
#include <stdio.h>

#include "../../examples/sdk-tool/hsalab_sdk.h"

static rocprofiler_buffer_id_t buffer;
static unsigned long calls, nanoseconds;

static void add_up(rocprofiler_context_id_t context, rocprofiler_buffer_id_t id, rocprofiler_record_header_t **headers,
                   size_t count, void *data, uint64_t dropped) {
  unsigned long sum = 0;
  for (size_t index = 0; index < count; index++) {
    const rocprofiler_buffer_tracing_hsa_api_record_t *call = headers[index]->payload;
    sum += call->end_timestamp - call->start_timestamp;
  }
  calls += count, nanoseconds += sum;
}

static int initialize(rocprofiler_client_finalize_t finalize, void *data) {
  // Kineto's sizes.
  const size_t size = 256 << 10, watermark = size / 2;
  rocprofiler_context_id_t context = {0};
  return rocprofiler_create_context(&context) ||
         rocprofiler_create_buffer(context, size, watermark, ROCPROFILER_BUFFER_POLICY_LOSSLESS, add_up, NULL, &buffer) ||
         rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_HSA_CORE_API, NULL, 0, buffer) ||
         rocprofiler_start_context(context);
}

static void finalize(void *data) {
  if (!rocprofiler_flush_buffer(buffer) && calls) fprintf(stderr, "the profiler got %lu calls of %lu ns\n", calls, nanoseconds);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *text, uint32_t priority,
                                                           rocprofiler_client_id_t *id) {
  static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
  return &result;
}
