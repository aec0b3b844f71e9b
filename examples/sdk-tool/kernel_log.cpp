// A rocprofiler-sdk tool that writes each kernel and each copy to kernels.csv, for `hsalab check` to judge.

#if __has_include(<rocprofiler-sdk/rocprofiler.h>)
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#else
#include "hsalab_sdk.h"
#endif

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <string>
#include <unordered_map>

namespace {

struct Tool {
  rocprofiler_context_id_t context{};
  rocprofiler_buffer_id_t buffer{};
  const pid_t process = getpid();
  std::ofstream file{"kernels.csv", std::ios::app};
  // The threads that load code write this, and the buffer's thread reads it.
  std::mutex names_lock;
  std::unordered_map<rocprofiler_kernel_id_t, std::string> names;
};

// It is never destroyed, since the library may call the tool after the program's destructors have run.
Tool* tool;

void check(rocprofiler_status_t status) {
  if (status != ROCPROFILER_STATUS_SUCCESS) {
    std::fprintf(stderr, "kernel_log: %s\n", rocprofiler_get_status_string(status));
    std::abort();
  }
}

// A kernel's record may come after its code is unloaded, so a name is kept for good. No id is given out twice.
void on_kernel_symbol(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t*, void*) {
  if (record.phase != ROCPROFILER_CALLBACK_PHASE_LOAD) return;
  auto* symbol = static_cast<rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t*>(record.payload);
  std::string name = symbol->kernel_name;
  std::lock_guard<std::mutex> locked(tool->names_lock);
  tool->names[symbol->kernel_id] = name.substr(0, name.rfind(".kd"));
}

void write_row(const rocprofiler_buffer_tracing_kernel_dispatch_record_t& record) {
  const auto& info = record.dispatch_info;
  std::lock_guard<std::mutex> locked(tool->names_lock);
  tool->file << "kernel," << tool->names[info.kernel_id] << ',' << record.start_timestamp << ',' << record.end_timestamp << ','
             << info.agent_id.handle << ',' << info.queue_id.handle << '\n';
}

void write_row(const rocprofiler_buffer_tracing_memory_copy_record_t& record) {
  const char* direction = "";
  check(rocprofiler_query_buffer_tracing_kind_operation_name(record.kind, record.operation, &direction, nullptr));
  tool->file << "copy," << direction << ',' << record.start_timestamp << ',' << record.end_timestamp << ",,\n";
}

void on_records(rocprofiler_context_id_t, rocprofiler_buffer_id_t, rocprofiler_record_header_t** headers, size_t count, void*,
                uint64_t) {
  for (size_t index = 0; index < count; index++) {
    const rocprofiler_record_header_t& header = *headers[index];
    if (header.kind == ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH) {
      write_row(*static_cast<rocprofiler_buffer_tracing_kernel_dispatch_record_t*>(header.payload));
    } else if (header.kind == ROCPROFILER_BUFFER_TRACING_MEMORY_COPY) {
      write_row(*static_cast<rocprofiler_buffer_tracing_memory_copy_record_t*>(header.payload));
    }
  }
  // A forked child would write whatever the stream still held a second time.
  tool->file.flush();
}

int initialize(rocprofiler_client_finalize_t, void*) {
  tool = new Tool;
  check(rocprofiler_create_context(&tool->context));
  const rocprofiler_tracing_operation_t symbols = ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER;
  check(rocprofiler_configure_callback_tracing_service(tool->context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, &symbols, 1,
                                                       on_kernel_symbol, nullptr));
  const size_t size = 64 << 10, watermark = size / 2;
  check(rocprofiler_create_buffer(tool->context, size, watermark, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records, nullptr,
                                  &tool->buffer));
  for (auto kind : {ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, ROCPROFILER_BUFFER_TRACING_MEMORY_COPY}) {
    check(rocprofiler_configure_buffer_tracing_service(tool->context, kind, nullptr, 0, tool->buffer));
  }
  check(rocprofiler_start_context(tool->context));
  return 0;
}

// Nothing else delivers the records below the watermark. AMD's library also calls this in a forked child, which has no
// thread to deliver them.
void finalize(void*) {
  if (getpid() == tool->process) check(rocprofiler_flush_buffer(tool->buffer));
}

}  // namespace

extern "C" rocprofiler_tool_configure_result_t* rocprofiler_configure(uint32_t, const char*, uint32_t,
                                                                      rocprofiler_client_id_t* id) {
  id->name = "kernel_log";
  static rocprofiler_tool_configure_result_t result{sizeof result, initialize, finalize, nullptr};
  return &result;
}
